//! The transcripts that a trial left, as exchanges.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use semver::Version;

use super::sandbox::Sandbox;
use crate::agents::claude::reader::Reader;
use crate::agents::claude::record::{self, Record, Source};
use crate::agents::claude::transcript::{Entry, Reply, Transcript};
use crate::agents::planted::Planted;
use crate::analysis::evidence::{Evidence, Exchange};
use crate::analysis::parts;
use crate::domain::Failure;
use crate::scenario::Plan;
use crate::support::error::{Blame, Result};

/// Every transcript that a trial left: the session's, its resumptions' and its subagents'.
pub struct Transcripts(pub Vec<Transcript>);

impl Transcripts {
    pub fn read(folder: &Path) -> Result<Self> {
        let files = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
        let files = files.filter(|file| file.path().extension().is_some_and(|extension| extension == "jsonl"));
        files
            .map(|file| Transcript::read(file.path()).or_rig("cannot read a transcript"))
            .collect::<Result<_>>()
            .map(Self)
    }

    /// Whether each transcript has those of these replies that it has in this order. Otherwise what was attached would
    /// seem to come at another step.
    pub fn keep_the_order_of(&self, replies: &[&str]) -> bool {
        self.0.iter().all(|transcript| {
            let place = |id: &&str| {
                transcript.entries.iter().position(|entry| matches!(entry, Entry::Reply(reply) if reply.id == *id))
            };
            replies.iter().filter_map(place).is_sorted()
        })
    }

    /// Each reply that `wanted` gives a step for, as an exchange, by the reply's id.
    pub fn exchanges(&self, sandbox: &Sandbox, wanted: &HashMap<&str, &str>) -> HashMap<String, Exchange> {
        let mut found = HashMap::new();
        for transcript in &self.0 {
            let sent_here = records_of(transcript, sandbox).into_iter().filter(|record| record.source != Source::Task);
            let records: Vec<Arc<Record>> = sent_here.map(Arc::new).collect();
            let (mut since_compaction, mut already_sent, mut last_size) = (0, 0, 0);
            for (index, entry) in transcript.entries.iter().enumerate() {
                let so_far = records.partition_point(|record| record.entry < index);
                match entry {
                    Entry::Reply(Reply { id, model, usage, sidechain, .. }) => {
                        if let Some(step) = wanted.get(id.as_str()) {
                            found.entry(id.clone()).or_insert_with(|| Exchange {
                                step: step.to_string(),
                                main: !sidechain,
                                model: model.clone(),
                                usage: *usage,
                                growth: usage.size() as i64 - last_size,
                                request: None,
                                spans: Vec::new(),
                                records: records[since_compaction..so_far].to_vec(),
                                carried_over: already_sent - since_compaction,
                            });
                        }
                        (already_sent, last_size) = (so_far, usage.size() as i64);
                    }
                    Entry::Compaction => (since_compaction, already_sent) = (so_far, so_far),
                    _ => {}
                }
            }
        }
        found
    }

    /// Divides each request into its parts. A planted text that is in none of them rejects the trial.
    pub fn divide(&self, mut evidence: Evidence, sandbox: &Sandbox, plan: &Plan) -> Result<Evidence, Failure> {
        let records: Vec<Record> = self.0.iter().flat_map(|transcript| records_of(transcript, sandbox)).collect();
        let planted = Planted::new(plan, &evidence.names);
        let reader = Reader::new(records.iter().map(Record::known), Some(&planted));
        for exchange in &mut evidence.exchanges {
            let Some((request, _)) = &exchange.request else { continue };
            exchange.spans = reader.request(request);
            if let Some(file) = parts::unplaced_file(exchange, &planted) {
                return Err(not_recognised(&evidence.release, &file));
            }
        }
        Ok(evidence)
    }
}

fn not_recognised(release: &Version, what: &str) -> Failure {
    Failure::Broken(format!("Claude Code {release} sends {what} in words that this ctxrig does not recognise"))
}

fn records_of(transcript: &Transcript, sandbox: &Sandbox) -> Vec<Record> {
    record::records(transcript, |text| sandbox.as_counted(text))
}
