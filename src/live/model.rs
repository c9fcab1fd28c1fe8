//! A real model in a session: each step is a prompt, and each turn is paid for.

use std::collections::HashMap;

use serde_json::Value;

use super::instruct::{self, TOOL_LOADER};
use super::{MOST_OUTPUT, Paid};
use crate::driver::{Session, TurnEnd};
use crate::error::Error;
use crate::evidence::transcript::{Entry, Transcript};
use crate::evidence::{Exchange, Transcripts, Usage};
use crate::probe;
use crate::runner::Failure;
use crate::runner::script::{Turn, plain_prompt};
use crate::runner::stagehand::Model;
use crate::sandbox::Sandbox;
use crate::scenario::{Action, Plan, Step};

/// A summary may be this long, whatever the cap on other replies.
const MOST_SUMMARY: u64 = 20_000;

pub struct Prompted<'a, 'l> {
    pub(super) paid: &'a mut Paid<'l>,
    pub(super) sandbox: &'a Sandbox,
    /// Each turn's first reply, and the step that it is observed under.
    pub(super) openings: Vec<(String, String)>,
    /// What the running process has reported for all its turns so far.
    pub(super) reported: f64,
}

impl Prompted<'_, '_> {
    /// One turn, within the cap. The model may make only the calls of `step`.
    async fn send(
        &mut self,
        session: &mut Session<'_>,
        text: &str,
        step: Option<&Step>,
        most_output: u64,
    ) -> Result<(TurnEnd, Option<String>), Failure> {
        let (live, quote, names) = (self.paid.live, self.paid.quote, &self.sandbox.names);
        let most_calls = step.map_or(0, |step| 1 + instruct::calls_in(step));
        // One request for each call and one to end, and one that may be under way when a stray call is seen.
        let requests = (most_calls + 2) as f64;
        let worst = |factor: f64| {
            let input = (quote.largest_request as f64 * factor) as u64 + most_output;
            let usage = Usage { cache_creation_input_tokens: input, output_tokens: most_output, ..Usage::default() };
            requests * live.price(&quote.model).cost(&live.as_written(usage))
        };
        let mut reservation = live.wallet.reserve(worst).await?;
        let (mut first_reply, mut calls, mut billed, mut total) = (None, 0, HashMap::new(), None);
        let watch = |event: &Value| {
            let message = &event["message"];
            if event["type"] == "result" {
                total = Some(live.reported_cost(event));
            } else if event["type"] == "assistant" && message["model"] != "<synthetic>" {
                let id = message["id"].as_str().unwrap_or_default().to_owned();
                let usage: Usage = serde_json::from_value(message["usage"].clone()).unwrap_or_default();
                let model = message["model"].as_str().unwrap_or_default();
                billed.insert(id.clone(), (live.price(model).cost(&live.as_written(usage)), usage.size()));
                first_reply.get_or_insert(id);
            }
            let blocks =
                message["content"].as_array().into_iter().flatten().filter(|block| block["type"] == "tool_use");
            for block in blocks {
                let tool = block["name"].as_str().unwrap_or_default();
                let orders = |step: &Step| instruct::orders(step, tool, &block["input"], names);
                calls += 1;
                if calls > most_calls
                    || !(tool == TOOL_LOADER || step.is_some_and(|step| step.and_inner().into_iter().any(orders)))
                {
                    return Err(Failure::Deviated(format!("the model called {tool} in a way not asked for")));
                }
            }
            Ok(())
        };
        let ended = session.turn(text, watch).await;
        if let Some(total) = total {
            // The CLI's total runs on through a process, and has the requests that no event shows.
            let seen: f64 = billed.values().map(|(cost, _)| cost).sum();
            reservation.cost = seen.max(total - self.reported);
            self.reported = total;
        } else {
            session.stop().await;
        }
        if let Some(largest) = billed.values().map(|(_, size)| *size).max() {
            live.wallet.learn(largest as f64 / quote.largest_request as f64);
        }
        self.paid.usd += reservation.cost;
        match ended {
            Err(Failure::Broken(reason)) if refuses_the_key(&reason) => {
                let (variable, reason) = (live.secret.variable, live.secret.scrub(&reason));
                Err(Error::Usage(format!("the API refused {variable}; {reason}")).into())
            }
            ended => Ok((ended?, first_reply)),
        }
    }

