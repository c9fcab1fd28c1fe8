//! What one plugin holds, and its inert copy: Markdown files under a manifest that names nothing else.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use crate::agents::claude::plugin::{self, Component, MANIFEST};
use crate::agents::claude::skill;
use crate::agents::claude::{inert, mcp};
use crate::audit::repository::location::{Site, is_literal, name, normal, parent};
use crate::audit::repository::replica::{self, Refusal, read_json};
use crate::audit::repository::walk::{children, files_under};
use crate::audit::result::{Kind, Route};
use crate::scenario::Content;

pub struct Plugin {
    pub name: String,
    pub root: PathBuf,
    pub route: Route,
    /// Whether the user has it in every repository.
    pub is_users: bool,
    /// With what its marketplace's entry adds.
    manifest: Map<String, Value>,
    /// By event.
    pub hooks: Map<String, Value>,
    pub servers: Map<String, Value>,
    /// The agent that it makes the main one.
    agent: Option<String>,
    /// Each thing that could change the request and is not copied, with what it holds.
    pub left_out: Vec<(String, Value)>,
}

/// A plugin as it is planted. It lies apart from the repository's copy, so that no import or link can add to it.
#[derive(Clone)]
pub struct PluginCopy {
    pub name: String,
    pub root: PathBuf,
    pub is_users: bool,
    /// By their paths from the plugin's root.
    pub files: BTreeMap<PathBuf, Content>,
}

/// Where a plugin's copy lies, from the sandbox's root.
pub fn sandbox_folder(plugin: &str) -> String {
    format!("plugins/{plugin}")
}

