//! What the output tells a user to delete, and whose it is.

use serde_json::{Value, json};

use super::{RULES, Session, ledger, reply, saved, scan, source, usage_of};

fn column(rows: &Value, keys: &[&str]) -> Vec<Value> {
    rows.as_array().unwrap().iter().map(|row| keys.iter().map(|key| row[key].clone()).collect()).collect()
}

fn calling(id: &str, tool: &str, input: Value) -> Value {
    let mut row = reply(id, [0, 0, 9000, 1]);
    row["message"]["content"] = json!([{"type": "tool_use", "id": id, "name": tool, "input": input}]);
    row
}

#[test]
fn a_listing_that_cannot_be_read_is_not_the_user_s_own() {
    let listing = json!({"type": "skill_listing", "content": "<skills>In a new form.</skills>"});
    let ledger = ledger(&saved(&[Session::new("a").attach(listing).reply("1", [0, 0, 9000, 0])]), &[]);
    assert_eq!(column(&ledger["sources"], &["name", "origin"]), [json!(["unrecognised listing", "unknown"])]);
}

#[test]
fn own_files_lead_by_dollars_and_all_shows_every_row() {
    let cheap = Session::new("a").launch(RULES, &"Long. ".repeat(50)).reply("1", [0, 0, 9000, 0]);
    let dear = Session::new("b").launch("/code/app/AGENTS.md", "Short.").reply("2", [9000, 0, 0, 0]);
    let many = (0..20).fold(Session::new("c"), |it, n| it.nested(&format!("/code/app/{n}/CLAUDE.md"), &n.to_string()));
    let bench = saved(&[cheap, dear, many.reply("3", [0, 0, 9000, 0])]);
    let ledger = ledger(&bench, &[]);
    assert_eq!(column(&ledger["sources"], &["name"])[..2], [json!(["/code/app/AGENTS.md"]), json!([RULES])]);
    let dearest = &ledger["sources"][0];
    assert_eq!(dearest["usd_share"], dearest["usd"].as_f64().unwrap() / ledger["usd"].as_f64().unwrap());
    assert!(scan(&bench, &[]).says("10 more, which --all shows").stdout.starts_with("Your own files"));
    assert_eq!(scan(&bench, &["--all"]).stdout.matches("CLAUDE.md").count(), 21);
}

#[test]
fn one_file_in_several_checkouts_is_one_row_and_stubs_follow_what_they_import() {
    let in_checkout = |cwd: &str, rules: &str| {
        let stub = Session::new(cwd).with("cwd", cwd).launch(&format!("{cwd}/CLAUDE.md"), "@AGENTS.md\n");
        stub.launch(&format!("{cwd}/AGENTS.md"), rules)
    };
    let bench = saved(&[]);
    let linked = bench.write("elsewhere/.git", "gitdir: /code/app/.git/worktrees/elsewhere\n");
    let sessions = [
        in_checkout("/code/app", "Ours.").nested("/code/app/sub/CLAUDE.md", "@AGENTS.md\n"),
        in_checkout("/code/app-clone", "Ours."),
        in_checkout("/code/app/.claude/worktrees/fix", "Ours, edited."),
        in_checkout(linked.parent().unwrap().to_str().unwrap(), "Ours, on a branch."),
        in_checkout("/code/other", "Theirs."),
    ];
    for (number, session) in sessions.into_iter().enumerate() {
        bench.write(&format!("projects/{number}.jsonl"), session.reply(&number.to_string(), [900, 0, 0, 1]).text());
    }
    let ledger = ledger(&bench, &[]);
    for (folder, checkouts) in [("app", 4), ("other", 1)] {
        for file in ["CLAUDE.md", "AGENTS.md"] {
            let row = source(&ledger, "memory", &format!("/code/{folder}/{file}"));
            assert_eq!((usage_of(row), row["paths"].as_array().unwrap().len() as u64), ([checkouts; 3], checkouts));
        }
    }
    assert_eq!((ledger["sources"].as_array().unwrap().len(), &ledger["sent_twice"]), (5, &json!([])));
}

