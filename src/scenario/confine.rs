//! Keeps a scenario's paths inside the sandbox, and its arguments and variables from undoing the isolation.

use std::path::{Component, Path};

use serde_json::{Map, Value};

use super::problem::{At, Checked};

/// The rig speaks to the CLI and finds the transcript through these.
const RESERVED_FLAGS: &[&str] = &[
    "--settings",
    "--input-format",
    "--output-format",
    "--resume",
    "-r",
    "--continue",
    "-c",
    "--session-id",
    "--no-session-persistence",
];

const RESERVED_VARIABLES: &[&str] = &[
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST",
    "CLAUDE_CODE_ENABLE_TELEMETRY",
    "DISABLE_AUTOUPDATER",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_TELEMETRY",
];

/// Variables that say where the CLI writes.
const FOLDER_VARIABLES: &[&str] = &["HOME", "TMPDIR", "CLAUDE_CONFIG_DIR"];

/// `path` from the root, without `.` and `..`. It starts from the folder `base`, or from `{root}`.
pub fn inside(at: &At, base: &str, path: &str) -> Checked<String> {
    let (base, rest) = match path.strip_prefix("{root}") {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => ("", rest.trim_start_matches('/')),
        _ => (base, path),
    };
    let leaves = || at.refuse(format!("`{path}` leaves the sandbox; give a path under {{root}}"));
    if rest.starts_with("{root}") || rest.contains('\0') {
        return leaves();
    }
    let mut parts: Vec<&str> = base.split('/').filter(|part| !part.is_empty()).collect();
    for component in Path::new(rest).components() {
        match component {
            Component::Normal(part) => parts.extend(part.to_str()),
            Component::CurDir => {}
            Component::ParentDir if parts.pop().is_some() => {}
            _ => return leaves(),
        }
    }
    Ok(parts.join("/"))
}

pub fn link(at: &At, path: &str, target: &str) -> Checked<()> {
    inside(at, path.rsplit_once('/').map_or("", |(folder, _)| folder), target)?;
    // After a name, which may be another link, `..` could lead anywhere.
    let climbs_late = target.split('/').skip_while(|part| matches!(*part, ".." | ".")).any(|part| part == "..");
    at.require(!climbs_late, || format!("`{target}` could leave the sandbox; a link may have `..` only at its start"))
}

pub fn arguments(at: &At, cwd: &str, args: &[String]) -> Checked<()> {
    for (index, arg) in args.iter().enumerate() {
        let (flag, value) = arg.split_once('=').filter(|_| arg.starts_with('-')).unwrap_or((arg, arg));
        at.key(index).require(!RESERVED_FLAGS.contains(&flag), || format!("the rig sets `{flag}` itself"))?;
        inside(&at.key(index), cwd, value)?;
    }
    Ok(())
}

pub fn variable(at: &At, cwd: &str, name: &str, value: &str) -> Checked<()> {
    let upper = name.to_ascii_uppercase();
    let names_a_model = upper.ends_with("_MODEL") || upper == "ANTHROPIC_BETAS";
    let redirects = (upper.starts_with("ANTHROPIC_") && !names_a_model)
        || ["BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "_ANTHROPIC_", "GATEWAY_URL", "BASE_URL", "OAUTH", "API_KEY"]
            .iter()
            .any(|part| upper.contains(part))
        || ["CLAUDE_CODE_USE_GATEWAY", "OTEL_"].iter().any(|prefix| upper.starts_with(prefix))
        || upper.ends_with("_PROXY")
        || RESERVED_VARIABLES.contains(&upper.as_str());
    at.require(!redirects, || format!("`{name}` would change the API address, the key or the traffic switches"))?;
    at.require(!name.is_empty() && !name.contains(['=', '\0']), || format!("`{name}` cannot name a variable"))?;
    let rooted = value.starts_with("{root}") || !FOLDER_VARIABLES.contains(&name);
    at.require(rooted, || format!("`{name}` leaves the sandbox; give a path under {{root}}"))?;
    inside(at, cwd, value).map(drop)
}

pub fn settings(at: &At, cwd: &str, settings: &Map<String, Value>) -> Checked<()> {
    at.key("apiKeyHelper").require(!settings.contains_key("apiKeyHelper"), || "this would change the key".into())?;
    for (name, value) in settings.get("env").and_then(Value::as_object).into_iter().flatten() {
        variable(&at.key("env").key(name), cwd, name, value.as_str().unwrap_or_default())?;
    }
    paths_under(at, cwd, settings, &["autoMemoryDirectory"])
}

pub fn tool_input(at: &At, cwd: &str, input: &Map<String, Value>) -> Checked<()> {
    paths_under(at, cwd, input, &["file_path", "notebook_path", "path"])
}

fn paths_under(at: &At, cwd: &str, table: &Map<String, Value>, keys: &[&str]) -> Checked<()> {
    for key in keys {
        if let Some(path) = table.get(*key).and_then(Value::as_str) {
            let (base, path) = path.strip_prefix("~/").map_or((cwd, path), |rest| ("home", rest));
            inside(&at.key(key), base, path)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases())]
        #[test]
        fn a_path_is_accepted_exactly_when_it_never_climbs_above_the_root(
            parts in proptest::collection::vec(proptest::sample::select(vec!["a", "..", ".", "b c"]), 1..8),
        ) {
            let depths = parts.iter().scan(1, |depth, part| {
                *depth += match *part { ".." => -1, "." => 0, _ => 1 };
                Some(*depth)
            });
            let stays = depths.min().unwrap() >= 0;
            let accepted = inside(&At::default(), "repo", &parts.join("/")).ok();
            prop_assert_eq!(accepted.is_some(), stays);
            prop_assert!(!accepted.unwrap_or_default().contains(".."));
        }
    }
}
