//! Runs trials in parallel, and tells valid ones from the rest.

pub mod live;
mod offline;
mod perform;
pub mod process;
mod run;
pub mod sandbox;
pub mod scripted_api;
mod slow_start;
mod transcripts;
pub mod turns;
mod unrecorded;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::StreamExt;
use tokio::sync::Semaphore;
pub use transcripts::Transcripts;

use crate::agents::claude::launch::Credential;
use crate::analysis::evidence::Evidence;
use crate::analysis::observe;
use crate::domain::{Agent, Basis, Failure, Observation, Outcome, Provenance, Session, Settings};
use crate::scenario::Plan;
use crate::store;
use crate::support::error::{Error, Result};
use crate::support::progress;
use crate::tokens::{CountApi, Counter};
use live::{Live, Paid};
use sandbox::host;

/// This many broken trials in a row show that the CLI does not work here.
const MOST_BROKEN: usize = 3;

#[derive(Clone)]
pub struct Options {
    pub agent: Agent,
    pub model: Option<String>,
    pub session: Session,
    pub seed: u64,
    pub timeout: Duration,
    pub keep: bool,
    pub jobs: usize,
}

#[derive(Clone)]
pub enum Mode {
    Estimated,
    Counted(Arc<CountApi>),
    Live(Arc<Live>),
}

#[derive(Clone)]
pub struct Rig {
    pub options: Options,
    pub mode: Mode,
    temp_base: PathBuf,
    slots: Arc<Semaphore>,
    keeps_parts: bool,
}

/// A CLI that is ready to run.
#[derive(Debug)]
pub struct Cli {
    pub version: semver::Version,
    /// The checksum of the npm archive, or of the program when it was given by path.
    pub digest: String,
    /// The program, after `node` where it needs that.
    pub command: Vec<std::ffi::OsString>,
    /// The variables that it needs wherever it runs.
    pub env: crate::agents::Environment,
    /// The lock that keeps a cached release from being evicted.
    pub cache_lock: Option<std::fs::File>,
}

/// A trial to run.
#[derive(Clone)]
pub struct Job {
    /// Tells it from every other job of the run.
    pub label: String,
    pub plan: Arc<Plan>,
}

/// What a set of jobs came to.
pub struct Finished {
    /// In the order of the jobs; `None` for those that did not end.
    pub outcomes: Vec<Option<Outcome>>,
    /// Why some did not.
    pub stopped: Option<Error>,
}

/// Ends the processes and removes the sandboxes of trials that are still under way. For a program about to exit.
pub fn abandon_all() {
    process::keeper::sweep();
    sandbox::folder::remove_all();
}

impl Rig {
    pub fn new(options: Options, mode: Mode) -> Result<Arc<Self>> {
        if options.agent.is_claude() && host::has_policy() {
            let folder = crate::agents::claude::POLICY_FOLDER;
            progress::note(format_args!("This machine's managed policy in {folder} is part of every trial."));
        }
        let slots = Arc::new(Semaphore::new(options.jobs));
        Ok(Arc::new(Self { temp_base: host::temp_base()?, slots, options, mode, keeps_parts: false }))
    }

    /// A rig for another model or session, which shares this one's cores and its cap on spending.
    pub fn under(&self, model: Option<String>, session: Session) -> Arc<Self> {
        self.with(Options { model, session, ..self.options.clone() })
    }

    /// The same for another agent. Only Claude Code runs in the terminal UI.
    pub fn for_agent(&self, agent: Agent) -> Arc<Self> {
        let session = if agent.is_claude() { self.options.session } else { Session::Headless };
        self.with(Options { agent, session, ..self.options.clone() })
    }

    /// A rig whose observations all have the parts of their first request.
    pub fn keeping_parts(&self) -> Arc<Self> {
        Arc::new(Self { keeps_parts: true, ..self.clone() })
    }

    fn with(&self, options: Options) -> Arc<Self> {
        Arc::new(Self { options, ..self.clone() })
    }

    /// A rehearsal has a dummy of the same kind as the credential that will pay.
    fn credential(&self) -> Credential {
        match &self.mode {
            Mode::Live(live) => live.secret.credential(),
            _ => Credential::Key,
        }
    }

    pub fn session_of(&self, plan: &Plan) -> Session {
        plan.session.unwrap_or(self.options.session)
    }

