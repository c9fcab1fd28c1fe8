//! Where a listed skill or agent comes from, and what turns it off. A listing does not say, so it is looked up.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::HashMap;
use serde::Serialize;
use serde_json::json;
use walkdir::WalkDir;

use crate::support::digest::fingerprint;

const CONFIG_FOLDER: &str = ".claude";
const WORKTREES: &str = "/.claude/worktrees/";

#[rustfmt::skip]
const BUILT_IN_SKILLS: &[&str] = &[
    "artifact-capabilities", "artifact-design", "artifact-diagramming", "batch", "claude-api",
    "claude-developer-platform", "claude-in-chrome", "code-review", "dataviz", "debug", "deep-research",
    "fewer-permission-prompts", "init", "insights", "keybindings-help", "less-permission-prompts", "loop",
    "plugin-authoring", "pr-comments", "review", "run", "schedule", "security-review", "simplify", "statusline",
    "team-onboarding", "update-config", "verify", WORKFLOW_SKILL,
];
const BUILT_IN_AGENTS: &[&str] =
    &["Bash", "claude", "claude-code-guide", "Explore", "general-purpose", "Plan", "statusline-setup"];
/// Without this skill the CLI puts its text into the Workflow tool, and the request grows.
const WORKFLOW_SKILL: &str = "workflow-authoring";

pub const WHERE_SETTINGS_GO: &str = "A setting goes in ~/.claude/settings.json, or in a project's.";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    BuiltIn,
    Plugin,
    Mcp,
    User,
    Project,
    /// Of text that was not recognised.
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Extension {
    Skill,
    Agent,
}

/// Where a session ran.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub project: Option<&'a Path>,
    /// The user's configuration folder.
    pub config: Option<&'a Path>,
}

impl Surroundings<'_> {
    pub fn fingerprint(self) -> u64 {
        fingerprint([self.project, self.config].map(|folder| folder.map(Path::as_os_str)))
    }
}

/// Looks at the names in configuration folders, each folder once. No file is opened.
#[derive(Default)]
pub struct Finder {
    /// For each place, the folders that define anything: the user's first, then the project's from the inside out.
    folders_by_place: HashMap<u64, Vec<(Origin, Rc<Definitions>)>>,
    folders: HashMap<PathBuf, Rc<Definitions>>,
}

type Definitions = HashMap<(Extension, String), PathBuf>;

impl Finder {
    /// The file that defines `name` now in the first of `places` that has one, if it is the user's or a project's.
    pub fn find(&mut self, extension: Extension, name: &str, places: &[Surroundings]) -> Option<(Origin, PathBuf)> {
        let key = (extension, name.to_owned());
        // The user's skill wins over a project's of the same name. With agents it is the other way round.
        let winner = if extension == Extension::Skill { Origin::User } else { Origin::Project };
        places.iter().find_map(|around| {
            let folders = self.folders_around(*around).iter();
            let found = folders.filter_map(|(origin, defined)| Some((*origin, defined.get(&key)?.clone())));
            found.min_by_key(|(origin, _)| *origin != winner)
        })
    }

    fn folders_around(&mut self, around: Surroundings) -> &[(Origin, Rc<Definitions>)] {
        self.folders_by_place.entry(around.fingerprint()).or_insert_with(|| {
            let ancestors = around.project.into_iter().flat_map(Path::ancestors).filter(|folder| folder.is_absolute());
            let of_project = ancestors.map(|folder| folder.join(CONFIG_FOLDER));
            let read = |folder: PathBuf| {
                let origin = if is_users(&folder, around) { Origin::User } else { Origin::Project };
                (origin, self.folders.entry(folder).or_insert_with_key(|folder| defined_in(folder).into()).clone())
            };
            let folders = around.config.map(Path::to_owned).into_iter().chain(of_project).map(read);
            folders.filter(|(_, defined)| !defined.is_empty()).collect()
        })
    }
}

