//! Keeps the settings that change loading, and none that could run a command or move a request.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::kept::Kept;
use super::location::{Site, is_literal};
use super::replica::{self, Refusal, Replica};
use crate::agents::claude::settings::{OUTSIDE_IMPORTS_APPROVED, PROJECT_FILES, names_a_helper, variable_text};
use crate::scenario::{Content, Names, slug};
use crate::support::error::{Error, Result};

#[derive(Clone)]
pub struct SettingsFile {
    pub path: PathBuf,
    pub text: String,
    pub values: Map<String, Value>,
    /// Whether the CLI reads it from this cwd. Releases differ on the files at the root, seen from a subfolder.
    is_read: bool,
    /// The line and the cause, if the CLI ignores the whole file.
    pub void: Option<(usize, String)>,
    pub refusal: Option<Refusal>,
}

#[derive(Clone)]
pub struct Settings {
    /// From the weakest to the strongest.
    pub files: Vec<SettingsFile>,
    /// Whether the CLI said which of them are void.
    pub checked: bool,
}

impl Settings {
    pub fn read(site: &Site) -> Result<Self> {
        let mut folders: Vec<&Path> = vec![&site.top, &site.cwd];
        folders.dedup();
        let project = folders.into_iter().flat_map(|folder| PROJECT_FILES.map(|name| folder.join(name)));
        let paths = site.config.iter().map(|config| config.join("settings.json")).chain(project);
        let files =
            paths.filter(|path| path.is_file() || replica::is_special(path)).map(|path| SettingsFile::read(site, path));
        Ok(Self { files: files.collect::<Result<_>>()?, checked: false })
    }

    /// These settings, were the file at `path` to hold `values`. [`Self::plant`] puts them into a copy.
    pub fn edited(&self, site: &Site, path: &Path, values: Map<String, Value>) -> Self {
        let mut edited = self.clone();
        if let Some(file) = edited.files.iter_mut().find(|file| file.path == path) {
            (file.values, file.void) = (values, None);
        } else {
            let (text, is_read) = (String::new(), is_surely_read(site, path));
            let new = SettingsFile { path: path.to_owned(), text, values, is_read, void: None, refusal: None };
            let local = edited.files.iter().position(|file| file.path.ends_with(PROJECT_FILES[1]));
            edited.files.insert(local.unwrap_or(edited.files.len()), new);
        }
        edited
    }

    pub fn in_force(&self) -> impl DoubleEndedIterator<Item = &SettingsFile> {
        self.files.iter().filter(|file| file.is_valid() && file.is_read)
    }

    /// Whether they could keep a server's tools out of the request.
    pub fn may_withhold_tools(&self) -> bool {
        self.deny_rules().any(|rule| rule.starts_with("mcp__") || rule == "*") || self.get("agent").is_some()
    }

    pub fn deny_rules(&self) -> impl Iterator<Item = &str> {
        let lists = self.with("permissions").filter_map(|(_, permissions)| permissions.get("deny")?.as_array());
        lists.flatten().filter_map(Value::as_str)
    }

    pub fn turn_hooks_off(&self) -> bool {
        self.get("disableAllHooks") == Some(&json!(true))
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.in_force().rev().find_map(|file| file.values.get(key))
    }

