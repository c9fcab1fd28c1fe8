//! Suspects in a file's name and place.

use std::path::{Path, PathBuf};

use super::Suspect;
use crate::agents::claude::skill;
use crate::audit::findings::edit::{Change, Edit, front, links};
use crate::audit::findings::facts::{Facts, File};
use crate::audit::findings::fixes::{Goal, Remedy};
use crate::audit::repository::inventory::{Candidate, MEMORY_NAMES};
use crate::audit::repository::location::{name, parent};
use crate::audit::repository::markdown;
use crate::audit::{Kind, Loads};

/// The likeliest first.
pub fn of<'a>(facts: &'a Facts<'a>, file: File<'a>) -> Vec<Suspect<'a>> {
    let (one, file_name) = (file.one, name(&file.one.path));
    let renamed = |code, words: &str, to: PathBuf| {
        let advice = format!("rename it to {}", facts.shown(&to));
        Suspect::at(code, one, 0, words, Edit::rename(one, &to)).evident().fixing(one, advice)
    };
    let by_name = match one.kind {
        Kind::Memory if file_name == "AGENTS.md" => hidden_agents_file(facts, one),
        Kind::Memory if !MEMORY_NAMES.contains(&file_name) => memory_in_wrong_case(facts, one),
        Kind::Rule if !file_name.ends_with(".md") => {
            Some(renamed("wrong-extension", "a rule's name must end in .md", one.path.with_extension("md")))
        }
        _ if one.plugin.is_some() => None,
        Kind::Skill if file_name != skill::FILE && file_name.eq_ignore_ascii_case(skill::FILE) => {
            Some(renamed("wrong-case", "the CLI looks for SKILL.md", one.path.with_file_name(skill::FILE)))
        }
        Kind::Skill if file_name != skill::FILE => {
            let suspect = renamed(
                "skill-unknown",
                "a skill is skills/NAME/SKILL.md",
                one.path.with_extension("").join(skill::FILE),
            );
            // Moved, it would take the place of the skill that has this name now.
            let is_taken =
                facts.launch.exchange().sent().any(|sent| sent.span.kind.is_entry() && sent.span.name == one.name);
            Some(Suspect { remedy: suspect.remedy.filter(|_| !is_taken), ..suspect })
        }
        Kind::Skill if one.name.contains(':') => {
            let shelf = one.path.ancestors().nth(one.name.split(':').count() + 1).unwrap_or(&one.base);
            let undo = Edit::rename(one, &shelf.join(one.name.replace(':', "-")).join(skill::FILE));
            Some(Suspect::at("skill-unknown", one, 0, "a skill is skills/NAME/SKILL.md, with no folder between", undo))
        }
        Kind::Agent if !facts.site().cwd.starts_with(&one.base) => {
            let words = "the CLI takes agents only from the folder where the session starts, and above";
            Some(Suspect::at("not-reached", one, 0, words, in_the_usual_place(facts, file)))
        }
        _ => None,
    };
    by_name.into_iter().chain(shadowed(facts, file)).collect()
}

fn shadowed<'a>(facts: &Facts<'a>, file: File<'a>) -> Option<Suspect<'a>> {
    let words = rival(facts, file)?;
    Some(Suspect::at("name-taken", file.one, 0, words, under_another_name(facts, file)?).evident())
}

/// Names the file that answered when `file` was called.
pub fn rival(facts: &Facts, File { one, .. }: File) -> Option<String> {
    let is_alike = |kind: Kind| (kind.is_skill() && one.kind.is_skill()) || (kind == Kind::Agent && one.kind == kind);
    let is_rival =
        |other: &&File| is_alike(other.one.kind) && other.one.name == one.name && other.entry.loads < Loads::Never;
    let rival = facts.files.iter().find(is_rival)?;
    Some(format!("{} also answers to `{}`, and comes first", rival.entry.path, one.name))
}

fn memory_in_wrong_case<'a>(facts: &Facts<'a>, one: &'a Candidate) -> Option<Suspect<'a>> {
    let proper = MEMORY_NAMES.into_iter().find(|proper| proper.eq_ignore_ascii_case(name(&one.path)))?;
    // Under its proper name an AGENTS.md may still be hidden, which is a fault of its own.
    let undo = Edit::rename(one, &free_memory_name(one)?);
    let is_a_page = name(&one.path) == proper.to_lowercase() && !facts.site().cwd.starts_with(&one.base);
    if is_a_page {
        let words = format!("the CLI looks for {proper}; this seems to be a page about it");
        return Some(Suspect::at("not-memory", one, 0, words, undo).evident());
    }
    let edit = Edit::rename(one, &one.path.with_file_name(proper));
    let remedy = Some(Remedy::new(one, Goal::Loads, format!("rename it to {proper}"), edit));
    Some(Suspect { remedy, ..Suspect::at("wrong-case", one, 0, format!("the CLI looks for {proper}"), undo).evident() })
}

fn free_memory_name(one: &Candidate) -> Option<PathBuf> {
    let names = ["CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"].map(|name| one.base.join(name));
    names.into_iter().find(|path| path.symlink_metadata().is_err())
}

