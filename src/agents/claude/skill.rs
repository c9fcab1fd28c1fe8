//! How the CLI finds and names a skill, and the ways in which it can be made to send one.

use std::path::Path;
use std::time::Duration;

use semver::Version;
use serde_json::{Map, Value, json};

use crate::domain::PartKind;
use crate::scenario::Call;

pub const FILE: &str = "SKILL.md";

/// The folders that the CLI searches under a time limit, each with the listing that shows what it found there.
pub const SEARCHED: [(&str, PartKind); 2] =
    [(".claude/commands", PartKind::SkillListing), (".claude/agents", PartKind::AgentListing)];
pub const SEARCH_TIME: Duration = Duration::from_secs(3);

/// From here on a name leads to the same skill in an agent's `skills` as in a call. In 2.1.97 it does not, where a
/// bundled skill has that name too.
pub const PRELOADS_AS_IT_CALLS: Version = Version::new(2, 1, 212);

/// An agent gets no more than these.
pub const MOST_PRELOADED: usize = 32;

pub fn call(name: &str) -> Call {
    Call { tool: "Skill".to_owned(), input: json!({"skill": name}) }
}

/// What a skill of a subfolder is called when another has its plain name.
pub fn name_in(folder: &Path, name: &str) -> String {
    format!("{}:{name}", folder.display())
}

pub fn may_be_denied_by(rule: &str) -> bool {
    let tool = rule.split('(').next().unwrap_or(rule);
    tool == "Skill" || tool.contains('*')
}

/// The arguments that define these agents, each of which starts with the bodies of its skills.
pub fn preloading_agents(agents: &[(String, Vec<String>)]) -> [String; 2] {
    let define = |(name, skills): &(String, Vec<String>)| {
        (name.clone(), json!({"description": "A test", "prompt": "A test.", "tools": ["Read"], "skills": skills}))
    };
    ["--agents".to_owned(), Value::Object(agents.iter().map(define).collect::<Map<_, _>>()).to_string()]
}
