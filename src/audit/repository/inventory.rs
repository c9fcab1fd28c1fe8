//! Every file that the CLI might load, copied, with what it mentions.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::foreign::{self, Foreign};
use super::location::{Site, is_literal, name, parent};
use super::markdown::{self, Front, Mention};
use super::plugins::{Plugin, Plugins};
use super::replica::{Refusal, Replica, is_special};
use super::walk::{Listing, Shelved};
use crate::agents::claude::{inert, plugin};
use crate::audit::result::{Kind, Route};
use crate::scenario::Content;
use crate::support::error::{Error, Result};

pub const MEMORY_NAMES: [&str; 3] = ["CLAUDE.md", "CLAUDE.local.md", "AGENTS.md"];

const MOST_FILES: usize = 10_000;
const MOST_BYTES: usize = 256 << 20;
/// Past the CLI's own limit, so that the limit is seen and not assumed.
const DEEPEST_IMPORT: usize = 7;

/// A file's path, kind, base and name, as in [`Candidate`].
pub type Found = (PathBuf, Kind, PathBuf, String);

pub struct Candidate {
    pub path: PathBuf,
    /// Where its links end.
    pub real: PathBuf,
    pub kind: Kind,
    /// The folder that it applies to.
    pub base: PathBuf,
    /// What the CLI would call a skill, command, agent or style.
    pub name: String,
    pub bytes: Arc<[u8]>,
    pub text: String,
    pub refusal: Option<Refusal>,
    pub imports: Vec<Import>,
    /// Imports between it and a file that loads by itself.
    pub hops: usize,
    /// The index of the plugin that it is in.
    pub plugin: Option<usize>,
}

pub struct Import {
    pub mention: Mention,
    /// `None` if nothing is there.
    pub target: Option<PathBuf>,
    /// Whether the target is what is written, with nothing trimmed.
    pub exact: bool,
}

#[derive(Default)]
pub struct Inventory {
    pub candidates: Vec<Candidate>,
    by_path: BTreeMap<PathBuf, usize>,
    pub replica: Replica,
    pub listing: Listing,
    pub plugins: Plugins,
    pub foreign: Vec<Foreign>,
}

impl Inventory {
    pub fn take(site: &Site, auto_memory: Option<&Path>, plugins: Plugins) -> Result<Self> {
        Self::of(site, Listing::of(site), auto_memory, plugins, |found| found)
    }

    /// For another agent: the instruction files, rules and skills, with `more` of them.
    pub fn of_instructions(site: &Site, listing: Listing, more: Vec<Found>) -> Result<Self> {
        Self::of(site, listing, None, Plugins::default(), |mut found| {
            found.retain(|(_, kind, ..)| kind.is_memory() || kind.is_skill());
            [found, more].concat()
        })
    }

    /// `choose` is given what Claude Code might load.
    fn of(
        site: &Site,
        listing: Listing,
        auto_memory: Option<&Path>,
        plugins: Plugins,
        choose: impl FnOnce(Vec<Found>) -> Vec<Found>,
    ) -> Result<Self> {
        let on_shelves: Vec<&Plugin> = plugins.found.iter().filter(|found| found.route == Route::Skills).collect();
        let is_in_plugin = |path: &Path| on_shelves.iter().any(|found| parent(parent(path)).starts_with(&found.root));
        let shelved =
            listing.shelved.iter().filter(|one| !is_in_plugin(&one.path)).filter_map(|one| classify(site, one));
        let is_memory = |path: &&PathBuf| MEMORY_NAMES.iter().any(|memory| memory.eq_ignore_ascii_case(name(path)));
        let memory = listing.files.iter().chain(&listing.around).filter(is_memory);
        let memory = memory.filter(|path| path.is_file() || path.is_symlink() || is_special(path)).map(|path| {
            let folder = parent(path);
            let base = if name(folder) == ".claude" { parent(folder) } else { folder };
            (path.clone(), Kind::Memory, base.to_owned(), String::new())
        });
        let index = auto_memory.map(|folder| folder.join("MEMORY.md")).filter(|path| path.is_file());
        let index = index.map(|path| (path, Kind::AutoMemory, site.cwd.clone(), String::new()));
        let found = choose(shelved.chain(memory).chain(index).collect());

        let mut inventory = Self { listing, ..Self::default() };
        let mut copied = 0;
        for (path, kind, base, name) in found {
            copied += inventory.add(site, path, kind, base, name, 0);
            inventory.within_limits(copied)?;
        }
        for (index, plugin) in plugins.found.iter().enumerate() {
            copied += inventory.add_plugin(site, index, plugin);
            inventory.within_limits(copied)?;
        }
        inventory.plugins = plugins;
        let mut next = 0;
        while next < inventory.candidates.len() {
            copied += inventory.follow_imports(site, next);
            inventory.within_limits(copied)?;
            next += 1;
        }
        let globs: Vec<String> = inventory.candidates.iter().flat_map(Candidate::globs).collect();
        inventory.listing.enter_named(&globs);
        inventory.adapt_to_the_copy(site);
        inventory.foreign = foreign::find(site, &inventory);
        Ok(inventory)
    }