impl Plugin {
    /// `entry` is its marketplace's, or null.
    pub fn read(site: &Site, root: &Path, entry: &Value, route: Route, is_users: bool) -> Result<Self, String> {
        let own = read_json(&root.join(MANIFEST), |real| site.admits(real))?;
        let fields = [entry, &own].into_iter().filter_map(Value::as_object).flatten();
        let manifest: Map<String, Value> = fields.map(|(key, value)| (key.clone(), value.clone())).collect();
        let name = manifest.get("name").and_then(Value::as_str).unwrap_or(name(root)).to_owned();
        if name.starts_with('.') || name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
            return Err("its name has more than letters, digits and dashes".to_owned());
        }
        let (hooks, servers, left_out) = Default::default();
        let root = root.to_owned();
        let mut plugin = Self { name, root, route, is_users, manifest, hooks, servers, agent: None, left_out };
        plugin.read_configuration(site);
        Ok(plugin)
    }

    pub fn is_on_by_default(&self) -> bool {
        self.manifest.get("defaultEnabled") != Some(&json!(false))
    }

    /// Whether it makes its agent of this full name the main one.
    pub fn chooses_agent(&self, name: &str) -> bool {
        self.agent.as_ref().is_some_and(|agent| name == agent || name.ends_with(&format!(":{agent}")))
    }

    /// The file that holds a component, or else the manifest, or else the folder.
    pub fn file_of(&self, component: Option<Component>) -> PathBuf {
        let places = component.map(|component| component.default).into_iter().chain([MANIFEST]);
        places.map(|place| self.root.join(place)).find(|path| path.exists()).unwrap_or(self.root.clone())
    }

    fn read_configuration(&mut self, site: &Site) {
        for file in self.objects(site, plugin::HOOKS) {
            for (event, groups) in file.get("hooks").unwrap_or(&file).as_object().into_iter().flatten() {
                let all = self.hooks.entry(event).or_insert(json!([])).as_array_mut().expect("only lists are put in");
                all.extend(groups.as_array().into_iter().flatten().cloned());
            }
        }
        self.hooks.retain(|_, groups| *groups != json!([]));
        self.servers = self.objects(site, plugin::SERVERS).iter().flat_map(mcp::servers_in).collect();
        let settings = self.objects(site, plugin::SETTINGS);
        self.agent = settings.iter().find_map(|file| Some(file["agent"].as_str()?.to_owned()));
        let inline_commands = plugin::inline(&self.manifest, plugin::COMMANDS);
        if !inline_commands.is_empty() {
            self.left_out.push(("commands in the manifest".to_owned(), json!(inline_commands)));
        }
        if let Some(others) = self.manifest.get(plugin::DEPENDENCIES).filter(|others| **others != json!([])) {
            self.left_out.push((plugin::DEPENDENCIES.to_owned(), others.clone()));
        }
        for component in plugin::UNMEASURABLE {
            let places = self.places(component).into_iter().flat_map(|place| files_under(site, &place));
            let texts = places
                .filter_map(|path| self.bytes_of(site, &path).ok())
                .map(|bytes| json!(String::from_utf8_lossy(&bytes)));
            let held: Vec<Value> = texts.chain(plugin::inline(&self.manifest, component)).collect();
            if !held.is_empty() {
                self.left_out.push((component.key.to_owned(), json!(held)));
            }
        }
    }

    /// A component's JSON files and what the manifest holds in their place.
    fn objects(&mut self, site: &Site, component: Component) -> Vec<Value> {
        let mut objects = plugin::inline(&self.manifest, component);
        for path in self.places(component) {
            match read_json(&path, |real| site.admits(real)) {
                Ok(object) => objects.push(object),
                Err(why) => self.left_out.push((format!("{} ({why})", name(&path)), Value::Null)),
            }
        }
        objects
    }

    /// Where a component may lie. The CLI decides whether the manifest's paths replace the default or add to it.
    fn places(&self, component: Component) -> Vec<PathBuf> {
        let named = plugin::paths(&self.manifest, component);
        // Entries of a marketplace that share one folder each get only the skills that they name.
        let is_shared = component == plugin::SKILLS && !named.is_empty() && !self.root.join(MANIFEST).exists();
        let paths = named.into_iter().chain((!is_shared).then_some(component.default));
        let places = paths.map(|path| normal(&self.root.join(path))).filter(|place| place.starts_with(&self.root));
        places.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// Each skill, command, agent and style, with its kind and the name that its place gives it.
    pub fn markdown_files(&self, site: &Site) -> Vec<(PathBuf, Kind, String)> {
        let mut found = Vec::new();
        let skill_places = self.places(plugin::SKILLS);
        let is_one_skill = self.route != Route::Skills && !skill_places.iter().any(|place| place.is_dir());
        let folders = skill_places.iter().flat_map(|place| children(place).chain([place.clone()]));
        for folder in folders.chain(is_one_skill.then(|| self.root.clone())) {
            let path = folder.join(skill::FILE);
            found.extend(path.is_file().then(|| (path, Kind::Skill, name(&folder).to_owned())));
        }
        let kinds =
            [(plugin::COMMANDS, Kind::Command), (plugin::AGENTS, Kind::Agent), (plugin::STYLES, Kind::OutputStyle)];
        for (component, kind) in kinds {
            for place in self.places(component) {
                let folder = if place.is_dir() { &place } else { parent(&place) };
                for path in files_under(site, &place).into_iter().filter(|path| name(path).ends_with(".md")) {
                    let relative = path.strip_prefix(folder).unwrap_or(&path).with_extension("");
                    let is_skill = kind == Kind::Command && name(&path) == skill::FILE;
                    let (kind, named) = if is_skill { (Kind::Skill, parent(&relative)) } else { (kind, &*relative) };
                    found.push((path.clone(), kind, named.to_string_lossy().replace('/', ":")));
                }
            }
        }
        found
    }

    /// The content of one of its files, if that may be copied.
    pub fn bytes_of(&self, site: &Site, path: &Path) -> Result<Vec<u8>, Refusal> {
        let real = path.canonicalize().map_err(|_| Refusal::Missing)?;
        let relative = path.strip_prefix(&self.root).ok().and_then(Path::to_str).unwrap_or("\n");
        let is_own = self.root.canonicalize().is_ok_and(|root| real.starts_with(root));
        if !site.admits(&real) {
            Err(Refusal::Leaves)
        } else if !is_literal(relative)
            || relative.contains(char::is_control)
            || inert::could_hold_a_command(Path::new(relative))
        {
            Err(Refusal::Other("its path has a line break, a placeholder, a `!` or a backtick"))
        } else if !real.is_file() || replica::is_barred(name(&real)) || !(is_own || replica::is_prose(&real)) {
            Err(Refusal::Other("a file of this name or kind is never copied"))
        } else {
            replica::read(&real)
        }
    }

    /// With no Markdown file yet.
    pub fn empty_copy(&self) -> PluginCopy {
        let mut copy = PluginCopy {
            name: self.name.clone(),
            root: self.root.clone(),
            is_users: self.is_users,
            files: BTreeMap::new(),
        };
        copy.put_json(MANIFEST, &plugin::inert_manifest(&self.name, &self.manifest));
        if let Some(agent) = &self.agent {
            copy.put_json(plugin::SETTINGS.default, &json!({"agent": agent}));
        }
        copy
    }

    /// Adds the scripts and data that a hook or a server may need, and still nothing that the CLI would start.
    pub fn add_other_files(&self, site: &Site, copy: &mut PluginCopy) {
        for path in files_under(site, &self.root) {
            let Ok(relative) = path.strip_prefix(&self.root) else { continue };
            if !plugin::acts_on(&relative.to_string_lossy())
                && let Ok(bytes) = self.bytes_of(site, &path)
            {
                copy.files.entry(relative.to_owned()).or_insert(Content::Bytes(bytes.into()));
            }
        }
    }
}

impl PluginCopy {
    pub fn put_json(&mut self, path: &str, value: &Value) {
        self.files.insert(path.into(), Content::Bytes(value.to_string().as_bytes().into()));
    }
}
