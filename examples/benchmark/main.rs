//! Times each command through the binary, beside its baseline. Run it with `scripts/benchmark.sh`.

mod audits;
mod timing;
mod transcripts;
mod trials;

use std::path::{Path, PathBuf};
use std::process::Command;

use clap::{Parser, ValueEnum};
use ctxrig::output::formats::{Table, markdown};
use tempfile::TempDir;
use timing::{Timing, medians, once};

const CLI: &str = "2.1.358";
const OLDER_CLI: &str = "2.1.273";
const FORMATS: [&str; 5] = ["table", "json", "csv", "md", "html"];

/// Prints the tables of docs/speed.md, one for each section as it ends.
#[derive(Parser)]
struct Args {
    /// [default: all but `build` and `ci`]
    sections: Vec<Section>,
    /// A build of the last release, to compare with
    #[arg(long, value_name = "PROGRAM")]
    before: Option<PathBuf>,
    /// A git repository for the sections `repositories`, `against` and `questions`; it is only read. Repeatable
    #[arg(long = "repository", value_name = "FOLDER")]
    repositories: Vec<PathBuf>,
    /// Real transcripts, which the section `transcripts` repeats to 400 MB. Repeatable
    #[arg(long, value_name = "FOLDER")]
    real_rows: Vec<PathBuf>,
    /// Runs of each command [default: 1 to 9, by how long it takes]
    #[arg(long)]
    rounds: Option<std::num::NonZero<usize>>,
    /// The build to time
    #[arg(long, value_name = "PROGRAM", default_value = "target/release/ctxrig")]
    ctxrig: PathBuf,
    #[arg(long, value_name = "PROGRAM")]
    ccusage: PathBuf,
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
enum Section {
    /// measure, verify and diff under `-p`
    Headless,
    /// measure, verify and a sweep in the terminal UI
    Interactive,
    /// The same as a subscriber
    Subscriber,
    Fetch,
    /// audit on generated repositories, and on ten times the input
    Audit,
    /// audit and audit --quick on each --repository
    Repositories,
    /// audit --against on a change to one file of each --repository
    Against,
    /// The other options of audit on each --repository
    Questions,
    Transcripts,
    /// The commands that run no CLI
    Stored,
    Soak,
    /// A cold release build
    Build,
    /// All of .ci/run
    Ci,
}

/// One section's table in the making.
struct Bench<'a> {
    args: &'a Args,
    table: Table,
    work: TempDir,
}

fn main() {
    let args = Args::parse();
    let is_usual = |section: &&Section| ![Section::Build, Section::Ci].contains(section);
    let usual: Vec<Section> = Section::value_variants().iter().filter(is_usual).copied().collect();
    once(Command::new(&args.ctxrig).args(["releases", "fetch", CLI, OLDER_CLI]));
    for section in if args.sections.is_empty() { &usual } else { &args.sections } {
        eprintln!("{section:?}");
        let header = ["command", "input", "seconds", "baseline", "its seconds", "times as fast", "note"];
        let mut bench = Bench { args: &args, table: Table::new(header), work: TempDir::new().expect("a temp folder") };
        match section {
            Section::Headless => bench.headless(),
            Section::Interactive => bench.session("interactive"),
            Section::Subscriber => bench.session("subscriber"),
            Section::Fetch => bench.fetch(),
            Section::Audit => bench.generated_repositories(),
            Section::Repositories => args.repositories.iter().for_each(|repository| bench.repository(repository)),
            Section::Against => args.repositories.iter().for_each(|repository| bench.against(repository)),
            Section::Questions => args.repositories.iter().for_each(|repository| bench.questions(repository)),
            Section::Transcripts => bench.transcripts(),
            Section::Stored => bench.stored(),
            Section::Soak => bench.soak(),
            Section::Build => bench.cold_build(),
            Section::Ci => bench.row(".ci/run", "", &once(Command::new("bash").arg(".ci/run")), None, ""),
        }
        println!("{}", markdown::draw(&bench.table.into()));
    }
}

/// Another of the examples.
fn example(name: &str) -> Command {
    Command::new(std::env::current_exe().expect("this program's path").with_file_name(name))
}

fn ctxrig_at(program: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(args).env("CTXRIG_CLI", CLI);
    command
}