    pub fn at(&self, path: &Path) -> Option<&Candidate> {
        self.by_path.get(path).map(|&index| &self.candidates[index])
    }

    /// The candidates that `one` plainly imports, at any depth, and itself.
    pub fn with_imports<'a>(&'a self, one: &'a Candidate) -> Vec<&'a Candidate> {
        let (mut all, mut seen, mut next) = (vec![one], HashSet::from([&one.path]), 0);
        while let Some(&importer) = all.get(next) {
            let targets = importer.followed().filter_map(|(_, target)| self.at(target));
            all.extend(targets.filter(|target| seen.insert(&target.path)));
            next += 1;
        }
        all
    }

    fn within_limits(&self, bytes: usize) -> Result<()> {
        if self.candidates.len() > MOST_FILES || bytes > MOST_BYTES {
            let limits = format!("{MOST_FILES} memory files and {} MiB of them", MOST_BYTES >> 20);
            return Err(Error::Usage(format!("an audit takes {limits}; name a smaller folder")));
        }
        crate::support::interrupt::check()
    }

    /// Gives the bytes copied.
    fn add(&mut self, site: &Site, path: PathBuf, kind: Kind, base: PathBuf, name: String, hops: usize) -> usize {
        // A plugin's file can be an import as well, and is then needed in both copies.
        if self.at(&path).is_some_and(|known| known.plugin.is_none()) {
            return 0;
        }
        let copied = match kind {
            Kind::Workflow => Err(Refusal::Other("workflows are scripts, and are not run")),
            Kind::Skill | Kind::Command if has_a_risky_path(site, &path) => {
                Err(Refusal::Other("a `!` or a backtick in its path could make the CLI run a command"))
            }
            _ => self.replica.copy(site, &path),
        };
        self.by_path.insert(path.clone(), self.candidates.len());
        let one = Candidate::new((path, kind, base, name), copied);
        let name = one.declared_name().unwrap_or(one.name);
        self.candidates.push_mut(Candidate { name, hops, ..one }).bytes.len()
    }

    /// Gives the bytes copied.
    fn add_plugin(&mut self, site: &Site, index: usize, plugin: &Plugin) -> usize {
        let (mut copy, mut size) = (plugin.empty_copy(), 0);
        let callable = self.candidates.iter().filter(|one| !one.kind.is_memory() && one.plugin.is_none());
        let mut counted: HashSet<PathBuf> = callable.map(|one| one.real.clone()).collect();
        counted.retain(|_| plugin.route == Route::Itself);
        for (path, kind, place_name) in plugin.markdown_files(site) {
            let relative = path.strip_prefix(&plugin.root).unwrap_or(&path).to_owned();
            // A repository that publishes the skills that it uses does not pay for them twice.
            if copy.files.contains_key(&relative) || path.canonicalize().is_ok_and(|real| counted.contains(&real)) {
                continue;
            }
            let read = plugin.bytes_of(site, &path).map(|bytes| (path.clone(), bytes.into()));
            self.by_path.entry(path.clone()).or_insert(self.candidates.len());
            let one = Candidate::new((path, kind, site.cwd.clone(), place_name), read);
            if one.refusal.is_none() {
                copy.files.insert(relative, Content::Bytes(one.bytes.clone()));
            }
            size += one.bytes.len();
            let name = plugin::full_name(&plugin.name, &one.name, one.declared_name());
            self.candidates.push(Candidate { name, plugin: Some(index), ..one });
        }
        self.replica.1.plugins.push(copy);
        size
    }

