//! The manual's examples, run as written.

use crate::support::{Bench, NEW};

/// The contents of the code fences in one language.
fn fenced<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)).collect()
}

#[test]
fn the_readme_s_commands_work() {
    let bench = Bench::new();
    bench.write("my-repo/CLAUDE.md", "Be brief.\n");
    bench.write("home/.claude/projects/none/keep", "");
    std::os::unix::fs::symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/results"), bench.path("results")).unwrap();
    let lines = fenced(include_str!("../../README.md"), "sh").into_iter().flat_map(str::lines);
    let commands: Vec<&str> = lines.filter_map(|line| line.strip_prefix("ctxrig ")).collect();
    assert!(commands.len() >= 7);
    for command in commands {
        let words = shlex::split(&command.replace('~', "home")).unwrap();
        let finds_changes = ["diff", "bisect"].contains(&words[0].as_str());
        let ran = bench.run_with(&words.iter().map(String::as_str).collect::<Vec<_>>(), &[("CTXRIG_CLI", &NEW)]);
        ran.exits(finds_changes.into());
    }
}

#[test]
fn the_worked_scenario_holds() {
    let bench = Bench::new();
    bench.write("my-bug.toml", fenced(include_str!("../../docs/scenarios.md"), "toml")[0]);
    bench.run(&["verify", "my-bug.toml", "--cli", NEW]).exits(0).says("1 passed");
}
