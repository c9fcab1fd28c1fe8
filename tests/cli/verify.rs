use std::collections::BTreeSet;

use serde_json::json;

use crate::support::{Bench, MIDDLE, NEW, OLD};

const NESTED: &str = r#"
[files]
"repo/src/CLAUDE.md" = { text = "Nested {probe:nested}\n" }
"repo/src/a.txt" = { text = "a\n" }

[[steps]]
id = "read"
tool = "Read"
input = { file_path = "{root}/repo/src/a.txt" }
"#;

fn catalog_holds(release: &str) {
    let report = Bench::new().run(&["verify", "--cli", release, "--format", "json"]).exits(0).json();
    let runs = report["runs"].as_array().unwrap();
    assert!(runs.len() >= 50);
    for run in runs {
        let may_skip = run["scenario"] == "managed-policy" && run["verdict"] == "skipped";
        assert!(run["verdict"] == "passed" || may_skip, "{run}");
        assert_eq!(run["disagreements"], json!([]), "{run}");
    }
}

#[test]
fn the_catalog_holds_on_an_old_release() {
    catalog_holds(OLD);
}

#[test]
fn the_catalog_holds_on_a_middle_release() {
    catalog_holds(MIDDLE);
}

#[test]
fn the_catalog_holds_on_a_new_release() {
    catalog_holds(NEW);
}

#[test]
fn the_catalog_tests_each_numbered_claim_and_states_its_questions() {
    let listing = Bench::new().run(&["verify", "--list", "--format", "json"]).exits(0).json();
    let scenarios = listing["scenarios"].as_array().unwrap();
    assert!(scenarios.iter().all(|scenario| scenario["question"].is_string()));
    let claims = scenarios.iter().flat_map(|scenario| scenario["claims"].as_array().unwrap());
    let numbers: BTreeSet<u64> = claims.filter_map(|claim| claim["number"].as_u64()).collect();
    assert!(numbers.is_superset(&(1..=44).collect()), "{numbers:?}");
}

#[test]
fn a_wrong_expectation_fails_with_its_evidence_and_the_command_to_repeat_it() {
    let bench = Bench::new();
    bench.write("my bug.toml", format!("{NESTED}[[expect]]\nprobe = \"nested\"\narrives = \"launch\"\n"));
    let ran = bench.run(&["verify", "my bug.toml", "--cli", NEW]).exits(1);
    let ran = ran.says("nested, arrives: expected launch, observed read").says("the request of `read` has: Nested ZQ");
    assert!(!ran.says("ctxrig verify 'my bug.toml' --cli 2.1.358").stdout.contains('\x1b'));
}

#[test]
fn a_release_without_an_expectation_is_still_observed() {
    let bench = Bench::new();
    bench.write(
        "old.toml",
        format!("{NESTED}[[expect]]\nprobe = \"nested\"\narrives = \"never\"\nuntil = \"2.1.68\"\n"),
    );
    let report =
        bench.run(&["verify", "old.toml", "--cli", NEW, "--cli", "2.0.62", "--format", "json"]).exits(0).json();
    let [new, old] = [0, 1].map(|index| &report["runs"][index]);
    assert_eq!([&new["scenario"], &new["verdict"], &old["verdict"]], ["old", "not-covered", "passed"]);
    assert_eq!(new["probes"]["nested"]["copies"], json!({"launch": 0, "read": 1}));
}

