//! A report's parts as documents and tidy tables, for Markdown, CSV and the marked blocks of other files.

use indexmap::{IndexMap, IndexSet};

use crate::analysis::changes::{Changes, Kind};
use crate::analysis::costs::{CostTable, PricedTable, Sweep};
use crate::analysis::growth::FirstRequest;
use crate::analysis::judge::Standing;
use crate::analysis::overview::{Overview, ScenarioHistory, SeenChange, SessionDifference, Verdict, Wanted};
use crate::domain::{Provenance, Session};
use crate::output::formats::{Document, Table, Tone};
use crate::output::views::costs::{self, or_dash};
use crate::output::views::{command_line, sweep};
use crate::support::text::{thousands, word};

pub fn costs(priced: &PricedTable) -> Document {
    let mut document = costs::summary(priced);
    document.toned(Tone::Quiet, format!("{} {}", costs::caption(&priced.table), costs::method(priced)));
    document
}

pub fn tiers(table: &CostTable) -> Option<Document> {
    let mut document = Document::from(costs::tiers(table)?);
    document.toned(Tone::Quiet, costs::caption(table));
    Some(document)
}

/// The newest first request of each session, by part.
pub fn baselines(overview: &Overview) -> Document {
    let mut newest: Vec<&FirstRequest> = overview.baselines.iter().filter_map(|trend| trend.samples.last()).collect();
    newest.sort_by_key(|one| (one.provenance.settings.session, &one.provenance.cli, one.provenance.method));
    let by_session: IndexMap<Session, &FirstRequest> =
        newest.into_iter().map(|one| (one.provenance.settings.session, one)).collect();
    let groups: IndexSet<String> = by_session.values().flat_map(|one| one.size.groups().into_keys()).collect();
    let mut table = Table::new(["session", "tokens"].into_iter().chain(groups.iter().map(String::as_str)));
    for (session, FirstRequest { size, .. }) in &by_session {
        let of_group = |group| or_dash(size.groups().get(group).map(|&tokens| thousands(tokens as i64)));
        table.row([word(session), thousands(size.tokens)].into_iter().chain(groups.iter().map(of_group)));
    }
    let mut document = Document::from(table);
    let origin = |one: &&FirstRequest| {
        format!("Claude Code {}, {}, tokens {}.", one.provenance.cli, one.size.model, one.provenance.settings.basis)
    };
    let origins: IndexSet<String> = by_session.values().map(origin).collect();
    if !origins.is_empty() {
        document.toned(Tone::Quiet, Vec::from_iter(origins).join(" "));
    }
    document
}

/// Each difference with its scenario, and the sessions that show it.
pub fn grouped_differences(overview: &Overview) -> Vec<(&ScenarioHistory, &SessionDifference, String)> {
    let mut grouped: IndexMap<_, (_, _, Vec<String>)> = IndexMap::new();
    for scenario in &overview.scenarios {
        for one in &scenario.session_differences {
            let key = (&scenario.about.name, &one.cli, &one.subject, &one.headless, &one.other);
            grouped.entry(key).or_insert((scenario, one, Vec::new())).2.push(word(&one.session));
        }
    }
    grouped.into_values().map(|(scenario, one, sessions)| (scenario, one, sessions.join(", "))).collect()
}

pub fn session_differences(overview: &Overview) -> Table {
    let mut table = Table::new(["scenario", "what", "headless", "other session", "which", "on"]);
    for (scenario, one, sessions) in grouped_differences(overview) {
        table.row([&scenario.about.name, &one.subject, &one.headless, &one.other, &sessions, &one.cli.to_string()]);
    }
    table
}

/// The releases and the sessions that a claim was judged on.
pub fn tested_on(verdict: &Verdict) -> [String; 2] {
    let releases: IndexSet<String> = verdict.tested.iter().map(|tested| tested.cli.to_string()).collect();
    let sessions: Vec<String> = verdict.tested.iter().map(|tested| word(&tested.session)).collect();
    [Vec::from_iter(releases).join(", "), sessions.join(", ")]
}

/// Refuted claims beside the titles of the scenarios that refute them; all of them if `only` is empty.
pub fn findings(overview: &Overview, only: &[&str]) -> Table {
    let mut table = Table::new(["published", "measured", "on", "session"]);
    for (ScenarioHistory { about, .. }, verdict) in overview.verdicts() {
        if verdict.standing == Standing::Refuted && (only.is_empty() || only.contains(&about.name.as_str())) {
            table.row([verdict.says.clone(), about.title.clone()].into_iter().chain(tested_on(verdict)));
        }
    }
    table
}

fn claims(overview: &Overview) -> Table {
    let mut table = Table::new(["number", "claim", "standing", "cli", "scenario", "instead", "source", "session"]);
    for (ScenarioHistory { about, .. }, verdict) in overview.verdicts() {
        let Verdict { number, says, standing, instead, .. } = verdict;
        let (number, source) = (number.map(|number| number.to_string()), about.source.clone());
        let [number, source] = [number, source].map(Option::unwrap_or_default);
        let [releases, sessions] = tested_on(verdict);
        table.row([
            number,
            says.clone(),
            word(standing),
            releases,
            about.name.clone(),
            instead.join(" "),
            source,
            sessions,
        ]);
    }
    table
}

/// A change as a sentence. It names the session unless that is the headless one.
pub fn sentence(seen: &SeenChange) -> String {
    let sentence = &seen.located.change.sentence;
    let is_doubted = seen.located.change.kind == Kind::Arrival && seen.located.confirmed == Some(false);
    let doubt = if is_doubted { " Not confirmed: it may be chance." } else { "" };
    match seen.session {
        Session::Headless => format!("{sentence}{doubt}"),
        other => format!("{sentence} Seen in the {} session.{doubt}", word(&other)),
    }
}

