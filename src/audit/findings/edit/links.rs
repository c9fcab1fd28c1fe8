//! Symbolic links, which no patch may go through or break.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::audit::Survey;
use crate::audit::repository::location::{normal, parent};

/// The longest name that is taken for a link's target.
pub const LONGEST_TARGET: usize = 1024;

/// `path` with the links among its folders followed. Its last name stays, and need not exist.
pub fn resolved(path: &Path) -> PathBuf {
    let through = |folder: &Path| Some(folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?));
    path.ancestors().skip(1).find_map(through).unwrap_or(path.to_owned())
}

/// The target, if this is what git leaves of a link where `core.symlinks` is off: a path alone, with no line ending.
/// git still holds such a file to be a link, so whatever is written to it becomes the link's target.
pub fn checked_out_as_text<'t>(file: &Path, bytes: &'t [u8]) -> Option<&'t str> {
    let is_one_short_line = (1..LONGEST_TARGET).contains(&bytes.len()) && !bytes.contains(&b'\n');
    let target = is_one_short_line.then(|| str::from_utf8(bytes).ok())??;
    let is_one_word = !target.contains(char::is_whitespace) && !target.starts_with('@');
    let looks_like_a_path = is_one_word && (target.ends_with(".md") || target.starts_with("../"));
    let exists = || !target.starts_with('/') && parent(file).join(target).symlink_metadata().is_ok();
    (looks_like_a_path || exists()).then_some(target)
}

/// The small file at `path`, if it is a link checked out as text.
pub fn target_as_text(path: &Path) -> Option<String> {
    path.symlink_metadata().ok().filter(|file| file.is_file() && file.len() < LONGEST_TARGET as u64)?;
    checked_out_as_text(path, &std::fs::read(path).ok()?).map(str::to_owned)
}

/// Every path that a link of the repository names.
pub fn targets(survey: &Survey) -> HashSet<PathBuf> {
    let named = |link: &Path, target: &Path| resolved(&normal(&parent(&resolved(link)).join(target)));
    let real = survey.inventory.listing.files.par_iter().filter_map(|file| Some(named(file, &file.read_link().ok()?)));
    let mut targets: HashSet<PathBuf> = real.collect();
    for one in &survey.inventory.candidates {
        targets.extend(checked_out_as_text(&one.real, &one.bytes).map(|target| named(&one.real, Path::new(target))));
    }
    targets
}

/// Whether git would make a new link a link here, and not a text file.
pub fn are_supported(survey: &Survey) -> bool {
    let config = survey.lab.site.main_checkout().join(".git/config");
    let config = config.is_file().then(|| std::fs::read_to_string(config).ok()).flatten().unwrap_or_default();
    let is_text = |one: &super::Candidate| checked_out_as_text(&one.real, &one.bytes).is_some();
    !config.replace(' ', "").contains("symlinks=false") && !survey.inventory.candidates.iter().any(is_text)
}
