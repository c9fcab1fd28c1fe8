//! The guards that CI applies: a budget, and a baseline with its tolerance.

use std::str::FromStr;

use super::baseline::{Baseline, Change, Figure, Line, WHOLE_FILE};
use super::result::{Audit, Comparison, Kind, Loads};
use crate::support::text::thousands;

/// How many causes a breach names.
const CULPRITS: usize = 5;
/// A bill that has fallen by both of these leaves the baseline too much slack.
const SLACK_TOKENS: i64 = 100;
const SLACK_SHARE: f64 = 0.1;

/// The growth that is allowed.
#[derive(Debug, Clone, Copy)]
pub enum Tolerance {
    Tokens(u32),
    Percent(f64),
}

pub struct Check<'a> {
    /// The baseline's file.
    pub name: String,
    pub baseline: &'a Baseline,
    pub tolerance: Tolerance,
    /// The command that writes the baseline anew.
    pub update: String,
    /// For a baseline of format 1, an audit of only what that holds.
    pub narrow: Option<&'a Audit>,
}

impl Audit {
    pub fn hold_to_budget(&mut self, budget: u32) {
        let new = Baseline::of(self);
        let files = new.files.iter().map(|line| (line.at_launch(), &line.path));
        let others = new.settings.iter().chain(&new.servers).map(|one| (one.tokens.unwrap_or(0), &one.name));
        let (tokens, what, largest) = match self.added_tokens > self.launch_tokens {
            true => (self.added_tokens, "added to each request", culprits(files.chain(others), "")),
            false => (self.launch_tokens, "at launch", culprits(files, "")),
        };
        if tokens > budget.into() {
            let (tokens, budget) = (thousands(tokens), thousands(budget.into()));
            let is_offset = self.added_tokens < self.launch_tokens;
            let aside = if is_offset { " What the settings save does not count against it." } else { "" };
            self.breaches.push(format!("{tokens} tokens {what} is over the budget of {budget}.{largest}{aside}"));
        }
    }

    pub fn hold_to_baseline(&mut self, check: Check) {
        let Check { name, baseline, tolerance, update, narrow } = check;
        let [old, new] = Baseline::aligned(baseline.clone(), Baseline::of(narrow.unwrap_or(self)));
        let comparison = Comparison::between(name, &old, &new);
        let doubts: Vec<String> = comparison.changes.iter().filter_map(|change| doubt(change, &update)).collect();
        if let Some(breach) = breach(&old, &new, &comparison.changes, tolerance) {
            let is_other = old.cli != new.cli || old.model != new.model;
            let other = is_other.then(|| format!(" The baseline is of {} with {}.", old.cli, old.model));
            self.breaches.push(format!("{breach}{} To accept that: `{update}`", other.unwrap_or_default()));
        } else if let Some(fall) = fall(&old, &new).filter(|_| doubts.is_empty()) {
            self.notes.push(format!("{fall} To keep that gain, lower the baseline: `{update}`"));
        }
        if old.is_format_1() {
            self.notes.push(format!(
                "This baseline is of format 1, and guards only memory in a headless session. \
                 Updating it widens the guard to settings, plugins and servers: `{update}`"
            ));
        }
        self.failures.extend(narrow.into_iter().flat_map(|narrow| narrow.failures.clone()));
        self.doubts.extend(doubts);
        self.comparisons.push(comparison);
    }
}

/// A rule that is given a scope moves tokens from the launch to later, so the last guard is on their sum.
fn breach(old: &Baseline, new: &Baseline, changes: &[Change], tolerance: Tolerance) -> Option<String> {
    let files = |share: fn(&Line) -> i64| changes.iter().map(move |change| (change.growth(share), &change.path));
    let guard = |what: &str, [before, after]: [i64; 2], grown: String| {
        // Settings that save tokens can bring a total near 0, where a share of it would allow nothing.
        let scale = before.saturating_abs().max(old.launch_tokens);
        let (from, to) = (thousands(before), thousands(after));
        let is_over = after as f64 - before as f64 > tolerance.tokens(scale);
        is_over.then(|| format!("{what} grew from {from} to {to} tokens.{grown}"))
    };
    let launch = guard("The launch", [old.launch_tokens, new.launch_tokens], culprits(files(Line::at_launch), "+"));
    // Settings do not add up, so those that changed share what the files and the servers leave of the growth.
    let changed = growth(&old.settings, &new.settings).filter(|(tokens, _)| *tokens != 0);
    let settings = changed.map(|(_, name)| name.as_str()).collect::<Vec<_>>().join(" and ");
    let added = old.added_tokens.zip(new.added_tokens).and_then(|totals| {
        let servers: Vec<_> = growth(&old.servers, &new.servers).collect();
        let explained =
            servers.iter().map(|(tokens, _)| *tokens).chain([new.launch_tokens.saturating_sub(old.launch_tokens)]);
        let rest = explained.fold(totals.1.saturating_sub(totals.0), i64::saturating_sub);
        let joint = (!settings.is_empty()).then_some((rest, &settings));
        let causes = files(Line::at_launch).chain(servers).chain(joint);
        guard("What the repository adds", totals.into(), culprits(causes, "+"))
    });
    let in_all = [old, new].map(|one| one.launch_tokens.saturating_add(one.files.iter().map(Line::on_demand).sum()));
    let grown = culprits(files(|line| line.at_launch() + line.on_demand()), "+");
    launch.or(added).or(guard("Launch and on-demand memory together", in_all, grown))
}

