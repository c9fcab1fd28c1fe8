//! A saved audit in a few lines, for a README.

use std::cmp::Reverse;
use std::path::Path;

use serde::Deserialize;

use crate::audit::Loads;
use crate::domain::{Basis, Session};
use crate::output::formats::{Document, Table, Tone};
use crate::support::error::{Blame, Result};
use crate::support::text::{dollars, plural, thousands, word};

const FILES: usize = 4;
const SAVINGS: usize = 3;

/// The keys of `audit --format json` that the block shows. None of them holds a file's text.
#[derive(Deserialize)]
pub struct SavedAudit {
    name: String,
    cli: semver::Version,
    model: String,
    session: Session,
    basis: Basis,
    request_tokens: i64,
    added_tokens: i64,
    dollars: Option<Dollars>,
    files: Vec<File>,
    #[serde(default)]
    savings: Vec<Saving>,
    findings: Vec<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct Dollars {
    turns: usize,
    added_per_thousand: f64,
}

#[derive(Deserialize)]
struct File {
    path: String,
    loads: Loads,
    tokens: Option<i64>,
}

#[derive(Deserialize)]
struct Saving {
    title: String,
    saves: i64,
}

impl SavedAudit {
    pub fn read(path: &Path) -> Result<Self> {
        let doing = format!("cannot use {} as the output of `audit --format json`", path.display());
        let text = std::fs::read_to_string(path).or_usage(&doing)?;
        serde_json::from_str(text.trim_start_matches('\u{feff}')).or_usage(&doing)
    }

    pub fn document(&self) -> Document {
        let mut document = Document::default();
        let money = self.dollars.as_ref().map(|money| {
            format!(": {} per 1,000 sessions of {}", dollars(money.added_per_thousand), plural(money.turns, "turn"))
        });
        let [added, whole] = [self.added_tokens, self.request_tokens].map(thousands);
        document.paragraph(format!(
            "{} adds {added} tokens to a first request of {whole}{}.",
            self.name,
            money.unwrap_or_default()
        ));

        let mut table = Table::new(["file", "loads", "tokens"]);
        for (loads, most) in [(Loads::Launch, FILES), (Loads::OnDemand, 1)] {
            let mut files: Vec<&File> = self.files.iter().filter(|file| file.loads == loads).collect();
            files.sort_by_key(|file| Reverse(file.tokens));
            for file in files.into_iter().take(most) {
                table.row([file.path.clone(), word(&loads), file.tokens.map_or("-".to_owned(), thousands)]);
            }
        }
        document.blocks.extend(Document::from(table).blocks);

        let saving = |saving: &Saving| format!("Saves {} tokens: {}", thousands(saving.saves), saving.title);
        document.list(self.savings.iter().take(SAVINGS).map(saving));
        let never = self.files.iter().filter(|file| file.loads == Loads::Never).count();
        let measured = self.files.iter().filter(|file| file.loads != Loads::Unmeasured).count();
        let (files, findings) = (plural(measured, "file"), plural(self.findings.len(), "finding"));
        let origin =
            format!("Claude Code {}, {}, {} session, tokens {}", self.cli, self.model, word(&self.session), self.basis);
        document.toned(Tone::Quiet, format!("In all: {files}, of which {never} never load, and {findings}. {origin}."));
        document
    }
}
