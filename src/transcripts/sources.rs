//! What each file, skill, agent, server and hook cost, and whose it is.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::path::PathBuf;

use foldhash::HashMap;
use serde::Serialize;

use super::checkouts::Checkouts;
use super::context::distinct;
use super::counts::Counts;
use super::replay::Tally;
use crate::agents::claude::attachment::UNREAD_LISTING;
use crate::agents::claude::transcript::delivery::{BUILT_IN_TOOLS, Kind, Source};
use crate::agents::claude::transcript::origins::{self, Extension, Finder, Origin, Surroundings};

#[derive(Clone, Serialize)]
pub struct SourceCost {
    pub name: String,
    pub kind: Kind,
    /// `None` for files and hooks, and for a skill or agent whose file was not found.
    pub origin: Option<Origin>,
    /// A file's path in each checkout, or the file that defines a skill or agent.
    pub paths: Vec<String>,
    pub sessions: usize,
    pub loads: u64,
    /// A load's mean.
    pub tokens: u64,
    pub min_tokens: u64,
    pub max_tokens: u64,
    pub requests: u64,
    pub input_tokens: u64,
    /// Of all input.
    pub share: Option<f64>,
    pub usd: Option<f64>,
    pub usd_share: Option<f64>,
    #[serde(skip)]
    pub(super) account: usize,
}

/// The sum of several sources.
#[derive(Serialize)]
pub struct Subtotal {
    pub input_tokens: u64,
    pub share: Option<f64>,
    pub usd: Option<f64>,
    pub usd_share: Option<f64>,
}

impl SourceCost {
    /// Whether the user or the project wrote it, as far as is known.
    pub fn is_own(&self) -> bool {
        matches!(self.origin, None | Some(Origin::User | Origin::Project))
    }
}

impl Subtotal {
    pub(super) fn of<'a>(sources: impl IntoIterator<Item = &'a SourceCost>) -> Self {
        let sources = Vec::from_iter(sources);
        let sum = |figure: fn(&SourceCost) -> Option<f64>| {
            sources.iter().copied().filter_map(figure).reduce(|sum, next| sum + next)
        };
        Self {
            input_tokens: sources.iter().map(|source| source.input_tokens).sum(),
            share: sum(|source| source.share),
            usd: sum(|source| source.usd),
            usd_share: sum(|source| source.usd_share),
        }
    }
}

/// By dollars, and by tokens among what has no price.
pub(super) fn dearer_first((a_usd, a_tokens): (Option<f64>, u64), (b_usd, b_tokens): (Option<f64>, u64)) -> Ordering {
    b_usd.unwrap_or(0.0).total_cmp(&a_usd.unwrap_or(0.0)).then(b_tokens.cmp(&a_tokens))
}

pub(super) fn costs(tally: &Tally, counts: &Counts, checkouts: &Checkouts) -> Vec<SourceCost> {
    let mut paths_by_account: HashMap<usize, BTreeSet<&str>> = HashMap::default();
    for (index, file) in counts.sources().enumerate().filter(|(_, source)| source.kind.is_file()) {
        paths_by_account.entry(checkouts.representative(index)).or_default().insert(&file.name);
    }
    let mut lookup = Lookup::new(counts);
    let all_input = Some(tally.billed.totals.size() as f64).filter(|tokens| *tokens > 0.0);
    let all_usd = tally.billed.usd.filter(|usd| *usd > 0.0);
    let mut costs = Vec::new();
    for (index, account) in tally.accounts.iter().enumerate().filter(|(_, account)| account.requests > 0) {
        let source = counts.source(index);
        let checked_out = paths_by_account.remove(&index).unwrap_or_default();
        let main_paths = checked_out.iter().map(|path| checkouts.in_main(path));
        let (origin, defined_in) = lookup.origin(index);
        let usd = (account.unpriced_requests < account.requests).then_some(account.usd);
        costs.push(SourceCost {
            name: main_paths.min_by_key(String::len).unwrap_or_else(|| source.name.clone()),
            kind: source.kind,
            origin,
            paths: checked_out
                .into_iter()
                .map(Into::into)
                .chain(defined_in.map(|it| it.display().to_string()))
                .collect(),
            sessions: distinct(account.sessions.iter().copied()),
            loads: account.loads,
            tokens: (account.tokens_of_stays + account.stays / 2) / account.stays,
            min_tokens: account.smallest.unwrap_or_default(),
            max_tokens: account.largest,
            requests: account.requests,
            input_tokens: account.input_tokens,
            share: all_input.map(|all| account.input_tokens as f64 / all),
            usd,
            usd_share: usd.zip(all_usd).map(|(usd, all)| usd / all),
            account: index,
        });
    }
    follow_siblings(&mut costs);
    costs.sort_by(|a, b| {
        let by_cost = dearer_first((a.usd, a.input_tokens), (b.usd, b.input_tokens));
        by_cost.then_with(|| (&a.name, a.kind).cmp(&(&b.name, b.kind)))
    });
    costs
}

