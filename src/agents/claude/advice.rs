//! What an author can write to change what the CLI sends. Each saving is only a guess until a trial has measured it.

use serde_json::{Value, json};

/// The key of front matter that keeps a skill out of the listing, and leaves it to people to call.
pub const PEOPLE_ONLY: &str = "disable-model-invocation";

/// Keys of a skill's front matter with the value that matters: people cannot call it, and a subagent gets its body.
pub const MODEL_ONLY: (&str, &str) = ("user-invocable", "false");
pub const FORKED: (&str, &str) = ("context", "fork");

/// What other tools call `paths`, and what people mistype it as. In lower case.
pub const SCOPE_KEYS: [&str; 7] = ["paths", "globs", "glob", "path", "applyto", "files", "filematchpattern"];

/// The other keys of front matter that bear on loading, and hold no free text.
pub const LOADING_FRONT_KEYS: [&str; 4] = [PEOPLE_ONLY, MODEL_ONLY.0, FORKED.0, "alwaysapply"];

/// These only word a diagnosis of a file that the CLI was seen to drop.
pub const LARGEST_LOADED: u64 = 4 << 20;
pub const MOST_HOPS: usize = 4;

/// Settings that shrink the CLI's own part of a request. None turns off memory or a core tool.
pub struct Shrink {
    pub id: &'static str,
    pub title: &'static str,
    pub loses: &'static str,
    /// Keys at the top of the settings, and their values.
    pub sets: Vec<(&'static str, Value)>,
    /// Tools to add to `permissions.deny`.
    pub denies: &'static [&'static str],
    /// The tools and skills that should go, by which the saving is estimated. If none is sent, there is no trial.
    pub removes: &'static [&'static str],
    /// The tokens that it seems to save in text that has no name.
    pub besides: u64,
}

pub fn shrinks() -> Vec<Shrink> {
    let none = || Shrink { id: "", title: "", loses: "", sets: Vec::new(), denies: &[], removes: &[], besides: 0 };
    const RARE_TOOLS: [&str; 2] = ["ScheduleWakeup", "ReportFindings"];
    vec![
        Shrink {
            id: "workflows",
            title: "Turn workflows off with `disableWorkflows`",
            loses: "the Workflow tool, which scripts many subagents",
            sets: vec![("disableWorkflows", json!(true))],
            removes: &["Workflow", "workflow-authoring"],
            ..none()
        },
        // The Workflow tool grows fourfold without its skill, so the skills must not go alone.
        Shrink {
            id: "bundled-skills",
            title: "Turn the bundled skills and workflows off",
            loses: "the skills that come with the CLI, such as /code-review and /loop, and the Workflow tool",
            sets: vec![("disableBundledSkills", json!(true)), ("disableWorkflows", json!(true))],
            removes: &[
                "Workflow",
                "workflow-authoring",
                "code-review",
                "claude-api",
                "update-config",
                "simplify",
                "loop",
            ],
            ..none()
        },
        Shrink {
            id: "rare-tools",
            title: "Deny the tools ScheduleWakeup and ReportFindings",
            loses: "a /loop that sets its own pace, and the structured report of a code review",
            denies: &RARE_TOOLS,
            removes: &RARE_TOOLS,
            ..none()
        },
        Shrink {
            id: "artifact",
            title: "Turn artifacts off with `disableArtifact`",
            loses: "the Artifact tool, which publishes pages",
            sets: vec![("disableArtifact", json!(true))],
            removes: &["Artifact"],
            ..none()
        },
        Shrink {
            id: "git-instructions",
            title: "Turn `includeGitInstructions` off",
            loses: "the CLI's guidance on commits and pull requests, and the git status at launch",
            sets: vec![("includeGitInstructions", json!(false))],
            besides: 600,
            ..none()
        },
    ]
}

/// The members of a settings file, by their keys, that can make every tool's definition come at launch.
pub const AGAINST_TOOL_SEARCH: [&[&str]; 2] = [&["env", "ENABLE_TOOL_SEARCH"], &["permissions", "deny", "ToolSearch"]];

/// The keys of the settings that are lists or tables, each member of which can keep a file from loading.
pub const SETTINGS_WITH_MEMBERS: [&[&str]; 5] =
    [&["claudeMdExcludes"], &["permissions", "deny"], &["skillOverrides"], &["enabledPlugins"], &["env"]];
