//! The terminal UI and the subscriber's session, on the real CLI.

mod cache;

use rustix::process::Signal;
use serde_json::Value;

use crate::faults::{is_alive, signal, wait_until};
use crate::support::{Bench, NEW};

/// Every kind of turn that the rig types, a refused call and a new process.
const LONG_SESSION: &str = r#"
steps = [
  { id = "read", tool = "Read", input = { file_path = "{root}/repo/src/a.txt" } },
  { id = "refused", tool = "Bash", input = { command = "touch b" }, allow = false, may_fail = true },
  { write = { "repo/CLAUDE.md" = { text = "{probe:edited}\n" } } },
  { id = "next", prompt = "Go on.\nOn a second line." },
  { id = "compact", compact = true },
  { id = "resume", resume = true },
  { id = "clear", command = "/clear" },
]
expect = [
  { probe = "project", arrives = "launch" },
  { probe = "nested", arrives = "read", copies = { clear = 0 } },
  { probe = "edited", arrives = "next" },
]
[files]
"repo/CLAUDE.md" = { text = "{probe:project}\n" }
"repo/src/CLAUDE.md" = { text = "{probe:nested}\n" }
"repo/src/a.txt" = { text = "A.\n" }
"#;

pub fn stored_run(bench: &Bench, folder: &str) -> Value {
    let file = bench.files(folder).into_iter().find(|file| file.contains("/verify-")).unwrap();
    serde_json::from_slice(&std::fs::read(bench.path(folder).join(file)).unwrap()).unwrap()
}

#[test]
fn the_ui_plays_every_kind_of_step_and_a_scenario_can_fix_its_session() {
    let bench = Bench::new();
    bench.write("long.toml", format!("session = \"interactive\"\n{LONG_SESSION}"));
    bench.script("bin/ssh", &format!("touch '{}'; exit 1", bench.path("ssh-ran").display()));
    let path = format!("{}:{}", bench.path("bin").display(), std::env::var("PATH").unwrap());
    let ran = bench.run_with(&["verify", "long.toml", "--cli", NEW, "--format", "json"], &[("PATH", &path)]).exits(0);
    assert!(!bench.path("ssh-ran").exists(), "no proxy stops ssh");
    assert_eq!(ran.json()["runs"][0]["verdict"], "passed");
    assert_eq!(bench.files("tmp"), [""; 0]);
}