    fn follow_imports(&mut self, site: &Site, index: usize) -> usize {
        let importer = &self.candidates[index];
        if !importer.kind.is_memory() || importer.hops >= DEEPEST_IMPORT {
            return 0;
        }
        let (base, hops) = (importer.base.clone(), importer.hops + 1);
        let mut folders = vec![parent(&importer.real).to_owned(), parent(&importer.path).to_owned()];
        folders.dedup();
        let (mut imports, mut copied) = (Vec::new(), 0);
        for mut mention in markdown::mentions(&importer.text) {
            let places = |reading| folders.iter().map(move |folder| site.resolve(folder, reading));
            // What is out of bounds is not even looked at.
            let leaves = |path: &PathBuf| !site.reaches(path);
            let is_there =
                |path: &PathBuf| if leaves(path) { mention.names_a_file() } else { path.is_file() || is_special(path) };
            let targets: Vec<PathBuf> = mention.readings().flat_map(places).filter(is_there).collect();
            let target = targets.first().cloned();
            let read = mention.readings().find(|reading| places(reading).any(|place| Some(place) == target));
            let trimmed = read.map_or(0, |reading| mention.path.len() - reading.len());
            for path in targets.into_iter().filter(|path| !leaves(path) || Some(path) == target.as_ref()) {
                copied += self.add(site, path, Kind::Import, base.clone(), String::new(), hops);
            }
            mention.span.end -= trimmed;
            imports.push(Import { mention, target, exact: trimmed == 0 });
        }
        self.candidates[index].imports = imports;
        copied
    }

    /// The only changes to what the CLI reads, each of which keeps it in the copy.
    fn adapt_to_the_copy(&mut self, site: &Site) {
        for one in self.candidates.iter().filter(|one| one.refusal.is_none()) {
            if let Some(text) = with_imports_redirected(site, one) {
                self.replica.0.insert(one.real.clone(), Content::Text(text.into()));
            }
            if let Some(front) = Front::of(&one.text).filter(|_| one.kind == Kind::Agent)
                && let Some(text) = inert::without_servers(&one.text, front.span)
            {
                self.replica.write(&one.real, &text);
            }
        }
        let callable = self.candidates.iter().filter(|one| one.kind.is_skill());
        self.replica.1.callable = Arc::new(callable.map(|one| one.real.clone()).collect());
        let folders: HashSet<&Path> = self.candidates.iter().flat_map(|one| one.real.ancestors()).collect();
        for folder in folders.into_iter().filter(|folder| folder.starts_with(&site.top)) {
            // The CLI does not look for skills in ignored folders. Most folders have no such file.
            self.replica.copy(site, &folder.join(".gitignore")).ok();
        }
    }
}

impl Candidate {
    /// `read` is where its links end and what is there, or why it was not read.
    fn new((path, kind, base, name): Found, read: Result<(PathBuf, Arc<[u8]>), Refusal>) -> Self {
        let refusal = read.as_ref().err().copied();
        let (real, bytes) = read.unwrap_or((path.clone(), Arc::default()));
        let text = String::from_utf8_lossy(&bytes).into_owned();
        Self { path, real, kind, base, name, bytes, text, refusal, imports: Vec::new(), hops: 0, plugin: None }
    }

