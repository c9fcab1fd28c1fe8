//! Makes an edit in the copy, runs the CLI, and reads what then loaded.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::edit::{After, Edit, Edited, links};
use super::facts::{Facts, File};
use crate::agents::claude::advice::{FORKED, MODEL_ONLY, PEOPLE_ONLY};
use crate::agents::claude::{inert, skill, wording};
use crate::analysis::evidence::{Evidence, Exchange};
use crate::audit::repository::inventory::Candidate;
use crate::audit::repository::location::{is_literal, name, normal, parent};
use crate::audit::repository::markdown::{self, Front};
use crate::audit::repository::replica::{Replica, is_settings, may_hold};
use crate::audit::trials::bodies::is_body_of;
use crate::audit::trials::runner::{self, Delivered};
use crate::audit::{Kind, Loads, Survey};
use crate::domain::{PartKind, Session};
use crate::scenario::{Action, Content, Plan, Step};
use crate::support::error::Result;
use crate::tokens::Tokenizer;

const CALLS_AT_ONCE: usize = 100;

/// The copy with an edit, after a run.
pub struct Experiment<'a> {
    facts: &'a Facts<'a>,
    files: BTreeMap<PathBuf, Edited>,
    evidence: Evidence,
    /// The memory of the first request, and what the Reads added. Each path is that of the real file.
    pub at_launch: Vec<Delivered>,
    pub on_demand: Vec<Delivered>,
    /// The names by which skills were called, in order.
    called: Vec<String>,
}

/// Runs in the audit's own session, so that the first request can be compared. `None` if the trial failed.
pub async fn for_size<'a>(facts: &'a Facts<'a>, label: &str, edit: &Edit) -> Result<Option<Experiment<'a>>> {
    let files = edit.outcome(facts.survey);
    let (replica, mut steps) = edited(facts.survey, facts.survey.inventory.replica.clone(), &files, &edit.reads);
    // A step that may fail takes a subscriber's session out of its own permission mode, which changes the request.
    for step in &mut steps {
        if let Action::Tools { may_fail, .. } = &mut step.action {
            *may_fail = facts.survey.lab.rig.options.session != Session::Subscriber;
        }
    }
    // A plan that is made with steps allows more tools, which some sessions' requests show.
    let plan = Plan { steps, ..facts.survey.lab.plan(&replica, Vec::new()) };
    Experiment::run(facts, label, files, plan, Vec::new()).await
}

/// Runs headless, which is cheaper and loads alike, and calls those of `watched` that are skills.
pub async fn for_loading<'a>(
    facts: &'a Facts<'a>,
    edit: &Edit,
    watched: &[&Candidate],
) -> Result<Option<Experiment<'a>>> {
    let files = edit.outcome(facts.survey);
    // Skills and agents are slow to plant and to read, and bear only on each other.
    let is_all_memory = watched.iter().all(|one| one.kind.is_memory());
    let replica = facts.survey.copy_with(|_, one| one.kind.is_memory() || !is_all_memory);
    let (replica, mut steps) = edited(facts.survey, replica, &files, &edit.reads);
    let names = watched.iter().filter(|one| one.kind.is_skill()).map(|one| Now::of(&files, one).name);
    let called: Vec<String> = names.filter(|name| is_literal(name)).collect::<BTreeSet<_>>().into_iter().collect();
    for (index, names) in called.chunks(CALLS_AT_ONCE).enumerate() {
        let calls = names.iter().map(|name| skill::call(name)).collect();
        steps.push(runner::step(&format!("call-{index}"), Action::Tools { calls, may_fail: true }));
    }
    let plan = facts.survey.lab.headless(&replica, steps);
    Experiment::run(facts, "the causes", files, plan, called).await
}

