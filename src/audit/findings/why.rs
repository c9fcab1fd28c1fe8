//! One file's story: when it loads, through what, and what keeps it out.

use std::collections::HashMap;
use std::path::Path;

use super::facts::{Facts, File};
use super::result::Story;
use super::{globs, scopes};
use crate::agents::claude::skill;
use crate::audit::repository::location::{name, normal};
use crate::audit::repository::triggers;
use crate::audit::trials::entries::Row;
use crate::audit::{Entry, Finding, Kind, Loads};
use crate::support::error::{Error, Result};
use crate::support::text::thousands;

/// The row of the file that the user means by `written`, under any of its names. `None` if it has none.
pub fn row_of<'a>(facts: &Facts<'a>, option: &str, written: &Path) -> Result<Option<&'a Row>> {
    let site = facts.site();
    let named = written.to_str().map_or(normal(&site.repo.join(written)), |written| site.resolve(&site.repo, written));
    let path = if named.join(skill::FILE).is_file() { named.join(skill::FILE) } else { named };
    let (rows, real) = (&facts.entries.rows, path.canonicalize().ok());
    let by_real = || rows.iter().find(|row| real.is_some() && row.path.canonicalize().ok() == real);
    match rows.iter().find(|row| row.path == path).or_else(by_real) {
        Some(row) => Ok(Some(row)),
        None if path.is_file() => Ok(None),
        None => {
            let alike = rows
                .iter()
                .find(|row| name(&row.path).eq_ignore_ascii_case(name(&path)) || row.path.starts_with(&path));
            let hint = alike.map(|row| format!("; there is {}", row.entry.path)).unwrap_or_default();
            Err(Error::Usage(format!("{option} {} is no file of {}{hint}", written.display(), site.repo.display())))
        }
    }
}

pub fn story(facts: &Facts, written: &Path, findings: &[Finding], causes: &HashMap<String, String>) -> Result<Story> {
    let Some(row) = row_of(facts, "--why", written)? else { return Ok(of_other_file(facts, written)) };
    let entry = &row.entry;
    let cause = causes.get(&entry.path).or(entry.note.as_ref());
    let mut sentences = vec![when(entry, cause.map_or("", String::as_str))];
    if let Some(&file) = facts.files.iter().find(|file| Some(file.index) == row.candidate) {
        sentences.extend(through(facts, file));
        sentences.extend(globs_of(facts, file));
    }
    sentences
        .extend((!entry.also.is_empty()).then(|| format!("Links give it other names: {}.", entry.also.join(", "))));
    for finding in
        findings.iter().filter(|one| one.path == entry.path || one.message.starts_with(&format!("{} ", entry.path)))
    {
        let is_the_cause = finding.message.contains(" never loads") && entry.loads == Loads::Never;
        let place = format!("{}:{}", finding.path, finding.line);
        sentences.push(if is_the_cause {
            format!("The cause is at {place}.")
        } else {
            format!("{place}: {}.", finding.message)
        });
        sentences.extend(finding.fix.as_ref().map(|fix| format!("Fix: {}; --patch prints it.", fix.advice)));
    }
    Ok(Story { path: entry.path.clone(), loads: entry.loads, sentences })
}

fn when(entry: &Entry, note: &str) -> String {
    let cost = entry.tokens.map(|tokens| format!(", for {} tokens", thousands(tokens as i64))).unwrap_or_default();
    let trigger = entry.trigger.as_deref().unwrap_or("a Read");
    let listed = match entry.listing_tokens {
        0 => "Nothing of it is sent at launch".to_owned(),
        tokens => format!("Its name and description are sent at launch, for {} tokens", thousands(tokens as i64)),
    };
    match entry.loads {
        Loads::Launch => format!("It loads at launch, in every session{cost}."),
        Loads::OnDemand => format!("It loads on demand, after {trigger}{cost}."),
        Loads::OnInvoke => format!("It loads on invoke, through {trigger}{cost}. {listed}."),
        Loads::Never => format!("It never loads: {note}."),
        Loads::Unmeasured => format!("It was not measured: {note}."),
    }
}

