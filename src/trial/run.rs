//! One trial, from an empty folder to its evidence.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;

use super::live::Paid;
use super::offline::{self, Scripted};
use super::perform::{self, Model};
use super::process::{Driver, check_terminal, network};
use super::sandbox::{Sandbox, policy, seed};
use super::scripted_api::StandIn;
use super::{Cli, Mode, Rig, Transcripts, slow_start, unrecorded};
use crate::agents::claude::{home, launch};
use crate::agents::{Access, Setup, one_shot};
use crate::analysis::evidence::Evidence;
use crate::domain::{Failure, Session};
use crate::scenario::{Names, Plan};
use crate::support::error::Error;
use crate::support::{interrupt, progress};

struct Trial<'a> {
    rig: &'a Rig,
    cli: &'a Cli,
    plan: &'a Plan,
    session: Session,
    sandbox: Arc<Sandbox>,
}

/// Runs `plan` once: against the real API if `paid` is given, else against the stand-in.
pub async fn run(
    rig: &Rig,
    cli: &Cli,
    plan: &Plan,
    label: &str,
    paid: Option<&mut Paid<'_>>,
) -> Result<Evidence, Failure> {
    interrupt::check()?;
    let sandbox = Sandbox::build(&rig.temp_base, plan, rig.options.seed).await?;
    if rig.options.keep {
        progress::note(format_args!("Keeping the evidence of {label} in {}", sandbox.keep().display()));
    }
    let trial = Trial { rig, cli, plan, session: rig.session_of(plan), sandbox: Arc::new(sandbox) };
    match paid {
        Some(paid) => trial.live(paid).await,
        None => trial.offline().await.map_err(|failure| failure.tidied(|text| trial.sandbox.as_counted(text))),
    }
}

impl Trial<'_> {
    async fn offline(&self) -> Result<Evidence, Failure> {
        let counter = match &self.rig.mode {
            Mode::Counted(counter) => Some(counter.clone()),
            _ => None,
        };
        let is_confined = self.session == Session::Subscriber;
        self.check_machine().await?;
        let options = &self.rig.options;
        let standin = StandIn::start(self.sandbox.clone(), self.plan, counter, options, is_confined).await?;
        let access = launch::scripted_access(&standin.url, self.session, self.rig.credential(), self.plan);
        let mut model = Scripted { standin: &standin, names: &self.sandbox.names };
        let started = Instant::now();
        let (transcripts, answers) = self.converse(&mut model, &access, Some(standin.port)).await?;
        let served = std::mem::take(&mut standin.stage().served);
        offline::nothing_missed(
            &served,
            &standin.stage().unobserved,
            self.plan,
            &Names::counted(self.rig.options.seed),
        )?;
        if let Some(profile) = one_shot::profile(options.agent) {
            return unrecorded::divide(self.evidence(Vec::new(), answers), served, profile, self.plan);
        }
        let evidence = self.evidence(offline::exchanges(served, &transcripts, &self.sandbox)?, answers);
        let evidence = transcripts.divide(evidence, &self.sandbox, self.plan)?;
        let wait = standin.stage().first_asked.map(|asked| asked - started).unwrap_or_default();
        slow_start::check(&evidence, self.plan, wait).map(|()| evidence)
    }

    /// Whether this machine can run the session. If only this plan asks for it, the others still run.
    async fn check_machine(&self) -> Result<(), Failure> {
        let mut checked = if self.session == Session::Headless { Ok(()) } else { check_terminal() };
        if checked.is_ok() && self.session == Session::Subscriber {
            checked = network::check(&self.sandbox.scratch()).await.map_err(Failure::from);
        }
        let is_asked_for = self.session == self.rig.options.session;
        checked.map_err(|failure| match failure {
            Failure::Broken(reason) | Failure::Fatal(Error::Rig(reason)) if !is_asked_for => Failure::Skipped(reason),
            other => other,
        })
    }

    async fn live(&self, paid: &mut Paid<'_>) -> Result<Evidence, Failure> {
        let live = paid.live;
        let mut model = paid.model(&self.sandbox);
        let ran = self.converse(&mut model, &live.access(self.plan, &self.sandbox.names), None).await;
        if self.rig.options.keep {
            live.secret.scrub_folder(&self.sandbox.path(""))?;
        }
        let evidence = ran
            .and_then(|(transcripts, answers)| Ok(self.evidence(model.exchanges(self.plan, &transcripts)?, answers)));
        evidence.map_err(|failure| failure.tidied(|text| live.secret.scrub(&self.sandbox.as_counted(text))))
    }

    /// Plays the plan, and gives the transcripts and the answers to its questions. `port` is the scripted API's.
    async fn converse(
        &self,
        model: &mut impl Model,
        access: &Access,
        port: Option<u16>,
    ) -> Result<(Transcripts, HashMap<String, Value>), Failure> {
        let (plan, sandbox, options) = (self.plan, &*self.sandbox, &self.rig.options);
        let mut command = match &plan.managed {
            Some(folder) => {
                policy::wrapper(&sandbox.scratch(), &sandbox.path(folder)).await.map_err(Failure::Skipped)?
            }
            None => Vec::new(),
        };
        command.extend(self.cli.command.iter().cloned());
        let (names, release) = (&sandbox.names, &self.cli.version);
        let (agent, own_env, session) = (options.agent, &self.cli.env, self.session);
        let setup = Setup { agent, own_env, plan, names, release, session, model: options.model.as_deref(), access };
        if agent.is_claude() {
            home::seeds(&setup).into_iter().try_for_each(seed::plant)?;
        }
        let mut driver = Driver::new(command, sandbox, setup, port);
        let whole = async {
            if plan.questions.is_empty() {
                perform::perform(model, &mut driver, plan, names).await?;
            }
            let mut answers = HashMap::new();
            for subtype in &plan.questions {
                answers.extend(driver.ask(subtype).await?.map(|answer| (subtype.clone(), answer)));
            }
            // A subagent has a transcript of its own, which only an orderly end is sure to complete.
            let may_kill = !options.keep && plan.steps.iter().all(|step| !step.action.starts_subagents());
            if may_kill {
                driver.skip_farewell();
            }
            driver.close().await.map(|()| answers)
        };
        let ended = interrupt::unless_stopped(tokio::time::timeout(options.timeout, whole)).await;
        let timed_out = |_| driver.explain(&format!("the CLI timed out after {} s", options.timeout.as_secs_f64()));
        let ended = ended.map(|in_time| in_time.map_err(timed_out));
        driver.stop().await;
        let answers = ended?.map_err(Failure::Broken)??;
        Ok((Transcripts::read(&home::transcripts(&setup))?, answers))
    }

    fn evidence(
        &self,
        exchanges: Vec<crate::analysis::evidence::Exchange>,
        answers: HashMap<String, Value>,
    ) -> Evidence {
        let names = Names::counted(self.rig.options.seed);
        Evidence { agent: self.rig.options.agent, release: self.cli.version.clone(), names, exchanges, answers }
    }
}
