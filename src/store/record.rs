//! What is stored. See `docs/results.md`; a change here needs a new format version and a migration.

use std::collections::BTreeMap;

use semver::Version;
use serde::{Deserialize, Serialize};

use crate::measure::Measurement;
use crate::observe::Observation;
use crate::release::{Cli, FROM_NPM};
use crate::runner::Outcome;
use crate::scenario::About;
use crate::tokens::{Basis, Tokenizer};

/// Raise it when the same session would be observed or counted differently, so that old results are not reused.
const METHOD: u32 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Stored {
    Scenario(About),
    Verify(Batch),
    Measure(Measurement),
    Paid(Box<PaidTrial>),
    /// Every release of a range, so that a reader can tell neighbours from the ends of a gap.
    Releases {
        versions: Vec<Version>,
    },
}

/// The options that can change what a trial shows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    pub basis: Basis,
    /// What `--model` asked for; `None` is the release's default.
    pub model: Option<String>,
    pub seed: u64,
    /// Whether the machine had a managed policy, which is then part of the figures.
    pub host_policy: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Provenance {
    pub cli: Version,
    pub digest: String,
    #[serde(flatten)]
    pub settings: Settings,
    /// The local tokenizer of each model that was seen.
    pub tokenizers: BTreeMap<String, String>,
    pub platform: String,
    pub ctxrig: String,
    pub method: u32,
    pub time: jiff::Timestamp,
}

/// Scenarios run on one release.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Batch {
    pub provenance: Provenance,
    pub runs: Vec<Run>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Run {
    pub scenario: String,
    pub hash: String,
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// A live trial, saved as it ends so that it is never paid for twice.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PaidTrial {
    pub provenance: Provenance,
    pub label: String,
    pub usd: f64,
    pub observation: Observation,
}

impl Provenance {
    pub fn new(cli: &Cli, settings: Settings) -> Self {
        Self {
            cli: cli.version.clone(),
            digest: cli.digest.clone(),
            settings,
            tokenizers: BTreeMap::new(),
            platform: format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH),
            ctxrig: env!("CARGO_PKG_VERSION").to_owned(),
            method: METHOD,
            time: jiff::Timestamp::now(),
        }
    }

    pub fn counting<'a>(mut self, outcomes: impl IntoIterator<Item = &'a Outcome>) -> Self {
        for Observation { model, .. } in outcomes.into_iter().filter_map(Outcome::observation) {
            self.tokenizers.insert(model.clone(), Tokenizer::for_model(model).name());
        }
        self
    }

    /// Whether its results can stand for a new run of the published release under `settings`.
    pub fn is_reusable(&self, settings: &Settings) -> bool {
        self.settings == *settings && self.method == METHOD && self.digest.starts_with(FROM_NPM)
    }

    /// What every token figure is shown with.
    pub fn caption(&self, model: &str) -> String {
        let basis = match (self.settings.basis, self.tokenizers.get(model)) {
            (Basis::Estimated, Some(tokenizer)) => format!("estimated by {tokenizer}"),
            (Basis::Counted, _) => "counted by the API".to_owned(),
            (basis, _) => basis.to_string(),
        };
        let policy = if self.settings.host_policy { ", with this machine's managed policy" } else { "" };
        format!("Claude Code {}, {model}, tokens {basis}{policy}", self.cli)
    }
}

impl Stored {
    pub(super) fn observations(&self) -> Vec<&Observation> {
        match self {
            Self::Scenario(_) | Self::Releases { .. } => Vec::new(),
            Self::Verify(batch) => batch.runs.iter().filter_map(|run| run.outcome.observation()).collect(),
            Self::Measure(measurement) => measurement.trials.iter().filter_map(|t| t.outcome.observation()).collect(),
            Self::Paid(trial) => vec![&trial.observation],
        }
    }
}