/// `team:a` looks like a plugin's, but is not if `team:b` is known to be the user's or a project's.
fn follow_siblings(costs: &mut [SourceCost]) {
    let own = costs.iter().filter(|cost| cost.origin.is_some() && cost.is_own());
    let by_prefix: HashMap<String, Option<Origin>> =
        own.filter_map(|cost| Some((origins::plugin_of(&cost.name)?.to_owned(), cost.origin))).collect();
    for cost in costs.iter_mut().filter(|cost| cost.origin == Some(Origin::Plugin)) {
        if let Some(origin) = origins::plugin_of(&cost.name).and_then(|prefix| by_prefix.get(prefix)) {
            cost.origin = *origin;
        }
    }
}

/// Finds origins, by the surest evidence that there is for each.
struct Lookup<'a> {
    counts: &'a Counts<'a>,
    /// Where sessions got each source.
    places: Vec<Vec<Surroundings<'a>>>,
    finder: Finder,
}

impl<'a> Lookup<'a> {
    fn new(counts: &'a Counts<'a>) -> Self {
        let mut places = vec![Vec::new(); counts.sources().len()];
        for (around, piece) in counts.sightings() {
            places[piece.source].push(around);
        }
        Self { counts, places, finder: Finder::default() }
    }

    fn origin(&mut self, index: usize) -> (Option<Origin>, Option<PathBuf>) {
        let Source { kind, name } = self.counts.source(index);
        let origin = match kind {
            Kind::Skill | Kind::SkillListing => return self.of_extension(Extension::Skill, name, index),
            Kind::AgentListing => return self.of_extension(Extension::Agent, name, index),
            Kind::Preamble if name == UNREAD_LISTING => Some(Origin::Unknown),
            Kind::Preamble => Some(Origin::BuiltIn),
            Kind::DeferredTool if name == BUILT_IN_TOOLS => Some(Origin::BuiltIn),
            Kind::DeferredTool | Kind::McpInstructions => Some(Origin::Mcp),
            Kind::Memory | Kind::Rule | Kind::AutoMemory | Kind::Import | Kind::Hook => None,
        };
        (origin, None)
    }

    fn of_extension(&mut self, extension: Extension, name: &str, index: usize) -> (Option<Origin>, Option<PathBuf>) {
        let places = &self.places[index];
        if let Some((origin, file)) = self.finder.find(extension, name, places) {
            return (Some(origin), Some(file));
        }
        let body = Source { kind: Kind::Skill, name: name.to_owned() };
        let folder = self.counts.points_to(&body).filter(|_| extension == Extension::Skill);
        let by_folder = folder.and_then(|folder| origins::origin_of_folder(folder, places));
        (by_folder.or_else(|| origins::origin_of_name(extension, name)), None)
    }
}
