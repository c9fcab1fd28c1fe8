//! Rules that load at launch, and could wait for a Read or for their subject to come up.

use serde_json::json;

use super::imports::without_imports;
use super::{Piece, Proposal, topics};
use crate::agents::claude::inert;
use crate::agents::claude::skill;
use crate::audit::findings::edit::{Edit, front};
use crate::audit::findings::facts::{Facts, File};
use crate::audit::findings::{globs, scopes};
use crate::audit::repository::location::name;
use crate::audit::repository::markdown;
use crate::audit::{Kind, Loads};

/// A rule of this many tokens on one subject is a manual, not a standing order.
const LONG: u64 = 1500;
/// The same, for one whose front matter says that it was not meant to load always.
const LONG_IF_OPTIONAL: u64 = 300;

pub fn scoped<'a>(facts: &'a Facts<'a>, files: &[File<'a>]) -> Proposal<'a> {
    let mut scopes = Vec::new();
    let piece = |file: File<'a>| {
        let (one, written) = (file.one, file.one.globs());
        let is_only_imported = !written.is_empty() && file.entry.imported_by.is_some();
        let globs =
            if is_only_imported { written } else { topics::globs_for(facts, one).filter(|_| written.is_empty())? };
        let paths =
            if is_only_imported { Edit::default() } else { front::set(one, "paths", &front::paths_field(&globs)) };
        let read = globs::file_for(facts, one, &globs[0]);
        let edit = paths.and(without_imports(facts, file, &format!("`{}`", file.entry.path))).reading([read]);
        let more = if globs.len() > 2 { ", ..." } else { "" };
        scopes.push(format!("{} ({}{more})", name(&one.path), scopes::in_backticks(&globs[..globs.len().min(2)])));
        Some(Piece::new(file, edit, file.weight(), Loads::OnDemand))
    };
    let pieces = launch_rules(files).filter_map(piece).collect();
    let loses = format!("the model has each only after it reads a file that matches: {}", scopes.join("; "));
    Proposal::of_files("paths", "Let {} wait for `paths`", &loses, pieces)
}

pub fn as_skills<'a>(facts: &'a Facts<'a>, files: &[File<'a>]) -> Proposal<'a> {
    let piece = |file: File<'a>| {
        let one = file.one;
        let is_optional = front::value(one, "alwaysApply").is_some();
        let is_manual = file.weight() >= if is_optional { LONG_IF_OPTIONAL } else { LONG }
            && (is_optional || !topics::is_general(one));
        let skill = one
            .path
            .file_stem()?
            .to_str()
            .filter(|stem| stem.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)))?;
        let is_taken = facts.launch.exchange().sent().any(|sent| sent.span.kind.is_entry() && sent.span.name == skill);
        // In a skill, the CLI would run these, and would not follow those.
        let has_commands = *inert::without_commands(&one.bytes, &facts.survey.lab.cli.version) != *one.bytes;
        if !is_manual || is_taken || has_commands || one.followed().next().is_some() || !one.globs().is_empty() {
            return None;
        }
        let described = match front::value(one, "description") {
            Some(_) => Edit::default(),
            None => front::set(one, "description", &format!("description: {}\n", json!(summary(&one.text)?))),
        };
        let moved = Edit::rename(one, &one.base.join(".claude/skills").join(skill).join(skill::FILE));
        let edit = moved.and(described).and(without_imports(facts, file, &format!("the skill `{skill}`")));
        Some(Piece::new(file, edit, file.weight(), Loads::OnInvoke))
    };
    let loses = "the model has only a description until it calls the skill, and links to the old path need mending";
    Proposal::of_files("rule-to-skill", "Make a skill of {}", loses, launch_rules(files).filter_map(piece).collect())
}

fn launch_rules<'a>(files: &[File<'a>]) -> impl Iterator<Item = File<'a>> {
    let is_meant_always = |file: &File| front::value(file.one, "alwaysApply").is_some_and(|always| always == "true");
    files
        .iter()
        .copied()
        .filter(move |file| file.one.kind == Kind::Rule && file.entry.loads == Loads::Launch && !is_meant_always(file))
}

/// The title, and the first sentence under it.
fn summary(text: &str) -> Option<String> {
    const LONGEST: usize = 240;
    let mut lines =
        markdown::body(text).lines().map(|line| line.trim_matches(['#', ' '])).filter(|line| !line.is_empty());
    let (title, next) = (lines.next()?, lines.next().unwrap_or_default());
    let sentence = next.split_inclusive(". ").next().unwrap_or_default().trim();
    Some(
        console::truncate_str(format!("{}. {sentence}", title.trim_end_matches('.')).trim(), LONGEST, "...")
            .into_owned(),
    )
}
