//! The cost table and the tier table.

use indexmap::IndexSet;

use super::sweep;
use crate::analysis::costs::{CostTable, Mode, PricedTable, Row, Sweep, per_thousand};
use crate::analysis::stats::Summary;
use crate::domain::{Arrives, Basis, Subject};
use crate::output::formats::svg::{Chart, Plot};
use crate::output::formats::{Document, Render, Table, Tone};
use crate::support::text::{dollars, plural, thousands, word};

const RUNS_TO_SEE_MODES: usize = 5;

impl Render for PricedTable {
    fn title(&self) -> String {
        format!("What each location costs: {}", self.table.scenario)
    }

    fn document(&self) -> Document {
        let table = &self.table;
        let mut document = summary(self);
        document.chart(chart(table));
        if let Some(tiers) = tiers(table) {
            document.table(tiers);
        }
        if table.modes.len() > 1 {
            document.section("Modes, each compared with its like", table.modes.iter().enumerate().map(mode));
        }
        document.section("Rejected trials", table.rejections.clone());
        let counts = &table.trials;
        let (kept, warmup) = (plural(counts.kept, "trial"), plural(counts.warmup, "warm-up"));
        document.paragraph(format!("{} {kept} kept, {warmup}, {} rejected.", caption(table), counts.rejected));
        document.toned(Tone::Quiet, method(self));
        document
    }

    fn tidy(&self) -> Table {
        sweep::tidy(&Sweep::new(vec![self.clone()]))
    }
}

/// The table, with its unit above it and its totals below.
pub fn summary(priced: &PricedTable) -> Document {
    let table = &priced.table;
    let sizes: IndexSet<u64> = table.rows.iter().filter_map(|row| row.subject.bytes).collect();
    let size =
        sizes.first().filter(|_| sizes.len() == 1).map(|&bytes| format!("{} bytes of ", thousands(bytes as i64)));
    let mut document = Document::default();
    let (files, text) = (size.clone().unwrap_or_default(), table.filling.text_name());
    document.paragraph(match size.is_some() || table.filling.text.is_some() {
        true => format!("Tokens that a file of {files}{text} adds in each location:"),
        false => "Tokens that each file adds:".to_owned(),
    });
    document.table(rows(priced, sizes.len() > 1));
    document.list(totals(priced).into_iter().chain(table.gaps.iter().map(|gap| format!("Not measured: {gap}"))));
    document
}

fn rows(priced: &PricedTable, sizes_differ: bool) -> Table {
    type Cell<'a> = &'a dyn Fn(usize, &Row) -> Option<String>;
    let table = &priced.table;
    let columns: [(&str, bool, Cell); 12] = [
        ("location", true, &|_, row| Some(row.subject.label())),
        ("arrives", true, &|_, row| Some(arrives(row))),
        ("first request", true, &|_, row| Some(figure(&row.first_request))),
        ("on arrival", true, &|_, row| Some(figure(&row.on_arrival.as_ref()?.tokens))),
        ("n", true, &|_, row| Some(row.first_request.n.to_string())),
        ("sd", true, &|_, row| Some(format!("{:.1}", row.spread()))),
        ("bytes", sizes_differ, &|_, row| Some(thousands(row.subject.bytes? as i64))),
        ("bytes/token", true, &|_, row| Some(format!("{:.2}", row.on_arrival.as_ref()?.bytes_per_token?))),
        ("billed as", billings(table).len() > 1, &|_, row| Some(row.on_arrival.as_ref()?.billed_as.phrase().into())),
        ("$/1,000 sessions", true, &|index, _| priced.per_thousand_sessions(index).map(dollars)),
        ("local error", table.basis == Basis::Counted, &|_, row| row.on_arrival.as_ref()?.local_error().map(percent)),
        ("path", true, &|_, row| Some(path(&row.subject))),
    ];
    let shown = || columns.iter().filter(|(_, is_shown, _)| *is_shown);
    let mut drawn = Table::new(shown().map(|(name, ..)| *name));
    for (index, row) in table.rows.iter().enumerate() {
        drawn.row(shown().map(|(.., cell)| or_dash(cell(index, row))));
    }
    drawn
}

fn billings(table: &CostTable) -> IndexSet<&'static str> {
    table.rows.iter().filter_map(|row| Some(row.on_arrival.as_ref()?.billed_as.phrase())).collect()
}

pub fn arrives(row: &Row) -> String {
    let is_cut = row.on_arrival.as_ref().is_some_and(|arrival| arrival.cut);
    format!("{}{}", row.arrives, if is_cut { ", cut" } else { "" })
}

/// From the scenario's root. The CLI's name for a project's folder depends on where that is.
pub fn path(subject: &Subject) -> String {
    let around = subject.path.split_once("{slug:").and_then(|(before, rest)| Some((before, rest.rsplit_once('}')?.1)));
    around.map_or(subject.path.clone(), |(before, after)| format!("{before}PROJECT{after}"))
}

