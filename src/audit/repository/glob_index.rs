//! Matches a path against thousands of globs. One set of them all would pass the size limit of a regular expression.

use std::collections::HashMap;
use std::sync::Arc;

use globset::{Glob, GlobBuilder, GlobSet};

const GLOBS_A_SET: usize = 100;

/// The globs by the plain folder that they start with, in lower case. What follows that folder is in the sets.
pub struct GlobIndex(HashMap<String, Vec<NumberedSet>>);

/// A set, and the number of each of its globs.
type NumberedSet = (Arc<GlobSet>, Vec<usize>);

impl GlobIndex {
    /// Globs are numbered in the order given, and ignore case. One that is not valid matches nothing.
    pub fn new(globs: &[String]) -> Self {
        let mut by_folder: HashMap<String, Vec<(Glob, usize)>> = HashMap::new();
        for (number, glob) in globs.iter().enumerate() {
            let plain = &glob[..glob.find(['*', '?', '[', '{', '\\']).unwrap_or(glob.len())];
            let (folder, rest) = glob.split_at(plain.rfind('/').map_or(0, |slash| slash + 1));
            let rest =
                GlobBuilder::new(rest).literal_separator(true).case_insensitive(true).empty_alternates(true).build();
            by_folder.entry(folder.to_ascii_lowercase()).or_default().extend(rest.map(|rest| (rest, number)));
        }
        // In a monorepo most folders have the same few globs.
        let mut built: HashMap<Vec<Glob>, Option<Arc<GlobSet>>> = HashMap::new();
        let mut set_of = |numbered: &[(Glob, usize)]| {
            let (globs, numbers): (Vec<Glob>, Vec<usize>) = numbered.iter().cloned().unzip();
            let set = built.entry(globs).or_insert_with_key(|globs| GlobSet::new(globs).ok().map(Arc::new));
            Some((set.clone()?, numbers))
        };
        let mut index = HashMap::new();
        for (folder, numbered) in by_folder {
            let sets: &mut Vec<_> = index.entry(folder).or_default();
            for some in numbered.chunks(GLOBS_A_SET) {
                match set_of(some) {
                    Some(set) => sets.push(set),
                    None => sets.extend(some.chunks(1).filter_map(&mut set_of)),
                }
            }
        }
        Self(index)
    }

    /// The numbers of the globs that match, in order.
    pub fn matches(&self, path: &str) -> Vec<usize> {
        let (lower, mut hits) = (path.to_ascii_lowercase(), Vec::new());
        for end in [0].into_iter().chain(path.match_indices('/').map(|(slash, _)| slash + 1)) {
            for (set, numbers) in self.0.get(&lower[..end]).into_iter().flatten() {
                hits.extend(set.matches(&path[end..]).into_iter().map(|hit| numbers[hit]));
            }
        }
        hits.sort_unstable();
        hits
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_start_changes_no_match() {
        let globs = ["Src/**/*.ts", "**/api/*", "src/api/a.ts", "src/{api/a,b}.ts", "src/**", "src/*.ts", "a[", "*.ts"];
        let index = GlobIndex::new(&globs.map(String::from));
        assert_eq!(index.matches("src/API/a.ts"), [0, 1, 2, 3, 4]);
        assert_eq!(index.matches("src/b.ts"), [0, 3, 4, 5]);
        assert_eq!(index.matches("lib/src/b.ts"), [0; 0]);
    }

    #[test]
    fn each_of_thousands_of_globs_matches_its_own_file() {
        for start in ["packages", "**"] {
            let globs: Vec<String> = (0..4000).map(|number| format!("{start}/p{number}/src/**/*.{{ts,rs}}")).collect();
            assert_eq!(GlobIndex::new(&globs).matches("packages/p3999/src/a/b.rs"), [3999], "{start}");
        }
    }
}