/// The edited copy, and the steps that read `reads` in it.
fn edited(
    survey: &Survey,
    mut replica: Replica,
    files: &BTreeMap<PathBuf, Edited>,
    reads: &[PathBuf],
) -> (Replica, Vec<Step>) {
    let site = survey.lab.site;
    let mut settings = None;
    for (file, edited) in files {
        let known = survey.settings.files.iter().find(|one| one.path.canonicalize().is_ok_and(|real| real == *file));
        if known.is_some() || is_settings(file) {
            let values = serde_json::from_str(edited.text().unwrap_or_default().trim_start_matches('\u{feff}'));
            let path = known.map_or_else(|| site.cwd.join(".claude/settings.json"), |one| one.path.clone());
            settings =
                Some(settings.as_ref().unwrap_or(&survey.settings).edited(site, &path, values.unwrap_or_default()));
            continue;
        }
        if edited.path != *file || matches!(edited.after, After::Removed) {
            replica.0.remove(file);
        }
        let content = match &edited.after {
            After::Text(text) => adapted(survey, file, text),
            After::Link(target) => Content::Link(target.clone()),
            After::Removed => continue,
        };
        if has_room(&replica, &edited.path) && may_hold(site, &edited.path) {
            replica.0.insert(edited.path.clone(), content);
        }
    }
    if let Some(settings) = settings {
        replica = survey.under(&settings, replica);
    }
    let mut possible = Vec::new();
    for file in BTreeSet::from_iter(reads) {
        if has_room(&replica, file) && may_hold(site, file) {
            replica.stub(file);
            possible.push(file);
        }
    }
    let batches = possible.chunks(CALLS_AT_ONCE).enumerate();
    let step = |(index, files): (usize, &[&PathBuf])| {
        survey.lab.reading(&format!("read-{index}"), &mut replica, files.iter().copied())
    };
    let steps = batches.map(step).collect();
    (replica, steps)
}

/// Whether no file of the copy is a folder of `path`, or lies under it.
fn has_room(replica: &Replica, path: &Path) -> bool {
    let mut from_here = replica.0.range(path.to_owned()..).map(|(other, _)| other).filter(|other| *other != path);
    let is_folder = from_here.next().is_some_and(|next| next.starts_with(path));
    !is_folder && !path.ancestors().skip(1).any(|folder| replica.0.contains_key(folder))
}

/// The new `text` of `file`, with the changes that keep the CLI in the copy: as the old text had them.
fn adapted(survey: &Survey, file: &Path, text: &str) -> Content {
    let inventory = &survey.inventory;
    let real = file.canonicalize().unwrap_or(file.to_owned());
    let Some(one) = inventory.at(&real).or_else(|| inventory.candidates.iter().find(|one| one.real == real)) else {
        return Content::Bytes(text.as_bytes().into());
    };
    if let (Some(Content::Text(planted)), true) = (inventory.replica.0.get(&real), is_literal(text)) {
        let pairs = markdown::mentions(&one.text).into_iter().zip(markdown::mentions(planted));
        let redirects: BTreeMap<String, &str> = pairs.map(|(old, new)| (old.path, &planted[new.span])).collect();
        let mut text = text.to_owned();
        for mention in markdown::mentions(&text).into_iter().rev().filter(|mention| mention.plain) {
            if let Some(new) = redirects.get(&mention.path) {
                text.replace_range(mention.span, new);
            }
        }
        return Content::Text(text.into());
    }
    let front = Front::of(text).filter(|_| one.kind == Kind::Agent);
    let inert = front.and_then(|front| inert::without_servers(text, front.span));
    let text = inert.as_deref().unwrap_or(text);
    Content::Bytes(text.as_bytes().into())
}

/// A file as the edit left it.
struct Now<'e> {
    path: PathBuf,
    kind: Kind,
    name: String,
    text: &'e str,
}

