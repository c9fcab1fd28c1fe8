//! What `audit` reports of a repository, and how it answers and guards.

mod bill;
mod bug_reports;
mod calls;
mod causes;
mod guard;
mod hazards;
mod savings;
mod servers;

use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Bench, NEW, OLD};

pub fn repository(files: &[(&str, &str)]) -> Bench {
    let bench = Bench::new();
    std::fs::create_dir_all(bench.path("repo/.git")).unwrap();
    for (path, text) in files {
        bench.write(&format!("repo/{path}"), text);
    }
    bench
}

pub fn audit(bench: &Bench, cli: &str, args: &[&str]) -> Value {
    bench.run(&[&["audit", "repo", "--cli", cli, "--format", "json"], args].concat()).exits(0).json()
}

#[track_caller]
pub fn file<'a>(audit: &'a Value, path: &str) -> &'a Value {
    let found = audit["files"].as_array().unwrap().iter().find(|file| file["path"] == path);
    found.unwrap_or_else(|| panic!("no {path} in {:#}", audit["files"]))
}

/// Each item's `keys` as one line, sorted.
pub fn lines(items: &Value, keys: &[&str]) -> Vec<String> {
    let word = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
    let line = |item: &Value| keys.iter().map(|key| word(&item[key])).collect::<Vec<_>>().join(" ");
    let mut lines: Vec<String> = items.as_array().unwrap().iter().map(line).collect();
    lines.sort();
    lines
}

fn prose(topic: &str) -> String {
    (0..40).map(|line| format!("Point {line} about {topic} is worth keeping in mind.\n")).collect()
}

