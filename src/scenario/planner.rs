//! Turns the written files, steps and options into a checked plan.

use std::collections::HashSet;
use std::path::Path;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::confine;
use super::file::{Feature, FileEntry, ScenarioFile, StepEntry, VariantEntry};
use super::plan::{Action, Call, Content, File, Mark, Plan, Probe, Repository, Step, Unit};
use super::problem::{At, Checked};
use super::template::{self, Names};
use crate::domain::Arrives;

const DEFAULT_BYTES: usize = 4600;
const MOST_FILES: usize = 5000;
const MOST_BYTES: usize = 64 << 20;
const MOST_STEPS: usize = 500;
const MOST_CALLS: usize = 200;
const DEEPEST_SUBAGENT: usize = 3;

#[derive(Default)]
struct Planner {
    plan: Plan,
    /// Every path so far, with where it was given and whether it is a link.
    paths: IndexMap<String, (At, bool)>,
    ids: HashSet<String>,
    probes: IndexMap<String, Mark>,
    bytes: usize,
}

/// The scenario's plan, with the additions of its variant number `variant` if one is given.
pub fn plan(file: &ScenarioFile, variant: Option<usize>) -> Checked<Plan> {
    let top = At::default();
    let mut planner = Planner::default();
    planner.plan.cwd = confine::inside(&top.key("cwd"), "", file.cwd.as_deref().unwrap_or("repo"))?;
    planner.plan.session = file.session;
    planner.plan.trusted = file.trusted;
    let ScenarioFile { args, env, settings, enable, managed, .. } = file;
    planner.options(&top, Options { args, env, settings, enable, managed })?;
    planner.plan.files = planner.files(&top.key("files"), &file.files)?;
    if let Some(index) = variant {
        let at = top.key("variants").key(index);
        let VariantEntry { args, env, settings, enable, managed, files, .. } = &file.variants[index];
        planner.options(&at, Options { args, env, settings, enable, managed })?;
        let added = planner.files(&at.key("files"), files)?;
        planner.plan.files.retain(|file| added.iter().all(|new| new.path != file.path));
        planner.plan.files.extend(added);
    }
    planner.repositories(&top.key("git"), &file.git)?;
    planner.plan.steps = planner.steps(&top.key("steps"), &file.steps, 0)?;
    planner.nothing_under_a_file()?;
    for (name, phrase) in &file.phrases {
        let at = top.key("phrases").key(name);
        at.require(!planner.probes.contains_key(name), || format!("`{name}` is already a probe"))?;
        at.require(!phrase.is_empty(), || "a phrase cannot be empty".into())?;
        planner.probe(&at, name, Mark::Phrase(phrase.clone()))?;
    }
    let mut plan = planner.plan;
    plan.probes = planner.probes.into_iter().map(|(name, mark)| Probe { name, mark }).collect();
    plan.limits.clone_from(&file.limits);
    check_limits(&top.key("limits"), &plan)?;
    Ok(plan)
}

/// What a scenario and a variant can both set.
struct Options<'a> {
    args: &'a [String],
    env: &'a IndexMap<String, String>,
    settings: &'a serde_json::Map<String, Value>,
    enable: &'a [Feature],
    managed: &'a Option<String>,
}

impl Planner {
    fn options(&mut self, at: &At, options: Options) -> Checked<()> {
        let plan = &mut self.plan;
        confine::arguments(&at.key("args"), &plan.cwd, options.args)?;
        plan.args.extend_from_slice(options.args);
        for (name, value) in options.env {
            confine::variable(&at.key("env").key(name), &plan.cwd, name, value)?;
            plan.env.insert(name.clone(), value.clone());
        }
        confine::settings(&at.key("settings"), &plan.cwd, options.settings)?;
        plan.settings.extend(options.settings.clone());
        plan.hooks |= options.enable.contains(&Feature::Hooks);
        plan.mcp |= options.enable.contains(&Feature::Mcp);
        if let Some(folder) = options.managed {
            plan.managed = Some(confine::inside(&at.key("managed"), "", folder)?);
        }
        self.probes_in(at, &json!([options.args, options.env, options.settings]).to_string())
    }

    fn repositories(&mut self, at: &At, repositories: &[Repository]) -> Checked<()> {
        for (index, repository) in repositories.iter().enumerate() {
            let inside = |path: &String| confine::inside(&at.key(index), "", path);
            let worktrees = repository.worktrees.iter().map(inside).collect::<Checked<_>>()?;
            self.plan.git.push(Repository { path: inside(&repository.path)?, worktrees });
        }
        Ok(())
    }

