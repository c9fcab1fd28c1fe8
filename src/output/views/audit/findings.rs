//! An audit's findings as sentences and as annotations.

use std::path::Path;

use crate::audit::{Audit, Finding, Fix, INTENDED, Loads};
use crate::output::formats::{Document, Tone};
use crate::support::text::{plural, thousands};

/// The kinds of finding that the short view shows.
const KINDS: usize = 5;

pub fn diagnosis(finding: &Finding) -> String {
    let fix = finding.fix.as_ref().map(|fix| format!(" Fix: {} ({}).", fix.advice, effect(fix)));
    format!("{}.{}", finding.message, fix.unwrap_or_default())
}

fn effect(fix: &Fix) -> String {
    match (fix.saves, fix.loads) {
        (0, Loads::OnInvoke) => "it can then be called".to_owned(),
        (0, Loads::Never) => "it then stays out".to_owned(),
        (0, _) => "it then loads on demand".to_owned(),
        (saves, _) => saving(saves, "s"),
    }
}

/// `ending` makes the verb agree.
fn saving(tokens: i64, ending: &str) -> String {
    format!("{}{ending} {} tokens at launch", if tokens < 0 { "add" } else { "save" }, thousands(tokens.abs()))
}

pub(super) fn growth_warning(tokens: u64) -> String {
    let tokens = thousands(tokens as i64);
    format!("Memory in all grows by {tokens} tokens, which can fail --against, and --baseline until you update it.")
}

/// The findings come ranked, and those of one kind together. The short view has the first of each kind.
pub(super) fn write(audit: &Audit, full: bool, document: &mut Document) {
    let line = |one: &Finding| format!("{}:{}: {}", one.path, one.line, diagnosis(one));
    let mut lines: Vec<String> = Vec::new();
    if full {
        lines.extend(audit.findings.iter().map(line));
    } else {
        let faults: Vec<&Finding> = audit.findings.iter().filter(|one| !INTENDED.contains(&one.code)).collect();
        let kinds: Vec<&[&Finding]> = faults.chunk_by(|a, b| a.code == b.code).collect();
        lines.extend(kinds.iter().take(KINDS).map(|alike| line(alike[0]) + &likewise(&alike[1..])));
        let rest: usize = kinds.iter().skip(KINDS).map(|alike| alike.len()).sum();
        lines.extend((rest > 0).then(|| format!("and {rest} more, which --all shows")));
    }
    let patch = audit.advice.patch.as_ref();
    lines.extend(patch.map(|patch| {
        let grows = (patch.memory_grows > 0).then(|| format!(" {}", growth_warning(patch.memory_grows)));
        format!(
            "Applied together, the fixes {}; --patch prints them.{}",
            saving(patch.saves, ""),
            grows.unwrap_or_default()
        )
    }));
    document.section("Findings", lines);
    if audit.findings.iter().any(|one| one.code == "glob-matches-nothing") {
        document.toned(Tone::Quiet, "`--why PATH` shows the nearest miss of each glob.");
    }
}

fn likewise(others: &[&Finding]) -> String {
    const NAMED: usize = 2;
    let places: Vec<String> = others.iter().take(NAMED).map(|one| format!("{}:{}", one.path, one.line)).collect();
    match others.len() {
        0 => String::new(),
        1..=NAMED => format!(" Likewise {}.", places.join(" and ")),
        count => format!(" Likewise {} and {}.", places.join(", "), plural(count - NAMED, "other")),
    }
}

/// What to know before the patch is applied.
pub fn patch_notes(audit: &Audit, budget: Option<u32>) -> Vec<String> {
    let Some(patch) = &audit.advice.patch else { return vec!["There is nothing to patch.".to_owned()] };
    let over = budget.filter(|&budget| patch.guarded_tokens > budget.into()).map(|budget| {
        format!(
            "That leaves {} tokens, which fails the budget of {}.",
            thousands(patch.guarded_tokens),
            thousands(budget.into())
        )
    });
    let grows = (patch.memory_grows > 0).then(|| growth_warning(patch.memory_grows));
    [format!("The patch {}.", saving(patch.saves, "s"))].into_iter().chain(over).chain(grows).collect()
}

/// GitHub's workflow commands. `repo` is the repository's path from the workspace.
pub fn annotations(audit: &Audit, findings: &[Finding], repo: &Path) -> Vec<String> {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let warnings = findings.iter().filter(|finding| !INTENDED.contains(&finding.code)).map(|finding| {
        let file = data(&repo.join(&finding.path).to_string_lossy()).replace(':', "%3A").replace(',', "%2C");
        format!("::warning file={file},line={},title={}::{}", finding.line, finding.code, data(&diagnosis(finding)))
    });
    audit.breaches.iter().map(|breach| format!("::error title=ctxrig::{}", data(breach))).chain(warnings).collect()
}