fn hidden_agents_file<'a>(facts: &Facts<'a>, one: &'a Candidate) -> Option<Suspect<'a>> {
    let inventory = &facts.survey.inventory;
    let beside = ["CLAUDE.md", ".claude/CLAUDE.md"].into_iter().find_map(|name| inventory.at(&one.base.join(name)));
    let (advice, undo) = to_bring_agents_file(facts, one, beside.is_some())?;
    let hides = |other: &&Candidate| {
        other.kind == Kind::Memory && name(&other.path).starts_with("CLAUDE.") && one.base.starts_with(&other.base)
    };
    let words = match beside.or_else(|| inventory.candidates.iter().find(hides)) {
        Some(other) => format!("there is a {}, and nothing imports it", facts.shown(&other.path)),
        None => "nothing imports it, and this release does not load it by itself here".to_owned(),
    };
    let mention = beside.and_then(|beside| Some((beside, beside.text.find("AGENTS.md")?)));
    let suspect = match mention {
        _ if beside.is_some_and(|beside| markdown::body(&beside.text) == markdown::body(&one.text)) => {
            return Some(
                Suspect::at("not-chosen", one, 0, format!("{words}; that file has the same text"), undo).evident(),
            );
        }
        // These are part of a skill, or meant for the agent whose folder they are in.
        _ if facts.shown(&one.path).contains("skills/") || name(parent(&one.path)) == ".codex" => {
            return Some(Suspect::at("not-chosen", one, 0, words, undo).evident());
        }
        Some((beside, offset)) => {
            Suspect::at("agents-md-linked", beside, offset, "it is only mentioned, not imported", undo)
        }
        None => Suspect::at("agents-md-hidden", one, 0, words, undo),
    };
    Some(suspect.evident().fixing(one, advice))
}

/// Copilot also reads CLAUDE.md, and would send what that imports a second time. It sends a link's target once, and
/// does not read the `.claude/CLAUDE.md` of the folder where it starts.
fn to_bring_agents_file(facts: &Facts, one: &Candidate, has_neighbour: bool) -> Option<(String, Edit)> {
    let private = links::resolved(&one.base.join(".claude/CLAUDE.md"));
    let link = if has_neighbour { private.clone() } else { links::resolved(&one.base.join("CLAUDE.md")) };
    let is_import_harmless = has_neighbour && facts.site().cwd.starts_with(&one.base);
    if !is_import_harmless && !link.exists() && links::are_supported(facts.survey) {
        let target = pathdiff::diff_paths(&one.path, parent(&link))?.to_str()?.to_owned();
        let advice = format!("create {} as a link to {target}", facts.shown(&link));
        return Some((advice, Edit::of(&link, Change::Link(target))));
    }
    let import = format!("@{}", pathdiff::diff_paths(&one.path, parent(&private))?.to_str()?.replace(' ', "\\ "));
    let advice = match private.exists() {
        true => format!("add `{import}` to {}", facts.shown(&private)),
        false => format!("create {} with `{import}`", facts.shown(&private)),
    };
    Some((advice, Edit::of(&private, Change::Append(format!("{import}\n")))))
}

fn fresh_name(file: File) -> String {
    format!("renamed-{}", file.index)
}

/// The file where it is, under a name that nothing else has or mentions.
pub fn under_another_name(facts: &Facts, file: File) -> Option<Edit> {
    let (one, fresh) = (file.one, fresh_name(file));
    let folder = match one.kind {
        Kind::Memory => return Some(Edit::rename(one, &free_memory_name(one)?)),
        Kind::AutoMemory => return None,
        Kind::Skill if name(&one.path).eq_ignore_ascii_case(skill::FILE) => parent(parent(&one.path)),
        _ => parent(&one.path),
    };
    Some(moved_into(facts, file, folder, &fresh))
}

/// The file under a new name, where files of its kind are sure to be looked for.
pub fn in_the_usual_place(facts: &Facts, file: File) -> Edit {
    let shelf = match file.one.kind {
        Kind::Skill => "skills",
        Kind::Command => "commands",
        Kind::Agent => "agents",
        Kind::OutputStyle => "output-styles",
        _ => "rules",
    };
    moved_into(facts, file, &facts.site().cwd.join(".claude").join(shelf), &fresh_name(file))
}

fn moved_into(facts: &Facts, file: File, folder: &Path, fresh: &str) -> Edit {
    let one = file.one;
    let to =
        if one.kind == Kind::Skill { folder.join(fresh).join(skill::FILE) } else { folder.join(format!("{fresh}.md")) };
    let mut edit = Edit::rename(one, &to);
    if one.kind != Kind::OutputStyle && front::value(one, "name").is_some() {
        edit = edit.and(front::set(one, "name", &format!("name: {fresh}\n")));
    }
    for (importer, import) in facts.importers(one) {
        let path = pathdiff::diff_paths(&to, parent(&importer.one.real)).unwrap_or_default();
        edit = edit.and(Edit::splice(
            importer.one,
            import.mention.span.clone(),
            path.to_string_lossy().replace(' ', "\\ "),
        ));
    }
    edit
}