#[test]
fn what_was_never_used_has_its_origin_and_its_switch() {
    let bench = saved(&[]);
    for file in ["skills/notes/SKILL.md", "app/.claude/commands/db/migrate.md", "app/.claude/agents/critic.md"] {
        bench.write(file, "");
    }
    let skills =
        ["notes", "db:migrate", "loop", "workflow-authoring", "idle:a", "idle:b", "kit:a", "kit:b", "gone", "lost"];
    let lines = |names: &[&str]| names.iter().map(|name| format!("- {name}: Does it.")).collect::<Vec<_>>();
    let agents = ["Plan", "Explore", "critic"];
    let tools = ["WebFetch", "mcp__my_db__read", "mcp__my_db__write", "mcp__mail__send"];
    let session = (Session::new("a").with("cwd", bench.path("app").to_str().unwrap()))
        .attach(json!({"type": "skill_listing", "content": lines(&skills).join("\n"), "names": skills}))
        .attach(json!({"type": "skill_listing", "content": "- db:seed: Its file has been deleted."}))
        .attach(json!({"type": "agent_listing_delta", "addedTypes": agents, "addedLines": lines(&agents)}))
        .attach(json!({"type": "deferred_tools_delta", "addedNames": tools, "addedLines": tools}))
        .attach(json!({"type": "mcp_instructions_delta", "addedNames": ["my.db"], "addedBlocks": ["## my.db\nAsk."]}))
        .row(calling("1", "Skill", json!({"skill": "kit:a"})))
        .user("Base directory for this skill: /Users/me/.claude/skills/gone\n\nDo it.", true)
        .row(calling("2", "Agent", json!({"subagent_type": "Explore"})))
        .row(calling("3", "mcp__mail__send", json!({})));
    bench.write("projects/p/a.jsonl", session.text());
    let ledger = ledger(&bench, &[]);

    let origins = json!(skills.map(|name| &source(&ledger, "skill-listing", name)["origin"]));
    assert_eq!(
        origins,
        json!(["user", "project", "built-in", "built-in", "plugin", "plugin", "plugin", "plugin", "user", null])
    );
    assert_eq!(source(&ledger, "skill-listing", "db:seed")["origin"], "project");
    assert_eq!(source(&ledger, "agent-listing", "critic")["origin"], "project");
    assert_eq!(usage_of(source(&ledger, "deferred-tool", "my_db")), [1, 1, 3]);

    let expected = [
        ("notes", "skills/notes"),
        ("db:migrate", r#""skillOverrides": {"db:migrate": "off"}"#),
        ("loop", r#""skillOverrides": {"loop": "off"}"#),
        ("db:seed", "skillOverrides"),
        ("lost", "skillOverrides"),
        ("workflow-authoring", "disableWorkflows"),
        ("idle", "claude plugin disable idle"),
        ("kit:b", "only with its whole plugin"),
        ("Plan", r#"{"deny": ["Agent(Plan)"]}"#),
        ("critic", ".claude/agents/critic.md"),
        ("my.db", "/mcp"),
    ];
    let unused = ledger["never_used"].as_array().unwrap();
    let named = |name: &str| unused.iter().find(|it| it["name"] == name).unwrap_or_else(|| panic!("no {name}"));
    for (name, switch) in expected {
        assert!(named(name)["turn_off"].as_str().unwrap().contains(switch), "{}", named(name));
    }
    assert_eq!(unused.len(), expected.len());
    let of_server = [source(&ledger, "deferred-tool", "my_db"), source(&ledger, "mcp-instructions", "my.db")];
    assert_eq!(named("my.db")["usd"], of_server.iter().map(|it| it["usd"].as_f64().unwrap()).sum::<f64>());
}

#[test]
fn a_cache_that_is_written_again_is_charged_to_its_cause() {
    let with = |id: &str, usage, key: &str, value: Value| {
        let mut row = reply(id, usage);
        row["message"][key] = value;
        row
    };
    let at = |session: Session, time: &str| session.with("timestamp", format!("2026-09-10T{time}:00Z"));
    let mut for_an_hour = reply("9", [0, 100, 500, 0]);
    for_an_hour["message"]["usage"]["cache_creation"] = json!({"ephemeral_1h_input_tokens": 100});
    let session = Session::new("a").reply("1", [0, 1000, 0, 0]).reply("2", [0, 100, 1000, 0]);
    let session = (at(session, "12:06").reply("3", [0, 1200, 0, 0]))
        .row(json!({"type": "cost-state"}))
        .reply("4", [0, 1000, 300, 0])
        .row(with("5", [0, 1400, 0, 0], "diagnostics", json!({"cache_miss_reason": {"type": "tools_changed"}})))
        .row(json!({"type": "system", "subtype": "compact_boundary"}))
        .reply("6", [0, 200, 300, 0])
        .row(for_an_hour);
    let session = (at(session, "12:30").reply("7", [0, 700, 0, 0])).row(with(
        "8",
        [0, 800, 0, 0],
        "model",
        "claude-haiku-4-5".into(),
    ));
    let bench = saved(&[session]);
    let expected = [
        json!(["tools-change", 1300, 13_000.0, 11_700.0]),
        json!(["pause", 1100, 11_000.0, 9900.0]),
        json!(["resume", 900, 9000.0, 8100.0]),
        json!(["unknown", 600, 6000.0, 5400.0]),
        json!(["compaction", 200, 2000.0, 1800.0]),
    ];
    let causes = column(&ledger(&bench, &[])["cache_rewritten"], &["cause", "tokens", "usd", "extra_usd"]);
    assert_eq!(causes[..5], expected);
    assert_eq!([&causes[5][0], &causes[5][1]], [&json!("model-change"), &json!(700)]);
    scan(&bench, &[]).says("a pause past its lifetime");
}
