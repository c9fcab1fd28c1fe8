//! A trial against the stand-in.

use std::collections::HashMap;

use super::Transcripts;
use super::perform::Model;
use super::process::{Driver, TurnEnd};
use super::sandbox::Sandbox;
use super::scripted_api::{Served, StandIn};
use super::turns::{Turn, plain_prompt};
use crate::agents::claude::conversation::FULL_WINDOW;
use crate::analysis::evidence::Exchange;
use crate::domain::Failure;
use crate::domain::request::Request;
use crate::scenario::{Action, Names, Plan};

pub struct Scripted<'a> {
    pub standin: &'a StandIn,
    pub names: &'a Names,
}

impl Scripted<'_> {
    async fn send(&self, driver: &mut Driver<'_>, text: &str, compacting: bool) -> Result<TurnEnd, Failure> {
        self.standin.stage().director.compacting = compacting;
        let ended = driver.turn(text, |_| Ok(())).await;
        // What the stand-in saw go wrong is the cause of whatever the CLI then said.
        self.standin.stage().director.failure()?;
        let end = ended?;
        self.standin.stage().director.end(&end.text)?;
        Ok(end)
    }
}

impl Model for Scripted<'_> {
    async fn play(&mut self, driver: &mut Driver<'_>, turn: &Turn<'_>) -> Result<bool, Failure> {
        self.standin.stage().director.begin(turn.step, true, turn.steps);
        self.standin.stage().director.opens_with_command = turn.prompt(self.names).starts_with('/');
        let compacting = matches!(turn.opening, Some(Action::AutoCompact));
        let end = self.send(driver, &turn.prompt(self.names), compacting).await?;
        Ok(end.compacted || self.standin.stage().director.compacted)
    }

    async fn pad(&mut self, driver: &mut Driver<'_>, step: &str, fill: bool) -> Result<(), Failure> {
        self.standin.stage().director.begin(step, false, &[]);
        self.standin.stage().pretended_size = fill.then_some(FULL_WINDOW);
        self.send(driver, &plain_prompt(self.names), false).await?;
        self.standin.stage().pretended_size = None;
        Ok(())
    }

    async fn command(&mut self, driver: &mut Driver<'_>, text: &str) -> Result<TurnEnd, Failure> {
        self.send(driver, text, true).await
    }
}

/// A probe that only a request between the steps held, such as the one with a subagent's result, is not a `never`.
pub fn nothing_missed(served: &[Served], unobserved: &[Request], plan: &Plan, names: &Names) -> Result<(), Failure> {
    let missed = plan.probes.iter().find(|probe| {
        let mark = names.mark(probe);
        let holds = |request: &Request| request.delivered().any(|piece| piece.text.contains(&mark));
        unobserved.iter().any(holds) && !served.iter().any(|one| one.main && holds(&one.request))
    });
    missed.map_or(Ok(()), |probe| {
        let name = &probe.name;
        Err(Failure::Deviated(format!(
            "`{name}` came in a request that no step observes; add a `prompt` step after it"
        )))
    })
}

/// Joins the two witnesses. The transcript must hold each reply of the main conversation, in order and with the usage
/// that was sent.
pub fn exchanges(served: Vec<Served>, transcripts: &Transcripts, sandbox: &Sandbox) -> Result<Vec<Exchange>, Failure> {
    let wanted: HashMap<&str, &str> = served.iter().map(|one| (one.reply_id.as_str(), one.step.as_str())).collect();
    let main: Vec<&str> = served.iter().filter(|one| one.main).map(|one| one.reply_id.as_str()).collect();
    if !transcripts.keep_the_order_of(&main) {
        return Err(Failure::Broken("the transcript has the replies in another order than they were sent".into()));
    }
    let mut recorded = transcripts.exchanges(sandbox, &wanted);
    let join = |Served { step, main, reply_id, request, usage, local_estimate }| {
        let exchange = match recorded.remove(&reply_id) {
            Some(exchange) if exchange.usage.size() == usage.size() => exchange,
            Some(Exchange { usage: found, .. }) => {
                let (found, sent) = (found.size(), usage.size());
                return Err(Failure::Broken(format!(
                    "the transcript gives `{step}` {found} tokens, not the {sent} sent"
                )));
            }
            None if main => return Err(Failure::Broken(format!("the transcript lacks the reply to `{step}`"))),
            // Some releases leave a subagent's replies out of their transcripts.
            None => {
                let (model, records) = (request.model.clone(), Vec::new());
                Exchange {
                    step,
                    main,
                    model,
                    usage,
                    growth: 0,
                    request: None,
                    spans: Vec::new(),
                    records,
                    carried_over: 0,
                }
            }
        };
        Ok(Exchange { main, request: Some((request, local_estimate)), ..exchange })
    };
    served.into_iter().map(join).collect()
}
