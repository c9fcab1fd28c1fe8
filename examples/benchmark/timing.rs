//! Times a process, telling its own CPU time from that of its children. Linux only.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

/// Linux reports CPU time in hundredths of a second.
const TICKS: f64 = 100.0;

#[derive(Clone, Copy, Default)]
pub struct Timing {
    pub wall: f64,
    pub children_cpu: f64,
}

/// Exit 1 is a finding; anything above it would be the time of a failure.
pub fn once(command: &mut Command) -> Timing {
    let started = Instant::now();
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("the program starts");
    // Until it is reaped, the kernel still shows its accounts.
    waitid(WaitId::Pid(Pid::from_child(&child)), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).expect("it ends");
    let wall = started.elapsed().as_secs_f64();
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", child.id())).expect("this is Linux");
    let ticks = stat.split_whitespace().skip(15).take(2).map(|ticks| ticks.parse::<f64>().expect("a count of ticks"));
    assert!(matches!(child.wait().expect("it ended").code(), Some(0 | 1)), "{command:?} failed");
    Timing { wall, children_cpu: ticks.sum::<f64>() / TICKS }
}

/// The median run of each command, taken in turns so that all meet the same machine.
pub fn medians<const N: usize>(rounds: usize, commands: [&dyn Fn() -> Command; N]) -> [Timing; N] {
    let rounds: Vec<[Timing; N]> = (0..rounds).map(|_| commands.map(|command| once(&mut command()))).collect();
    std::array::from_fn(|index| {
        let mut own: Vec<Timing> = rounds.iter().map(|round| round[index]).collect();
        own.sort_by(|a, b| a.wall.total_cmp(&b.wall));
        own[own.len() / 2]
    })
}

/// Resident megabytes and open files, every `period`, with the command's output.
pub fn watch(command: &mut Command, period: Duration) -> (Vec<(u64, usize)>, Vec<u8>) {
    let output = tempfile::NamedTempFile::new().expect("a temp file");
    let stdout = output.reopen().expect("a temp file");
    let mut child = command.stdout(stdout).stderr(Stdio::null()).spawn().expect("the program starts");
    let mut samples = Vec::new();
    while child.try_wait().expect("it runs").is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let kilobytes =
            status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse::<u64>().ok());
        let files = std::fs::read_dir(format!("/proc/{}/fd", child.id())).map_or(0, Iterator::count);
        samples.extend(kilobytes.map(|kilobytes| (kilobytes / 1024, files)));
        std::thread::sleep(period);
    }
    assert!(child.wait().expect("it ended").success(), "{command:?} failed");
    (samples, std::fs::read(output.path()).expect("its output"))
}