    fn files(&mut self, at: &At, entries: &IndexMap<String, FileEntry>) -> Checked<Vec<File>> {
        let mut files = Vec::new();
        for (written, entry) in entries {
            let at = at.key(written);
            at.require(entry.count.is_none() || written.contains("{n}"), || "`count` needs {n} in the path".into())?;
            for number in numbering(&at, entry.count, MOST_FILES)? {
                let path = confine::inside(&at, "", &number(written))?;
                at.require(!path.is_empty(), || "a file needs a name".into())?;
                let content = self.content(&at, &path, entry, &number)?;
                self.paths.insert(path.clone(), (at.clone(), matches!(content, Content::Link(_))));
                at.require(self.paths.len() <= MOST_FILES, || format!("a scenario may have {MOST_FILES} files"))?;
                let file = File { path, content, age: entry.age };
                for name in template::probes_in(&file.path).chain(file.probes()) {
                    self.probe(&at, name, Mark::Codeword)?;
                }
                if let Content::Generated { probe, .. } = &file.content {
                    self.probes.insert(probe.clone(), Mark::HeadAndTail);
                }
                files.push(file);
            }
        }
        Ok(files)
    }

    fn content(&mut self, at: &At, path: &str, entry: &FileEntry, number: &Numbering) -> Checked<Content> {
        let shaped = entry.front.is_some() || entry.bytes.is_some();
        at.require(!shaped || entry.probe.is_some(), || "`front` and `bytes` go with `probe`".into())?;
        match (&entry.probe, &entry.text, &entry.parts, &entry.link) {
            (Some(probe), None, None, None) => {
                let bytes = entry.bytes.unwrap_or(DEFAULT_BYTES);
                self.spend(at, bytes)?;
                let content = Content::Generated {
                    probe: number(probe),
                    front: entry.front.as_deref().map(number),
                    bytes,
                    filler: None,
                };
                let fits = Names::counted(0).text(&content).is_some();
                at.require(fits, || format!("{bytes} bytes cannot hold the front matter and two codewords"))?;
                Ok(content)
            }
            (None, Some(text), None, None) => {
                self.spend(at, text.len())?;
                Ok(Content::Text(number(text).into()))
            }
            (None, None, Some(parts), None) => {
                let mut text = String::new();
                for part in parts {
                    self.spend(at, part.text.len().saturating_mul(part.times.unwrap_or(1)))?;
                    text += &number(&part.text).repeat(part.times.unwrap_or(1));
                }
                Ok(Content::Text(text.into()))
            }
            (None, None, None, Some(target)) => {
                confine::link(at, path, &number(target))?;
                Ok(Content::Link(number(target)))
            }
            _ => at.refuse("a file needs exactly one of `probe`, `text`, `parts` and `link`"),
        }
    }

    fn spend(&mut self, at: &At, bytes: usize) -> Checked<()> {
        self.bytes = self.bytes.saturating_add(bytes);
        at.require(self.bytes <= MOST_BYTES, || format!("a scenario's files may hold {} MiB", MOST_BYTES >> 20))
    }

    /// A path through a link is not where it seems to be, and one through a file cannot be made.
    fn nothing_under_a_file(&self) -> Checked<()> {
        for (path, (at, _)) in &self.paths {
            let mut folders = Path::new(path).ancestors().skip(1).filter_map(Path::to_str);
            if let Some((folder, (_, link))) = folders.find_map(|folder| self.paths.get_key_value(folder)) {
                return at.refuse(format!("`{path}` is under `{folder}`, a {}", if *link { "link" } else { "file" }));
            }
        }
        Ok(())
    }