impl<'e> Now<'e> {
    fn of(files: &'e BTreeMap<PathBuf, Edited>, one: &'e Candidate) -> Self {
        let entry = links::resolved(&one.path);
        let moved = files.get(&entry).filter(|edited| edited.path != entry);
        let text = moved.or(files.get(&one.real)).and_then(Edited::text).unwrap_or(&one.text);
        let declared = Front::of(text).and_then(|front| Some(front.field("name")?.word().to_owned()));
        let name = match (one.kind, moved) {
            (Kind::Agent | Kind::OutputStyle, _) => declared,
            (_, Some(moved)) if name(&moved.path) == skill::FILE => Some(name(parent(&moved.path)).to_owned()),
            (_, Some(moved)) => Some(name(&moved.path.with_extension("")).to_owned()),
            (_, None) => None,
        };
        let path = moved.map_or(&one.real, |moved| &moved.path).clone();
        let kind = if one.kind == Kind::Rule && path.ends_with(skill::FILE) { Kind::Skill } else { one.kind };
        Self { path, kind, name: name.unwrap_or_else(|| one.name.clone()), text }
    }
}

impl<'a> Experiment<'a> {
    async fn run(
        facts: &'a Facts<'a>,
        label: &str,
        files: BTreeMap<PathBuf, Edited>,
        plan: Plan,
        called: Vec<String>,
    ) -> Result<Option<Self>> {
        let lab = &facts.survey.lab;
        let Ok(evidence) = lab.attempt(label, plan).await? else { return Ok(None) };
        let by_real_path = |mut delivered: Vec<Delivered>| {
            for one in &mut delivered {
                let entry = links::resolved(&one.path);
                one.path = match files.get(&entry).map(|edited| &edited.after) {
                    Some(After::Link(target)) => normal(&parent(&entry).join(target)),
                    _ => entry.canonicalize().unwrap_or(entry),
                };
            }
            delivered
        };
        let at_launch = by_real_path(lab.delivered(&evidence.exchanges[0]));
        let on_demand = by_real_path(lab.added(&evidence, last(&evidence)));
        Ok(Some(Self { facts, files, evidence, at_launch, on_demand, called }))
    }

    /// How far the first request fell.
    pub fn saves(&self) -> i64 {
        self.facts.launch.exchange().usage.size() as i64 - self.first().usage.size() as i64
    }

    pub fn first(&self) -> &Exchange {
        &self.evidence.exchanges[0]
    }

    pub fn loads(&self, one: &Candidate) -> Loads {
        let now = Now::of(&self.files, one);
        let holds = |delivered: &[Delivered]| delivered.iter().any(|file| file.path == now.path);
        let mut prompt = self.first().sent().filter(|sent| sent.span.kind.may_hold_instructions());
        match now.kind {
            Kind::OutputStyle if prompt.any(|sent| is_body_of(now.text, sent.text)) => Loads::Launch,
            Kind::Skill | Kind::Command if self.called.contains(&now.name) && self.answered(one, &now) => {
                Loads::OnInvoke
            }
            Kind::Skill | Kind::Command if self.called.contains(&now.name) => Loads::Never,
            Kind::Skill | Kind::Command | Kind::Agent if self.listing(one).is_some() => Loads::OnInvoke,
            _ if holds(&self.at_launch) => Loads::Launch,
            _ if holds(&self.on_demand) => Loads::OnDemand,
            _ => Loads::Never,
        }
    }

    /// What `one` adds to the first request.
    pub fn tokens_at_launch(&self, one: &Candidate) -> u64 {
        let path = Now::of(&self.files, one).path;
        let sent: u64 = self.at_launch.iter().filter(|file| file.path == path).map(|file| file.tokens).sum();
        let listed = self.entry_in(self.first(), one);
        sent + listed.map_or(0, |entry| Tokenizer::for_model(&self.first().model).text(entry))
    }

