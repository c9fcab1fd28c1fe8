//! The variables and the arguments that a session starts with.

use std::ffi::OsString;

use semver::Version;
use serde_json::{Map, Value, json};

use crate::agents::{Access, Environment, Interface, Setup, environment};
use crate::domain::Session;
use crate::scenario::{Action, Plan};

pub const DUMMY_KEY: &str = "ctxrig-dummy-key";

/// The window in which an `autocompact` step happens.
const SMALL_WINDOW: &str = "100000";

/// From here on a custom address turns tool search off, which adds 20 KB that a default user does not pay for.
/// Earlier releases behave the same at any address, so there the rig leaves the choice to them.
const ADDRESS_STOPS_TOOL_SEARCH: Version = Version::new(2, 1, 70);

/// Every session has these. None changes a request.
const SWITCHES: [(&str, &str); 7] = [
    // The UI would try `ssh git@github.com` with the user's own keys, past both the traffic switch and the proxy.
    ("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1"),
    ("DISABLE_AUTOUPDATER", "1"),
    // The UI would search the machine's packages for itself, which takes a tenth of a session.
    ("DISABLE_INSTALLATION_CHECKS", "1"),
    // A failed request must fail the trial, at once.
    ("CLAUDE_CODE_MAX_RETRIES", "0"),
    ("CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK", "1"),
    // Some releases fail to compact while the transcript is not on disk yet, and the scripted API is that quick.
    ("CLAUDE_CODE_EAGER_FLUSH", "1"),
    // A request for a suggestion repeats the conversation, and could be taken for its next step.
    ("CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION", "false"),
];

/// They make a headless session that does not compact cheaper, and load the same files. The request is smaller.
pub const FOR_LOADING_ONLY: [(&str, &str); 2] = [
    // The CLI would run git for each subagent.
    ("CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS", "1"),
    ("CLAUDE_CODE_EAGER_FLUSH", "0"),
];

pub const NO_AUTO_COMPACTION: (&str, &str) = ("DISABLE_AUTO_COMPACT", "1");

/// Leaves out the listings and reminders, which are most of what a subagent costs.
pub const NO_ATTACHMENTS: (&str, &str) = ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");

/// Only a subscriber's session goes without these, inside a network namespace.
const GUARDS: [(&str, &str); 2] = [
    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    // Project settings may then neither redirect requests nor run `apiKeyHelper`.
    ("CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST", "1"),
];

/// How a user pays. It changes the default model and the lifetime of the cache.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Credential {
    Key,
    SubscriptionToken,
}

impl Credential {
    fn variable(self) -> &'static str {
        match self {
            Self::Key => "ANTHROPIC_API_KEY",
            Self::SubscriptionToken => "CLAUDE_CODE_OAUTH_TOKEN",
        }
    }
}

/// The variables of a process that holds no session, such as `--version`.
pub fn safe_variables() -> Environment {
    environment(SWITCHES.into_iter().chain(GUARDS))
}

/// What a plan gives overrides the rig's own choices, but not the way to the API.
pub fn variables(setup: &Setup) -> Environment {
    let Setup { plan, names, release, session, access, .. } = *setup;
    let is_subscriber = session == Session::Subscriber;
    let mut env = if is_subscriber { environment(SWITCHES) } else { safe_variables() };
    env.insert("CLAUDE_CODE_TMPDIR".into(), names.path(".ctxrig/tmp").into());
    if !is_subscriber && *release >= ADDRESS_STOPS_TOOL_SEARCH {
        env.insert("ENABLE_TOOL_SEARCH".into(), "true".into());
    }
    // Subagents in the background would race the main conversation.
    if !is_subscriber || allows(plan, "Agent") {
        env.insert("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS".into(), "1".into());
    }
    if plan.steps.iter().any(|step| matches!(step.action, Action::AutoCompact)) {
        env.insert("CLAUDE_CODE_AUTO_COMPACT_WINDOW".into(), SMALL_WINDOW.into());
    }
    env.extend(plan.env.iter().map(|(name, value)| (name.clone(), names.expand(value).into())));
    env.extend(access.env.clone());
    env
}

/// The way to a scripted API at `url`, which also stands as a proxy that passes nothing on: old releases and the
/// terminal UI fetch plugin data whatever the traffic switch says.
pub fn scripted_access(url: &str, session: Session, credential: Credential, plan: &Plan) -> Access {
    let env = match session {
        // Some tools are offered only at the API's own address. Here that is just a name for the scripted API.
        Session::Subscriber => {
            environment([("ANTHROPIC_BASE_URL", "http://api.anthropic.com"), ("HTTP_PROXY", url), ("HTTPS_PROXY", url)])
        }
        Session::Headless | Session::Interactive => environment([
            ("ANTHROPIC_BASE_URL", url),
            (credential.variable(), DUMMY_KEY),
            ("HTTPS_PROXY", url),
            ("NO_PROXY", "127.0.0.1,localhost"),
        ]),
    };
    Access { env, allowed_tools: plan.allowed_tools.clone(), allowed_uses: Vec::new() }
}

