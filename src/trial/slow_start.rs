//! On an overloaded machine the CLI gives up its search for commands and agents, and goes on without a word.

use std::path::Path;
use std::time::Duration;

use crate::agents::claude::advice::PEOPLE_ONLY;
use crate::agents::claude::skill::{SEARCH_TIME, SEARCHED};
use crate::agents::planted::Planted;
use crate::analysis::evidence::{Evidence, Exchange};
use crate::domain::{Failure, PartKind};
use crate::scenario::Plan;

/// The CLI does about as much before the search starts, so a quicker start cannot have run out of time.
const SLOW: Duration = SEARCH_TIME.saturating_mul(2);
/// A file's description, or the start of its body, is among its first lines.
const FIRST_LINES: usize = 12;
const TELLING_LENGTH: usize = 24;

/// Rejects a trial whose first request came after a long `wait`, if all of a searched folder is missing from it.
pub fn check(evidence: &Evidence, plan: &Plan, wait: Duration) -> Result<(), Failure> {
    if wait < SLOW {
        return Ok(());
    }
    let (names, planted) = (&evidence.names, Planted::new(plan, &evidence.names));
    let (cwd, home) = (names.path(&plan.cwd), names.path(plan.env.get("HOME").map_or("home", String::as_str)));
    let repository = plan.git.iter().map(|one| names.path(&one.path)).find(|top| Path::new(&cwd).starts_with(top));
    let is_in_project = |folder: &&Path| folder.starts_with(repository.as_ref().unwrap_or(&cwd));
    for base in Path::new(&cwd).ancestors().take_while(is_in_project).chain([Path::new(&home)]) {
        for (folder, listing) in SEARCHED {
            let sent = || evidence.exchanges.iter().flat_map(Exchange::sent);
            // The CLI has agents of its own, so a request with none was not meant to list any.
            if listing == PartKind::AgentListing && sent().all(|sent| sent.span.kind != listing) {
                continue;
            }
            let paths = plan.files.iter().map(|file| names.path(&file.path));
            let paths = paths.filter(|path| Path::new(path).starts_with(base.join(folder)) && path.ends_with(".md"));
            let texts: Vec<String> = paths.flat_map(|path| planted.texts_at(&path)).collect();
            let is_due = texts.iter().any(|text| !text.contains(&format!("{PEOPLE_ONLY}: true")));
            let mut shown = sent().filter(|sent| sent.span.kind == listing || sent.span.kind == PartKind::SkillBody);
            if is_due && !shown.any(|sent| texts.iter().any(|text| quotes(sent.text, text))) {
                return Err(Failure::Broken(format!(
                    "the CLI took {} s to start, and may have given up its search of {folder}; use fewer --jobs",
                    wait.as_secs(),
                )));
            }
        }
    }
    Ok(())
}

/// A name would not tell, since the CLI has commands and agents of its own.
fn quotes(sent: &str, file: &str) -> bool {
    let lines = file.lines().take(FIRST_LINES).map(|line| line.trim_start_matches("description:"));
    let mut words = lines.map(|line| line.trim_matches(|c: char| !c.is_alphanumeric())).filter(|words| words.len() > 3);
    words.any(|words| sent.contains(&words[..words.floor_char_boundary(TELLING_LENGTH)]))
}
