//! Runs a plan, and reads the files out of its requests.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use indicatif::ProgressBar;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::agents::claude::stream;
use crate::analysis::evidence::{Evidence, Exchange, Sent};
use crate::audit::repository::inventory::Candidate;
use crate::audit::repository::location::Site;
use crate::audit::repository::plugins::sandbox_folder;
use crate::audit::repository::replica::Replica;
use crate::audit::repository::settings;
use crate::domain::Failure;
use crate::scenario::{Action, Call, Names, Plan, Step};
use crate::support::error::{Error, Result};
use crate::support::progress;
use crate::tokens::Counter;
use crate::trial::{Cli, Job, Rig};

pub struct Lab<'a> {
    pub rig: &'a Rig,
    pub site: &'a Site,
    pub cli: &'a Cli,
    /// Whether the user has approved imports from outside.
    pub(super) approved: bool,
    /// The name and the real folder of each plugin.
    pub plugin_roots: Vec<(String, PathBuf)>,
    memo: Memo,
    bar: ProgressBar,
    failures: Mutex<Vec<String>>,
}

/// The evidence of small trials, by their release and plan.
#[derive(Clone, Default)]
pub struct Memo(Arc<Mutex<HashMap<String, Arc<Slot>>>>);

type Slot = OnceCell<Arc<Evidence>>;

/// A memory file in a request.
#[derive(Clone)]
pub struct Delivered {
    /// Under the name that the CLI gave it.
    pub path: PathBuf,
    pub body: String,
    pub tokens: u64,
    /// Whether the CLI warned that it left some of the file out.
    pub cut: bool,
}

/// A trial's evidence, or why there is none.
pub type Tried = Result<Evidence, String>;

impl<'a> Lab<'a> {
    pub fn new(rig: &'a Rig, cli: &'a Cli, site: &'a Site, memo: Memo) -> Self {
        let (approved, bar) =
            (settings::approves_outside_imports(site), progress::bar(format_args!("Trials on {}", cli.version), 0));
        Self { rig, site, cli, approved, plugin_roots: Vec::new(), memo, bar, failures: Mutex::default() }
    }

    /// For a trial that the audit cannot do without.
    pub async fn require(&self, label: &str, plan: Plan) -> Result<Evidence> {
        Ok(self.run(label, plan).await?)
    }

    /// The same for a small plan that may come again, which then does not run twice.
    pub async fn shared(&self, label: &str, plan: Plan) -> Result<Arc<Evidence>> {
        let key = format!("{} {:?} {}", self.cli.digest, self.rig.session_of(&plan), plan.hash());
        let cell = self.memo.0.lock().expect("no holder panics").entry(key).or_default().clone();
        cell.get_or_try_init(async || self.require(label, plan).await.map(Arc::new)).await.cloned()
    }

    /// The CLI's answers to control requests, by their subtype. An old release gives none.
    pub async fn ask(&self, label: &str, replica: &Replica, questions: &[&str]) -> Result<HashMap<String, Value>> {
        if self.cli.version < stream::ANSWERS_QUESTIONS {
            return Ok(HashMap::new());
        }
        let questions = questions.iter().map(|&question| question.to_owned()).collect();
        Ok(self.shared(label, Plan { questions, ..self.headless(replica, Vec::new()) }).await?.answers.clone())
    }

    /// For a trial whose failure leaves only some files unmeasured.
    pub async fn attempt(&self, label: &str, plan: Plan) -> Result<Tried> {
        match self.run(label, plan).await {
            Ok(evidence) => Ok(Ok(evidence)),
            Err(Failure::Fatal(error)) => Err::<_, Error>(error),
            Err(Failure::Deviated(reason) | Failure::Skipped(reason)) => Ok(Err(reason)),
            Err(Failure::Broken(reason)) => {
                self.fail(format!("{label}: {reason}"));
                Ok(Err(reason))
            }
        }
    }

    async fn run(&self, label: &str, plan: Plan) -> Result<Evidence, Failure> {
        self.bar.inc_length(1);
        let evidence = self.rig.evidence(self.cli, &Job { label: label.to_owned(), plan: Arc::new(plan) }).await;
        self.bar.inc(1);
        let evidence = evidence?;
        evidence.exchanges.iter().try_for_each(|exchange| self.agrees_with_transcript(exchange))?;
        Ok(evidence)
    }

    /// A release that sends files in a new way must not look like one that loads nothing.
    fn agrees_with_transcript(&self, exchange: &Exchange) -> Result<(), Failure> {
        let sent: HashSet<&str> = memory_in(exchange).map(|file| file.span.name.as_str()).collect();
        let recorded = exchange.records[exchange.carried_over..].iter().filter(|record| record.kind.is_memory());
        let mut missing = recorded.filter(|file| !file.text.trim().is_empty() && !sent.contains(file.name.as_str()));
        let Some(path) = missing.find_map(|file| self.real(&file.name)) else { return Ok(()) };
        let (release, path) = (&self.cli.version, self.site.shown(&path));
        Err(Failure::Broken(format!(
            "the transcript of Claude Code {release} has {path}, but no part of the request is it"
        )))
    }

    /// Makes the audit inconclusive.
    pub fn fail(&self, reason: String) {
        self.failures.lock().expect("no holder panics").push(reason);
    }