    pub fn settings(&self) -> Settings {
        let basis = match self.mode {
            Mode::Estimated => Basis::Estimated,
            Mode::Counted(_) => Basis::Counted,
            Mode::Live(_) => Basis::Billed,
        };
        let Options { agent, session, seed, .. } = self.options;
        let host_policy = agent.is_claude() && host::has_policy();
        Settings { agent, basis, model: self.options.model.clone(), session, seed, host_policy }
    }

    pub fn provenance(&self, cli: &Cli) -> Provenance {
        Provenance::new(&cli.version, &cli.digest, self.settings())
    }

    /// The provenance of some trials, with the tokenizer of each model that they saw.
    pub fn provenance_of<'a>(&self, cli: &Cli, outcomes: impl IntoIterator<Item = &'a Outcome>) -> Provenance {
        let mut provenance = self.provenance(cli);
        for Observation { model, .. } in outcomes.into_iter().filter_map(Outcome::observation) {
            let counter = Counter::of(self.options.agent, model);
            provenance.tokenizers.extend(counter.map(|counter| (model.clone(), counter.name())));
        }
        provenance
    }

    /// One offline trial, as soon as a core is free.
    pub async fn evidence(&self, cli: &Cli, job: &Job) -> Result<Evidence, Failure> {
        self.trial(cli, job, None).await
    }

    pub async fn trial(&self, cli: &Cli, job: &Job, paid: Option<&mut Paid<'_>>) -> Result<Evidence, Failure> {
        let _slot = self.slots.acquire().await.expect("the semaphore is never closed");
        run::run(self, cli, &job.plan, &job.label, paid).await
    }

    /// Runs and observes the jobs, starting them in order.
    pub async fn observe_all(self: &Arc<Self>, cli: &Arc<Cli>, jobs: Vec<Job>) -> Finished {
        let mut finished = Finished { outcomes: vec![None; jobs.len()], stopped: None };
        if let Mode::Live(live) = &self.mode
            && let Err(error) = live.quote(self, cli, &jobs).await
        {
            return Finished { stopped: Some(error), ..finished };
        }
        let bar = progress::bar(format_args!("Trials on {}", cli.version), jobs.len());
        let (halted, mut in_a_row) = (AtomicBool::new(false), 0);
        let wanted = jobs.into_iter().enumerate().take_while(|_| !halted.load(Ordering::Relaxed));
        let start = |(index, job): (usize, Job)| {
            let (rig, cli) = (self.clone(), cli.clone());
            bar.set_message(job.label.clone());
            tokio::spawn(async move { (index, rig.observe(&cli, &job).await) })
        };
        let mut trials = futures_util::stream::iter(wanted).map(start).buffer_unordered(self.options.jobs);
        while let Some(ended) = trials.next().await {
            let (index, result) = ended.expect("a trial does not panic");
            bar.inc(1);
            in_a_row = if matches!(result, Err(Failure::Broken(_))) { in_a_row + 1 } else { 0 };
            let (outcome, stop) = match result {
                Ok(observation) => (Some(Outcome::of(observation)), None),
                Err(Failure::Skipped(reason)) => (Some(Outcome::Skipped(reason)), None),
                Err(Failure::Fatal(error)) => (None, Some(error)),
                Err(Failure::Broken(reason) | Failure::Deviated(reason)) => {
                    let gave_up = format!("stopped after {MOST_BROKEN} broken trials in a row: {reason}");
                    (Some(Outcome::Rejected(reason)), (in_a_row >= MOST_BROKEN).then_some(Error::Inconclusive(gave_up)))
                }
            };
            finished.outcomes[index] = outcome;
            finished.stopped = finished.stopped.or(stop);
            halted.store(finished.stopped.is_some(), Ordering::Relaxed);
        }
        finished
    }

    async fn observe(&self, cli: &Cli, job: &Job) -> Result<Observation, Failure> {
        match &self.mode {
            Mode::Live(live) => live.observe(self, cli, job).await,
            _ => {
                let evidence = self.evidence(cli, job).await?;
                let mut observation = observe::observe(&evidence, &job.plan);
                if self.keeps_parts {
                    observation.launch_parts = observe::launch_parts(&evidence, &job.plan);
                    observation.parts = observe::lumps(&observation.launch_parts);
                }
                // The store would refuse to open it again.
                if let Some(fault) = store::contradiction(&observation) {
                    return Err(Failure::Broken(format!("its figures contradict each other: {fault}")));
                }
                Ok(Observation { session: self.session_of(&job.plan), ..observation })
            }
        }
    }
}