#[test]
fn a_step_that_never_ran_is_inconclusive_and_not_an_absence() {
    let bench = Bench::new();
    let steps = [
        ("no-tool", "tool = \"NoSuchTool\"\nmay_fail = true"),
        ("no-file", "tool = \"Read\"\ninput = { file_path = \"{root}/repo/typo.txt\" }"),
        ("no-agent", "subagent = \"no-such-agent\""),
        ("no-skill", "prompt = \"/no-such-skill\""),
        ("no-request", "prompt = \"/context\""),
    ];
    for (name, step) in steps {
        let expect = "[[expect]]\nprobe = \"unused\"\narrives = \"never\"";
        let files = "[files]\n\"repo/docs/a.md\" = { probe = \"unused\" }";
        bench.write(&format!("set/{name}.toml"), format!("{files}\n[[steps]]\nid = \"it\"\n{step}\n{expect}\n"));
    }
    let report = bench.run(&["verify", "set", "--cli", NEW, "--format", "json"]).exits(3).json();
    assert_eq!(report["runs"].as_array().unwrap().len(), steps.len());
    for run in report["runs"].as_array().unwrap() {
        assert_eq!((&run["valid"], &run["probes"]), (&json!(false), &json!({})), "{run}");
        assert!(run["reason"].as_str().unwrap().starts_with("step `it`"), "{run}");
    }
}

#[test]
fn a_policy_that_cannot_be_planted_is_skipped_with_the_reason() {
    let bench = Bench::new();
    bench.program(NEW);
    bench.script("bin/unshare", "echo 'unshare: Operation not permitted' >&2; exit 1");
    let ran = bench.run_with(&["verify", "managed-policy", "--cli", NEW], &[("PATH", &bench.path("bin"))]);
    ran.exits(0).says("1 skipped").says("private mount namespace: unshare: Operation not permitted");
}

#[test]
fn a_refuted_claim_is_shown_beside_what_happens() {
    let ran =
        Bench::new().run(&["verify", "launch", "--filter", "git-root", "--cli", NEW]).exits(0).says("1 run: 1 passed");
    ran.says("refuted: \"Files in parent folders load only up to the git root.\"").says("arrives at launch");
}

#[test]
fn hooks_are_off_unless_named_and_a_long_folder_gets_the_cli_s_own_slug() {
    let bench = Bench::new();
    let cwd = ["deep-é"; 30].join("/");
    let hook = r#"{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo {probe:hook}"}]}]}}"#;
    let scenario = format!(
        "cwd = \"{cwd}\"\nenv = {{ CLAUDE_CONFIG_DIR = \"{{root}}/config\" }}\n[files]\n\
         \"config/projects/{{slug:{cwd}}}/memory/MEMORY.md\" = {{ probe = \"index\" }}\n\
         \"config/settings.json\" = {{ text = '{hook}' }}\n"
    );
    bench.write("set/off.toml", &scenario);
    bench.write("set/on.toml", format!("enable = [\"hooks\"]\n{scenario}"));
    let report = bench.run(&["verify", "set", "--cli", NEW, "--format", "json"]).exits(0).json();
    let arrives = |run: usize| ["index", "hook"].map(|probe| report["runs"][run]["probes"][probe]["arrives"].clone());
    assert_eq!([arrives(0), arrives(1)], [["launch", "never"], ["launch", "launch"]]);
}

#[test]
fn a_session_without_tools_is_still_found() {
    let bench = Bench::new();
    bench.write("bare.toml", format!("args = [\"--tools\", \"\"]\n{}", crate::measure::ONE_FILE));
    bench.run(&["verify", "bare.toml", "--cli", NEW]).exits(0).says("root at launch");
}

#[test]
fn commands_and_subagents_run_on_a_release_that_starts_in_auto_mode() {
    Bench::new().run(&["verify", "skill-script", "subagents", "--cli", "2.1.289"]).exits(0).says("2 passed");
}

#[test]
fn what_comes_with_a_subagent_s_result_is_not_a_never() {
    let bench = Bench::new();
    let context = r#"{"hookSpecificOutput": {"hookEventName": "PostToolUse", "additionalContext": "{probe:late}"}}"#;
    let hooks = "settings.hooks.PostToolUse = [{ hooks = [{ type = \"command\", command = \"cat late.json\" }] }]";
    let steps = "steps = [{ id = \"agent\", subagent = \"general-purpose\" }]";
    bench.write(
        "late.toml",
        format!("enable = [\"hooks\"]\n{hooks}\n{steps}\nfiles.\"repo/late.json\".text = '{context}'\n"),
    );
    bench.run(&["verify", "late.toml", "--cli", NEW]).exits(3).says("`late` came in a request that no step observes");
}
