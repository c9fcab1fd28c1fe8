//! Versioned result files. Each is named by its content, so folders made on several machines merge by copying.

mod consistency;
mod record;

use std::path::{Path, PathBuf};

pub use consistency::contradiction;
use rayon::prelude::*;
pub use record::{PaidTrial, Stored};
use semver::Version;
use serde::{Deserialize, Serialize};

use crate::analysis::history::Results;
use crate::domain::Measurement;
use crate::domain::{Agent, Batch};
use crate::scenario::About;
use crate::support::digest;
use crate::support::error::{Blame, Error, Result};
use crate::support::files::write_whole;

pub const FORMAT: u32 = 1;
const LARGEST_FILE: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    schema: u32,
    #[serde(flatten)]
    content: T,
}

/// Where results are saved. Without a folder, nothing is.
#[derive(Clone, Default)]
pub struct Store(Option<PathBuf>);

impl Store {
    /// Fails now, not after the run, if the folder cannot be written.
    pub fn at(folder: Option<PathBuf>) -> Result<Self> {
        if let Some(folder) = &folder {
            let writable = std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
            writable.or_usage(format_args!("cannot save results in {}", folder.display()))?;
        }
        Ok(Self(folder))
    }

    pub fn describe(&self, about: &About) -> Result<()> {
        self.save(&format!("scenarios/{}-{}.json", about.name, about.hash), &Stored::Scenario(about.clone()))
    }

    pub fn save_batch(&self, batch: &Batch) -> Result<()> {
        let folder = batch.provenance.settings.agent.prefix('/');
        self.save(
            &format!("{folder}{}/verify-{}.json", batch.provenance.cli, digest::short(batch)),
            &Stored::Verify(batch.clone()),
        )
    }

    pub fn save_measurement(&self, measurement: &Measurement) -> Result<()> {
        let Measurement { provenance, scenario, .. } = measurement;
        let path = format!("{}/measure-{scenario}-{}.json", provenance.cli, digest::short(measurement));
        self.save(&path, &Stored::Measure(measurement.clone()))
    }

    pub fn save_range(&self, agent: Agent, versions: &[Version]) -> Result<()> {
        self.save(
            &format!("{}releases/{}.json", agent.prefix('/'), digest::short(&versions)),
            &Stored::Releases { agent, versions: versions.to_vec() },
        )
    }

    pub fn save_paid(&self, key: &str, trial: PaidTrial) -> Result<()> {
        self.save(&format!("paid/{key}.json"), &Stored::Paid(Box::new(trial)))
    }

    pub fn paid(&self, key: &str) -> Result<Option<PaidTrial>> {
        let path = self.0.as_ref().map(|folder| folder.join(format!("paid/{key}.json"))).filter(|path| path.exists());
        Ok(path.map(|path| read(&path)).transpose()?.and_then(|stored| match stored {
            Stored::Paid(trial) => Some(*trial),
            _ => None,
        }))
    }

    pub fn results(&self, agent: Agent) -> Result<Results> {
        self.0.as_deref().map_or_else(|| Ok(Results::default()), |folder| Self::read_of(agent, folder))
    }

    fn save(&self, relative: &str, content: &Stored) -> Result<()> {
        let Some(folder) = &self.0 else { return Ok(()) };
        let json = serde_json::to_string(&Versioned { schema: FORMAT, content }).or_rig("cannot encode a result")?;
        write_whole(&folder.join(relative), &(json + "\n"))
    }
}

impl Store {
    /// Claude Code's results in a folder or a file.
    pub fn read(path: &Path) -> Result<Results> {
        Self::read_of(Agent::Claude, path)
    }

    /// One agent's results. Those of two are never read together.
    pub fn read_of(agent: Agent, path: &Path) -> Result<Results> {
        let mut files = Vec::new();
        // A site may have been written among the results.
        let visible = |entry: &walkdir::DirEntry| {
            let is_hidden = entry.file_name().to_string_lossy().starts_with('.');
            entry.depth() == 0 || !(is_hidden || entry.path().join("index.html").exists())
        };
        for entry in
            walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(visible)
        {
            let entry = entry.or_usage(format_args!("cannot read {}", path.display()))?;
            let is_result = entry.depth() == 0 || entry.path().extension().is_some_and(|extension| extension == "json");
            if entry.file_type().is_file() && is_result {
                files.push(entry.into_path());
            }
        }
        let mut results = Results::default();
        for stored in files.par_iter().map(|file| read(file)).collect::<Vec<_>>() {
            match stored? {
                other if other.agent().is_some_and(|own| own != agent) => {}
                Stored::Scenario(about) => results.scenarios.push(about),
                Stored::Verify(batch) => results.batches.push(batch),
                Stored::Measure(measurement) => results.measurements.push(measurement),
                Stored::Releases { versions, .. } => results.ranges.push(versions),
                Stored::Paid(_) => {}
            }
        }
        results.batches.sort_by_key(|batch| batch.provenance.time);
        results.measurements.sort_by_key(|measurement| measurement.provenance.time);
        Ok(results)
    }
}

fn read(path: &Path) -> Result<Stored> {
    let shown = path.display();
    if path.metadata().is_ok_and(|file| file.len() > LARGEST_FILE) {
        return Err(Error::Usage(format!("{shown} is over {} MiB, which no result is", LARGEST_FILE >> 20)));
    }
    let text = std::fs::read_to_string(path).or_usage(format_args!("cannot read {shown}"))?;
    let text = text.trim_start_matches('\u{feff}');
    let damaged = format!("{shown} is damaged, or is not a stored result");
    let Versioned { schema, content: serde::de::IgnoredAny } = serde_json::from_str(text).or_usage(&damaged)?;
    if schema > FORMAT {
        return Err(Error::Usage(format!(
            "{shown} has format {schema}, newer than this ctxrig's {FORMAT}; upgrade it"
        )));
    }
    let mut stored: Stored = serde_json::from_str(text).or_usage(&damaged)?;
    if let Some(fault) = stored.observations().into_iter().find_map(contradiction) {
        return Err(Error::Usage(format!("{shown} is damaged: its figures contradict each other: {fault}")));
    }
    stored.reject_disagreements();
    Ok(stored)
}