fn defined_in(config: &Path) -> Definitions {
    let mut defined = HashMap::default();
    if !config.is_dir() {
        return defined;
    }
    for (folder, depth) in [("commands", 4), ("skills", 1), ("agents", 4)] {
        let root = config.join(folder);
        for entry in WalkDir::new(&root).min_depth(1).max_depth(depth).into_iter().flatten() {
            let relative = entry.path().strip_prefix(&root).unwrap_or(entry.path()).to_string_lossy();
            let key = match (folder, relative.strip_suffix(".md")) {
                ("skills", None) => (Extension::Skill, relative.to_string()),
                ("commands", Some(stem)) => (Extension::Skill, stem.replace('/', ":")),
                ("agents", Some(stem)) => (Extension::Agent, stem.rsplit('/').next().unwrap_or(stem).to_owned()),
                _ => continue,
            };
            defined.insert(key, entry.path().to_owned());
        }
    }
    defined
}

fn is_users(config: &Path, around: Surroundings) -> bool {
    let owner = config.parent().unwrap_or(config);
    let is_in_homes =
        owner.parent().is_some_and(|homes| ["/home", "/Users", "C:/Users"].map(Path::new).contains(&homes));
    around.config == Some(config) || is_in_homes || owner == Path::new("/root")
}

/// The configuration folder in which the CLI wrote this transcript, unless it was moved.
pub fn config_folder_of(transcript: &Path) -> Option<&Path> {
    let (config, _) = transcript.to_str()?.rsplit_once("/projects/")?;
    Some(Path::new(config))
}

/// By the folder that a skill's body names, and the `places` where sessions had the skill.
pub fn origin_of_folder(folder: &str, places: &[Surroundings]) -> Option<Origin> {
    let folder = PathBuf::from(folder.replace('\\', "/"));
    let config = folder.parent().filter(|skills| skills.ends_with("skills"))?.parent()?;
    if !config.ends_with(CONFIG_FOLDER) && places.iter().all(|around| around.config != Some(config)) {
        return folder.iter().any(|part| part == "plugins").then_some(Origin::Plugin);
    }
    let owner = config.parent()?;
    let is_related =
        |project: &Path| !project.is_absolute() || project.starts_with(owner) || owner.starts_with(project);
    let is_of_project = |around: &Surroundings| !is_users(config, *around) && around.project.is_none_or(is_related);
    Some(if places.iter().any(is_of_project) { Origin::Project } else { Origin::User })
}

/// For want of a file. A command in a subfolder has a colon too, which only its file can tell from a plugin's.
pub fn origin_of_name(extension: Extension, name: &str) -> Option<Origin> {
    let built_in = if extension == Extension::Skill { BUILT_IN_SKILLS } else { BUILT_IN_AGENTS };
    if built_in.contains(&name) { Some(Origin::BuiltIn) } else { plugin_of(name).map(|_| Origin::Plugin) }
}

pub fn plugin_of(name: &str) -> Option<&str> {
    name.split_once(':').map(|(plugin, _)| plugin)
}

/// The plugin that brings a server, by either spelling of the server's name.
pub fn plugin_of_server(server: &str) -> Option<&str> {
    let rest = server.strip_prefix("plugin:").or(server.strip_prefix("plugin_"))?;
    rest.split([':', '_']).next()
}

/// `path` as it would be in the main checkout, if it is in one of the CLI's own worktrees.
pub fn outside_worktree(path: &str) -> Option<String> {
    let (main, inside) = path.split_once(WORKTREES)?;
    let in_main = inside.split_once('/').map_or(main.to_owned(), |(_name, rest)| format!("{main}/{rest}"));
    Some(outside_worktree(&in_main).unwrap_or(in_main))
}

/// The setting that takes a skill or an agent out of its listing. None takes out one skill of a plugin.
pub fn setting_against(extension: Extension, name: &str, origin: Option<Origin>) -> Option<String> {
    Some(match (extension, origin) {
        (Extension::Agent, _) => format!(r#""permissions": {{"deny": [{}]}}"#, json!(format!("Agent({name})"))),
        (Extension::Skill, Some(Origin::Plugin)) => return None,
        (Extension::Skill, Some(Origin::BuiltIn)) if name == WORKFLOW_SKILL => r#""disableWorkflows": true"#.to_owned(),
        (Extension::Skill, _) => format!(r#""skillOverrides": {{{}: "off"}}"#, json!(name)),
    })
}

pub fn command_against_plugin(plugin: &str) -> String {
    format!("claude plugin disable {}", shlex::try_quote(plugin).unwrap_or_default())
}

/// Denying a server's tools would leave its instructions in the context.
pub const AGAINST_SERVER: &str = "disable it in `/mcp`, or remove it from .mcp.json or ~/.claude.json";