    /// The files that give `key` something.
    pub fn with<'a>(&'a self, key: &'a str) -> impl Iterator<Item = (&'a SettingsFile, &'a Map<String, Value>)> {
        self.in_force().filter_map(move |file| Some((file, file.values.get(key)?.as_object()?)))
    }

    /// Where the auto memory that counts is kept.
    pub fn auto_memory(&self, site: &Site) -> Option<PathBuf> {
        let chosen = self.get("autoMemoryDirectory").and_then(Value::as_str).map(|path| site.resolve(&site.cwd, path));
        chosen.or_else(|| default_auto_memory(site)).filter(|folder| site.reaches(folder))
    }

    /// Each file whole, for the CLI to check, but with a wrong type in it so that none of it takes effect.
    /// `None` if there is nothing to check.
    pub fn voided(&self, site: &Site) -> Option<Replica> {
        let mut replica = Replica::default();
        for file in self.files.iter().filter(|file| file.is_valid()) {
            let mut values = file.values.clone();
            if !file.has_bad_model() {
                values.insert("model".into(), json!(0));
            }
            // In case a release forgives the wrong type. Hooks and MCP are off in any case.
            for (key, value) in &mut values {
                match value {
                    Value::Object(env) if key == "env" => {
                        *env = env.values().enumerate().map(|(n, old)| (format!("UNUSED_{n}"), old.clone())).collect();
                    }
                    Value::String(text) if names_a_helper(key) => {
                        "true".clone_into(text);
                    }
                    _ => {}
                }
            }
            values.retain(|key, value| key != "autoMemoryDirectory" || !value.is_string());
            if site.inside(&file.path).is_some() {
                replica.write(&file.path, &Value::Object(values).to_string());
            }
        }
        (!replica.0.is_empty()).then_some(replica)
    }

    /// Takes the CLI's answer to `get_settings` about [`Self::voided`].
    pub fn note_errors(&mut self, site: &Site, answer: Option<&Value>) {
        let errors = answer.and_then(|answer| answer["errors"].as_array());
        // The wrong type that was put in must be among them.
        self.checked = errors.is_some_and(|errors| !errors.is_empty());
        for error in errors.into_iter().flatten() {
            let [named, key, message] = ["file", "path", "message"].map(|field| error[field].as_str().unwrap_or(""));
            let is_named = |file: &&mut SettingsFile| site.inside(&file.path).is_some_and(|end| named.ends_with(&end));
            let Some(file) = self.files.iter_mut().find(is_named) else { continue };
            file.is_read = true;
            if key != "model" || file.has_bad_model() {
                let find =
                    |from: usize, part| file.text[from..].find(&format!("\"{part}\"")).map_or(from, |at| from + at);
                let line = super::markdown::line_at(&file.text, key.split('.').fold(0, find));
                file.void.get_or_insert((line, format!("`{key}`: {message}")));
            }
        }
    }

    /// Puts what is kept of each file into the copy, in place of anything that a link or an import put there.
    pub fn plant(&self, site: &Site, replica: &mut Replica, hooks: bool) {
        replica.1.variables.clear();
        for file in &self.files {
            let real = match replica.link(site, &file.path) {
                Ok(real) => real,
                Err(Refusal::Missing) if !file.path.is_symlink() => file.path.clone(),
                Err(_) => continue,
            };
            let Kept { values: kept, folders, .. } = Kept::of(site, file, hooks && !self.turn_hooks_off());
            if kept.is_empty() && real == file.path {
                replica.0.remove(&real);
                continue;
            }
            // The CLI leaves out a working folder that is not there.
            folders.iter().for_each(|folder| replica.stub(&folder.join(".keep")));
            let variables = kept.get("env").and_then(Value::as_object).filter(|_| file.is_read).into_iter().flatten();
            replica.1.variables.extend(variables.map(|(name, value)| (name.clone(), variable_text(value))));
            // JSON can spell a brace so that no placeholder is seen in it.
            let text = ["root}", "probe:", "slug:"].iter().fold(Value::Object(kept).to_string(), |text, opening| {
                text.replace(&format!("{{{opening}"), &format!("\\u007b{opening}"))
            });
            replica.0.insert(real, Content::Text(text.replace(Names::COUNTED_ROOT, "{root}").into()));
        }
    }
}

impl SettingsFile {
    fn read(site: &Site, path: PathBuf) -> Result<Self> {
        let bytes = Replica::default().link(site, &path).and_then(|real| replica::read(&real));
        let refusal = bytes.as_ref().err().copied();
        let text = String::from_utf8_lossy(&bytes.unwrap_or_default()).trim_start_matches('\u{feff}').to_owned();
        if text.contains('\0') {
            return Err(Error::Usage(format!("{} is not UTF-8; save it as UTF-8", site.shown(&path))));
        }
        let (values, void) = match serde_json::from_str(&text) {
            Ok(values) => (values, None),
            Err(_) if text.trim().is_empty() => (Map::new(), None),
            Err(error) => (Map::new(), Some((error.line().max(1), format!("it is not a JSON object ({error})")))),
        };
        Ok(Self { is_read: is_surely_read(site, &path), path, text, values, void, refusal })
    }

    fn is_valid(&self) -> bool {
        self.void.is_none() && self.refusal.is_none()
    }

    fn has_bad_model(&self) -> bool {
        self.values.get("model").is_some_and(|model| !model.is_string())
    }
}

fn is_surely_read(site: &Site, path: &Path) -> bool {
    path.starts_with(site.cwd.join(".claude")) || site.config.as_ref().is_some_and(|config| path.starts_with(config))
}

pub fn default_auto_memory(site: &Site) -> Option<PathBuf> {
    let project = slug(site.main_checkout().to_str()?);
    // A slug placeholder cannot hold a brace.
    let nameable = site.inside(&site.top).is_some_and(|top| is_literal(&top) && !top.contains(['{', '}']));
    Some(site.config.as_ref().filter(|_| nameable)?.join("projects").join(project).join("memory"))
}

/// The CLI's own state. It can hold credentials, so it is never copied: only approvals and servers are read from it.
pub fn user_state(site: &Site) -> Option<PathBuf> {
    let (config, home) = site.config.as_ref().zip(site.home.as_ref())?;
    Some(if *config == home.join(".claude") { home } else { config }.join(".claude.json"))
}

/// What the state holds under `key`: for this project, and last for the user.
pub fn in_user_state(site: &Site, key: &str) -> Vec<Value> {
    let state = user_state(site).and_then(|path| replica::read_json(&path, |_| true).ok()).unwrap_or_default();
    let projects = [&site.main_checkout(), &site.cwd].map(|folder| &state["projects"][&*folder.to_string_lossy()]);
    projects.into_iter().chain([&state]).map(|scope| scope[key].clone()).collect()
}

pub fn approves_outside_imports(site: &Site) -> bool {
    in_user_state(site, OUTSIDE_IMPORTS_APPROVED).contains(&json!(true))
}
