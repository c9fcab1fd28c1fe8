//! Guesses which Read would load which file. A guess only chooses what to try.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::glob_index::GlobIndex;
use super::inventory::{Candidate, Inventory};
use super::location::{Site, name, parent};
use super::replica::{is_settings, may_hold};
use crate::audit::result::Kind;

/// A Read of one of these is refused, or needs real content.
const NOT_TEXT: &str = "png jpg jpeg gif webp ico pdf ipynb zip gz jar woff woff2 ttf mp3 mp4 wasm bin db sqlite";

const SAMPLE: usize = 40;

/// Stands for a file that would be made in a folder.
pub const NEW_FILE: &str = "new-file.txt";

/// The repository's files, one for each set of candidates that a Read seems to load.
pub struct Triggers {
    pub classes: Vec<Class>,
    /// Files of all sorts, to read when a rule seems to match none, in case that guess is wrong.
    pub sample: Vec<Class>,
    /// For each candidate, the classes that seem to load it, the handiest first.
    by_candidate: HashMap<usize, Vec<usize>>,
    /// The globs of each candidate that match some file.
    matched: HashSet<(usize, String)>,
}

pub struct Class {
    pub file: PathBuf,
    pub candidates: Vec<usize>,
}

/// One glob of one candidate.
struct Scope {
    candidate: usize,
    written: String,
}

impl Triggers {
    pub fn guess(site: &Site, inventory: &Inventory) -> Self {
        let candidates = || inventory.candidates.iter().enumerate().filter(|(_, one)| one.refusal.is_none());
        let (mut scopes, mut globs, mut by_folder) = (Vec::new(), Vec::new(), HashMap::<_, Vec<_>>::new());
        for (candidate, one) in candidates().filter(|(_, one)| one.kind != Kind::Import) {
            let written = one.globs();
            if written.is_empty() && !site.cwd.starts_with(&one.base) {
                by_folder.entry(one.base.as_path()).or_default().push(candidate);
            }
            for written in written {
                for glob in readings(site, one, &written) {
                    globs.push(glob);
                    scopes.push(Scope { candidate, written: written.clone() });
                }
            }
        }
        let globs = GlobIndex::new(&globs);
        let new_files: Vec<PathBuf> = by_folder.keys().map(|folder| folder.join(NEW_FILE)).collect();
        let listed = inventory.listing.files.par_iter().map(|file| (file, false));
        let seen = listed.chain(new_files.par_iter().map(|file| (file, true))).map(|(file, made_up)| {
            let hits = globs.matches(&from_top(site, file));
            let nearest = file.ancestors().find(|folder| by_folder.contains_key(folder));
            ((nearest, hits), (awkwardness(site, inventory, file, made_up), file))
        });
        let mut handiest = BTreeMap::new();
        for (signature, file) in seen.collect::<Vec<_>>() {
            let best = handiest.entry(signature).or_insert(file);
            *best = file.min(*best);
        }
        let mut ranked: Vec<_> = handiest.into_iter().collect();
        ranked.sort_by_key(|(_, file)| *file);

        let mut triggers =
            Self { classes: Vec::new(), sample: Vec::new(), by_candidate: HashMap::new(), matched: HashSet::new() };
        // The CLI does not honour every `!`, so what one leaves out is still worth a Read.
        let mut last_resorts = Vec::new();
        for ((nearest, hits), (_, file)) in ranked {
            let folders = nearest.into_iter().flat_map(Path::ancestors).filter_map(|folder| by_folder.get(folder));
            let mut loaded: BTreeSet<usize> = folders.flatten().copied().collect();
            let mut negated = BTreeSet::new();
            // The last glob that matches decides.
            for Scope { candidate, written } in hits.into_iter().map(|hit| &scopes[hit]) {
                triggers.matched.insert((*candidate, written.clone()));
                if !written.starts_with('!') {
                    loaded.insert(*candidate);
                } else if loaded.remove(candidate) {
                    negated.insert(*candidate);
                }
            }
            if loaded.len() + negated.len() > 0 && may_hold(site, file) {
                for candidate in &loaded {
                    triggers.by_candidate.entry(*candidate).or_default().push(triggers.classes.len());
                }
                last_resorts.extend(negated.difference(&loaded).map(|candidate| (*candidate, triggers.classes.len())));
                triggers.classes.push(Class { file: file.clone(), candidates: loaded.into_iter().collect() });
            }
        }
        for (candidate, class) in last_resorts {
            triggers.by_candidate.entry(candidate).or_default().push(class);
        }
        let unmatched = |(index, one): &(usize, &Candidate)| {
            one.kind == Kind::Rule && triggers.of(*index).next().is_none() && !one.globs().is_empty()
        };
        if candidates().any(|candidate| unmatched(&candidate)) {
            triggers.sample = sample(site, inventory);
        }
        triggers
    }