    /// How the repository's launch tokens grew. Under other settings that is not how the request grew.
    pub fn launch_growth(&self) -> i64 {
        if !self.files.keys().any(|file| is_settings(file)) {
            return -self.saves();
        }
        // A built-in skill's entry is not that of a file of its name which never loads.
        let is_listed = |file: &File| file.entry.loads == Loads::OnInvoke || self.files.contains_key(&file.one.real);
        let has_text_there =
            |file: &&File| file.one.kind.is_memory() || is_listed(file) || file.entry.listing_tokens > 0;
        let growth = |file: &File| self.tokens_at_launch(file.one) as i64 - file.entry.at_launch() as i64;
        let known: i64 = self.facts.files.iter().filter(has_text_there).map(growth).sum();
        let created =
            self.at_launch.iter().filter(|file| self.files.get(&file.path).is_some_and(|new| new.before.is_none()));
        // A bundled skill that is gone is no longer there for one of the repository's to replace.
        known + created.map(|file| file.tokens as i64).sum::<i64>() + self.no_longer_replaced()
    }

    fn no_longer_replaced(&self) -> i64 {
        let is_own =
            |name: &str| self.facts.files.iter().any(|file| file.entry.listing_tokens > 0 && file.one.name == name);
        let has_bundled = self.first().sent_as(PartKind::SkillListing).any(|entry| !is_own(&entry.span.name));
        let bundled = self.facts.launch.base().sent_as(PartKind::SkillListing);
        let replaced = bundled.filter(|entry| !has_bundled && is_own(&entry.span.name));
        replaced.map(|entry| Tokenizer::for_model(&self.first().model).text(entry.text) as i64).sum()
    }

    /// How launch and on-demand memory together grew, if they did.
    pub fn memory_grows(&self) -> u64 {
        let waiting = self.facts.loading(Loads::OnDemand).map(|file| (&file.one.real, file.entry.tokens.unwrap_or(0)));
        let before: BTreeMap<&PathBuf, u64> = waiting.collect();
        let growth = |file: &Delivered| file.tokens as i64 - before.get(&file.path).copied().unwrap_or(0) as i64;
        let later: i64 = self.on_demand.iter().map(growth).filter(|growth| *growth > 0).sum();
        (self.launch_growth() + later).max(0) as u64
    }

    /// The entry of a skill or an agent in its listing.
    pub fn listing(&self, one: &Candidate) -> Option<&str> {
        self.entry_in(last(&self.evidence), one)
    }

    fn entry_in<'e>(&self, exchange: &'e Exchange, one: &Candidate) -> Option<&'e str> {
        let now = Now::of(&self.files, one);
        let (kind, name) = (now.kind.listed_as()?, now.name);
        exchange.sent_as(kind).find(|entry| entry.span.name == name).map(|entry| entry.text)
    }

    /// Whether the call by its name reached this very file, or would have if a person had made it.
    fn answered(&self, one: &Candidate, now: &Now) -> bool {
        let exchange = last(&self.evidence);
        let mut outcomes = self.called.iter().rev().zip(exchange.tool_errors().into_iter().rev());
        let error = outcomes.find(|(name, _)| **name == now.name).and_then(|(_, error)| error);
        let says = |key_and_value| markdown::says(now.text, key_and_value);
        let is_own = |body: &str| match wording::skill_path(body).and_then(|folder| self.facts.survey.lab.real(folder))
        {
            Some(folder) => {
                let file = links::resolved(&folder.join(skill::FILE));
                one.kind == Kind::Skill && file.canonicalize().unwrap_or(file) == now.path
            }
            None => one.kind == Kind::Command && is_body_of(now.text, body),
        };
        match error {
            Some(error) => error.contains(PEOPLE_ONLY) && says((PEOPLE_ONLY, "true")) && !says(MODEL_ONLY),
            None => says(FORKED) || exchange.sent_as(PartKind::SkillBody).any(|body| is_own(body.text)),
        }
    }
}

fn last(evidence: &Evidence) -> &Exchange {
    evidence.exchanges.iter().rfind(|exchange| exchange.main).unwrap_or(&evidence.exchanges[0])
}