    /// The transcript is the only evidence.
    pub fn exchanges(&self, plan: &Plan, transcripts: &Transcripts) -> Result<Vec<Exchange>, Failure> {
        let names = &self.sandbox.names;
        let takes =
            |steps: &'_ [Step]| steps.iter().filter(|step| instruct::calls_in(step) > 0).cloned().collect::<Vec<_>>();
        let is_main =
            |transcript: &&Transcript| transcript.entries.iter().any(|e| matches!(e, Entry::Reply(r) if !r.sidechain));
        let main = transcripts.0.iter().filter(is_main).max_by_key(|transcript| transcript.entries.len());
        let main = main.ok_or(Failure::Broken("the CLI left no transcript".into()))?;
        let mut wanted: HashMap<String, String> = self.openings.iter().cloned().collect();
        let mut conversations = vec![(main, takes(&plan.steps))];
        for step in plan.all_steps().into_iter().filter(|step| matches!(step.action, Action::Subagent { .. })) {
            let marker = probe::task_codeword(names.seed, &step.id);
            let given = |entry: &Entry| matches!(entry, Entry::Prompt { text, .. } if text.ends_with(&format!("({marker} {})", probe::control_codeword(names.seed))));
            let own = transcripts.0.iter().filter(|one| !is_main(one)).find(|one| one.entries.iter().any(given));
            let first = own.into_iter().flat_map(|own| &own.entries).find_map(|entry| match entry {
                Entry::Reply(reply) => Some(reply.id.clone()),
                _ => None,
            });
            let (own, first) =
                own.zip(first).ok_or(Failure::Deviated(format!("no subagent got the prompt of `{}`", step.id)))?;
            wanted.insert(first, step.id.clone());
            conversations.push((own, takes(step.inner())));
        }
        for (transcript, steps) in &conversations {
            let followed = instruct::follow(&transcript.entries, &steps.iter().collect::<Vec<_>>(), names);
            wanted.extend(
                followed.map_err(Failure::Deviated)?.into_iter().map(|(id, step)| (id.to_owned(), step.to_owned())),
            );
        }
        let wanted = wanted.iter().map(|(id, step)| (id.as_str(), step.as_str())).collect();
        let mut by_step: HashMap<String, Exchange> =
            transcripts.exchanges(self.sandbox, &wanted).into_values().map(|one| (one.step.clone(), one)).collect();
        let exchange = |step: &str| {
            by_step
                .remove(step)
                .filter(|one| one.usage.size() > 0)
                .ok_or(Failure::Broken(format!("the transcript has no usage for `{step}`")))
        };
        plan.step_ids().map(exchange).collect()
    }
}

impl Model for Prompted<'_, '_> {
    async fn play(&mut self, session: &mut Session<'_>, turn: &Turn<'_>) -> Result<bool, Failure> {
        let names = &self.sandbox.names;
        if matches!(turn.opening, Some(Action::Resume)) {
            self.reported = 0.0;
        }
        let (end, first) = self.send(session, &turn.prompt(names), None, MOST_OUTPUT).await?;
        let never_ran = || Failure::Deviated(format!("step `{}` never ran (the CLI said {:?})", turn.step, end.text));
        self.openings.push((first.ok_or_else(never_ran)?, turn.step.to_owned()));
        let mut compacted = end.compacted;
        for step in turn.steps {
            match &step.action {
                Action::Write(files) => self.sandbox.rewrite(files)?,
                _ => {
                    compacted |=
                        self.send(session, &instruct::prompt(step, names), Some(step), MOST_OUTPUT).await?.0.compacted
                }
            }
        }
        Ok(compacted)
    }

    async fn pad(&mut self, session: &mut Session<'_>, _: &str, _: bool) -> Result<(), Failure> {
        self.send(session, &plain_prompt(&self.sandbox.names), None, MOST_OUTPUT).await.map(drop)
    }

    async fn command(&mut self, session: &mut Session<'_>, text: &str) -> Result<TurnEnd, Failure> {
        Ok(self.send(session, text, None, MOST_SUMMARY).await?.0)
    }
}

fn refuses_the_key(reason: &str) -> bool {
    let reason = reason.to_lowercase();
    ["error: 401", "error: 403", "authenticat", "invalid api key", "/login"].iter().any(|sign| reason.contains(sign))
}
