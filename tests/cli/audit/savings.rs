//! Savings: each is what its patch takes off the first request.

use serde_json::Value;

use super::causes::{apply, git};
use super::{audit, file, lines, prose, repository};
use crate::support::{Bench, NEW};

fn wasteful() -> Bench {
    let manual = format!("## Rules\n\n{}\n## Architecture\n\n{}", prose("rules").repeat(3), prose("layers").repeat(2));
    let memory = format!("\u{feff}# Project\n\n@docs/the\\ voice.md\n\nSee @src/parser/NOTES.md first.\n\n{manual}");
    let bench = repository(&[
        ("CLAUDE.md", memory.replace('\n', "\r\n").trim_end()),
        ("docs/the voice.md", &prose("voice")),
        ("src/parser/NOTES.md", &prose("parsing")),
        ("src/parser/a.py", ""),
        (".claude/rules/python.md", &format!("\u{feff}{}", prose("Python").trim_end())),
        (".claude/rules/security.md", &prose("secrets")),
        (".claude/rules/security-copy.md", &prose("secrets")),
        (
            ".claude/rules/tickets.md",
            &format!("---\ndescription: Filing tickets\nalwaysApply: false\n---\n{}", prose("tickets")),
        ),
        (
            ".claude/skills/deploy/SKILL.md",
            "---\ndescription: Deploys the service to production, and tells the team\n---\nGo.\n",
        ),
        (".claude/skills/explain/SKILL.md", "---\ndescription: Use when the code needs explaining\n---\nExplain.\n"),
        (".claude/settings.json", "{\r\n\t\"permissions\": { \"deny\": [ \"Bash(rm *)\" ] }\r\n}"),
    ]);
    git(&bench, &["init", "-q"]);
    git(&bench, &["add", "-A"]);
    git(&bench, &["commit", "-qm", "first"]);
    bench
}

fn size(audit: &Value) -> i64 {
    audit["request_tokens"].as_i64().unwrap()
}

#[test]
fn each_patch_saves_what_it_says_and_so_do_all_together() {
    let bench = wasteful();
    let before = audit(&bench, NEW, &["--all", "--session", "headless"]);
    let expected = [
        "cli bundled-skills",
        "cli git-instructions",
        "cli rare-tools",
        "cli workflows",
        "repository nested",
        "repository paths",
        "repository people-only",
        "repository pointers",
        "repository repeats",
        "repository rule-to-skill",
        "repository sections",
    ];
    assert_eq!(lines(&before["savings"], &["owner", "id"]), expected);
    let [savings, totals] = ["savings", "savings_together"].map(|key| before[key].as_array().unwrap());
    assert!(savings.is_sorted_by_key(|saving| -saving["saves"].as_i64().unwrap()) && totals.len() == 2);
    for saving in savings.iter().chain(totals) {
        apply(&bench, saving["patch"].as_str().unwrap());
        let after = audit(&bench, NEW, &["--quick", "--session", "headless"]);
        assert_eq!(saving["saves"], size(&before) - size(&after), "{saving}");
        assert!(file(&after, ".claude/skills/explain/SKILL.md")["listing_tokens"].as_u64() > Some(0));
        assert_eq!(file(&after, "CLAUDE.md")["loads"], "launch");
        git(&bench, &["reset", "-q", "--hard"]);
        git(&bench, &["clean", "-qfd"]);
    }
    assert_eq!(
        lines(&before["headings"][0]["sections"], &["heading", "line"]),
        ["Architecture 130", "Project 1", "Rules 7"]
    );
}

#[test]
fn a_patch_has_only_the_savings_that_were_chosen() {
    let bench = wasteful();
    let run = |more: &[&str]| bench.run(&[&["audit", "repo", "--cli", NEW], more].concat());
    assert_eq!(run(&["--patch"]).exits(0).stdout, "");
    run(&["--patch", "--save", "nothing"]).exits(2).says("pointers");
    let before = audit(&bench, NEW, &["--quick"]);
    assert_eq!(before["savings"], serde_json::json!([]));

    let ran = run(&["--patch", "--save", "docs/the voice.md", "--save", "nested", "--save", "workflows"]).exits(0);
    apply(&bench, &ran.stdout);
    let after = audit(&bench, NEW, &["--quick"]);
    ran.says(&format!("The patch saves {} tokens", ctxrig::support::text::thousands(size(&before) - size(&after))));
    let loads = ["src/parser/NOTES.md", ".claude/rules/python.md"].map(|path| file(&after, path)["loads"].clone());
    assert_eq!(loads, ["on-demand", "launch"]);
    let settings = std::fs::read_to_string(bench.path("repo/.claude/settings.json")).unwrap();
    assert_eq!(
        settings,
        "{\r\n\t\"permissions\": { \"deny\": [ \"Bash(rm *)\" ] },\r\n\t\"disableWorkflows\": true\r\n}"
    );
}

#[test]
fn a_setting_makes_no_memory_grow_beside_a_dead_file_with_a_built_in_skill_s_name() {
    let bench = repository(&[(".claude/skills/simplify.md", "Misplaced.")]);
    let savings = audit(&bench, NEW, &["--all", "--session", "headless"])["savings"].take();
    let growths: Vec<&Value> = savings.as_array().unwrap().iter().map(|saving| &saving["memory_grows"]).collect();
    assert!(growths.len() > 2 && growths.iter().all(|tokens| **tokens == 0), "{savings:#}");
}
