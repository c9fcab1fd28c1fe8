//! Skills, commands and agents: the quick ways to ask for them give what a plain call gives.

use super::{audit, file, lines, repository};
use crate::support::{NEW, OLD};

fn skill(front: &str, body: &str) -> String {
    format!("---\ndescription: A job\n{front}---\n{body}")
}

#[test]
fn preloaded_skills_have_the_verdicts_and_tokens_of_called_ones() {
    let bench = repository(&[
        (".claude/skills/renamed/SKILL.md", &skill("name: other\n", "Use $ARGUMENTS and $1.")),
        (".claude/skills/manual/SKILL.md", &skill("disable-model-invocation: true\n", "By hand.\n")),
        (".claude/skills/scoped/SKILL.md", &skill("paths: src/**\n", "For the source.\n")),
        (".claude/commands/git/tidy.md", "Tidy $ARGUMENTS up"),
        (".claude/commands/job-3.md", "A skill has this name."),
        ("src/a.ts", ""),
    ]);
    // More than one agent can preload, some under the names of the CLI's own.
    let names = (0..40).map(|number| format!("job-{number}")).chain(["debug", "init", "simplify"].map(String::from));
    for (number, name) in names.enumerate() {
        let body = format!("{}Done{}", "A step.\n".repeat(number), ["", "\n", "\n\n"][number % 3]);
        bench.write(&format!("repo/.claude/skills/{name}/SKILL.md"), skill("", &body));
    }
    for cli in [OLD, NEW] {
        let verdicts = |denied: &str| {
            bench.write("repo/.claude/settings.json", format!(r#"{{"permissions": {{"deny": [{denied}]}}}}"#));
            let ran = bench.run(&["audit", "repo", "--cli", cli, "--quick", "--keep", "--format", "json"]).exits(0);
            let files = bench.files("tmp");
            std::fs::remove_dir_all(bench.path("tmp")).and_then(|()| std::fs::create_dir(bench.path("tmp"))).unwrap();
            let preloaders = files.iter().filter(|file| file.contains("-ctxrig-preloader-")).count();
            (preloaders, lines(&ran.json()["files"], &["path", "loads", "tokens", "trigger"]))
        };
        // Any rule about skills makes the audit call each.
        let ((preloaders, preloaded), (none, called)) = (verdicts(""), verdicts(r#""Skill(absent)""#));
        // Two for the many, and one for the command that shares its name.
        assert_eq!((preloaders, none), (3, 0), "{cli}");
        assert_eq!(preloaded, called, "{cli}");
        assert_eq!(called.iter().filter(|line| line.contains(" on-invoke ")).count(), 47, "{cli}: {called:#?}");
    }
}

#[test]
fn a_nested_skill_whose_name_is_taken_answers_under_its_folder() {
    let kinds = [
        ("plain", "", "the skill web:plain"),
        ("for-the-model", "user-invocable: false\n", "the skill web:for-the-model"),
        ("for-people", "disable-model-invocation: true\n", "/web:for-people"),
    ];
    let bench = repository(&[("web/a.ts", "")]);
    for (name, front, _) in kinds {
        bench.write(&format!("repo/.claude/skills/{name}/SKILL.md"), skill(front, "Short."));
        bench.write(&format!("repo/web/.claude/skills/{name}/SKILL.md"), skill(front, &"Long. ".repeat(100)));
    }
    let audit = audit(&bench, NEW, &["--quick"]);
    for (name, _, trigger) in kinds {
        let [top, nested] = ["", "web/"].map(|folder| file(&audit, &format!("{folder}.claude/skills/{name}/SKILL.md")));
        assert_eq!([&top["trigger"], &nested["trigger"]], [&trigger.replace("web:", ""), trigger], "{nested}");
        assert!(nested["tokens"].as_u64().unwrap() > top["tokens"].as_u64().unwrap() + 100);
    }
}

#[test]
fn agents_that_start_together_are_told_apart_and_a_refused_one_spoils_no_other() {
    let bench = repository(&[(".claude/agents/no-name.md", "---\ndescription: Has none\n---\nUnused.")]);
    let refused = "---\nname: refused\ndescription: Has no tool\ntools: Nothing\n---\nIdle.";
    bench.write("repo/.claude/agents/refused.md", refused);
    for number in 1..=24 {
        let text = format!("---\nname: helper-{number}\ndescription: Helps\n---\nYou{}", " work".repeat(10 * number));
        bench.write(&format!("repo/.claude/agents/{number}.md"), text);
    }
    let audit = audit(&bench, NEW, &["--quick"]);
    let tokens = |number: u64| file(&audit, &format!(".claude/agents/{number}.md"))["tokens"].as_u64().unwrap();
    assert!((1..=24).all(|number| tokens(number) == tokens(1) + 10 * (number - 1)), "{:#}", audit["files"]);
    assert_eq!(file(&audit, ".claude/agents/no-name.md")["loads"], "never");
    let refused = file(&audit, ".claude/agents/refused.md");
    assert_eq!(refused["loads"], "unmeasured", "{refused}");
    assert!(refused["note"].as_str().unwrap().starts_with("it did not start: "), "{refused}");
}

#[test]
fn comments_spaces_and_copies_in_subfolders_change_no_verdict() {
    let agent = |name: &str| format!("---\nname: {name}\ndescription: Helps\n---\nYou are one who helps.");
    let bench = repository(&[
        (".claude/agents/a.md", &agent("Code Reviewer")),
        (".claude/agents/b.md", &agent("critic # the strict one")),
        ("templates/.claude/agents/b.md", &agent("critic")),
        (".claude/skills/apart/SKILL.md", &skill("context: fork  # isolated\n", "Elsewhere.")),
    ]);
    for cli in ["2.1.97", NEW] {
        let audit = audit(&bench, cli, &["--quick"]);
        let expected = [
            ".claude/agents/a.md on-invoke the agent Code Reviewer",
            ".claude/agents/b.md on-invoke the agent critic",
            ".claude/skills/apart/SKILL.md on-invoke the skill apart",
            "templates/.claude/agents/b.md never null",
        ];
        assert_eq!(lines(&audit["files"], &["path", "loads", "trigger"]), expected, "{cli}");
        assert_eq!(file(&audit, ".claude/skills/apart/SKILL.md")["tokens"], 0, "{cli}");
    }
}