    /// Only an agent and a style are called what their front matter says.
    fn declared_name(&self) -> Option<String> {
        let front = matches!(self.kind, Kind::Agent | Kind::OutputStyle).then(|| Front::of(&self.text)).flatten()?;
        Some(front.field("name")?.word().to_owned())
    }

    /// The imports that look as if the CLI would follow them.
    pub fn followed(&self) -> impl Iterator<Item = (&Mention, &PathBuf)> {
        let plain = self.imports.iter().filter(|import| import.mention.plain);
        plain.filter_map(|import| Some((&import.mention, import.target.as_ref()?)))
    }

    pub fn line_at(&self, offset: usize) -> usize {
        markdown::line_at(&self.text, offset)
    }

    /// The globs of its `paths`, or of `applyTo` in a rule of Copilot's.
    pub fn globs(&self) -> Vec<String> {
        let front = Front::of(&self.text).filter(|front| front.leads && self.kind != Kind::Memory);
        let is_copilots =
            self.kind == Kind::Rule && self.path.ancestors().any(|it| it.ends_with(".github/instructions"));
        front
            .and_then(|front| Some(front.field(if is_copilots { "applyTo" } else { "paths" })?.items()))
            .unwrap_or_default()
    }
}

fn has_a_risky_path(site: &Site, path: &Path) -> bool {
    let names = [Some(path.to_owned()), path.canonicalize().ok()].into_iter().flatten();
    names.filter_map(|name| site.inside(&name)).any(|inside| inert::could_hold_a_command(Path::new(&inside)))
}

/// An import by absolute path would name the original, so it is pointed at the copy.
fn with_imports_redirected(site: &Site, one: &Candidate) -> Option<String> {
    let mut text = None;
    for (mention, target) in one.followed().collect::<Vec<_>>().into_iter().rev() {
        let climbs = mention.path.split('/').take_while(|part| *part == "..").count();
        let turns_outside = parent(&one.real).ancestors().nth(climbs).is_none_or(|turn| !site.reaches(turn));
        let by_home = mention.path.starts_with("~/") && site.config.is_none();
        if let Some(rooted) = site.rooted(target).filter(|_| mention.path.starts_with('/') || by_home || turns_outside)
        {
            let text = text.get_or_insert_with(|| one.text.clone());
            text.replace_range(mention.span.clone(), &rooted.replace(' ', "\\ "));
        }
    }
    text.filter(|_| is_literal(&one.text))
}

/// `None` for a skill's other files and the like.
fn classify(site: &Site, Shelved { shelf, folder, path }: &Shelved) -> Option<Found> {
    let relative = path.strip_prefix(folder).ok()?;
    let stem = relative.with_extension("").to_string_lossy().replace('/', ":");
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let flat = relative.components().count() == 1;
    let (kind, name) = match (*shelf, extension.as_str()) {
        ("rules", "md" | "mdc" | "markdown" | "txt") => (Kind::Rule, stem),
        ("skills", "md") if flat && !stem.eq_ignore_ascii_case("readme") => (Kind::Skill, stem),
        ("skills", "") if flat && !path.exists() => (Kind::Skill, stem),
        ("skills" | "commands", _) if name(path).eq_ignore_ascii_case("skill.md") => {
            (Kind::Skill, parent(relative).to_string_lossy().replace('/', ":"))
        }
        ("commands", "md") => (Kind::Command, stem),
        ("agents", "md") => (Kind::Agent, stem),
        ("output-styles", "md") => (Kind::OutputStyle, stem),
        ("agent-memory" | "agent-memory-local", _) if !site.memory_only && parent(parent(path)) == folder => {
            (name(path) == "MEMORY.md").then(|| (Kind::AgentMemory, name(parent(path)).to_owned()))?
        }
        ("workflows", "js") => (Kind::Workflow, stem),
        _ => return None,
    };
    let users = Some(parent(folder)) == site.config.as_deref();
    Some((path.clone(), kind, if users { &site.cwd } else { parent(parent(folder)) }.to_owned(), name))
}
