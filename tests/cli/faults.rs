//! A CLI, a machine or a user that goes wrong must never yield a measurement, nor leave anything behind.

use std::process::{Child, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use crate::measure::ONE_FILE;
use crate::support::{Bench, NEW, Ran};

const SAYS_VERSION: &str = r#"[ "$1" = --version ] && { echo '2.1.358 (Claude Code)'; exit; }"#;
const SUCCEEDS: &str = r#"while read -r _; do echo '{"type":"result","subtype":"success","result":"OK"}'; done"#;

pub fn wait_until(what: &str, done: impl Fn() -> bool) {
    let happened = (0..12_000).any(|_| {
        done() || {
            std::thread::sleep(Duration::from_millis(10));
            false
        }
    });
    assert!(happened, "gave up waiting until {what}");
}

pub fn signal(child: &mut Child, signal: Signal) -> Option<i32> {
    kill_process(Pid::from_child(child), signal).unwrap();
    child.wait().unwrap().code()
}

/// A process that nobody has waited for yet is dead too.
pub fn is_alive(id: &str) -> bool {
    let is_zombie = std::fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| stat.contains(") Z"));
    test_kill_process(Pid::from_raw(id.parse().unwrap()).unwrap()).is_ok() && !is_zombie
}

#[test]
fn a_cli_that_crashes_hangs_or_sends_nothing_gives_no_table() {
    let bench = Bench::new();
    let erring = r#"read -r _; echo '{"type":"result","subtype":"success","is_error":true,"result":"API Error: 500"}'"#;
    let faults = [
        ("crashes", "echo 'Error: out of cheese' >&2; exit 7", "out of cheese"),
        ("dies", "kill -SEGV $$", "signal: 11"),
        ("hangs", "exec sleep 600", "timed out"),
        ("silent", "exit 0", "ended before it answered"),
        ("pretends", SUCCEEDS, "never ran"),
        ("errs", erring, "API Error: 500"),
    ];
    for (name, fault, reason) in faults {
        let count = bench.path(&format!("{name}.count"));
        bench.script(name, &format!("{SAYS_VERSION}\necho >> '{}'\n{fault}", count.display()));
        let timeout = if name == "hangs" { "4" } else { "120" };
        let ran = bench.run(&["measure", "--cli", &format!("./{name}"), "--timeout", timeout, "--jobs", "3"]);
        assert_eq!(ran.exits(3).says(reason).stdout, "");
        assert!(std::fs::read(count).unwrap().len() <= 6, "{name} was not given up");
    }
    bench.script("no-version", "exit 1");
    bench.run(&["measure", "--cli", "./no-version"]).exits(4).says("--version");
    assert_eq!(bench.files("tmp"), [""; 0]);
}

#[test]
fn a_session_without_a_transcript_is_rejected() {
    let bench = Bench::new();
    let real = bench.program(NEW);
    bench.script("forgetful", &format!("'{}' \"$@\"; rm -rf \"$HOME/.claude/projects\"", real.display()));
    bench.run(&["verify", "memory-index", "--cli", "./forgetful"]).exits(3).says("the transcript lacks the reply");
}

