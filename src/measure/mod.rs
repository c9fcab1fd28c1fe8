//! The cost table: a baseline, each probe file alone, and all together.

mod arms;
mod modes;
mod table;

use std::sync::Arc;

pub use arms::{Arm, Planted, Subject};
pub use modes::Mode;
use serde::{Deserialize, Serialize};
pub use table::{Arrival, CostTable, Gap, Reach, Row, Survival};

use crate::error::{Error, Result};
use crate::release::Cli;
use crate::runner::{Job, Outcome, Rig};
use crate::scenario::{Action, Scenario};
use crate::store::{Provenance, Store};

/// The built-in scenario with a row for each mechanism.
pub const ALL_LOCATIONS: &str = "all-locations";

/// An arm whose mode cannot be told is run until it can, but no more often than this.
const MOST_ROUNDS: usize = 25;

/// The raw trials of one `measure`, as stored.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Measurement {
    pub provenance: Provenance,
    pub scenario: String,
    pub hash: String,
    /// The runs an arm that were asked for.
    pub runs: usize,
    /// The steps that compact the conversation.
    pub compactions: Vec<String>,
    pub subjects: Vec<Subject>,
    pub trials: Vec<Trial>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Trial {
    pub arm: Arm,
    /// From 1; warm-ups have round 0.
    pub round: usize,
    pub warmup: bool,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Clone, Copy)]
pub struct Rounds {
    pub runs: usize,
    pub warmups: usize,
}

impl Rounds {
    /// Enough offline, where trials do not differ.
    pub const ONCE: Self = Self { runs: 1, warmups: 0 };
}

/// Covers the variants too, which a verification does not run.
pub fn hash(scenario: &Scenario) -> String {
    let variants: Vec<_> = scenario.variants.iter().map(|one| (&one.name, &one.probes, &one.plan)).collect();
    if variants.is_empty() {
        scenario.about.hash.clone()
    } else {
        crate::digest::short(&(&scenario.about.hash, variants))
    }
}

pub fn require_probe_files(scenario: &Scenario) -> Result<()> {
    match arms::split(scenario).0.is_empty() {
        true => {
            Err(Error::Usage(format!("{}: no file holds a codeword, so nothing can be measured", scenario.argument)))
        }
        false => Ok(()),
    }
}

/// Runs the arms in shuffled rounds, and saves whatever trials end.
pub async fn run(
    rig: &Arc<Rig>,
    cli: &Arc<Cli>,
    scenario: &Scenario,
    rounds: Rounds,
    store: &Store,
) -> Result<Measurement> {
    let (subjects, arms) = arms::split(scenario);
    let compacts = |action: &Action| matches!(action, Action::Compact | Action::AutoCompact);
    let mut measurement = Measurement {
        provenance: rig.provenance(cli),
        scenario: scenario.about.name.clone(),
        hash: hash(scenario),
        runs: rounds.runs,
        compactions: scenario
            .plan
            .steps
            .iter()
            .filter(|step| compacts(&step.action))
            .map(|step| step.id.clone())
            .collect(),
        subjects,
        trials: Vec::new(),
    };
    let mut shuffler = fastrand::Rng::with_seed(rig.options.seed);
    let mut shuffled = |round: usize, mut indices: Vec<usize>| {
        shuffler.shuffle(&mut indices);
        let label = |index: usize| format!("{}, run {round}", arms[index].0.label());
        indices.into_iter().map(|index| (index, round, label(index))).collect::<Vec<_>>()
    };
    let mut due: Vec<_> = (1..=rounds.warmups).map(|number| (0, 0, format!("warm-up {number}"))).collect();
    due.extend((1..=rounds.runs).flat_map(|round| shuffled(round, (0..arms.len()).collect())));
    let mut round = rounds.runs;
    let stopped = loop {
        let jobs = due.iter().map(|(arm, _, label)| Job { label: label.clone(), plan: arms[*arm].1.clone() });
        let finished = rig.observe_all(cli, jobs.collect()).await;
        measurement.trials.extend(due.into_iter().zip(finished.outcomes).filter_map(|((arm, round, _), outcome)| {
            Some(Trial { arm: arms[arm].0.clone(), round, warmup: round == 0, outcome: outcome? })
        }));
        let unmatched = table::unmatched_arms(&measurement);
        round += 1;
        if finished.stopped.is_some() || unmatched.is_empty() || round > MOST_ROUNDS {
            break finished.stopped;
        }
        due = shuffled(round, (0..arms.len()).filter(|&index| unmatched.contains(&arms[index].0)).collect());
    };
    measurement.provenance = measurement.provenance.counting(measurement.trials.iter().map(|trial| &trial.outcome));
    if !measurement.trials.is_empty() {
        store.describe(&crate::scenario::About { hash: measurement.hash.clone(), ..scenario.about.clone() })?;
        store.save_measurement(&measurement)?;
    }
    stopped.map_or(Ok(measurement), Err)
}