    pub fn of(&self, candidate: usize) -> impl Iterator<Item = &Class> {
        self.by_candidate.get(&candidate).into_iter().flatten().map(|&class| &self.classes[class])
    }

    pub fn matches_a_file(&self, candidate: usize, glob: &str) -> bool {
        self.matched.contains(&(candidate, glob.to_owned()))
    }
}

/// Spread evenly over the folders and extensions.
fn sample(site: &Site, inventory: &Inventory) -> Vec<Class> {
    let mut seen = HashSet::new();
    let files = inventory.listing.files.iter().filter(|file| seen.insert((parent(file), file.extension())));
    let files: Vec<_> = files.collect();
    let spread = files.iter().step_by(files.len().div_ceil(SAMPLE).max(1));
    let readable = spread.filter(|file| is_readable(site, inventory, file));
    readable.map(|&file| Class { file: file.clone(), candidates: Vec::new() }).collect()
}

/// A file that one of `globs` matches, were they `one`'s.
pub fn first_match<'a>(
    site: &Site,
    inventory: &'a Inventory,
    one: &Candidate,
    globs: &[String],
) -> Option<&'a PathBuf> {
    let matches = matcher(site, one, globs);
    inventory.listing.files.par_iter().find_first(|file| matches(file) && is_readable(site, inventory, file))
}

/// Tells whether one of `globs` matches a file, were they `one`'s. Those with a `!` are left out.
pub fn matcher<'a>(site: &'a Site, one: &Candidate, globs: &[String]) -> impl Fn(&Path) -> bool + use<'a> {
    let wanted = globs.iter().filter(|glob| !glob.starts_with('!')).flat_map(|glob| readings(site, one, glob));
    let index = GlobIndex::new(&wanted.collect::<Vec<_>>());
    move |file| !index.matches(&from_top(site, file)).is_empty()
}

fn from_top<'f>(site: &Site, file: &'f Path) -> Cow<'f, str> {
    file.strip_prefix(&site.top).unwrap_or(file).to_string_lossy()
}

pub fn is_readable(site: &Site, inventory: &Inventory, file: &Path) -> bool {
    awkwardness(site, inventory, file, false) < 3 && may_hold(site, file)
}

/// The lower, the surer a Read of it is to go through and to hide nothing.
fn awkwardness(site: &Site, inventory: &Inventory, file: &Path, made_up: bool) -> u8 {
    let extension = name(file).rsplit('.').next().unwrap_or_default();
    match () {
        () if is_settings(file) || !file.starts_with(&site.cwd) || name(file).contains(['{', '\n']) => 5,
        () if name(file).starts_with(".git") || name(file).is_empty() => 5,
        // The CLI does not send again what the model has just read.
        () if inventory.replica.0.contains_key(file) => 4,
        () if NOT_TEXT.split(' ').any(|other| other.eq_ignore_ascii_case(extension)) => 3,
        () if made_up => 2,
        () => (name(file).starts_with('.') || !name(file).contains('.')).into(),
    }
}

/// A `paths` entry is read like a line of `.gitignore`, with braces and without regard to case.
fn readings(site: &Site, one: &Candidate, written: &str) -> [String; 2] {
    let glob = written.trim_start_matches('!');
    let glob = glob.strip_suffix("/**").unwrap_or(glob).trim_end_matches('/');
    let base = globset::escape(&one.base.strip_prefix(&site.top).unwrap_or(Path::new("")).to_string_lossy());
    let base = if base.is_empty() { base } else { base + "/" };
    let anywhere = if glob.contains('/') && one.base.starts_with(&site.top) { "" } else { "**/" };
    let whole = format!("{base}{anywhere}{}", glob.trim_start_matches('/'));
    [format!("{whole}/**"), whole]
}
