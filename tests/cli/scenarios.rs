//! Scenario files as people write and save them. None of this needs a CLI.

use crate::support::Bench;

const FILES: &str = "[files]\n\"repo/CLAUDE.md\" = { probe = \"root\" }\n";

#[test]
fn a_mistake_is_refused_with_its_line_and_cause() {
    let expect = "[[expect]]\nprobe = \"root\"\n";
    let before = [
        ("titel = \"a\"", 1, "unknown field `titel`"),
        ("cwd = \"../up\"", 1, "leaves the sandbox"),
        ("args = [\"--add-dir\", \"/etc\"]", 1, "leaves the sandbox"),
        ("args = [\"--settings={}\"]", 1, "the rig sets `--settings`"),
        ("\nenv = { ANTHROPIC_BASE_URL = \"x\" }", 2, "would change the API address"),
        ("env = { https_proxy = \"x\" }", 1, "would change the API address"),
        ("env = { CLAUDE_CONFIG_DIR = \"{root}/../x\" }", 1, "leaves the sandbox"),
        ("env = { HOME = \"{root}x\" }", 1, "leaves the sandbox"),
        ("settings = { env = { ANTHROPIC_API_KEY = \"x\" } }", 1, "would change the API address"),
        ("git = [{ path = \"repo\", worktrees = [\"/tmp/w\"] }]", 1, "leaves the sandbox"),
    ];
    let after = [
        ("\"../x\" = { text = \"\" }".to_owned(), 3, "leaves the sandbox"),
        ("\"repo/l\" = { link = \"../../x\" }".into(), 3, "leaves the sandbox"),
        ("\"l\" = { link = \".\" }\n\"m\" = { link = \"l/..\" }".into(), 4, "could leave the sandbox"),
        ("\"a/b/l\" = { link = \"../..\" }\n\"a/b/l/m\" = { link = \"../..\" }".into(), 4, "is under `a/b/l`, a link"),
        ("\"a\" = { text = \"\", probe = \"p\" }".into(), 3, "exactly one of"),
        ("\"a\" = { probe = \"p\", bytes = 10 }".into(), 3, "cannot hold"),
        ("\"a\" = { parts = [{ text = \"xx\", times = 9000000000000000000 }] }".into(), 3, "may hold 64 MiB"),
        ("\"a{n}\" = { text = \"\", count = 999999 }".into(), 3, "from 1 to 5000"),
        ("[[steps]]\ncompact = true".into(), 3, "needs an `id`"),
        ("[[steps]]\nid = \"a\"\ntool = \"Write\"\ninput = { file_path = \"/etc/x\" }".into(), 6, "leaves the sandbox"),
        ("[[expect]]\nprobe = \"rot\"\narrives = \"launch\"".into(), 4, "unknown probe `rot`; there are: root"),
        (format!("{expect}arrives = \"red\""), 5, "unknown step"),
        (format!("{expect}copies = {{ red = 1 }}"), 5, "unknown step `red`"),
        (format!("{expect}arrives = \"never\"\nsince = \"2.1\""), 6, "version"),
        (
            format!("{expect}arrives = \"never\"\nuntil = \"2.1.9\"\n{expect}arrives = \"launch\"\nsince = \"2.1.9\""),
            7,
            "overlapping",
        ),
    ];
    let before = before.map(|(text, line, cause)| (format!("{text}\n{FILES}"), line, cause));
    let bench = Bench::new();
    for (text, line, cause) in
        before.into_iter().chain(after.map(|(text, line, cause)| (format!("{FILES}{text}"), line, cause)))
    {
        bench.write("bad.toml", &text);
        bench
            .run(&["verify", "bad.toml", "--cli", "./never-run"])
            .exits(2)
            .says(&format!("bad.toml:{line}: "))
            .says(cause);
    }
}

#[test]
fn a_file_saved_on_windows_is_the_same_scenario() {
    let bench = Bench::new();
    let clean = "title = \"A\"\n[files]\n\"repo/CLAUDE.md\" = { text = \"\"\"\none\n{probe:a}\n\"\"\" }\n";
    let listing = |bytes: &[u8]| {
        bench.write("a.toml", bytes);
        bench.run(&["verify", "a.toml", "--list", "--format", "json"])
    };
    let saved = format!("\u{feff}\r\n{}", clean.trim_end().replace('\n', "\r\n"));
    assert_eq!(listing(saved.as_bytes()).exits(0).json(), listing(clean.as_bytes()).exits(0).json());
    listing(&saved.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>()).exits(2).says("save it as UTF-8");
    listing(&vec![b'#'; 5 << 20]).exits(2).says("may hold 4 MiB");
    listing(format!("a = {}", "[".repeat(100_000)).as_bytes()).exits(2).says("a.toml:1:");
}

#[test]
fn the_published_schema_is_current() {
    let schema = Bench::new().run(&["verify", "--schema"]).exits(0).stdout;
    assert!(schema == include_str!("../../docs/scenario.schema.json"), "write it again with `ctxrig verify --schema`");
}