fn totals(priced: &PricedTable) -> Vec<String> {
    let table = &priced.table;
    let mut lines =
        vec![format!("Baseline: {} tokens in the first request, with no probe file.", figure(&table.baseline))];
    if let Some(together) = &table.together {
        let usd = priced.dollars.as_ref().and_then(|dollars| dollars.together_per_session);
        let money = usd.map(|usd| format!(", {} a session, {} per 1,000", dollars(usd), dollars(per_thousand(usd))));
        let covers = match &table.together_covers[..] {
            [] => String::new(),
            probes => format!(" It covers what loads at launch with all planted: {}.", probes.join(", ")),
        };
        lines.push(format!("Together: {} more{}.{covers}", figure(together), money.unwrap_or_default()));
    }
    let dependent: Vec<String> =
        table.rows.iter().filter(|row| row.subject.needs_others).map(|row| row.subject.label()).collect();
    if !dependent.is_empty() {
        lines.push(format!("Need another file, and so cost what leaving them out saves: {}.", dependent.join(", ")));
    }
    if let Some(tokens) = table.preamble {
        lines.push(format!("Preamble: {tokens:.0}, which each launch file pays alone and all pay once together."));
    }
    if let Some(error) = table.estimate_error {
        lines.push(format!("The local estimate of the baseline is off by {}.", percent(error)));
    }
    if table.basis == Basis::Billed && table.modes.len() == 1 && table.baseline.n < RUNS_TO_SEE_MODES {
        lines.push(format!("With under {RUNS_TO_SEE_MODES} runs an arm, a second mode can hide in these figures."));
    }
    lines
}

/// The release, model, basis and session.
pub fn caption(table: &CostTable) -> String {
    format!("{}.", table.provenance.caption(&table.model))
}

pub fn method(priced: &PricedTable) -> String {
    let table = &priced.table;
    let source = if table.basis == Basis::Billed { "as the API reported it" } else { "by the requests' breakpoints" };
    let split = match Vec::from_iter(billings(table))[..] {
        [billing] => format!("Billing on arrival, {source}: {billing}."),
        _ => format!("The cache split is {source}."),
    };
    let advice = match table.filling.text {
        None => "Real text can cost more or less; --text FILE measures yours.",
        Some(_) => "Codewords take the place of 39 bytes of the text; `audit` counts a file as it is.",
    };
    [split].into_iter().chain(pricing(priced)).chain([advice.to_owned()]).collect::<Vec<_>>().join(" ")
}

/// What the dollars assume, a sentence each.
pub fn pricing(priced: &PricedTable) -> Vec<String> {
    let table = &priced.table;
    let Some(dollars) = &priced.dollars else { return vec![format!("No price is known for {}.", table.model)] };
    let mut sentences =
        vec![format!("Dollars: {}; prices of {}.", table.caching.phrase(dollars.turns), dollars.prices_of)];
    for row in table.rows.iter().filter(|row| row.caching != table.caching) {
        sentences.push(format!("For {}: {}.", row.subject.label(), row.caching.phrase(dollars.turns)));
    }
    if table.rows.iter().any(Row::is_cached_late) {
        sentences
            .push("What arrives as fresh input pays that price first, and is written on the next turn.".to_owned());
    }
    if table.rows.iter().any(|row| matches!(row.arrives, Arrives::AtStep(_))) {
        sentences.push("A late file's dollars assume that it is read in every session, at the start.".to_owned());
    }
    sentences
}

pub fn chart(table: &CostTable) -> Chart {
    let bar = |row: &Row| (format!("{}, {}", row.subject.label(), arrives(row)), row.resident_tokens());
    let plot = Plot::Bars(table.rows.iter().map(bar).collect());
    Chart { title: "Tokens on arrival".to_owned(), notes: vec![caption(table)], plot }
}

/// `None` unless the scenario compacts or starts a subagent.
pub fn tiers(costs: &CostTable) -> Option<Table> {
    let mut table =
        Table::new(["mechanism", "loads", "tokens before", "tokens added", "survives /compact", "subagents"]);
    for row in &costs.rows {
        let before = (row.arrives != Arrives::AtLaunch).then(|| figure(&row.first_request));
        let added = row.on_arrival.as_ref().map(|arrival| figure(&arrival.tokens));
        let kept = [row.survives_compaction.as_ref().map(word), row.subagents.as_ref().map(word)];
        let cells = [Some(row.subject.label()), Some(row.arrives.to_string()), before, added];
        table.row(cells.into_iter().chain(kept.map(|cell| cell.map(|text| text.replace('-', " ")))).map(or_dash));
    }
    costs.rows.iter().any(|row| row.survives_compaction.is_some() || row.subagents.is_some()).then_some(table)
}

/// The mean, with the half-width of its interval where there is one.
pub fn figure(summary: &Summary) -> String {
    with_margin(summary.mean, summary)
}

pub fn with_margin(mean: f64, summary: &Summary) -> String {
    let mean = thousands(mean.round() as i64);
    summary.margin().map_or(mean.clone(), |margin| format!("{mean} ± {margin:.1}"))
}

fn mode((index, mode): (usize, &Mode)) -> String {
    let size = mode.offset.map_or("another size".to_owned(), |offset| format!("{offset:+} tokens"));
    let told = match (index, mode.attachments.is_empty()) {
        (0, _) => "the commonest".to_owned(),
        (_, true) => format!("{size}; no attachment in the transcript tells it apart"),
        (_, false) => format!("{size}; told apart by {}", mode.attachments.join(", ")),
    };
    format!("{}: {told}", plural(mode.trials, "trial"))
}

pub fn percent(fraction: f64) -> String {
    format!("{:+.1}%", fraction * 100.0)
}

pub fn or_dash(cell: Option<String>) -> String {
    cell.unwrap_or_else(|| "-".to_owned())
}
