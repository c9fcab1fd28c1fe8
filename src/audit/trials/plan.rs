//! Turns a copy and some steps into a plan in which nothing of the repository runs.

use std::borrow::Cow;
use std::path::Path;

use serde_json::json;

use super::runner::Lab;
use crate::agents::claude::settings::OUTSIDE_IMPORTS_APPROVED;
use crate::agents::claude::{inert, launch, mcp, plugin};
use crate::audit::repository::plugins::sandbox_folder;
use crate::audit::repository::replica::Replica;
use crate::audit::repository::settings;
use crate::audit::servers::{self, replay};
use crate::domain::Session;
use crate::scenario::{Action, Content, Plan, Repository, Step};

const ENVIRONMENT: [(&str, &str); 4] = [
    launch::NO_AUTO_COMPACTION,
    // Copied files could pass for a bare repository, whose configuration git would obey.
    ("GIT_CONFIG_COUNT", "1"),
    ("GIT_CONFIG_KEY_0", "safe.bareRepository"),
    ("GIT_CONFIG_VALUE_0", "explicit"),
];

impl Lab<'_> {
    /// In the audit's session. With no steps it is the first request alone.
    pub fn plan(&self, replica: &Replica, steps: Vec<Step>) -> Plan {
        let cwd = self.site.inside(&self.site.cwd).unwrap_or_default();
        let files = replica.files(self.site, |real, content| self.inert(replica, real, content));
        let mut plan = Plan { cwd, allowed_tools: tools_for(&steps), steps, files, untracked: true, ..Plan::default() };
        plan.env.extend(ENVIRONMENT.map(|(name, value)| (name.into(), value.into())));
        plan.env.extend(replica.1.variables.clone());
        plan.settings.insert(inert::NO_SKILL_COMMANDS.into(), json!(true));
        for copy in &replica.1.plugins {
            plan.args.extend([plugin::FOLDER_OPTION.to_owned(), format!("{{root}}/{}", sandbox_folder(&copy.name))]);
        }
        self.decline_project_servers(&mut plan);
        replay::attach(&mut plan, &replica.1.servers);
        let project = self.add_repositories(&mut plan);
        self.add_home(&mut plan, &project);
        plan
    }

    /// Under `-p`, which loads the same files at less cost. Its sizes cannot be compared with the launch's.
    pub fn headless(&self, replica: &Replica, steps: Vec<Step>) -> Plan {
        let mut plan = Plan { session: Some(Session::Headless), ..self.plan(replica, steps) };
        if self.rig.options.agent.is_claude() {
            plan.env.extend(launch::FOR_LOADING_ONLY.map(|(name, value)| (name.into(), value.into())));
        }
        plan
    }

    /// An import or a whole copy can bring the file of servers, and the terminal UI would then ask about each.
    fn decline_project_servers(&self, plan: &mut Plan) {
        if plan.files.iter().any(|file| file.path.to_lowercase().ends_with(mcp::PROJECT_FILE)) {
            let files = servers::project_files(self.site).filter_map(|(_, file)| file.ok());
            let names: Vec<String> = files.flat_map(|file| mcp::servers_in(&file)).map(|(name, _)| name).collect();
            plan.settings.insert(mcp::DISABLED_KEYS[0].into(), json!(names));
        }
    }

    /// Gives the folder under which the CLI files the project.
    fn add_repositories(&self, plan: &mut Plan) -> String {
        let site = self.site;
        let top = site.inside(&site.top).unwrap_or_default();
        let inner = site.inner_roots().filter_map(|root| site.inside(root));
        plan.git.extend(inner.map(|path| Repository { path, worktrees: Vec::new() }));
        // Seen from a worktree inside the main checkout, the CLI leaves out that checkout's memory.
        let main = site.main_checkout();
        if let Some(main) = site.inside(&main).filter(|_| site.top != main && site.top.starts_with(&main)) {
            plan.git.push(Repository { path: main, worktrees: vec![top.clone()] });
        } else if site.in_git {
            plan.git.push(Repository { path: top.clone(), worktrees: Vec::new() });
        }
        plan.git.first().map_or(top, |innermost| innermost.path.clone())
    }

    /// Makes the copy of the user's folder the session's HOME, if the user counts.
    fn add_home(&self, plan: &mut Plan, project: &str) {
        let site = self.site;
        let Some((config, home)) = site.config.as_ref().zip(site.home.as_ref()) else { return };
        let moved = *config != home.join(".claude");
        plan.env.extend(site.rooted(home).map(|home| ("HOME".into(), home)));
        plan.env.extend(site.rooted(config).filter(|_| moved).map(|config| ("CLAUDE_CONFIG_DIR".into(), config)));
        if self.approved {
            let projects = json!({format!("{{root}}/{project}"): {OUTSIDE_IMPORTS_APPROVED: true}});
            plan.state.insert("projects".into(), projects);
        }
        // The folder of the auto memory is named after the project's path, which is another in the copy.
        let auto_memory = settings::default_auto_memory(site).and_then(|folder| site.inside(&folder));
        let Some((folder, config)) = auto_memory.zip(site.inside(config)) else { return };
        for file in &mut plan.files {
            if let Ok(rest) = Path::new(&file.path).strip_prefix(&folder) {
                file.path = format!("{config}/projects/{{slug:{project}}}/memory/{}", rest.display());
            }
        }
    }

    /// The last gate before a file is planted, so that no edit of a skill can bring its commands back.
    fn inert(&self, replica: &Replica, real: &Path, content: &Content) -> Content {
        let is_callable = replica.1.callable.contains(real) || inert::looks_callable(real);
        let disarmed = |text| inert::without_commands(text, &self.cli.version);
        match content {
            Content::Bytes(bytes) if is_callable => match disarmed(bytes) {
                Cow::Owned(changed) => Content::Bytes(changed.into()),
                Cow::Borrowed(_) => content.clone(),
            },
            Content::Text(text) if is_callable => {
                Content::Text(String::from_utf8_lossy(&disarmed(text.as_bytes())).into())
            }
            _ => content.clone(),
        }
    }
}

/// Only what the steps call is allowed: a subscriber's session leaves its own permission mode for Bash or a subagent.
fn tools_for(steps: &[Step]) -> Vec<String> {
    let mut tools = std::collections::BTreeSet::new();
    for step in steps.iter().flat_map(Step::and_inner) {
        match &step.action {
            Action::Tools { calls, .. } => tools.extend(calls.iter().map(|call| call.tool.as_str())),
            Action::Subagent { .. } => tools.extend(["Agent", "Task"]),
            _ => {}
        }
    }
    tools.into_iter().map(str::to_owned).collect()
}
