//! What a glob was probably meant to match. It only chooses what to try, and words a near miss.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rayon::prelude::*;
use regex::Regex;

use super::facts::Facts;
use crate::audit::repository::inventory::Candidate;
use crate::audit::repository::location::name;
use crate::audit::repository::markdown::pattern;
use crate::audit::repository::triggers;

/// Another spelling of a glob, and what is wrong with the present one.
pub struct Respelling {
    pub glob: String,
    pub reason: String,
}

/// A file that a glob does not match, and how near it came.
pub struct Miss {
    pub reason: Option<String>,
    pub nearness: usize,
}

/// The spellings that mend a slip, and mean nothing else.
pub fn corrections(facts: &Facts, one: &Candidate, glob: &str) -> Vec<Respelling> {
    static BRACKETS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|[^\\])(\[+[^\]]*\]+)"));
    let mut all = Vec::new();
    let mut add = |glob: String, reason: String| all.push(Respelling { glob, reason });
    if let Some(found) = BRACKETS.captures(glob) {
        let escaped = glob.replace('[', r"\[").replace(']', r"\]");
        add(escaped, format!("`{}` is read as a character class", &found[1]));
    }
    if let Some(rest) = glob.strip_prefix("./") {
        add(format!("{}{rest}", if rest.contains('/') { "" } else { "/" }), "a glob cannot start with `./`".into());
    }
    if glob.contains('\\') && !glob.contains('/') {
        add(glob.replace('\\', "/"), "a backslash does not part folders".into());
    }
    if glob.contains('|') {
        add(format!("{{{}}}", glob.replace('|', ",")), "`|` does not part choices".into());
    }
    let base = facts.site().original(&one.base);
    if let Some(rest) = glob.strip_prefix(&format!("{}/", base.display())) {
        add(rest.to_owned(), "a glob cannot be an absolute path".into());
    }
    let from_top = one.base.strip_prefix(&facts.site().top).ok().filter(|folder| *folder != Path::new(""));
    if let Some(rest) = from_top.and_then(|folder| glob.strip_prefix(&format!("{}/", folder.display()))) {
        add(rest.to_owned(), format!("this rule's globs start from {}/", facts.shown(&one.base)));
    }
    all
}

/// The corrections, and then the wider globs.
fn loosenings(facts: &Facts, one: &Candidate, glob: &str) -> Vec<Respelling> {
    let mut all = corrections(facts, one, glob);
    let mut add = |glob: String, reason: &str| all.push(Respelling { glob, reason: reason.to_owned() });
    let (folders, last) = glob.rsplit_once('/').unwrap_or(("**", glob));
    add(format!("{folders}/**/{last}"), "only `**` crosses folders");
    add(format!("**/{}", glob.trim_start_matches('/')), "a glob with a `/` starts from the rule's own project folder");
    if let Some((stem, _)) = last.split_once('.') {
        add(format!("{folders}/{stem}.*"), "the ending differs");
    }
    all
}

/// Tells for a file that `glob` does not match how near it came.
pub fn misses<'a>(facts: &'a Facts, one: &'a Candidate, glob: &'a str) -> impl Fn(&Path) -> Miss + Sync + use<'a> {
    const EXPLAINED: usize = 1 << 20;
    const A_STEP: usize = 1 << 12;
    let matcher = |Respelling { glob, reason }| {
        let reason = format!("{reason} (`{glob}` would match)");
        (triggers::matcher(facts.site(), one, &[glob]), reason)
    };
    let wider: Vec<_> = loosenings(facts, one, glob).into_iter().map(matcher).collect();
    move |file| {
        let path = file.strip_prefix(&one.base).unwrap_or(file).to_string_lossy();
        let same_start = glob.bytes().zip(path.bytes()).take_while(|(a, b)| a == b).count();
        let same_end = glob.bytes().rev().zip(path.bytes().rev()).take_while(|(a, b)| a == b).count();
        let found = wider.iter().position(|(matches, _)| matches(file));
        let explained = found.map_or(0, |rank| EXPLAINED - rank * A_STEP);
        Miss { reason: found.map(|rank| wider[rank].1.clone()), nearness: explained + 2 * same_start + same_end }
    }
}

/// The repository's file that comes nearest to `glob` and is matched by none of `one`'s.
pub fn nearest_miss<'a>(facts: &'a Facts, one: &Candidate, glob: &str) -> Option<(&'a PathBuf, Miss)> {
    let (site, inventory) = (facts.site(), &facts.survey.inventory);
    let (matches, miss) = (triggers::matcher(site, one, &one.globs()), misses(facts, one, glob));
    let others = inventory.listing.files.par_iter().filter(|file| !matches(file));
    let missed = others.filter(|file| triggers::is_readable(site, inventory, file)).map(|file| (file, miss(file)));
    missed.max_by_key(|(file, miss)| (miss.nearness, std::cmp::Reverse(*file))).filter(|(_, miss)| miss.nearness > 0)
}

/// A file of the repository that `glob` matches, or else one that it would.
pub fn file_for(facts: &Facts, one: &Candidate, glob: &str) -> PathBuf {
    let real = triggers::first_match(facts.site(), &facts.survey.inventory, one, &[glob.to_owned()]);
    real.cloned().unwrap_or_else(|| example(one, glob))
}

/// A path that `glob` would match.
pub fn example(one: &Candidate, glob: &str) -> PathBuf {
    static CHOICE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{([^{},]*)[^{}]*\}"));
    static SIGN: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\(.)|\[(\w)[^\]]*\]"));
    let mut glob = glob.trim_start_matches('!').to_owned();
    while CHOICE.is_match(&glob) {
        glob = CHOICE.replace_all(&glob, "$1").into_owned();
    }
    let names_a_folder = glob.ends_with("**") || glob.ends_with('/');
    let glob = SIGN.replace_all(&glob, "$1$2");
    let parts = glob.split('/').filter(|part| !["", ".", "..", "**"].contains(part));
    let path = one.base.join(parts.map(|part| part.replace('*', "example").replace('?', "x")).collect::<PathBuf>());
    if names_a_folder || path.is_dir() || name(&path).is_empty() { path.join("example.txt") } else { path }
}
