//! Why files never load, and the fixes.

use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::Value;

use super::{audit, file, lines, repository};
use crate::reported::Reported;
use crate::support::{Bench, NEW, Ran};

#[track_caller]
pub fn git(bench: &Bench, arguments: &[&str]) -> String {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(arguments);
    Ran::of(git.current_dir(bench.path("repo")).env("HOME", bench.path("home"))).exits(0).stdout
}

#[track_caller]
pub fn apply(bench: &Bench, patch: &str) {
    git(bench, &["apply", bench.write("to-apply.patch", patch).to_str().unwrap()]);
}

#[track_caller]
fn assert_finding(audit: &Value, place: &str, words: &[&str]) {
    let all = lines(&audit["findings"], &["path", "line", "message"]);
    let is_it = |line: &String| line.starts_with(&format!("{place} ")) && words.iter().all(|word| line.contains(word));
    assert!(all.iter().any(is_it), "no finding at {place} with {words:?} in {all:#?}");
}

#[test]
fn each_reported_repository_gets_its_answer() {
    for (name, place, words, never) in [
        ("bracket-route", ".claude/rules/pages.md 3", &["`[locale]` is read as a character class", "page.tsx"][..], 1),
        ("empty-paths", ".claude/rules/tickets.md 5", &["loads at launch", "`paths: []` counts as no `paths`"], 0),
        ("glob-above-root", ".claude/rules/blog.md 2", &["cannot leave the project", "--add-dir"], 1),
        ("import-after-open-fence", "CLAUDE.md 8", &["@docs/style.md", "opened on line 3 is never closed"], 1),
        ("import-mdc", "CLAUDE.md 3", &["does not import .mdc files"], 1),
        ("negated-glob", ".claude/rules/ts.md 4", &["`!node_modules/**` has no effect"], 0),
        ("relative-exclude", ".claude/settings.json 1", &["private.md loads although", "needs `**/`"], 1),
        ("rule-denied-by-permissions", ".claude/settings.json 1", &["`Read(**/hosting*)` in permissions.deny"], 1),
        ("skill-broken-yaml", ".claude/skills/pages/SKILL.md 5", &["not valid YAML", "first heading"], 0),
    ] {
        let audit = Reported::new(name).json(&["--session", "headless"]);
        assert_finding(&audit, place, words);
        let notes = lines(&audit["files"], &["loads", "note"]);
        let explained = notes.iter().filter(|note| note.starts_with("never") && !note.contains("No cause found"));
        assert_eq!(explained.count(), never, "{name}: {notes:?}");
    }
}

#[test]
fn no_patch_goes_through_a_link_or_breaks_one() {
    let reported = Reported::new("link-as-text-patch");
    assert_eq!(reported.run(&[]).exits(0).stdout, "");
    let bench = &reported.bench;
    // Each of these has a fix, but for a link.
    bench.write("repo/.claude/rules/target.txt", "A rule that a link leads to.\n");
    symlink(".claude/rules/target.txt", bench.path("repo/alias.txt")).unwrap();
    bench.write("repo/shared/linked.txt", "A rule that is a link.\n");
    symlink("../../shared/linked.txt", bench.path("repo/.claude/rules/link.txt")).unwrap();
    bench.write("repo/shared/skills/flat.md", "---\ndescription: Flat\n---\nIn a linked folder.\n");
    symlink("../shared/skills", bench.path("repo/.claude/skills")).unwrap();
    bench.write("repo/shared/cursor.md", "---\nglobs: shared/**\n---\nEdited where it is.\n");
    symlink("../../shared/cursor.md", bench.path("repo/.claude/rules/cursor.md")).unwrap();

    let before = audit(bench, NEW, &["--session", "headless"]);
    assert_finding(&before, "CLAUDE.md 1", &["symbolic link to AGENTS.md", "core.symlinks=false"]);
    let patch = reported.run(&["--session", "headless"]).exits(0).stdout;
    let touched: Vec<&str> = patch.lines().filter_map(|line| line.strip_prefix("diff --git ")).collect();
    assert_eq!(
        touched,
        ["a/shared/cursor.md b/shared/cursor.md", "a/shared/skills/flat.md b/shared/skills/flat/SKILL.md"]
    );
    apply(bench, &patch);
    for link in ["alias.txt", ".claude/rules/link.txt", ".claude/rules/cursor.md", ".claude/skills"] {
        assert!(bench.path("repo").join(link).is_symlink() && bench.path("repo").join(link).exists(), "{link}");
    }
}