    pub fn failures(&self) -> Vec<String> {
        self.failures.lock().expect("no holder panics").clone()
    }

    /// Parallel Reads, for which `replica` is given the files.
    pub fn reading<'p>(&self, id: &str, replica: &mut Replica, paths: impl IntoIterator<Item = &'p PathBuf>) -> Step {
        let read = |path: &PathBuf| {
            replica.stub(path);
            ("Read", json!({"file_path": self.site.rooted(path), "limit": 1}))
        };
        calling(id, paths.into_iter().map(read))
    }

    /// The memory files in the request, without those of this machine's managed policy.
    pub fn delivered(&self, exchange: &Exchange) -> Vec<Delivered> {
        let counter = Counter::of(self.rig.options.agent, &exchange.model);
        let mut delivered: Vec<Delivered> = Vec::new();
        for Sent { span, text, body, .. } in memory_in(exchange) {
            let Some(path) = self.real(&span.name) else { continue };
            let tokens = counter.map_or(0, |counter| counter.text(text));
            match delivered.iter_mut().rev().take_while(|_| span.continues).find(|file| file.path == path) {
                Some(file) => {
                    file.body += body;
                    file.tokens += tokens;
                    file.cut |= span.cut;
                }
                None => delivered.push(Delivered { path, body: body.to_owned(), tokens, cut: span.cut }),
            }
        }
        delivered
    }

    /// Those of [`Self::delivered`] that the first request did not hold.
    pub fn added(&self, evidence: &Evidence, exchange: &Exchange) -> Vec<Delivered> {
        let mut added = self.delivered(exchange);
        for file in memory_in(&evidence.exchanges[0]).filter(|file| !file.span.continues) {
            let path = self.real(&file.span.name);
            if let Some(index) = added.iter().position(|one| Some(&one.path) == path.as_ref()) {
                added.remove(index);
            }
        }
        added
    }

    /// The path that a candidate has in the evidence.
    pub fn counted(&self, one: &Candidate) -> String {
        let in_plugin = one.plugin.map(|index| &self.plugin_roots[index]).and_then(|(name, root)| {
            Some(format!("{}/{}", sandbox_folder(name), one.path.strip_prefix(root).ok()?.display()))
        });
        format!("{}/{}", Names::COUNTED_ROOT, in_plugin.or_else(|| self.site.inside(&one.path)).unwrap_or_default())
    }

    /// The real path of one in the evidence. The copy keeps its auto memory under another slug.
    pub fn real(&self, counted: &str) -> Option<PathBuf> {
        let in_plugin = |(name, root): &(String, PathBuf)| {
            let folder = Path::new(Names::COUNTED_ROOT).join(sandbox_folder(name));
            Some(root.iter().chain(Path::new(counted).strip_prefix(folder).ok()?).collect())
        };
        let path = self.site.real(counted).or_else(|| self.plugin_roots.iter().find_map(in_plugin))?;
        let index = || {
            let projects = self.site.config.as_ref()?.join("projects");
            let within: PathBuf = path.strip_prefix(projects).ok()?.components().skip(1).collect();
            settings::default_auto_memory(self.site).filter(|_| within == Path::new("memory/MEMORY.md"))
        };
        Some(index().map_or(path.clone(), |folder| folder.join("MEMORY.md")))
    }
}

fn memory_in(exchange: &Exchange) -> impl Iterator<Item = Sent<'_>> {
    exchange.sent().filter(|sent| sent.span.kind.is_memory())
}

/// Tool calls in one reply, any of which the CLI may refuse.
pub fn calling(id: &str, calls: impl IntoIterator<Item = (&'static str, Value)>) -> Step {
    let calls = calls.into_iter().map(|(tool, input)| Call { tool: tool.to_owned(), input }).collect();
    step(id, Action::Tools { calls, may_fail: true })
}

pub fn step(id: &str, action: Action) -> Step {
    Step { id: id.to_owned(), action }
}

/// Starts a subagent, whose first request is observed.
pub fn subagent(id: &str, kind: &str) -> Step {
    step(id, Action::Subagent { kind: kind.to_owned(), steps: Vec::new() })
}

pub fn exchange<'e>(tried: &'e Tried, id: &str) -> Result<(&'e Evidence, &'e Exchange), String> {
    let evidence = tried.as_ref().map_err(Clone::clone)?;
    let exchange = evidence.exchanges.iter().find(|exchange| exchange.step == id);
    Ok((evidence, exchange.ok_or_else(|| format!("no request came for `{id}`"))?))
}

/// The bytes that one conversation may gain, if its window is a small one.
pub const ROOM: usize = 250_000;

/// Splits `items` into runs of at most `most`, whose weights stay within [`ROOM`].
pub fn batches<T>(items: Vec<T>, most: usize, bytes: impl Fn(&T) -> usize) -> Vec<Vec<T>> {
    let (mut batches, mut used): (Vec<Vec<T>>, usize) = (Vec::new(), 0);
    for item in items {
        used += bytes(&item);
        match batches.last_mut().filter(|batch| batch.len() < most && used <= ROOM) {
            Some(batch) => batch.push(item),
            None => {
                used = bytes(&item);
                batches.push(vec![item]);
            }
        }
    }
    batches
}
