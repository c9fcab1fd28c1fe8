//! The name under which a plan's results are stored.
//!
//! The form that is hashed is spelled out here, so that no change to a type can orphan the history. A new field goes
//! in `later`, where it counts only when it is set.

use serde_json::{Map, Value, json};

use super::Variant;
use super::plan::{Action, Content, File, Limit, Mark, Plan, Step};
use crate::support::digest;

impl Plan {
    /// Equal for plans that make the same trial, whatever their titles and expectations.
    pub fn hash(&self) -> String {
        digest::short(&plan(self))
    }
}

/// The hash of a scenario together with its variants.
pub(super) fn with_variants(hash: &str, variants: &[Variant]) -> String {
    let variants = list(variants, |variant| json!([variant.name, variant.probes, plan(&variant.plan)]));
    digest::short(&json!([hash, variants]))
}

fn plan(plan: &Plan) -> Value {
    // With no `..`, a new field does not compile until it has a place in the form.
    let Plan {
        cwd,
        args,
        env,
        settings,
        hooks,
        mcp,
        managed,
        allowed_tools,
        git,
        files,
        steps,
        probes,
        limits,
        questions,
        session,
        trusted,
        untracked,
        state,
    } = plan;
    let limits: Map<String, Value> = limits.iter().map(|(name, one)| (name.clone(), limit(one))).collect();
    let mut form = json!({
        "cwd": cwd,
        "args": args,
        "env": env,
        "settings": settings,
        "hooks": hooks,
        "mcp": mcp,
        "managed": managed,
        "allowed_tools": allowed_tools,
        "git": list(git, |repository| json!({"path": repository.path, "worktrees": repository.worktrees})),
        "files": list(files, file),
        "steps": list(steps, step),
        "probes": list(probes, |probe| json!({"name": probe.name, "mark": mark(&probe.mark)})),
        "limits": limits,
        "questions": questions,
    });
    let later = [
        ("session", session.is_some(), json!(session)),
        ("trusted", *trusted, json!(trusted)),
        ("untracked", *untracked, json!(untracked)),
        ("state", !state.is_empty(), json!(state)),
    ];
    for (key, is_set, value) in later {
        if is_set {
            form[key] = value;
        }
    }
    form
}

fn file(file: &File) -> Value {
    let content = match &file.content {
        Content::Generated { probe, front, bytes, filler: Some(filler) } => {
            json!({"Generated": {"probe": probe, "front": front, "bytes": bytes, "filler": filler}})
        }
        Content::Generated { probe, front, bytes, filler: None } => {
            json!({"Generated": {"probe": probe, "front": front, "bytes": bytes}})
        }
        Content::Text(text) => json!({"Text": text}),
        Content::Bytes(bytes) => json!({"Bytes": bytes}),
        Content::Link(target) => json!({"Link": target}),
    };
    json!({"path": file.path, "content": content, "age": file.age})
}

fn step(one: &Step) -> Value {
    let action = match &one.action {
        Action::Tools { calls, may_fail } => {
            let calls = list(calls, |call| json!({"tool": call.tool, "input": call.input}));
            json!({"Tools": {"calls": calls, "may_fail": may_fail}})
        }
        Action::Prompt(text) => json!({"Prompt": text}),
        Action::Command(text) => json!({"Command": text}),
        Action::Compact => json!("Compact"),
        Action::AutoCompact => json!("AutoCompact"),
        Action::Resume => json!("Resume"),
        Action::Restart => json!("Restart"),
        Action::Subagent { kind, steps } => json!({"Subagent": {"kind": kind, "steps": list(steps, step)}}),
        Action::Subagents(steps) => json!({"Subagents": list(steps, step)}),
        Action::Write(files) => json!({"Write": list(files, file)}),
    };
    json!({"id": one.id, "action": action})
}

fn mark(mark: &Mark) -> Value {
    match mark {
        Mark::Codeword => json!("Codeword"),
        Mark::HeadAndTail => json!("HeadAndTail"),
        Mark::Phrase(phrase) => json!({"Phrase": phrase}),
    }
}

fn limit(limit: &Limit) -> Value {
    json!({"probe": limit.probe, "step": limit.step, "unit": limit.unit})
}

fn list<T>(items: &[T], form: impl Fn(&T) -> Value) -> Value {
    items.iter().map(form).collect()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use crate::domain::Session;
    use crate::scenario::{Plan, catalog};

    #[test]
    fn every_built_in_scenario_with_a_stored_history_still_has_its_hash() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("results/scenarios");
        let stored: Vec<String> =
            folder.read_dir().unwrap().map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
        let mut checked = 0;
        for about in catalog::select(&[]).unwrap().into_iter().map(|scenario| scenario.about) {
            if stored.iter().any(|file| file.rsplit_once('-').unwrap().0 == about.name) {
                assert!(stored.contains(&format!("{}-{}.json", about.name, about.hash)), "{} changed", about.name);
                checked += 1;
            }
        }
        assert!(checked >= 62, "only {checked} scenarios have a history");
    }

    #[test]
    fn the_hashes_of_stored_measurements_cover_their_variants_as_before() {
        for (name, hash) in [("all-locations", "9de3259106f7"), ("six-locations", "2e8554b81718")] {
            assert_eq!(catalog::one(name).unwrap().measurement_hash(), hash);
        }
    }

    #[test]
    fn a_later_field_changes_the_hash_only_when_it_is_set() {
        let plain = Plan::default();
        assert_eq!(plain.hash(), "7964ac78f874");
        assert_ne!(Plan { trusted: true, ..Plan::default() }.hash(), plain.hash());
        assert_ne!(Plan { session: Some(Session::Headless), ..Plan::default() }.hash(), plain.hash());
    }
}
