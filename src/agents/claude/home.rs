//! What the CLI keeps in its HOME: where the transcripts go, and the state that spares a session its dialogs.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::launch::DUMMY_KEY;
use crate::agents::Setup;
use crate::domain::Session;

/// The year 2100 in milliseconds, so that the CLI never tries to renew the dummy login.
const LOGIN_EXPIRES: u64 = 4_102_444_800_000;

/// Keys for a JSON file. Those that the file already has stay as they are, unless `overrides` is set.
pub struct Seed {
    pub path: PathBuf,
    pub keys: Value,
    pub overrides: bool,
}

/// The folder that holds a folder of transcripts for each project.
pub fn transcripts(setup: &Setup) -> PathBuf {
    config_folder(setup).join("projects")
}

pub fn seeds(setup: &Setup) -> Vec<Seed> {
    let Setup { plan, names, session, .. } = *setup;
    let state_file = moved_config_folder(setup).unwrap_or_else(|| home(setup)).join(".claude.json");
    let state = |keys, overrides| Seed { path: state_file.clone(), keys, overrides };
    let has_ui = session != Session::Headless;

    let mut seeds = Vec::new();
    if has_ui {
        let key = json!({"approved": [DUMMY_KEY]});
        seeds
            .push(state(json!({"hasCompletedOnboarding": true, "theme": "dark", "customApiKeyResponses": key}), false));
        // Releases from before the variable that stops it would try to fetch the marketplace over ssh.
        let fetched =
            json!({"officialMarketplaceAutoInstallAttempted": true, "officialMarketplaceAutoInstalled": true});
        seeds.push(state(fetched, false));
        // Some releases ask once which effort Opus should use.
        seeds.push(state(json!({"effortCalloutDismissed": true}), false));
    }
    if has_ui || plan.trusted {
        // With the warning shown and no approval, imports from outside are dropped, as they are under `-p`.
        let answers = json!({"hasTrustDialogAccepted": true, "hasClaudeMdExternalIncludesWarningShown": true});
        // The CLI files a project under its repository's root, or else under the working folder.
        let projects =
            plan.git.iter().map(|repository| &repository.path).chain([&plan.cwd]).map(|folder| names.path(folder));
        // The UI asks about each added folder too.
        let added = plan.args.iter().map(|arg| arg.trim_start_matches("--add-dir="));
        let added = added.filter(|arg| has_ui && !arg.starts_with('-')).map(|arg| names.path_from(&plan.cwd, arg));
        let folders = projects.chain(added.filter(|path| Path::new(path).is_dir()));
        seeds.extend(folders.map(|folder| state(json!({"projects": {folder: answers}}), false)));
    }
    if !plan.state.is_empty() {
        seeds.push(state(names.expand_json(&Value::Object(plan.state.clone())), true));
    }
    if session == Session::Subscriber {
        let login = json!({"claudeAiOauth": {
            "accessToken": "dummy", "refreshToken": "dummy", "expiresAt": LOGIN_EXPIRES,
            "scopes": ["user:inference", "user:profile"], "subscriptionType": "max",
        }});
        seeds.push(Seed { path: config_folder(setup).join(".credentials.json"), keys: login, overrides: true });
    }
    seeds
}

fn home(setup: &Setup) -> PathBuf {
    setup.names.path(setup.plan.env.get("HOME").map_or("home", String::as_str)).into()
}

fn moved_config_folder(setup: &Setup) -> Option<PathBuf> {
    setup.plan.env.get("CLAUDE_CONFIG_DIR").map(|folder| setup.names.path(folder).into())
}

fn config_folder(setup: &Setup) -> PathBuf {
    moved_config_folder(setup).unwrap_or_else(|| home(setup).join(".claude"))
}
