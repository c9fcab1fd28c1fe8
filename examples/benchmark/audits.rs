//! `audit` on generated and on real repositories.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::timing::{Timing, medians, once, peak_megabytes};
use crate::{Bench, CLI, FORMATS, OLDER_CLI, ctxrig_at, example, text};

impl Bench<'_> {
    pub fn generated_repositories(&mut self) {
        let small = self.generate("small");
        let input = "50 files, 10 of memory";
        self.against_the_floor(input, 3, &["audit", text(&small)]);
        for format in FORMATS {
            let timing = self.time(3, &["audit", text(&small), "--quick", "--format", format]);
            self.row("audit --quick", &format!("{input}, as {format}"), &timing, None, "");
        }
        self.against_before(
            &format!("{input}, two releases"),
            1,
            &["audit", text(&small), "--cli", OLDER_CLI, "--cli", CLI],
        );

        let (one, ten) = (self.generate("rules"), self.generate("many-rules"));
        let quick = |repository: &Path| self.ctxrig(&["audit", text(repository), "--quick"]);
        let [of_one, of_ten] = medians(self.rounds(1), [&|| quick(&one), &|| quick(&ten)]);
        let note =
            format!("{:.1} times as long; peak {} MB", of_ten.wall / of_one.wall, peak_megabytes(&mut quick(&ten)));
        self.row("audit --quick", "200 rules, 100 skills, 10,000 files", &of_one, None, "");
        self.row("audit --quick", "ten times that", &of_ten, None, &note);
    }

    fn generate(&self, size: &str) -> PathBuf {
        let repository = self.work.path().join(size);
        once(example("audit_corpus").args([size, text(&repository), "--seed", "77"]));
        repository
    }

    pub fn repository(&mut self, repository: &Path) {
        let args = ["audit", text(repository), "--format", "json"];
        let default = || self.ctxrig(&args);
        let quick = || self.ctxrig(&[&args[..], &["--quick"]].concat());
        let (default, quick, before) = match &self.args.before {
            Some(before) => {
                let [default, quick, before] =
                    medians(self.rounds(3), [&default, &quick, &|| ctxrig_at(before, &args)]);
                (default, quick, Some(before))
            }
            None => {
                let [default, quick] = medians(self.rounds(3), [&default, &quick]);
                (default, quick, None)
            }
        };
        let baseline = before.as_ref().map(|before| ("last release", before.wall));
        let since_release = before.as_ref().map(|before| differences(&default, before, "the last release"));
        self.row("audit", &name_of(repository), &default, baseline, &since_release.unwrap_or_default());
        self.row(
            "audit --quick",
            &name_of(repository),
            &quick,
            baseline,
            &differences(&quick, &default, "the default"),
        );
    }

    /// In a copy, one line is added to the memory file nearest the top.
    pub fn against(&mut self, repository: &Path) {
        let copy = self.work.path().join(name_of(repository));
        once(Command::new("git").args(["clone", "--quiet", text(repository), text(&copy)]));
        let edited = copy.join(topmost_memory(&copy));
        // A link could lead out of the copy.
        let inside = |path: &PathBuf| path.starts_with(copy.canonicalize().expect("the copy exists"));
        let edited = edited.canonicalize().ok().filter(inside).unwrap_or_else(|| copy.join("CLAUDE.local.md"));
        let mut file = std::fs::File::options().append(true).create(true).open(edited).expect("a memory file");
        writeln!(file, "\nRun the tests before each commit.").expect("room for a line");
        let timing = self.time(3, &["audit", text(&copy), "--against", "HEAD"]);
        self.row("audit --against", &format!("{}, one file changed", name_of(repository)), &timing, None, "");
    }

    pub fn questions(&mut self, repository: &Path) {
        let memory = topmost_memory(repository);
        let cases: [&[&str]; 5] = [
            &["--all", "--format", "html"],
            &["--patch"],
            &["--why", &memory],
            &["--scenario", &memory],
            &["--quick", "--touch", "src/new.ts", "--compact", "--subagent"],
        ];
        for options in cases {
            let timing = self.time(1, &[&["audit", text(repository)], options].concat());
            self.row(&format!("audit {}", options.join(" ")), &name_of(repository), &timing, None, "");
        }
    }
}

fn topmost_memory(repository: &Path) -> String {
    let tracked =
        once(Command::new("git").args(["-C", text(repository), "ls-files", "-z", "*CLAUDE.md", "*AGENTS.md"]));
    let tracked = String::from_utf8_lossy(&tracked.stdout);
    let topmost = tracked.split_terminator('\0').min_by_key(|path| (path.len(), !path.ends_with("CLAUDE.md")));
    topmost.unwrap_or("CLAUDE.md").to_owned()
}

fn name_of(repository: &Path) -> String {
    let whole = repository.canonicalize().expect("the repository exists");
    whole.file_name().unwrap_or_default().display().to_string()
}

/// Whether speed came from a weaker answer.
fn differences(ours: &Timing, theirs: &Timing, whose: &str) -> String {
    let (ours, theirs) = (files_of(ours), files_of(theirs));
    let differing = |key: &str| {
        theirs.iter().filter(|(path, file)| ours.get(*path).is_none_or(|own| own[key] != file[key])).count()
    };
    format!(
        "of {} files in {whose}, {} load and {} count otherwise",
        theirs.len(),
        differing("loads"),
        differing("tokens")
    )
}

fn files_of(audit: &Timing) -> BTreeMap<String, Value> {
    let audit: Value = serde_json::from_slice(&audit.stdout).expect("an audit's JSON");
    let files = audit["files"].as_array().expect("a list of files");
    files.iter().map(|file| (file["path"].to_string(), file.clone())).collect()
}
