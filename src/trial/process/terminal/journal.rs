//! The rows that a running CLI adds to its transcripts.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::agents::claude::terminal;

pub struct Journal {
    folder: PathBuf,
    /// How many bytes of each file have been read.
    offsets: HashMap<PathBuf, u64>,
    seen: HashSet<String>,
    /// Each row that was read or named as a parent, and whether it was read.
    linked: HashMap<String, bool>,
}

impl Journal {
    /// The rows that are there already are not new.
    pub fn new(folder: PathBuf) -> Self {
        let mut journal = Self { folder, offsets: HashMap::new(), seen: HashSet::new(), linked: HashMap::new() };
        journal.new_rows();
        journal
    }

    /// The main conversation's rows since the last call.
    pub fn new_rows(&mut self) -> Vec<Value> {
        let entries = walkdir::WalkDir::new(&self.folder).max_depth(2).sort_by_file_name().into_iter().flatten();
        let mut rows = Vec::new();
        for file in entries.filter(|entry| entry.path().extension().is_some_and(|extension| extension == "jsonl")) {
            let added = self.whole_new_lines(file.path()).unwrap_or_default();
            rows.extend(added.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()));
        }
        for [id, parent] in rows.iter().map(terminal::links) {
            self.linked.extend(id.map(|id| (id.to_owned(), true)));
            if let Some(parent) = parent {
                self.linked.entry(parent.to_owned()).or_insert(false);
            }
        }
        rows.retain(|row| terminal::row_id(row).is_some_and(|id| self.seen.insert(id.to_owned())));
        rows
    }

    /// Whether no row that has been read follows one that is not yet written.
    pub fn has_no_gap(&self) -> bool {
        self.linked.values().all(|is_read| *is_read)
    }

    fn whole_new_lines(&mut self, path: &Path) -> std::io::Result<Vec<u8>> {
        let offset = self.offsets.entry(path.to_owned()).or_default();
        let mut file = File::open(path)?;
        // The CLI may have rewritten the file without some rows.
        if file.metadata()?.len() < *offset {
            *offset = 0;
        }
        file.seek(SeekFrom::Start(*offset))?;
        let mut added = Vec::new();
        file.read_to_end(&mut added)?;
        added.truncate(memchr::memrchr(b'\n', &added).map_or(0, |end| end + 1));
        *offset += added.len() as u64;
        Ok(added)
    }
}
