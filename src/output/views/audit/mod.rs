//! A repository's bill: on one screen, or in full.

mod advice;
mod answers;
mod bill;
pub mod comment;
mod files;
pub mod findings;
pub mod matrix;

use serde::Serialize;

use crate::audit::{Audit, Baseline, Comparison, Entry, Kind, Line, Loads};
use crate::domain::Basis;
use crate::output::formats::{Document, Render, Table, Tone};
use crate::support::text::{thousands, word};

/// The rows of each list that the short view shows.
const FILES: usize = 8;
const ITEMS: usize = 6;
const GAPS: usize = 3;

/// An audit with every file, finding and patch.
#[derive(Serialize)]
pub struct InFull<'a>(pub &'a Audit);

impl Render for Audit {
    fn title(&self) -> String {
        format!("What {} costs in Claude Code, {}", self.name, self.provenance.time.strftime("%Y-%m-%d"))
    }

    fn document(&self) -> Document {
        View { audit: self, full: false }.document()
    }

    fn tidy(&self) -> Table {
        let header = "cli,model,path,kind,loads,bytes,tokens,listing_tokens,copies,cut,trigger,imported_by,note";
        let mut table = Table::new(header.split(','));
        for entry in &self.files {
            let named =
                [self.cli.to_string(), self.model.clone(), entry.path.clone(), word(&entry.kind), word(&entry.loads)];
            let counts = [Some(entry.bytes), entry.tokens, Some(entry.listing_tokens), Some(entry.copies.into())];
            let counts = counts.map(|count| count.map(|count| count.to_string()));
            let rest =
                [Some(entry.cut.to_string()), entry.trigger.clone(), entry.imported_by.clone(), entry.note.clone()];
            table.row(named.into_iter().chain(counts.into_iter().chain(rest).map(Option::unwrap_or_default)));
        }
        table
    }
}

impl Render for InFull<'_> {
    fn title(&self) -> String {
        self.0.title()
    }

    fn document(&self) -> Document {
        View { audit: self.0, full: true }.document()
    }

    fn tidy(&self) -> Table {
        self.0.tidy()
    }
}

struct View<'a> {
    audit: &'a Audit,
    full: bool,
}

impl View<'_> {
    fn document(&self) -> Document {
        let (audit, mut document) = (self.audit, Document::default());
        for problem in audit.breaches.iter().chain(&audit.doubts) {
            document.toned(Tone::Bad, problem);
        }
        advice::stories(audit, &mut document);
        if !self.full && !audit.advice.why.is_empty() {
            document.section("Answers", answers::sentences(audit));
            document.toned(Tone::Quiet, caption(audit));
            return document;
        }
        self.bill(&mut document);
        for comparison in &audit.comparisons {
            self.comparison(&mut document, comparison);
        }
        audit.notes.iter().for_each(|note| document.paragraph(note));
        // One screen has room for the largest files. The whole table would push all else out of sight.
        if !self.full {
            self.files(&mut document);
        }
        advice::headings(audit, self.full, &mut document);
        self.levers(&mut document);
        document.section("Answers", answers::sentences(audit));
        advice::savings(audit, self.full, &mut document);
        findings::write(audit, self.full, &mut document);
        self.chart(&mut document);
        document.section("Not measured", self.gaps());
        document.section("Broken trials", audit.failures.clone());
        if self.full {
            self.files(&mut document);
            advice::patches(audit, &mut document);
        }
        document.toned(Tone::Quiet, caption(audit));
        document
    }

    /// Every hook, plugin, server and setting is named. Of files and folders there can be many.
    fn gaps(&self) -> Vec<String> {
        let mut gaps: Vec<&Entry> = self.audit.files.iter().filter(|entry| entry.loads == Loads::Unmeasured).collect();
        gaps.sort_by_key(|gap| gap.kind == Kind::Folder);
        let (named, others): (Vec<&Entry>, Vec<&Entry>) = gaps.iter().partition(|gap| gap.kind.is_configuration());
        let line = |gap: &Entry| format!("{}: {}", gap.path, gap.note.as_deref().unwrap_or_default());
        [
            self.first(FILES, named.into_iter().map(line).collect()),
            self.first(GAPS, others.into_iter().map(line).collect()),
        ]
        .concat()
    }

    fn first(&self, most: usize, items: Vec<String>) -> Vec<String> {
        if self.full { items } else { shortened(most, items) }
    }

    fn comparison(&self, document: &mut Document, comparison: &Comparison) {
        let [before, after] = [comparison.launch_tokens_before, comparison.launch_tokens_after].map(thousands);
        let now_added = thousands(self.audit.added_tokens);
        let added =
            comparison.added_tokens_before.map(|added| format!(", {} to {now_added} added in all", thousands(added)));
        let added = added.unwrap_or_default();
        document.heading(format!("Against {}: {before} to {after} tokens at launch{added}", comparison.against));
        let side = |line: &Option<Line>| match line {
            Some(line) if line.loads == Loads::Unmeasured => "unmeasured".to_owned(),
            Some(line) if line.listing_tokens > 0 => {
                format!("{} ({}, {} listed)", word(&line.loads), figure(line.tokens), line.listing_tokens)
            }
            Some(line) => format!("{} ({})", word(&line.loads), figure(line.tokens)),
            None => "absent".to_owned(),
        };
        let mut changes: Vec<_> = comparison.changes.iter().collect();
        changes.sort_by_key(|change| !change.moved());
        let lines = changes.iter().map(|one| match [side(&one.before), side(&one.after)] {
            [before, after] if before == after => format!("{}: changed, and {after}", one.path),
            [before, after] => format!("{}: {before} to {after}", one.path),
        });
        document.list(self.first(ITEMS, lines.chain(changes.is_empty().then(|| "No file changed.".into())).collect()));
    }
}

fn shortened(most: usize, mut items: Vec<String>) -> Vec<String> {
    if items.len() > most + 1 {
        let rest = items.split_off(most).len();
        items.push(format!("and {rest} more, which --all shows"));
    }
    items
}

fn caption(audit: &Audit) -> String {
    let singly = if audit.basis == Basis::Estimated { "" } else { " (single files: estimated locally)" };
    let start = if audit.cwd == "." { String::new() } else { format!(", started in {}", audit.cwd) };
    let scope = match audit.with_user {
        true => "The user's memory and the folders above count.",
        false => "Only the repository counts; --with-user adds your own memory.",
    };
    format!("{}{singly}{start}. {scope}", audit.provenance.caption(&audit.model))
}

fn figure(tokens: Option<u64>) -> String {
    tokens.map_or("-".to_owned(), |tokens| thousands(tokens as i64))
}

impl Baseline {
    /// What loads, in the order of an audit, and the launch total.
    pub fn table(&self) -> Table {
        let mut lines: Vec<&Line> = self.files.iter().filter(|line| line.loads < Loads::Never).collect();
        lines.sort_by_key(|line| (line.loads, std::cmp::Reverse(line.tokens)));
        let mut table = Table::new(["file", "kind", "loads", "tokens", "at launch"]);
        for line in lines {
            table.row([
                line.path.clone(),
                word(&line.kind),
                word(&line.loads),
                figure(line.tokens),
                thousands(line.at_launch()),
            ]);
        }
        table.row(["All, with the preamble", "", "", "", &thousands(self.launch_tokens)]);
        table
    }
}