/// How each figure grew. Taking away one that saved tokens is growth too.
fn growth<'a>(old: &'a [Figure], new: &'a [Figure]) -> impl Iterator<Item = (i64, &'a String)> {
    let tokens = |side: &[Figure], name: &String| {
        side.iter().find(|one| one.name == *name).and_then(|one| one.tokens).unwrap_or(0)
    };
    let names: std::collections::BTreeSet<&String> = old.iter().chain(new).map(|one| &one.name).collect();
    names.into_iter().map(move |name: &String| (tokens(new, name).saturating_sub(tokens(old, name)), name))
}

fn fall(old: &Baseline, new: &Baseline) -> Option<String> {
    let (before, after) = old.added_tokens.zip(new.added_tokens).unwrap_or((old.launch_tokens, new.launch_tokens));
    let fall = before.saturating_sub(after);
    let is_large = fall >= SLACK_TOKENS && fall as f64 >= (before as f64).abs() * SLACK_SHARE;
    is_large.then(|| format!("The bill has fallen from {} to {} tokens.", thousands(before), thousands(after)))
}

/// Names what is unmeasured and is not as the baseline has it, and says how to go on.
fn doubt(change: &Change, update: &str) -> Option<String> {
    let now = change.after.as_ref().filter(|line| line.loads == Loads::Unmeasured)?;
    let is_known =
        |name: &String| change.before.as_ref().is_some_and(|old| old.digests.get(name) == now.digests.get(name));
    let names: Vec<&str> = now.digests.keys().filter(|name| !is_known(name)).map(String::as_str).collect();
    let subject = match names.as_slice() {
        [] => return None,
        [WHOLE_FILE] => change.path.clone(),
        names => format!("{} in {}", names.join(", "), change.path),
    };
    let measure = match now.kind {
        Kind::Mcp => "Measure it with --run-mcp, or accept",
        Kind::Hooks if names.contains(&crate::agents::claude::settings::SESSION_START) => {
            "Measure it with --run-hooks, or accept"
        }
        Kind::Plugins => "Count a copy with --plugin DIR, or accept",
        _ => "Accept",
    };
    Some(format!("Unmeasured, and not as in the baseline: {subject}. {measure} it with `{update}`"))
}

pub(super) fn culprits<'a>(causes: impl Iterator<Item = (i64, &'a String)>, sign: &str) -> String {
    let mut causes: Vec<_> = causes.filter(|(tokens, _)| *tokens > 0).collect();
    causes.sort_by_key(|(tokens, _)| -tokens);
    let named = causes.iter().take(CULPRITS).map(|(tokens, name)| format!("{name} ({sign}{})", thousands(*tokens)));
    if causes.is_empty() { String::new() } else { format!(" Most of all: {}.", named.collect::<Vec<_>>().join(", ")) }
}

impl Tolerance {
    /// The growth that it allows in a total of this size.
    pub(super) fn tokens(self, of_total: i64) -> f64 {
        match self {
            Self::Tokens(tokens) => tokens.into(),
            Self::Percent(percent) => of_total as f64 * percent / 100.0,
        }
    }
}

impl FromStr for Tolerance {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let percent = |number: &str| number.parse().ok().filter(|share: &f64| share.is_finite() && *share >= 0.0);
        let parsed = match text.strip_suffix('%') {
            Some(number) => percent(number).map(Self::Percent),
            None => text.parse().ok().map(Self::Tokens),
        };
        parsed.ok_or("give tokens, such as 200, or a share, such as 2%")
    }
}
