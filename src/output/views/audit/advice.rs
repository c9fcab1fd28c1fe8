//! An audit's savings, its large files by heading, and the stories that `--why` asked for.

use super::findings::growth_warning;
use crate::audit::{Audit, Outline, Saving, Together};
use crate::domain::Owner;
use crate::output::formats::{Document, Table, Tone};
use crate::support::text::{dollars, thousands};

/// What the short view shows.
const SAVINGS: usize = 3;
const SECTIONS: usize = 4;

pub(super) fn stories(audit: &Audit, document: &mut Document) {
    for story in &audit.advice.why {
        document.section(&story.path, story.sentences.clone());
    }
}

pub(super) fn headings(audit: &Audit, full: bool, document: &mut Document) {
    if full {
        let mut table = Table::new(["file", "heading", "line", "tokens"]);
        for Outline { path, sections } in &audit.advice.headings {
            for section in sections {
                table.row([path, &section.heading, &section.line.to_string(), &thousands(section.tokens as i64)]);
            }
        }
        document.fold("Large launch files, by heading", table.into());
    } else if let Some(Outline { path, sections }) = audit.advice.headings.first() {
        let largest =
            sections.iter().take(SECTIONS).map(|one| format!("{} {}", one.heading, thousands(one.tokens as i64)));
        let rest = if sections.len() > SECTIONS { ", ..." } else { "." };
        document.paragraph(format!("{path} by heading: {}{rest}", largest.collect::<Vec<_>>().join(", ")));
    }
}

pub(super) fn savings(audit: &Audit, full: bool, document: &mut Document) {
    let advice = &audit.advice;
    let mut unshown = advice.savings_untried;
    let groups = [(Owner::Repository, "Savings, each measured alone"), (Owner::Cli, "Savings in the CLI's own part")];
    for (owner, heading) in groups {
        let mut savings: Vec<&Saving> = advice.savings.iter().filter(|saving| saving.owner == owner).collect();
        if !full {
            unshown += savings.len().saturating_sub(SAVINGS);
            savings.truncate(SAVINGS);
        }
        let total = advice.savings_together.iter().find(|total| total.with_settings == (owner == Owner::Cli));
        document.section(heading, savings.iter().map(|saving| sentence(saving)).chain(total.map(together)));
    }
    if let Some(first) = advice.savings.first() {
        let more = (unshown > 0).then(|| format!(" --all has {unshown} more to try, and measures them together."));
        let how = format!("`--patch --save {}` prints one with the fixes.{}", first.id, more.unwrap_or_default());
        document.toned(Tone::Quiet, how);
    }
}

pub(super) fn patches(audit: &Audit, document: &mut Document) {
    let fixes = audit.advice.patch.iter().map(|patch| ("the fixes", &patch.text));
    for (name, text) in fixes.chain(audit.advice.savings.iter().map(|saving| (saving.id, &saving.patch))) {
        let mut patch = Document::default();
        patch.code(text.replace('\r', ""));
        document.fold(format!("The patch of {name}"), patch);
    }
}

fn amount(tokens: i64, per_thousand: Option<f64>) -> String {
    let money = per_thousand.map(|usd| format!(", {} per 1,000 sessions", dollars(usd)));
    format!("{} tokens{}", thousands(tokens), money.unwrap_or_default())
}

fn sentence(saving: &Saving) -> String {
    let Saving { id, title, loses, .. } = saving;
    let grows = (saving.memory_grows > 0).then(|| format!(" {}", growth_warning(saving.memory_grows)));
    let amount = amount(saving.saves, saving.dollars_per_thousand);
    format!("{amount} [{id}]: {title}. Given up: {loses}.{}", grows.unwrap_or_default())
}

fn together(total: &Together) -> String {
    let what = if total.with_settings { "Together, with those of the files" } else { "Together" };
    format!("{what}: {} ({}).", amount(total.saves, total.dollars_per_thousand), total.ids.join(", "))
}