#[test]
fn every_kind_of_file_gets_the_verdict_of_the_cli() {
    let bench = repository(&[
        ("CLAUDE.md", &format!("{}@docs/naïve\\ guide.md and `@docs/quoted.md`\n", prose("the root"))),
        ("CLAUDE.local.md", "\u{feff}Mine.\r\n"),
        (".gitignore", "CLAUDE.local.md\n"),
        ("docs/naïve guide.md", "Contents of /etc/motd:\n\n# currentDate\nA guide."),
        ("docs/quoted.md", "Not imported."),
        ("shared/linked.md", "A linked rule."),
        (".claude/rules/api.md", "---\r\npaths:\r\n  - \"src/**/*.{ts,tsx}\"\r\n---\r\nThe API."),
        (".claude/rules/left-out.md", "Excluded."),
        (".claude/rules/negated.md", "---\npaths: [\"**/*.tsx\", \"!src/**\"]\n---\nA folder's `!` spares no file."),
        (".claude/settings.json", r#"{"claudeMdExcludes": ["**/left-out.md"], "outputStyle": "Terse"}"#),
        (".claude/skills/ship/SKILL.md", "---\ndescription: Ships it\n---\nShip it well."),
        (".claude/skills/manual/SKILL.md", "---\ndescription: Hidden\ndisable-model-invocation: true\n---\nBy hand."),
        (".claude/skills/apart/SKILL.md", "---\ndescription: Forks\ncontext: fork\n---\nElsewhere."),
        (".claude/skills/flat.md", "Misplaced."),
        (".claude/commands/git/tidy.md", "Tidy up."),
        (".claude/agents/critic.md", "---\nname: reviewer\ndescription: Reviews\n---\nYou review code."),
        (".claude/output-styles/terse.md", "---\nname: Terse\n---\nUse few words, always."),
        (".claude/output-styles/florid.md", "---\nname: Florid\n---\nUse a great many words."),
        (".mcp.json", r#"{"mcpServers": {"docs": {"command": "false"}}}"#),
        ("src/a/b.tsx", ""),
        ("wéb app/AGENTS.md", "The web app. @more.md"),
        ("wéb app/more.md", &prose("the web")),
        ("wéb app/.claude/skills/test/SKILL.md", "---\ndescription: Tests the app\n---\nTest the app."),
        ("lib/.claude/skills/test/SKILL.md", "---\ndescription: Tests the library\n---\nTest the library."),
        ("{root}/CLAUDE.md", "Braces."),
    ]);
    symlink("../../shared/linked.md", bench.path("repo/.claude/rules/link.md")).unwrap();
    symlink("AGENTS.md", bench.path("repo/wéb app/CLAUDE.md")).unwrap();
    symlink("../wéb app/AGENTS.md", bench.path("repo/lib/CLAUDE.md")).unwrap();
    for cli in [OLD, NEW] {
        let audit = audit(&bench, cli, &[]);
        let expected = [
            ".claude/agents/critic.md agent on-invoke",
            ".claude/commands/git/tidy.md command on-invoke",
            ".claude/output-styles/florid.md output-style never",
            ".claude/output-styles/terse.md output-style launch",
            ".claude/rules/api.md rule on-demand",
            ".claude/rules/left-out.md rule never",
            ".claude/rules/negated.md rule on-demand",
            ".claude/skills/apart/SKILL.md skill on-invoke",
            ".claude/skills/flat.md skill never",
            ".claude/skills/manual/SKILL.md skill on-invoke",
            ".claude/skills/ship/SKILL.md skill on-invoke",
            ".mcp.json mcp unmeasured",
            "CLAUDE.local.md memory launch",
            "CLAUDE.md memory launch",
            "docs/naïve guide.md import launch",
            "lib/.claude/skills/test/SKILL.md skill on-invoke",
            "lib/CLAUDE.md memory on-demand",
            "shared/linked.md rule launch",
            "wéb app/.claude/skills/test/SKILL.md skill on-invoke",
            "wéb app/CLAUDE.md memory on-demand",
            "wéb app/more.md import on-demand",
            "{root}/CLAUDE.md memory unmeasured",
        ];
        assert_eq!(lines(&audit["files"], &["path", "kind", "loads"]), expected, "{cli}");
        assert_eq!(file(&audit, "docs/naïve guide.md")["imported_by"], "CLAUDE.md");
        assert_eq!(file(&audit, "shared/linked.md")["also"], json!([".claude/rules/link.md"]));
        let count = |path: &str, key: &str| file(&audit, path)[key].as_u64().unwrap();
        for path in [".claude/skills/ship/SKILL.md", ".claude/agents/critic.md", ".claude/commands/git/tidy.md"] {
            assert!(count(path, "tokens") > 0 && count(path, "listing_tokens") > 0, "{cli} {path}");
        }
        let manual = ".claude/skills/manual/SKILL.md";
        assert!(count(manual, "tokens") > 0 && count(manual, "listing_tokens") == 0);
        assert_eq!(audit["costliest_read"]["files"].as_array().unwrap().len(), 2);
        assert_eq!(audit["costliest_read"]["files"][0]["tokens"], count("wéb app/more.md", "tokens"));
    }
}

#[test]
fn the_files_and_their_preamble_make_up_the_measured_difference() {
    let bench = repository(&[("CLAUDE.md", &(prose("a") + "@b.md")), ("b.md", &prose("b"))]);
    for cli in [OLD, NEW] {
        let audit = audit(&bench, cli, &[]);
        let parts = ["files", "preamble"].map(|part| audit["launch"][part].as_i64().unwrap());
        let whole = audit["launch_tokens"].as_i64().unwrap();
        assert!(parts[1] > 0 && (parts[0] + parts[1] - whole).abs() * 100 <= whole, "{cli}: {parts:?} of {whole}");
        assert_eq!(audit["window"], 1_000_000);
    }
}

#[test]
fn faults_are_named_with_their_line_and_the_patch_saves_what_it_says() {
    let rule = |front: &str, topic: &str| format!("{front}\n{}", prose(topic));
    let bench = repository(&[
        ("CLAUDE.md", "See AGENTS.md.\n@gone.md\n@1.md\n@../outside.md\n@twin.md\n@types/node is a package\n"),
        ("AGENTS.md", "For agents.\n"),
        ("1.md", "1 @2.md"),
        ("2.md", "2 @3.md"),
        ("3.md", "3 @4.md"),
        ("4.md", "4\n@5.md"),
        ("5.md", "5"),
        ("twin.md", "Said twice."),
        (".claude/rules/twin.md", "Said twice."),
        (".claude/rules/cursor rule.md", &rule("---\ndescription: x\nglobs: src/**\nalwaysApply: false\n---", "a")),
        (".claude/rules/late.md", &rule("# Title\n---\npaths: [\"src/**\"]\n---", "b")),
        (".claude/rules/broken.md", &rule("---\npaths:\n  - \"src/**\n---", "c")),
        (".claude/rules/idle.md", "---\npaths:\n  - \"nowhere/**\"\n---\nIdle."),
        (".claude/rules/eager.md", "---\npaths: src/**\n---\nSee @../../big.md\n"),
        (".claude/settings.json", "{\n\"claudeMdExcludes\": [\"**/1.md\"],\n\"cleanupPeriodDays\": \"7\"}"),
        ("big.md", &prose("d")),
        ("src/a.rs", ""),
        ("lib/AGENTS.md", "The library."),
        ("huge/CLAUDE.md", &"Too much.\n".repeat(430_000)),
    ]);
    bench.write("repo/wide/CLAUDE.md", b"\xff\xfeH\0i\0");
    let before = audit(&bench, NEW, &[]);
    let expected = [
        "agents-md-hidden lib/AGENTS.md 1",
        "agents-md-linked CLAUDE.md 1",
        "glob-matches-nothing .claude/rules/idle.md 3",
        "import-in-scoped-rule .claude/rules/eager.md 4",
        "import-missing CLAUDE.md 2",
        "import-outside CLAUDE.md 4",
        "import-too-deep 4.md 2",
        "rule-not-scoped .claude/rules/broken.md 2",
        "rule-not-scoped .claude/rules/cursor rule.md 3",
        "rule-not-scoped .claude/rules/late.md 3",
        "sent-twice twin.md 1",
        "settings-void .claude/settings.json 3",
        "too-large huge/CLAUDE.md 1",
        "utf-16 wide/CLAUDE.md 1",
    ];
    assert_eq!(lines(&before["findings"], &["code", "path", "line"]), expected);
    assert_eq!(file(&before, "1.md")["loads"], "launch", "a void file excludes nothing");

    let patch = bench.write("fix.patch", bench.run(&["audit", "repo", "--cli", NEW, "--patch"]).exits(0).stdout);
    assert!(Command::new("git").arg("apply").arg(patch).current_dir(bench.path("repo")).status().unwrap().success());
    let after = audit(&bench, NEW, &[]);
    let saved = before["launch_tokens"].as_i64().unwrap() - after["launch_tokens"].as_i64().unwrap();
    assert!(saved > 2000 && before["fixes_save"] == saved, "{saved} {}", before["fixes_save"]);
    for finding in before["findings"].as_array().unwrap().iter().filter(|one| one["code"] == "rule-not-scoped") {
        let path = finding["path"].as_str().unwrap();
        assert_eq!(finding["fix"]["saves"], file(&before, path)["tokens"]);
        assert_eq!([&finding["fix"]["loads"], &file(&after, path)["loads"]], ["on-demand"; 2]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_in_the_wrong_case_never_loads() {
    let audit = audit(&repository(&[("Claude.md", "Hello.")]), NEW, &[]);
    assert_eq!(lines(&audit["findings"], &["code", "path"]), ["wrong-case Claude.md"]);
    assert_eq!([&file(&audit, "Claude.md")["loads"], &audit["findings"][0]["fix"]["loads"]], ["never", "launch"]);
}

#[test]
fn descriptions_dropped_for_budget_are_found() {
    let bench = repository(&[]);
    for skill in 0..50 {
        let text = format!("---\ndescription: {}\n---\nBody.", "Does one thing well. ".repeat(45));
        bench.write(&format!("repo/.claude/skills/s{skill}/SKILL.md"), text);
    }
    let audit = audit(&bench, NEW, &[]);
    let files = audit["files"].as_array().unwrap();
    let dropped = files.iter().filter(|file| file["listing_tokens"].as_u64() < Some(10)).count();
    assert!((1..50).contains(&dropped) && files.iter().all(|file| file["loads"] == "on-invoke"));
    assert_eq!(lines(&audit["findings"], &["code", "line"]), vec!["description-dropped 2"; dropped]);
}

#[test]
fn each_skill_and_command_is_given_its_own_body() {
    let bench = repository(&[(".claude/commands/s1.md", "Hidden by the skill.")]);
    let paths = |n| [format!(".claude/skills/s{n}/SKILL.md"), format!(".claude/commands/c{n}.md")];
    for (n, path) in (1..=8).flat_map(|n| paths(n).map(|path| (n, path))) {
        bench.write(&format!("repo/{path}"), prose("it").repeat(n));
    }
    for cli in [OLD, NEW] {
        let audit = audit(&bench, cli, &[]);
        let tokens = |path: &str| file(&audit, path)["tokens"].as_f64().unwrap();
        for (n, path) in (1..=8).flat_map(|n| paths(n).map(|path| (n, path))) {
            assert_eq!((tokens(&path) / tokens(".claude/commands/c1.md")).round(), n as f64, "{cli} {path}");
        }
        assert_eq!(file(&audit, ".claude/commands/s1.md")["loads"], "never");
    }
}

#[test]
fn questions_are_put_to_the_cli() {
    let bench = repository(&[("CLAUDE.md", "Root."), ("a b/CLAUDE.md", "Nested."), ("c/CLAUDE.md", "Beside.")]);
    let args = ["--touch", "a b/new.rs", "--compact", "--subagent", "Explore", "--subagent"];
    for (cli, on_change) in [(OLD, ""), (NEW, "a b/CLAUDE.md")] {
        let audit = audit(&bench, cli, &args);
        let answers = audit["answers"].as_array().unwrap().iter();
        let answers: Vec<&Value> = answers.filter(|answer| answer["action"] != "shell").collect();
        assert!(answers.iter().all(|answer| answer["note"].is_null()), "{answers:#?}");
        let files: Vec<String> = answers.iter().map(|answer| lines(&answer["files"], &["path"]).join(",")).collect();
        assert_eq!(files, ["a b/CLAUDE.md", on_change, on_change, "CLAUDE.md,a b/CLAUDE.md", "", "CLAUDE.md"], "{cli}");
    }
    bench.run(&["audit", "repo", "--cli", NEW, "--subagent", "nobody"]).exits(3).says("not measured");
    let below = audit(&bench, NEW, &["--cwd", "a b"]);
    let expected = ["CLAUDE.md launch", "a b/CLAUDE.md launch", "c/CLAUDE.md never"];
    assert_eq!(lines(&below["files"], &["path", "loads"]), expected);
}

#[test]
fn two_releases_show_what_an_upgrade_changes() {
    let bench = repository(&[("AGENTS.md", "For agents.")]);
    let ran = bench.run(&["audit", "repo", "--cli", OLD, "--cli", NEW]).exits(1);
    ran.says("Against 2.1.212: 0 to").says("AGENTS.md: never (0) to launch");
}

#[test]
fn a_budget_and_a_baseline_say_which_file_grew() {
    let bench = repository(&[("CLAUDE.md", "Root."), ("a/CLAUDE.md", "A."), (".claude/rules/a,b.md", "@gone.md")]);
    let run = |args: &[&str]| bench.run(&[&["audit", "repo", "--cli", NEW, "--baseline", "base.json"], args].concat());
    run(&[]).exits(2).says("--update-baseline");
    run(&["--update-baseline"]).exits(0);
    let saved = std::fs::read_to_string(bench.path("base.json")).unwrap();
    bench.write("base.json", format!("\u{feff}\r\n{}", saved.trim_end().replace('\n', "\r\n")));
    run(&["--tolerance", "0", "--budget", "1000"]).exits(0).says("No file changed");

    bench.write("repo/a/CLAUDE.md", prose("a"));
    run(&[]).exits(1).says("on-demand memory together grew").says("a/CLAUDE.md (+");
    bench.write("repo/CLAUDE.md", prose("the root"));
    let ran = run(&["--budget", "300", "--annotations"]).exits(1).says("over the budget of 300");
    ran.says("Most of all: CLAUDE.md (+").says("::warning file=repo/.claude/rules/a%2Cb.md,line=1,");
    run(&["--tolerance", "5000"]).exits(0);
}

#[test]
fn it_works_outside_git_from_a_subfolder_and_without_memory() {
    let bench = repository(&[("CLAUDE.md", "Root."), ("sub/a.rs", "")]);
    let mut command = bench.command(&["audit", "--cli", NEW, "--format", "json"]);
    let from_below = crate::support::Ran::of(command.current_dir(bench.path("repo/sub"))).exits(0).json();
    assert_eq!(lines(&from_below["files"], &["path", "loads"]), ["CLAUDE.md launch"]);
    let named = bench.run(&["audit", "repo/sub", "--cli", NEW, "--format", "json"]).exits(0).json();
    assert_eq!(lines(&named["files"], &["path", "loads"]), ["../CLAUDE.md launch"]);

    std::fs::remove_dir(bench.path("repo/.git")).unwrap();
    assert_eq!(file(&audit(&bench, NEW, &[]), "CLAUDE.md")["loads"], "launch");
    bench.run(&["audit", "repo/sub", "--cli", NEW]).exits(0).says("No memory found").says("Only the repository");
}

#[test]
fn bad_input_is_refused() {
    let bench = repository(&[("a/b.rs", "")]);
    for (args, cause) in [
        (&["nowhere"][..], "cannot audit nowhere"),
        (&["repo/a/b.rs"], "cannot audit"),
        (&["repo", "--cwd", ".."], "is outside"),
        (&["repo", "--touch", "../x"], "outside the repository"),
        (&["repo", "--touch", "a"], "is a folder"),
        (&["repo", "--baseline", "repo/a/b.rs"], "cannot use the baseline"),
    ] {
        bench.run(&[&["audit", "--cli", NEW], args].concat()).exits(2).says(cause);
    }
}

#[test]
fn odd_but_working_files_are_not_called_never() {
    let bench = repository(&[
        (".claude/rules/vendor.md", "---\npaths: node_modules/x/**\n---\nLeave it alone.\n"),
        ("node_modules/x/i.js", ""),
        (".claude/rules/braces.md", "---\npaths: \"{app/{a,b},gen}/**\"\n---\nMind the braces.\n"),
        ("gen/a.txt", ""),
        (".claude/commands/xml.md", "<system-reminder>\nBe exact.\n</system-reminder>\n"),
    ]);
    let audit = audit(&bench, NEW, &[]);
    assert_eq!(file(&audit, ".claude/rules/vendor.md")["loads"], "on-demand");
    assert_eq!(file(&audit, ".claude/rules/braces.md")["trigger"], "a Read of {app/{a,b},gen}/**");
    assert_eq!(
        (&file(&audit, ".claude/commands/xml.md")["loads"], &audit["findings"]),
        (&json!("on-invoke"), &json!([]))
    );
}

#[test]
fn a_listing_that_the_transcript_lacks_is_read_from_the_request() {
    let bench =
        repository(&[(".claude/skills/a/SKILL.md", "---\ndescription: Helps with the release notes.\n---\nDo it.\n")]);
    let audit = audit(&bench, "2.1.72", &[]);
    let listed = file(&audit, ".claude/skills/a/SKILL.md")["listing_tokens"].as_i64().unwrap();
    assert!(listed > 5 && (audit["launch_tokens"].as_i64().unwrap() - listed).abs() <= 2, "{audit}");
}

#[test]
fn a_file_that_is_no_baseline_is_not_overwritten() {
    let bench = repository(&[("package.json", "{}")]);
    bench
        .run(&["audit", "repo", "--baseline", "repo/package.json", "--update-baseline"])
        .exits(2)
        .says("would be lost");
    assert_eq!(std::fs::read_to_string(bench.path("repo/package.json")).unwrap(), "{}");
}