fn text(path: &Path) -> &str {
    path.to_str().expect("the path is text")
}

impl Bench<'_> {
    fn ctxrig(&self, args: &[&str]) -> Command {
        ctxrig_at(&self.args.ctxrig, args)
    }

    fn rounds(&self, usual: usize) -> usize {
        self.args.rounds.map_or(usual, usize::from)
    }

    fn time(&self, rounds: usize, args: &[&str]) -> Timing {
        let [timing] = medians(self.rounds(rounds), [&|| self.ctxrig(args)]);
        timing
    }

    fn row(&mut self, command: &str, input: &str, timing: &Timing, baseline: Option<(&str, f64)>, note: &str) {
        let seconds = |wall: f64| if wall < 1.0 { format!("{wall:.3}") } else { format!("{wall:.1}") };
        let compared = |(name, wall): (&str, f64)| [name.into(), seconds(wall), format!("{:.2}", wall / timing.wall)];
        let ours = [command.to_owned(), input.to_owned(), seconds(timing.wall)];
        let theirs = baseline.map(compared).unwrap_or_default();
        self.table.row(ours.into_iter().chain(theirs).chain([note.to_owned()]));
    }

    /// Against the CPU time of the processes that the rig ran, spread over the cores.
    fn against_the_floor(&mut self, input: &str, rounds: usize, args: &[&str]) {
        let timing = self.time(rounds, args);
        let note = format!("the rig adds {:.1}% to their CPU time", 100.0 * timing.own_cpu / timing.children_cpu);
        self.row(args[0], input, &timing, Some(("floor", timing.children_cpu / cores() as f64)), &note);
    }

    /// Against the last release, if a build of it was given.
    fn against_before(&mut self, input: &str, rounds: usize, args: &[&str]) {
        let Some(before) = &self.args.before else {
            return self.row(args[0], input, &self.time(rounds, args), None, "");
        };
        let [ours, theirs] = medians(self.rounds(rounds), [&|| self.ctxrig(args), &|| ctxrig_at(before, args)]);
        self.row(args[0], input, &ours, Some(("last release", theirs.wall)), "");
    }

    fn fetch(&mut self) {
        let fresh = || TempDir::new_in(self.work.path()).expect("a temp folder").keep();
        let ours = || {
            let mut command = self.ctxrig(&["releases", "fetch", CLI]);
            command.env("CTXRIG_CACHE", fresh());
            command
        };
        let by_hand = || {
            let mut command = Command::new("sh");
            let script = format!("npm pack --cache npm @anthropic-ai/claude-code-linux-x64@{CLI} && tar xzf ./*.tgz");
            command.args(["-c", &script]).current_dir(fresh());
            command
        };
        let [ours, by_hand] = medians(self.rounds(3), [&ours, &by_hand]);
        self.row("releases fetch", CLI, &ours, Some(("npm pack and tar", by_hand.wall)), "");
    }

    fn stored(&mut self) {
        let (site, results) = (self.work.path().join("site"), self.work.path().join("results"));
        once(Command::new("cp").args(["-r", "results", text(&results)]));
        self.against_before("", 9, &["--help"]);
        let search = ["bisect", "launch", "--from", "2.0.62", "--to", CLI, "--stride", "10", "--out", text(&results)];
        let small_site = self.work.path().join("small-site");
        let cases: [(&str, &[&str]); 3] = [
            ("two stored releases", &["report", "tests/stored/format-1", "--out", text(&small_site)]),
            ("the committed history", &["report", "results", "--out", text(&site)]),
            ("one topic, all stored", &search),
        ];
        for (input, args) in cases {
            self.row(args[0], input, &self.time(5, args), None, "");
        }
        for format in FORMATS {
            let timing = self.time(5, &["diff", "results/2.1.268", "results/2.1.358", "--format", format]);
            self.row("diff", &format!("two stored releases, as {format}"), &timing, None, "");
        }
    }

    fn cold_build(&mut self) {
        let mut build = Command::new("cargo");
        build.args(["build", "--locked", "--release"]);
        build.env("CARGO_TARGET_DIR", self.work.path()).env("CARGO_BUILD_BUILD_DIR", self.work.path());
        self.row("cargo build --release", "cold", &once(&mut build), None, "");
    }
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