/// The way to the real API, or to the one at `url`. No reply may be longer than `most_output` tokens.
pub fn paying_variables(credential: Credential, secret: &str, url: Option<&str>, most_output: u64) -> Environment {
    let most_output = most_output.to_string();
    let variables = [
        (credential.variable(), secret),
        ("CLAUDE_CODE_MAX_OUTPUT_TOKENS", &most_output),
        // The CLI passes on how long the API asks it to wait only when it means to try again.
        ("CLAUDE_CODE_MAX_RETRIES", "1"),
    ];
    environment(variables.into_iter().chain(url.map(|url| ("ANTHROPIC_BASE_URL", url))))
}

/// `resume` is the id of the session to go on with, and `restarts` is how many sessions came before this one.
pub fn arguments(setup: &Setup, interface: Interface, resume: Option<&str>, restarts: u32) -> Vec<OsString> {
    let Setup { plan, names, model, access, .. } = *setup;
    let settings = names.expand_json(&settings(setup, interface)).to_string();
    let tools = access.allowed_tools.join(",");
    // Not random, since it is part of a path that some requests name.
    let new_id = format!("00000000-0000-4000-8000-{:012}", restarts + 1);

    let mut args = Vec::new();
    if interface == Interface::Pipe {
        args.extend(["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]);
    }
    args.extend(["--settings", &settings]);
    args.extend(resume.map_or(["--session-id", &new_id], |id| ["--resume", id]));
    let has_mode =
        settings.contains("\"defaultMode\"") || plan.args.iter().any(|arg| arg.starts_with("--permission-mode"));
    if let Some(mode) = permission_mode(setup, interface).filter(|_| !has_mode) {
        args.extend(["--permission-mode", mode]);
    }
    args.extend(model.iter().flat_map(|model| ["--model", model]));
    args.extend((!plan.mcp).then_some("--strict-mcp-config"));
    if !tools.is_empty() {
        args.extend(["--allowedTools", &tools]);
    }
    args.into_iter().map(OsString::from).chain(plan.args.iter().map(|arg| names.expand(arg).into())).collect()
}

fn settings(setup: &Setup, interface: Interface) -> Value {
    let Setup { plan, access, .. } = *setup;
    let mut settings = Map::from_iter([("disableAllHooks".to_owned(), json!(!plan.hooks))]);
    if interface == Interface::Terminal {
        // The UI would offer the sandbox's copy to the desktop as the program that opens its links.
        settings.insert("disableDeepLinkRegistration".into(), json!("disable"));
        settings.insert("prefersReducedMotion".into(), json!(true));
    }
    // `-p` starts a project's servers without the dialog that the UI would show.
    if plan.mcp && interface == Interface::Terminal {
        settings.insert("enableAllProjectMcpServers".into(), json!(true));
    }
    settings.extend(plan.settings.clone());
    if !access.allowed_uses.is_empty()
        && let Some(permissions) = settings.entry("permissions").or_insert(json!({})).as_object_mut()
        && let Some(allowed) = permissions.entry("allow").or_insert(json!([])).as_array_mut()
    {
        allowed.extend(access.allowed_uses.iter().map(|rule| json!(rule)));
    }
    Value::Object(settings)
}

/// `None` leaves the release's own mode. In some releases that one asks the API about each command and subagent,
/// which a scripted API cannot judge.
fn permission_mode(setup: &Setup, interface: Interface) -> Option<&'static str> {
    let plan = setup.plan;
    let may_be_refused =
        plan.all_steps().iter().any(|step| matches!(step.action, Action::Tools { may_fail: true, .. }));
    if may_be_refused && interface == Interface::Terminal {
        // The UI then refuses a call as `-p` does, and does not ask.
        return Some("dontAsk");
    }
    let keeps_own_mode = setup.session == Session::Subscriber && !allows(plan, "Bash") && !allows(plan, "Agent");
    // New releases call this one `manual`, but only `default` is accepted by all.
    (!keeps_own_mode).then_some("default")
}

fn allows(plan: &Plan, tool: &str) -> bool {
    plan.allowed_tools.iter().any(|rule| rule.split('(').next() == Some(tool))
}