/// What makes the CLI look at it.
fn through(facts: &Facts, file: File) -> Vec<String> {
    let link = |(importer, import): &(File, &crate::audit::repository::inventory::Import)| {
        format!("{}:{}", importer.entry.path, importer.one.line_at(import.mention.span.start))
    };
    let chain: Vec<String> = facts.chain(file).iter().map(link).collect();
    let imported = (!chain.is_empty()).then(|| format!("It is imported by {}.", chain.join(", which is imported by ")));
    let by_itself = match (file.one.kind, file.entry.loads) {
        (Kind::Memory, Loads::Launch) if chain.is_empty() => {
            "The CLI reads it by its name, from the folder where the session starts or one above."
        }
        (Kind::Memory, Loads::OnDemand) if chain.is_empty() => {
            "The CLI reads it by its name once a file in its folder, or below, is read."
        }
        (Kind::Rule, Loads::Launch) if file.one.globs().is_empty() => {
            "It is a rule with no `paths` that the CLI reads, and such a rule always loads."
        }
        (Kind::Agent | Kind::OutputStyle, Loads::Launch) => "The settings choose it, so it is in the system prompt.",
        _ => return imported.into_iter().collect(),
    };
    [by_itself.to_owned()].into_iter().chain(imported).collect()
}

/// For each glob, a file that it matches, and the one that it most nearly does.
fn globs_of(facts: &Facts, file: File) -> Vec<String> {
    let (one, idle) = (file.one, scopes::idle(facts, file));
    let sentence = |glob: &String| {
        let matched = triggers::first_match(facts.site(), &facts.survey.inventory, one, std::slice::from_ref(glob));
        let matches = match matched {
            Some(path) => format!("`{glob}` matches {}, for one.", facts.shown(path)),
            None if idle.contains(glob) => format!("`{glob}` matches no file in the repository."),
            None => format!("`{glob}` matches only memory, settings and files that are not text."),
        };
        let miss = globs::nearest_miss(facts, one, glob).map(|(path, miss)| {
            let reason = miss.reason.map(|reason| format!(": {reason}")).unwrap_or_default();
            format!(" The nearest miss is {}{reason}.", facts.shown(path))
        });
        matches + &miss.unwrap_or_default()
    };
    one.globs().iter().filter(|glob| !glob.starts_with('!')).map(sentence).collect()
}

/// A file that is no memory, rule, skill or agent, and that nothing imports.
fn of_other_file(facts: &Facts, written: &Path) -> Story {
    let path = normal(&facts.site().repo.join(written));
    let shown = facts.shown(&path);
    let skipped = facts.survey.inventory.listing.skipped.iter().find(|(folder, _)| path.starts_with(folder));
    if let Some((folder, why)) = skipped {
        let sentence = format!("It was not measured: {} is not searched, as {why}.", facts.shown(folder));
        return Story { path: shown, loads: Loads::Unmeasured, sentences: vec![sentence] };
    }
    let mut sentences = vec![
        "It never loads by itself: it is not a memory file, rule, skill, command or agent, and nothing imports it."
            .to_owned(),
    ];
    for File { one, entry, .. } in facts.files.iter().filter(|file| file.entry.loads < Loads::Never) {
        let quoted = one.imports.iter().find(|import| import.target.as_ref() == Some(&path));
        let how = if quoted.is_some() {
            "has `@` before it in code, in a comment or within a word"
        } else {
            "names it with no `@`"
        };
        let offset = quoted.map(|import| import.mention.span.start).or_else(|| one.text.find(&shown));
        sentences
            .extend(offset.map(|offset| format!("{}:{} {how}, which is no import.", entry.path, one.line_at(offset))));
    }
    sentences.push(format!("To see what a Read of it brings, use --touch {shown}."));
    Story { path: shown, loads: Loads::Never, sentences }
}
