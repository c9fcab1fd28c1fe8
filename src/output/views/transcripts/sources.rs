//! The tables of what was in the context: the user's own files, what was never used, and what others added.

use std::cmp::Reverse;

use super::{NOT_RECORDED, SHOWN, SpendingView, dollars, whole};
use crate::agents::claude::RECORDS_LAUNCH_MEMORY;
use crate::agents::claude::transcript::delivery::Kind;
use crate::agents::claude::transcript::origins::{Origin, WHERE_SETTINGS_GO};
use crate::output::formats::svg::{Chart, Plot};
use crate::output::formats::{Document, Table, Tone};
use crate::support::text::{plural, word};
use crate::transcripts::sources::{SourceCost, Subtotal};
use crate::transcripts::unused::{Switch, Unused};

/// Of a plugin's skills and agents.
const MEMBERS_NAMED: usize = 3;
const UNKNOWN_ORIGIN: &str = "user or project";

impl SpendingView<'_> {
    pub(super) fn draw_own_files(&self, page: &mut Document) {
        let spending = self.spending;
        let own: Vec<&SourceCost> = spending.sources.iter().filter(|source| source.is_own()).collect();
        page.heading(format!("Your own files ({})", spending.basis.sources));
        let sessions = plural(spending.sessions, "session");
        let all = match spending.usd {
            Some(_) => format!("{sessions} cost {} at list prices.", self.total_dollars()),
            None => format!("{sessions}, on models with no price."),
        };
        if own.is_empty() {
            page.paragraph(format!("{all} The transcripts show no memory file, rule, skill or hook text of yours."));
        } else {
            let yours = in_words(&spending.subtotals.own);
            page.paragraph(format!("{all} Your memory files, skills, agents and hooks {yours}."));
        }
        self.draw_not_recorded(page);
        if spending.sources.iter().any(|source| source.origin == Some(Origin::Unknown)) {
            page.paragraph("A listing of skills was not recognised. Some of it may be yours, and is not counted here.");
        }
        if !own.is_empty() {
            self.draw_table(page, sources_table(&own));
            self.draw_chart(page, own);
        }
    }

    fn draw_chart(&self, page: &mut Document, mut own: Vec<&SourceCost>) {
        own.sort_by_key(|source| Reverse(source.input_tokens));
        let bars = own.iter().take(SHOWN).map(|one| (one.name.clone(), Some(one.input_tokens as f64))).collect();
        let notes = vec![format!("Tokens a load, times the requests it stayed for; {}.", self.spending.basis.sources)];
        page.chart(Chart { title: "Your files by input tokens".to_owned(), notes, plot: Plot::Bars(bars) });
    }

    fn draw_not_recorded(&self, page: &mut Document) {
        let spending = self.spending;
        let unrecorded @ 1.. = spending.launch_memory_not_recorded_sessions else { return };
        page.paragraph(format!(
            "Launch memory is {NOT_RECORDED} in {} of {}, so your share is a lower bound: releases before \
             {RECORDS_LAUNCH_MEMORY} leave CLAUDE.md out of the transcript. Update the CLI to have it recorded, or \
             measure it now:",
            whole(unrecorded as u64),
            plural(spending.sessions, "session"),
        ));
        let project = spending.project_to_audit.as_deref().unwrap_or(".");
        page.code(format!("ctxrig audit {}", shlex::try_quote(project).unwrap_or_default()));
    }

    pub(super) fn draw_never_used(&self, page: &mut Document) {
        let spending = self.spending;
        if spending.never_used.is_empty() {
            return;
        }
        page.heading(format!("Paid for and never used ({})", spending.basis.sources));
        let together = in_words(&spending.subtotals.never_used);
        page.paragraph(format!("These were listed to the model, and nothing called them. Together they {together}."));
        // The CLI's own are the largest, and would push the user's off the table.
        let (built_in, added): (Vec<_>, Vec<_>) =
            spending.never_used.iter().partition(|unused| unused.origin == Some(Origin::BuiltIn));
        for (whose, group) in [("added by you", added), ("built into the CLI", built_in)] {
            if !group.is_empty() {
                self.draw_table(page, unused_table(whose, &group));
            }
        }
        page.toned(Tone::Quiet, WHERE_SETTINGS_GO);
    }

    pub(super) fn draw_other_sources(&self, page: &mut Document) {
        let spending = self.spending;
        let others: Vec<&SourceCost> = spending.sources.iter().filter(|source| !source.is_own()).collect();
        if !others.is_empty() {
            page.heading(format!("From plugins, MCP servers and the CLI ({})", spending.basis.sources));
            let together = in_words(&spending.subtotals.others);
            page.paragraph(format!("Without the system prompt and the tools' definitions, they {together}."));
            self.draw_table(page, sources_table(&others));
        }
    }
}

fn sources_table(sources: &[&SourceCost]) -> Table {
    let mut table = Table::new(["source", "cost", "of the dollars", "tokens a load", "sessions", "requests", "kind"]);
    for source in sources {
        let name = match source.paths.len() {
            checkouts @ 2.. => format!("{} ({checkouts} checkouts)", source.name),
            _ => source.name.clone(),
        };
        let kind = match source.kind {
            Kind::Skill | Kind::SkillListing | Kind::AgentListing => {
                format!("{} ({})", word(&source.kind), origin(source.origin))
            }
            kind => word(&kind),
        };
        let counts = [source.tokens, source.sessions as u64, source.requests].map(whole);
        table.row([name, dollars(source.usd), percent(source.usd_share)].into_iter().chain(counts).chain([kind]));
    }
    table
}

fn unused_table(whose: &str, group: &[&Unused]) -> Table {
    let mut table = Table::new([whose, "cost", "tokens", "sessions", "what", "to turn it off"]);
    for unused in group {
        let figures = [dollars(unused.usd), whole(unused.tokens), whole(unused.sessions as u64)];
        table.row([unused.name.clone()].into_iter().chain(figures).chain([what_is(unused), unused.turn_off.clone()]));
    }
    table
}

fn what_is(unused: &Unused) -> String {
    let members: Vec<&str> = unused.members.iter().map(|name| name.rsplit(':').next().unwrap_or(name)).collect();
    match (unused.kind, members.split_at_checked(MEMBERS_NAMED)) {
        (Switch::McpServer, _) => "MCP server".to_owned(),
        (Switch::Plugin, Some((named, rest @ [_, ..]))) => {
            format!("plugin: {} and {} more", named.join(", "), rest.len())
        }
        (Switch::Plugin, _) => format!("plugin: {}", members.join(", ")),
        (kind, _) if unused.origin == Some(Origin::BuiltIn) => word(&kind),
        (kind, _) => format!("{} ({})", word(&kind), origin(unused.origin)),
    }
}

fn origin(origin: Option<Origin>) -> String {
    origin.as_ref().map_or(UNKNOWN_ORIGIN.to_owned(), word)
}

fn in_words(sum: &Subtotal) -> String {
    let of_input = format!("{} of all input", percent(sum.share));
    match sum.usd {
        Some(_) => format!("cost {}: {} of the dollars, and {of_input}", dollars(sum.usd), percent(sum.usd_share)),
        None => format!("were {of_input}"),
    }
}

fn percent(share: Option<f64>) -> String {
    match share {
        Some(share) if share > 0.0 && share < 0.00005 => "<0.01%".into(),
        Some(share) => format!("{:.2}%", share * 100.0),
        None => "unknown".into(),
    }
}