pub fn changes(overview: &Overview) -> Document {
    let mut document = Document::default();
    for group in overview.changes().chunk_by(|a, b| a.1.located.when() == b.1.located.when()) {
        let sentences = group.iter().map(|(scenario, seen)| format!("{}: {}", scenario.about.name, sentence(seen)));
        document.section(group[0].1.located.when(), sentences);
    }
    document
}

fn tidy_changes(overview: &Overview) -> Table {
    let tidy = |located| Changes::new(located).tidy();
    let mut table = Table::new(tidy(Vec::new()).header.into_iter().chain(["session".into(), "method".into()]));
    for (_, seen) in overview.changes() {
        let cells = tidy(vec![seen.located.clone()]).rows.concat();
        table.row(cells.into_iter().chain([word(&seen.session), seen.method.to_string()]));
    }
    table
}

fn grid(overview: &Overview) -> Table {
    let mut table = Table::new(["scenario", "from", "to", "releases", "knowledge", "behaviour", "session", "method"]);
    for scenario in &overview.scenarios {
        for (strip, span) in scenario.strips.iter().flat_map(|strip| strip.spans.iter().map(move |span| (strip, span)))
        {
            let range =
                [scenario.about.name.clone(), span.from.to_string(), span.to.to_string(), span.releases.to_string()];
            let conditions = [word(&strip.conditions.session), strip.conditions.method.to_string()];
            table.row(range.into_iter().chain([word(&span.knowledge), span.behaviour.to_string()]).chain(conditions));
        }
    }
    table
}

fn tidy_baselines(overview: &Overview) -> Table {
    let mut table =
        Table::new(["cli", "session", "method", "model", "basis", "request_tokens", "part", "bytes", "tokens"]);
    for FirstRequest { provenance, size, .. } in overview.baselines.iter().flat_map(|trend| &trend.samples) {
        let Provenance { cli, settings, method, .. } = provenance;
        let request = [
            cli.to_string(),
            word(&settings.session),
            method.to_string(),
            size.model.clone(),
            word(&settings.basis),
            size.tokens.to_string(),
        ];
        let parts =
            size.named_parts().into_iter().map(|(name, (bytes, tokens))| [name, bytes.to_string(), tokens.to_string()]);
        let lumps = size
            .lumps
            .iter()
            .filter(|_| size.parts.is_empty())
            .map(|(name, bytes)| [name.clone(), bytes.to_string(), String::new()]);
        parts.chain(lumps).for_each(|part| table.row(request.iter().cloned().chain(part)));
    }
    table
}

/// Each CSV file's name and content.
pub fn tidy(overview: &Overview) -> Vec<(&'static str, Table)> {
    let costs = [("costs", sweep::tidy(&Sweep::new(overview.costs.clone()))), ("baselines", tidy_baselines(overview))];
    let always = [("claims", claims(overview)), ("changes", tidy_changes(overview)), ("grid", grid(overview))];
    costs.into_iter().filter(|(_, table)| !table.rows.is_empty()).chain(always).collect()
}

/// The commands that run a scenario again as it is shown.
pub fn repeat(overview: &Overview, scenario: &ScenarioHistory) -> Vec<String> {
    let about = &scenario.about;
    let argument = if about.topic.is_some() { about.name.clone() } else { format!("{}.toml", about.name) };
    let line = |(command, provenance): (&str, &Provenance)| {
        let (cli, session) = (provenance.cli.to_string(), word(&provenance.settings.session));
        let model = provenance.settings.model.iter().flat_map(|model| ["--model", model]);
        let is_default = provenance.settings.session == about.session.unwrap_or_default();
        let session = ["--session", &session].into_iter().filter(|_| !is_default);
        command_line([command, &argument, "--cli", &cli].into_iter().chain(model).chain(session))
    };
    let verified = scenario.newest.as_ref().map(|newest| ("verify", &newest.provenance));
    let table = overview.cost_table(&Wanted { scenario: Some(&about.name), ..Wanted::default() });
    let lines: Vec<String> =
        verified.into_iter().chain(table.map(|priced| ("measure", &priced.table.provenance))).map(line).collect();
    if lines.is_empty() { vec![command_line(["verify", &argument])] } else { lines }
}

pub fn everything(overview: &Overview) -> Document {
    let mut scenarios = Table::new(["scenario", "title", "source", "command"]);
    for scenario @ ScenarioHistory { about, .. } in &overview.scenarios {
        let (source, command) = (about.source.clone().unwrap_or_default(), repeat(overview, scenario).join("; "));
        scenarios.row([about.name.clone(), about.title.clone(), source, command]);
    }
    let leading = overview.cost_table(&Wanted::default());
    let parts = [
        ("Costs", leading.map(costs).unwrap_or_default()),
        ("Tiers", leading.and_then(|priced| tiers(&priced.table)).unwrap_or_default()),
        ("Published claims", claims(overview).into()),
        ("Scenarios", scenarios.into()),
        ("The first request with no memory", baselines(overview)),
        ("Where sessions differ", session_differences(overview).into()),
        ("Changes by release", changes(overview)),
    ];
    let mut document = Document::default();
    for (heading, part) in parts.into_iter().filter(|(_, part)| !part.blocks.is_empty()) {
        document.heading(heading);
        document.blocks.extend(part.blocks);
    }
    document
}
