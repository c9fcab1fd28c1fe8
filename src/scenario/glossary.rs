//! Plain words for a scenario's probes and steps, so that a change can be told without opening its file.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::plan::{Action, Call, Mark, Plan, Step};
use crate::domain::LAUNCH;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Glossary {
    probes: IndexMap<String, String>,
    steps: IndexMap<String, String>,
}

impl Glossary {
    pub(super) fn of(plan: &Plan) -> Self {
        let short = |path: &str| shorten(path, &plan.cwd);
        let probes = plan.probes.iter().filter_map(|probe| {
            let words = match (&probe.mark, plan.file_of(&probe.name)) {
                (Mark::Phrase(phrase), _) => format!("the text \"{}\"", phrase.trim()),
                (_, file) => short(&file?.path),
            };
            Some((probe.name.clone(), words))
        });
        let mut steps = IndexMap::new();
        for step in &plan.steps {
            describe(step, "", &short, &mut steps);
        }
        Self { probes: probes.collect(), steps }
    }

    /// `nested (src/CLAUDE.md)`.
    pub fn probe(&self, name: &str) -> String {
        self.probes.get(name).map_or(name.to_owned(), |words| format!("{name} ({words})"))
    }

    /// `at launch`, `after a Read of src/a.rs`.
    pub fn when(&self, step: &str) -> String {
        let fallback = || if step == LAUNCH { "at launch".to_owned() } else { format!("at step {step}") };
        self.steps.get(step).cloned().unwrap_or_else(fallback)
    }
}

fn describe(step: &Step, place: &str, short: &impl Fn(&str) -> String, steps: &mut IndexMap<String, String>) {
    let words = match &step.action {
        Action::Tools { calls, .. } => format!("after {}", call(calls, short)),
        Action::Prompt(text) if text.starts_with('/') => format!("after {text}"),
        Action::Prompt(text) if text.contains('@') => format!("with the prompt \"{text}\""),
        Action::Prompt(_) => "on the next turn".to_owned(),
        Action::Command(text) => format!("after {text}"),
        Action::Compact => "after /compact".to_owned(),
        Action::AutoCompact => "after automatic compaction".to_owned(),
        Action::Resume => "on resuming".to_owned(),
        Action::Restart => "in a second session".to_owned(),
        Action::Subagent { kind, .. } => format!("as the {kind} subagent starts"),
        Action::Subagents(_) => "after the subagents".to_owned(),
        Action::Write(_) => return,
    } + place;
    let repeated = steps.values().any(|earlier| *earlier == words);
    steps.insert(step.id.clone(), if repeated { format!("{words} (step {})", step.id) } else { words });
    if let Action::Subagent { kind, steps: inner } = &step.action {
        inner.iter().for_each(|inner| describe(inner, &format!(" in the {kind} subagent"), short, steps));
    }
}

fn call(calls: &[Call], short: &impl Fn(&str) -> String) -> String {
    let [Call { tool, input }] = calls else { return format!("{} calls of {}", calls.len(), calls[0].tool) };
    match ["command", "file_path", "skill"].map(|key| input[key].as_str()) {
        [Some(command), ..] => format!("the command \"{command}\""),
        [_, Some(path), _] => format!("{} {tool} of {}", if tool == "Edit" { "an" } else { "a" }, short(path)),
        [.., Some(skill)] => format!("the model invokes {skill}"),
        _ => format!("a {tool} call"),
    }
}

/// As a user would name it: from the working folder, or from `~`.
fn shorten(path: &str, cwd: &str) -> String {
    let path = path.trim_start_matches("{root}/");
    match (path.strip_prefix("home/"), path.rsplit_once("}/memory/")) {
        (Some(_), Some((_, note))) => format!("auto memory's {note}"),
        (Some(rest), _) => format!("~/{rest}"),
        _ => pathdiff::diff_paths(path, cwd).map_or(path.to_owned(), |relative| relative.display().to_string()),
    }
}
