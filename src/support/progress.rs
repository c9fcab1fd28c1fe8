//! Everything that goes to stderr. A terminal gets bars; a log gets a line now and then, so that no wait is silent.

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::sync::{LazyLock, Mutex, MutexGuard, Once};
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle, WeakProgressBar};

use super::text::{backslashed, defuse, printable};

/// A log's first line comes after the shorter silence, and each later one after the longer.
const FIRST_SILENCE: Duration = Duration::from_secs(2);
const LATER_SILENCE: Duration = Duration::from_secs(10);
const TICK: Duration = Duration::from_millis(120);

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
static LOG: Mutex<Log> = Mutex::new(Log { bars: Vec::new(), due: None });

struct Log {
    bars: Vec<WeakProgressBar>,
    /// When the next line about them is to be written.
    due: Option<Instant>,
}

pub fn note(text: impl Display) {
    let lines: Vec<String> = text.to_string().lines().map(printable).collect();
    log().due = Some(Instant::now() + LATER_SILENCE);
    // A closed stderr is no reason to lose a measurement.
    let _ = BARS.suspend(|| writeln!(std::io::stderr(), "{}", defuse(&lines.join("\n"), backslashed)));
}

/// A workflow command for a CI runner, which a note could not carry. The caller has escaped users' text within it.
pub fn annotate(command: String) {
    let _ = BARS.suspend(|| writeln!(std::io::stderr(), "{}", printable(&command)));
}

/// A bar over `total` units of work, cleared when dropped.
pub fn bar(label: impl Display, total: usize) -> ProgressBar {
    show(ProgressBar::new(total as u64), "{prefix} {bar:30} {pos}/{len} {wide_msg}", label)
}

/// For work of unknown length, cleared when dropped.
pub fn spinner(label: impl Display) -> ProgressBar {
    let spinner = show(ProgressBar::new_spinner(), "{spinner} {prefix} {elapsed} {wide_msg}", label);
    spinner.enable_steady_tick(TICK);
    spinner
}

fn show(bar: ProgressBar, template: &str, label: impl Display) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are constants");
    let bar = BARS.add(bar).with_style(style).with_prefix(printable(&label.to_string()));
    if !std::io::stderr().is_terminal() {
        static WRITER: Once = Once::new();
        WRITER.call_once(|| drop(std::thread::spawn(break_silences)));
        let mut log = log();
        log.bars.retain(|bar| bar.upgrade().is_some());
        log.bars.push(bar.downgrade());
        log.due.get_or_insert(Instant::now() + FIRST_SILENCE);
    }
    bar.with_finish(ProgressFinish::AndClear)
}

fn log() -> MutexGuard<'static, Log> {
    LOG.lock().expect("no holder panics")
}

fn break_silences() {
    loop {
        std::thread::sleep(TICK);
        let states: Vec<String> = match &*log() {
            Log { bars, due: Some(due) } if *due <= Instant::now() => {
                bars.iter().filter_map(WeakProgressBar::upgrade).map(|bar| state_of(&bar)).collect()
            }
            _ => Vec::new(),
        };
        if !states.is_empty() {
            note(states.join("; "));
        }
    }
}

fn state_of(bar: &ProgressBar) -> String {
    let done = bar.length().map(|length| format!(": {} of {length} done", bar.position()));
    format!("{}{} after {} s", bar.prefix(), done.unwrap_or_default(), bar.elapsed().as_secs())
}