#[test]
fn a_transcript_out_of_order_is_read_by_its_links_or_else_rejected() {
    let bench = Bench::new();
    let real = bench.program(NEW);
    let verify = |edit: &str| {
        let reversed = format!(r#"sed '{edit}' "$f" | sed -n '1!G;h;$p' > "$f.new" && mv "$f.new" "$f""#);
        let each = format!(r#"for f in "$HOME"/.claude/projects/*/*.jsonl; do {reversed}; done; true"#);
        bench.script("unruly", &format!("'{}' \"$@\"\n{each}", real.display()));
        bench.run(&["verify", "nested-on-read", "--cli", "./unruly"])
    };
    verify("").exits(0).says("1 passed");
    verify("s/parentUuid/unlinked/").exits(3).says("in another order than they were sent");
}

#[test]
fn a_transcript_that_differs_from_the_requests_is_inconclusive() {
    let bench = Bench::new();
    let real = bench.program(NEW);
    let tamper = r#"for f in "$HOME"/.claude/projects/*/*.jsonl; do grep -v '"type":"instructions"' "$f" > "$f.new" && mv "$f.new" "$f"; done; true"#;
    bench.script("tampering", &format!("'{}' \"$@\"\n{tamper}", real.display()));
    bench
        .run(&["verify", "memory-index", "--cli", "./tampering"])
        .exits(3)
        .says("the request has `index` and the transcript does not");
    bench.write("one.toml", ONE_FILE);
    let measured = bench.run(&["measure", "one.toml", "--cli", "./tampering", "--runs", "1", "--warmup", "0"]);
    assert_eq!(measured.exits(3).says("the transcript and the requests disagree").stdout, "");
}

#[test]
fn an_interruption_ends_every_process_and_keeps_finished_results() {
    for stop in [Signal::INT, Signal::TERM] {
        let bench = Bench::new();
        let pid_file = bench.path("pid");
        // The longer scenario starts first.
        let quick = "[[steps]]\nid = \"a\"\nprompt = \"A\"\n[[steps]]\nid = \"b\"\nprompt = \"B\"\n";
        bench.write("set/quick.toml", format!("{ONE_FILE}{quick}"));
        let stubborn = format!("trap '' TERM; echo $$ > {0}.new; mv {0}.new {0}; exec sleep 600", pid_file.display());
        bench.write("stubborn.sh", stubborn);
        let step = format!("tool = \"Bash\"\ninput = {{ command = \"sh {}\" }}", bench.path("stubborn.sh").display());
        bench.write("set/stuck.toml", format!("{ONE_FILE}[[steps]]\nid = \"wait\"\n{step}\n"));
        let args = ["verify", "set", "--cli", NEW, "--jobs", "1", "--out", "out"];
        let mut rig = bench.command(&args).stderr(Stdio::null()).spawn().unwrap();
        wait_until("the step runs", || pid_file.exists());
        assert_eq!(signal(&mut rig, stop), Some(130));
        let step_process = std::fs::read_to_string(pid_file).unwrap();
        wait_until("the step's process is gone", || !is_alive(step_process.trim()));
        assert_eq!(bench.files("tmp"), [""; 0]);
        let saved = bench.run(&["diff", "out", "out", "--format", "md"]).exits(0);
        saved.says("0 changes in loading, over 1 scenario.");
    }
}

#[test]
fn a_missing_program_is_named() {
    let bench = Bench::new();
    bench.run(&["releases", "fetch", NEW, "2.0.62"]).exits(0);
    let no_programs = bench.path("tmp");
    bench.run_with(&["verify", "above-git-root", "--cli", NEW], &[("PATH", &no_programs)]).exits(4).says("needs git");
    bench
        .run_with(&["verify", "memory-index", "--cli", "2.0.62"], &[("PATH", &no_programs)])
        .exits(4)
        .says("needs node");
    bench.run_with(&["verify", "memory-index", "--cli", NEW], &[("PATH", &no_programs)]).exits(0);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Bench::new().command(&["verify", "--list"]).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error_and_not_a_measurement() {
    let bench = Bench::new();
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    Ran::of(bench.command(&["verify", "--list"]).stdout(full)).exits(4).says("No space left");

    // A limit on a file's size fails writes as a full disk does, and needs no privilege.
    bench.program(NEW);
    bench.write("one.toml", ONE_FILE);
    for (blocks, code, cause) in [(1, 4, "cannot write"), (20, 3, "inconclusive")] {
        let mut limited = bench.around("sh");
        limited
            .args(["-c", &format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$CTXRIG\" measure one.toml --cli {NEW}")]);
        assert_eq!(Ran::of(&mut limited).exits(code).says(cause).stdout, "");
        assert_eq!(bench.files("tmp"), [""; 0]);
    }
}

#[test]
fn a_folder_that_cannot_take_results_is_refused_before_any_trial() {
    let bench = Bench::new();
    bench.write("a-file", "");
    bench.run(&["measure", "--out", "a-file/out", "--cli", "./never-run"]).exits(2).says("cannot save results");
}

#[test]
fn an_ordinary_user_can_measure_from_a_read_only_cache() {
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::process::CommandExt;
    const NOBODY: u32 = 65534;

    let bench = Bench::new();
    bench.write("one.toml", ONE_FILE);
    bench.program(NEW);
    let copy =
        format!("mkdir -p cache/releases && cp -R \"$CTXRIG_CACHE/releases/{NEW}\" cache/releases && cp \"$CTXRIG\" .");
    assert!(
        bench
            .around("sh")
            .args(["-c", &format!("{copy} && chmod -R a+rX . && chmod -R a-w cache")])
            .status()
            .unwrap()
            .success()
    );
    std::fs::set_permissions(bench.path("tmp"), std::fs::Permissions::from_mode(0o777)).unwrap();
    let run = |release: &str| {
        let mut command = bench.around(bench.path("ctxrig").to_str().unwrap());
        command.args(["measure", "one.toml", "--runs", "1", "--cli", release]).env("CTXRIG_CACHE", bench.path("cache"));
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        Ran::of(&mut command)
    };
    let (cached, other) = (run(NEW), run("2.1.357"));
    assert!(bench.around("chmod").args(["-R", "u+w", "cache"]).status().unwrap().success());
    cached.exits(0).says("at launch");
    other.exits(4).says("set CTXRIG_CACHE");
}

#[test]
fn a_slow_cli_that_found_no_command_is_no_measurement() {
    let bench = Bench::new();
    let scenario = r#"
        expect = [{ probe = "tidy", arrives = "launch" }]
        files."repo/.claude/commands/tidy.md" = { text = "---\ndescription: {probe:tidy}\n---\nTidy up." }
    "#;
    bench.write("command.toml", scenario);
    let real = bench.program(NEW);
    for (name, fault, exit) in [("slow", ":", 0), ("gives-up", "rm -r .claude/commands", 3)] {
        bench.script(name, &format!("{SAYS_VERSION}\nsleep 6\n{fault}\nexec '{}' \"$@\"", real.display()));
        let ran = bench.run(&["verify", "command.toml", "--cli", &format!("./{name}")]).exits(exit);
        assert_eq!(ran.stdout.contains("given up its search of .claude/commands"), exit == 3, "{}", ran.stdout);
        // A wait of this length is not silent, even in a log.
        assert!(ran.stderr.contains("Trials on 2.1.358: 0 of 1 done after"), "{}", ran.stderr);
    }
}