#[test]
#[cfg(target_os = "linux")]
fn each_session_has_its_own_baseline() {
    let bench = Bench::new();
    bench.write("empty.toml", "files = {}");
    for (session, expected) in [("headless", 16_859.0), ("interactive", 19_029.0), ("subscriber", 39_585.0)] {
        let ran = bench.run(&["verify", "empty.toml", "--cli", NEW, "--session", session, "--out", session]);
        if ran.stderr.contains("none can be made here") {
            return eprintln!("not tested: {}", ran.stderr);
        }
        ran.exits(0);
        let stored = stored_run(&bench, session);
        assert_eq!(stored["provenance"]["session"], session);
        let tokens = stored["runs"][0]["observed"]["tokens"][0].as_f64().unwrap();
        assert!((tokens / expected - 1.0).abs() < 0.03, "{session}: {tokens}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_release_that_runs_on_node_reaches_the_api_from_the_namespace() {
    let ran = Bench::new().run(&["verify", "baseline", "--cli", "2.1.71", "--session", "subscriber"]);
    if !ran.stderr.contains("none can be made here") {
        ran.exits(0).says("1 passed");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_subscribers_cli_sees_no_network_but_loopback() {
    let bench = Bench::new();
    let (seen, own) = (bench.path("seen"), std::fs::read_link("/proc/self/ns/net").unwrap());
    let record = format!("{{ readlink /proc/self/ns/net; tail -n +2 /proc/self/net/route; }} > '{}'", seen.display());
    bench.script("spy", &format!("[ \"$1\" = --version ] && {{ echo {NEW}; exit; }}\n{record}"));
    let ran = bench.run(&["verify", "memory-index", "--cli", "./spy", "--session", "subscriber"]);
    if ran.stderr.contains("none can be made here") {
        return assert!(!seen.exists());
    }
    ran.exits(3);
    let seen = std::fs::read_to_string(seen).unwrap();
    assert_eq!(seen.lines().count(), 1, "it has routes: {seen}");
    assert_ne!(seen.trim(), own.to_str().unwrap());
}

#[test]
fn a_dialog_or_a_ui_that_takes_no_keys_is_a_rejected_trial_that_shows_the_screen() {
    let bench = Bench::new();
    let untrusted = r#"{"projects": {"{root}/repo": {"hasTrustDialogAccepted": false}}}"#;
    bench.write("untrusted.toml", format!("[files]\n\"home/.claude.json\" = {{ text = '{untrusted}' }}"));
    let ran = bench.run(&["verify", "untrusted.toml", "--cli", NEW, "--session", "interactive"]).exits(3);
    ran.says("a dialog that the rig did not expect").says("--session headless").says("trust this folder");

    let deaf = "stty raw; echo 'Hello there. ? for shortcuts'; while sleep 1; do echo Still waiting; done";
    bench.script("deaf", &format!("[ \"$1\" = --version ] && {{ echo {NEW}; exit; }}\n{deaf}"));
    let ran = bench.run(&["verify", "memory-index", "--cli", "./deaf", "--session", "interactive", "--timeout", "4"]);
    ran.exits(3).says("--session headless").says("Still waiting");
}

#[test]
fn a_live_run_is_headless_and_only_measure_takes_several_sessions() {
    let bench = Bench::new();
    bench.run(&["verify", "--live", "--max-usd", "1", "--session", "interactive"]).exits(2).says("--session headless");
    bench.run(&["verify", "--session", "interactive", "--session", "headless"]).exits(2).says("more than once");
}

#[test]
#[cfg(target_os = "linux")]
fn nothing_that_a_step_leaves_running_outlives_the_trial() {
    let bench = Bench::new();
    let ids = bench.path("ids");
    let stays = bench.script("stays", &format!("trap '' TERM HUP; echo $$ >> '{}'; exec sleep 300", ids.display()));
    let starts = ["nohup", "setsid", "env -i setsid"].map(|way| format!("{way} {} >/dev/null 2>&1 &", stays.display()));
    let all_started = format!("until [ \"$(wc -l < '{}')\" = 3 ]; do sleep 0.05; done", ids.display());
    let leaves = bench.script("leaves", &format!("{}\n{all_started}", starts.join("\n")));
    let step = format!("{{ id = \"leave\", tool = \"Bash\", input = {{ command = \"{}\" }} }}", leaves.display());
    bench.write("leave.toml", format!("steps = [{step}]\nfiles = {{}}"));
    bench.run(&["verify", "leave.toml", "--cli", NEW]).exits(0);
    let ids = std::fs::read_to_string(ids).unwrap();
    assert_eq!(ids.lines().map(is_alive).collect::<Vec<_>>(), [false; 3]);
}

#[test]
fn the_catalog_holds_in_the_ui() {
    let ran = Bench::new().run(&["verify", "--cli", NEW, "--session", "interactive", "--format", "json"]).exits(0);
    for run in ran.json()["runs"].as_array().unwrap() {
        let may_skip = run["scenario"] == "managed-policy" && run["verdict"] == "skipped";
        assert!(run["verdict"] == "passed" || may_skip, "{run}");
        assert_eq!(run["session"], "interactive");
    }
}

#[test]
fn a_signal_leaves_no_sandbox_even_where_the_work_does_not_stop() {
    let bench = Bench::new();
    bench.program(NEW);
    let id_file = bench.path("id");
    bench.script("bin/git", &format!("echo $$ > '{0}.new'; mv '{0}.new' '{0}'; exec sleep 600", id_file.display()));
    let mut command = bench.command(&["verify", "above-git-root", "--cli", NEW]);
    let mut rig = command.env("PATH", format!("{}:/usr/bin:/bin", bench.path("bin").display())).spawn().unwrap();
    wait_until("git hangs", || id_file.exists());
    assert_eq!(signal(&mut rig, Signal::TERM), Some(130));
    assert_eq!(bench.files("tmp"), [""; 0]);
    assert!(!cfg!(target_os = "linux") || !is_alive(std::fs::read_to_string(id_file).unwrap().trim()));
}

#[test]
fn a_release_that_would_ask_about_effort_starts_all_the_same() {
    let args = ["verify", "baseline", "--cli", "2.1.45", "--session", "interactive", "--model", "opus"];
    Bench::new().run(&args).exits(0).says("claude-opus-4-6");
}
