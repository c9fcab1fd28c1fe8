//! What a baseline guards besides memory, and what it does about things that are unmeasured.

use serde_json::{Value, json};

use crate::audit::repository;
use crate::support::{Bench, NEW, Ran};

fn check(bench: &Bench, more: &[&str]) -> Ran {
    bench.run(&[&["audit", "repo", "--cli", NEW, "--quick", "--baseline", "base.json"], more].concat())
}

fn update(bench: &Bench) -> String {
    check(bench, &["--update-baseline", "--session", "headless"]).exits(0);
    std::fs::read_to_string(bench.path("base.json")).unwrap()
}

#[test]
fn a_change_that_is_unmeasured_exits_3_and_no_secret_is_kept() {
    let servers =
        |token: &str| json!({"mcpServers": {"docs": {"command": "false", "env": {"TOKEN": token}}}}).to_string();
    let hook = json!({"type": "command", "command": "\"$CLAUDE_PROJECT_DIR\"/start.sh"});
    let settings = json!({"hooks": {"SessionStart": [{"hooks": [hook]}]}}).to_string();
    let bench = repository(&[
        (".mcp.json", &servers("s3cret")),
        (".claude/settings.json", &settings),
        ("start.sh", "echo a\n"),
    ]);
    let stored = update(&bench);
    assert!(stored.contains("\"docs\"") && !stored.contains("s3cret") && !stored.contains("start.sh"), "{stored}");
    bench.write("repo/start.sh", "echo a\r\n");
    check(&bench, &[]).exits(0);
    check(&bench, &["--session", "interactive"]).exits(2).says("the baseline is of the headless session");

    bench.write("repo/.mcp.json", servers("other"));
    bench.write("repo/start.sh", "cat everything\n");
    let ran = check(&bench, &[]).exits(3).says("docs in .mcp.json. Measure it with --run-mcp");
    ran.says("SessionStart in .claude/settings.json").says("--baseline base.json --update-baseline");
}

#[test]
fn a_setting_breaks_the_baseline_and_a_fall_asks_to_lower_it() {
    let bench = repository(&[(".claude/settings.json", "{}")]);
    update(&bench);
    bench.write("repo/.claude/settings.json", r#"{"disableBundledSkills": true}"#);
    check(&bench, &[]).exits(1).says("What the repository adds grew from 0 to").says("disableBundledSkills (+");
    bench.write("repo/.claude/settings.json", r#"{"disableWorkflows": true}"#);
    check(&bench, &[]).exits(0).says("The bill has fallen from 0 to -").says("--update-baseline");

    bench.write("repo/.claude/settings.json", r#"{"disableBundledSkills": true, "disableWorkflows": true}"#);
    let saved = -serde_json::from_str::<Value>(&update(&bench)).unwrap()["added_tokens"].as_i64().unwrap();
    bench.write("repo/.claude/settings.json", "{}");
    let together = format!("disableBundledSkills and disableWorkflows (+{},{:03})", saved / 1000, saved % 1000);
    assert!(check(&bench, &[]).exits(1).stderr.contains(&together), "{together}");
}

#[test]
fn a_file_that_cannot_be_measured_is_not_absent() {
    let bench = repository(&[("a/CLAUDE.md", "Nested."), ("b/CLAUDE.md", "Beside.")]);
    let figures = |stored: &str| -> Vec<Value> {
        let files = serde_json::from_str::<Value>(stored).unwrap()["files"].take();
        files.as_array().unwrap().iter().map(|line| json!([line["path"], line["loads"], line["tokens"]])).collect()
    };
    let before = update(&bench);
    bench.write("repo/.claude/settings.json", r#"{"permissions": {"deny": ["Read(./a/**)"]}}"#);
    bench.write("repo/b/CACHEDIR.TAG", "");
    let ran = check(&bench, &[]).exits(3).says("not as in the baseline: a/CLAUDE.md").says("baseline: b/CLAUDE.md");
    assert!(!ran.stdout.contains("absent"), "{}", ran.stdout);
    assert_eq!(figures(&update(&bench)), figures(&before));
    check(&bench, &[]).exits(0).says("No file changed");
}

#[test]
fn a_baseline_of_format_1_guards_what_it_did_and_no_more() {
    let settings = json!({"env": {"ENABLE_TOOL_SEARCH": "false", "ANTHROPIC_MODEL": "claude-sonnet-4-6"}});
    let bench = repository(&[
        ("CLAUDE.md", "Root."),
        (".claude/settings.json", &settings.to_string()),
        (".claude-plugin/plugin.json", r#"{"name": "own"}"#),
        ("skills/a/SKILL.md", "---\ndescription: Adds to the listing\n---\nBody."),
        (".mcp.json", r#"{"mcpServers": {"docs": {"command": "false"}}}"#),
    ]);
    // As release 0.1.0 wrote it for this repository.
    bench.write(
        "base.json",
        r#"{"schema": 1, "cli": "2.1.358", "model": "claude-opus-5-6", "basis": "estimated", "launch_tokens": 132,
            "files": [{"path":"CLAUDE.md","kind":"memory","loads":"launch","tokens":48}]}"#,
    );
    check(&bench, &["--tolerance", "0"]).exits(0).says("No file changed").says("Updating it widens the guard");
    bench.write("repo/CLAUDE.md", "Root, and a good many more words than before.");
    check(&bench, &[]).exits(1).says("The launch grew");
}