    fn steps(&mut self, at: &At, entries: &[StepEntry], depth: usize) -> Checked<Vec<Step>> {
        at.require(depth <= DEEPEST_SUBAGENT, || format!("subagents may nest {DEEPEST_SUBAGENT} deep"))?;
        let mut steps = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            let at = at.key(index);
            at.require(index < MOST_STEPS, || format!("a conversation may have {MOST_STEPS} steps"))?;
            let action = self.action(&at, entry, depth)?;
            let in_turn = action.is_in_turn();
            at.require(depth == 0 || in_turn, || "a subagent's step is a `tool`, a `subagent` or a `write`".into())?;
            let id = if matches!(action, Action::Write(_)) { String::new() } else { self.id(&at, entry)? };
            steps.push(Step { id, action });
        }
        Ok(steps)
    }

    fn id(&mut self, at: &At, entry: &StepEntry) -> Checked<String> {
        let Some(id) = entry.id.clone().filter(|id| !id.is_empty()) else {
            return at.refuse("this step needs an `id`");
        };
        at.key("id")
            .require(matches!(Arrives::from_word(&id), Arrives::AtStep(_)), || format!("`{id}` is reserved"))?;
        at.key("id").require(self.ids.insert(id.clone()), || format!("another step has the id `{id}`"))?;
        Ok(id)
    }

    fn action(&mut self, at: &At, entry: &StepEntry, depth: usize) -> Checked<Action> {
        let for_tool = entry.input.is_some() || entry.count.is_some() || entry.may_fail.or(entry.allow).is_some();
        at.require(!for_tool || entry.tool.is_some(), || {
            "`input`, `count`, `may_fail` and `allow` go with `tool`".into()
        })?;
        at.require(entry.steps.is_none() || entry.subagent.is_some(), || "`steps` goes with `subagent`".into())?;
        let mut actions = Vec::new();
        if let Some(tool) = &entry.tool {
            actions.push(self.calls(at, tool, entry)?);
        }
        if let Some(kind) = &entry.subagent {
            // Old releases call the tool `Task`.
            self.allow("Agent");
            self.allow("Task");
            let steps = self.steps(&at.key("steps"), entry.steps.as_deref().unwrap_or_default(), depth + 1)?;
            actions.push(Action::Subagent { kind: kind.clone(), steps });
        }
        if let Some(files) = &entry.write {
            actions.push(Action::Write(self.files(&at.key("write"), files)?));
        }
        for text in entry.prompt.iter().chain(&entry.command) {
            at.require(!text.trim().is_empty(), || "a turn cannot be empty".into())?;
            self.probes_in(at, text)?;
        }
        actions.extend(entry.prompt.clone().map(Action::Prompt));
        actions.extend(entry.command.clone().map(Action::Command));
        let switches = [
            (entry.compact, Action::Compact),
            (entry.autocompact, Action::AutoCompact),
            (entry.resume, Action::Resume),
            (entry.restart, Action::Restart),
        ];
        actions.extend(switches.into_iter().filter(|(on, _)| *on == Some(true)).map(|(_, action)| action));
        match (actions.pop(), actions.is_empty()) {
            (Some(action), true) => Ok(action),
            _ => at.refuse(
                "a step needs exactly one of `tool`, `prompt`, `command`, `compact`, `autocompact`, `resume`, \
                 `restart`, `subagent` and `write`",
            ),
        }
    }

    fn calls(&mut self, at: &At, tool: &str, entry: &StepEntry) -> Checked<Action> {
        let input = entry.input.clone().unwrap_or_default();
        confine::tool_input(&at.key("input"), &self.plan.cwd, &input)?;
        if entry.allow != Some(false) {
            self.allow(tool);
        }
        let mut calls = Vec::new();
        for number in numbering(at, entry.count, MOST_CALLS)? {
            let input = template::map_strings(&Value::Object(input.clone()), &number);
            self.probes_in(at, &input.to_string())?;
            calls.push(Call { tool: tool.to_owned(), input });
        }
        Ok(Action::Tools { calls, may_fail: entry.may_fail == Some(true) })
    }

    fn allow(&mut self, tool: &str) {
        if !self.plan.allowed_tools.iter().any(|allowed| allowed == tool) {
            self.plan.allowed_tools.push(tool.to_owned());
        }
    }

    fn probes_in(&mut self, at: &At, text: &str) -> Checked<()> {
        template::probes_in(text).try_for_each(|name| self.probe(at, name, Mark::Codeword))
    }

    fn probe(&mut self, at: &At, name: &str, mark: Mark) -> Checked<()> {
        let plain = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
        at.require(plain, || format!("`{name}` cannot name a probe; use letters, digits and - _ . /"))?;
        self.probes.entry(name.to_owned()).or_insert(mark);
        Ok(())
    }
}

type Numbering = Box<dyn Fn(&str) -> String>;

/// One replacer of `{n}` for each of `count` copies. Without a count, `{n}` is literal.
fn numbering(at: &At, count: Option<usize>, most: usize) -> Checked<Vec<Numbering>> {
    let Some(count) = count else { return Ok(vec![Box::new(str::to_owned)]) };
    at.key("count").require((1..=most).contains(&count), || format!("`count` is from 1 to {most}"))?;
    let width = count.to_string().len();
    Ok((1..=count).map(|n| Box::new(move |text: &str| text.replace("{n}", &format!("{n:0width$}"))) as _).collect())
}

fn check_limits(at: &At, plan: &Plan) -> Checked<()> {
    for (name, limit) in &plan.limits {
        let at = at.key(name);
        at.key("step").known("step", &limit.step, plan.step_ids())?;
        if !plan.probes.iter().any(|probe| limit.covers(&probe.name)) {
            at.key("probe").known("probe", &limit.probe, plan.probes.iter().map(|probe| probe.name.as_str()))?;
        }
        let has_file = !matches!(limit.unit, Unit::Lines | Unit::Characters) || plan.file_of(&limit.probe).is_some();
        at.require(has_file, || "this unit needs one probe that is in a file".into())?;
    }
    Ok(())
}