#[test]
fn causes_that_no_check_knows_are_found_by_undoing() {
    let skill = "---\ndescription: Helps\n---\nDo the thing.\n";
    let bench = repository(&[
        (
            ".claude/settings.json",
            "{\n\"language\": \"French\",\n\"claudeMdExcludes\": [\n\"**/other.md\",\n\"**/@(one|two)/*.md\"]}",
        ),
        (".gitignore", "*.log\n/build\n"),
        ("one/CLAUDE.md", "Left out by a pattern that only the CLI reads so.\n"),
        ("build/.claude/skills/hidden/SKILL.md", skill),
        ("build/a.c", ""),
    ]);
    let found = audit(&bench, NEW, &["--session", "headless"]);
    assert_finding(&found, ".claude/settings.json 5", &["one/CLAUDE.md never loads", "`**/@(one|two)/*.md`"]);
    assert_finding(&found, ".gitignore 2", &["hidden/SKILL.md never loads", "`/build`"]);
    let quick = audit(&bench, NEW, &["--session", "headless", "--quick"]);
    assert!(file(&quick, "one/CLAUDE.md")["note"].as_str().unwrap().starts_with("No cause found"));

    let off = repository(&[
        (".claude/settings.json", "{\"env\": {\n\"CLAUDE_CODE_DISABLE_CLAUDE_MDS\": \"1\"}}"),
        ("CLAUDE.md", "Off.\n"),
    ]);
    assert_finding(&audit(&off, NEW, &["--session", "headless"]), ".claude/settings.json 2", &["DISABLE_CLAUDE_MDS"]);
    // No release before 2.0.64 has rules, so nothing that can be undone brings one.
    let old = audit(&repository(&[(".claude/rules/a.md", "A rule.\n")]), "2.0.62", &["--session", "headless"]);
    let note = file(&old, ".claude/rules/a.md")["note"].as_str().unwrap();
    assert!(note.starts_with("No cause found") && note.contains("under another name"), "{note}");
}

#[test]
fn the_fixes_apply_to_files_as_they_are_saved_and_bring_them() {
    let bench = repository(&[
        (
            "CLAUDE.md",
            "\u{feff}See AGENTS.md.\r\nOld\rMac.\r\n\r\n@docs/a.md, and (@docs/b.md)\r\n\r\n```sh\r\nmake\r\n\r\n@docs/c.md",
        ),
        ("AGENTS.md", "For agents.\n"),
        ("lib/AGENTS.md", "For the library.\n"),
        ("web/AGENTS.md", "For the web.\n"),
        ("web/CLAUDE.md", "Only for Claude.\n"),
        ("docs/a.md", "A.\n"),
        ("docs/b.md", "B.\n"),
        ("docs/c.md", "C.\n"),
        (".claude/rules/é \"odd\"\t.mdc", "Misnamed."),
        (".claude/rules/dotted.md", "---\r\npaths: ./src/**\r\n---\r\nDotted."),
        (".claude/agents/late.md", "\n---\nname: late\ndescription: Comes late\n---\nYou are late.\n"),
        (".claude/agents/bare.md", "---\nname: bare\n---\nYou lack a description.\n"),
        (".claude/skills/twin/SKILL.md", "---\ndescription: Wins\n---\nThe skill.\n"),
        (".claude/commands/twin.md", "The command.\n"),
        ("src/a.rs", ""),
    ]);
    let before = audit(&bench, NEW, &["--session", "headless"]);
    assert_finding(&before, ".claude/agents/bare.md 1", &["needs `description`"]);
    assert_finding(&before, ".claude/commands/twin.md 1", &["twin/SKILL.md also answers to `twin`"]);
    let ran = bench.run(&["audit", "repo", "--cli", NEW, "--session", "headless", "--patch", "--budget", "400"]);
    apply(&bench, &ran.exits(0).says("fails the budget of 400").says("can fail --against, and --baseline").stdout);

    let after = audit(&bench, NEW, &["--session", "headless", "--quick"]);
    let never: Vec<String> =
        lines(&after["files"], &["loads", "path"]).into_iter().filter(|line| line.starts_with("never")).collect();
    assert_eq!(never, ["never .claude/agents/bare.md", "never .claude/commands/twin.md"]);
    let size = |audit: &Value| audit["request_tokens"].as_i64().unwrap();
    assert_eq!(before["fixes_save"], size(&before) - size(&after));
    // An import of AGENTS.md in a file that Copilot reads would make it send that twice.
    assert!(bench.path("repo/lib/CLAUDE.md").is_symlink() && bench.path("repo/web/.claude/CLAUDE.md").is_symlink());
    assert_eq!(std::fs::read_to_string(bench.path("repo/.claude/CLAUDE.md")).unwrap(), "@../AGENTS.md\n");
}

#[test]
fn a_files_story_and_the_nearest_miss_are_told() {
    let bench = repository(&[
        ("CLAUDE.md", "Root.\n@docs/a.md\nSee docs/plain.md.\n"),
        ("docs/a.md", "A.\n\n@b.md\n"),
        ("docs/b.md", "B.\n"),
        ("docs/plain.md", "Not imported.\n"),
        (".claude/rules/api.md", "---\npaths: src/*.ts\n---\nThe API.\n"),
        (".claude/rules/sql.md", "---\npaths: db/**\n---\nThe tables.\n"),
        ("src/api/routes.ts", ""),
        ("db/LICENSE", ""),
    ]);
    let run = |more: &[&str]| bench.run(&[&["audit", "repo", "--cli", NEW, "--session", "headless"], more].concat());
    run(&[
        "--why",
        "docs/b.md",
        "--why",
        ".claude/rules/api.md",
        "--why",
        "docs/plain.md",
        "--touch",
        "src/api/routes.ts",
    ])
    .exits(0)
    .says("It is imported by docs/a.md:3, which is imported by CLAUDE.md:2.")
    .says("The nearest miss is src/api/routes.ts: only `**` crosses folders (`src/**/*.ts` would match).")
    .says("CLAUDE.md:3 names it with no `@`")
    .says("brings no memory. The nearest rule is .claude/rules/api.md");
    run(&["--quick"]).exits(0).says("Costliest Read: db/ brings");
    run(&["--quick", "--why", "api.md"]).exits(2).says("there is .claude/rules/api.md");
}
