use std::fs::read_to_string;

use serde_json::Value;

use crate::support::{Bench, NEW, Ran};

const RESULTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/results");
const FORMAT_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/format-1");

#[test]
fn the_committed_history_has_the_known_boundaries_and_no_interval() {
    let bench = Bench::new();
    bench.run_with(&["report", RESULTS, "--out", "site"], &[("PATH", &"")]).exits(0);
    let changes = read_to_string(bench.path("site/changes.csv")).unwrap();
    for known in [
        "rules-without-paths,rule,arrival,2.0.62,2.0.64",
        "add-dir-opt-in,added,arrival,2.1.19,2.1.20",
        "nested-on-read,nested,arrival,2.1.68,2.1.69",
        "html-comments,block,arrival,2.1.71,2.1.72",
        "agents-md,agents,arrival,2.1.280,2.1.281",
    ] {
        assert!(changes.contains(known), "{known}");
    }
    let report: Value = serde_json::from_str(&read_to_string(bench.path("site/report.json")).unwrap()).unwrap();
    let all = report["scenarios"].as_array().unwrap().iter().flat_map(|own| own["changes"].as_array().unwrap());
    for change in all.filter(|change| change["kind"] == "arrival") {
        // Up to 2.1.250 the CLI lists a nested skill at once or a request later, by chance.
        let is_the_race = ["at-mention-folder", "cache-new-skill"].iter().any(|name| change["scenario"] == *name)
            && change["sentence"].as_str().unwrap().contains("the next turn");
        assert_eq!(change["exact"] == true && change["confirmed"] == true, !is_the_race, "{change}");
    }
    let history = read_to_string(bench.path("site/history.html")).unwrap();
    assert!(history.contains(": measured") && history.contains(": inferred") && !history.contains("<script"));
}

#[test]
fn results_of_every_released_format_open_whole() {
    let bench = Bench::new();
    bench.run(&["report", FORMAT_1, "--out", "site"]).exits(0);
    let file = |name: &str| read_to_string(bench.path("site").join(name)).unwrap();
    assert!(file("changes.csv").contains("html-comments,block,arrival,2.1.71,2.1.72"));
    assert!(file("costs.csv").contains("six-locations,2.1.273,claude-opus-5,estimated,cwd,,launch,1,1608,"));
    assert!(file("claims.csv").contains("refuted,2.1.72,html-comments"));

    let page = bench.write("a.md", "<!-- ctxrig:audit -->\n<!-- /ctxrig -->\n");
    bench.run(&["report", "--update", "a.md", "--baseline", &format!("{FORMAT_1}/audit.baseline")]).exits(0);
    let table = read_to_string(page).unwrap();
    assert!(table.contains("| skill | on-invoke | 40 | 7 |") && table.contains("| 142 |"), "{table}");
}

#[test]
fn one_release_gets_a_chart_and_users_text_stays_text() {
    let bench = Bench::new();
    let title = r#"title = "<script>alert(1)</script> | \u001b[31m [a](b)""#;
    let files = "[files]\n\"repo/CLAUDE.md\" = { probe = \"-a\" }\n";
    bench.write("=x<b>.toml", format!("{title}\nsource = \"javascript:alert(1)\"\n{files}"));
    let verified = bench.run(&["verify", "./=x<b>.toml", "--cli", NEW, "--out", "out"]).exits(0);
    assert!(!verified.stdout.contains('\x1b'));
    bench.run(&["measure", "./=x<b>.toml", "--cli", NEW, "--runs", "1", "--out", "out"]).exits(0);
    for _ in 0..2 {
        bench.run(&["report", "out", "--out", "out/site"]).exits(0);
    }
    let file = |name: &str| read_to_string(bench.path("out/site").join(name)).unwrap();
    for page in ["index.html", "history.html", "scenarios/-x-b-.html"].map(file) {
        assert!(!page.contains("<script") && !page.contains("href=\"javascript") && !page.contains('\x1b'), "{page}");
    }
    assert!(file("index.html").contains("&lt;script&gt;") && file("charts/costs.svg").contains("-a, at launch"));
    assert!(file("report.md").contains(r"\<script\>alert(1)\</script\> \|"));
    assert!(file("costs.csv").contains("\n'=x<b>,2.1.358,") && file("costs.csv").contains(",'-a,"));
}

#[test]
fn a_damaged_or_newer_result_is_named() {
    let bench = Bench::new();
    for (content, cause) in [("{\"schema\": 1, \"kind\": \"ver", "is damaged"), ("{\"schema\": 2}", "has format 2")] {
        bench.write("results/2.1.1/bad.json", content);
        bench.run(&["report", "--out", "site"]).exits(2).says(&format!("bad.json {cause}"));
    }
    assert!(!bench.path("site").exists());
}

#[test]
fn marked_blocks_are_checked_and_refreshed_and_the_rest_is_untouched() {
    let bench = Bench::new();
    let example = "\u{feff}Before\r\n```\r\n<!-- ctxrig:example -->\r\n```\r\n<!-- ctxrig:costs -->\r\n";
    let file = bench.write("a.md", format!("{example}1,234\r\n<!-- /ctxrig -->\r\nAfter"));
    let (update, check) =
        (["report", FORMAT_1, "--update", "a.md"], ["report", FORMAT_1, "--update", "a.md", "--check"]);
    bench.run(&check).exits(1).says("a.md:5: stale");
    bench.run(&update).exits(0);
    bench.run(&check).exits(0);
    let text = read_to_string(file).unwrap();
    assert!(
        text.starts_with(example) && text.ends_with("-->\r\nAfter") && text.contains("| cwd | at launch | 1,608 |")
    );

    let unclosed = bench.write("a.md", "<!-- ctxrig:costs -->\nMy own words\n");
    bench.run(&update).exits(2).says("a.md:1: this block has no");
    assert!(read_to_string(unclosed).unwrap().contains("My own words"));
}

#[test]
fn an_audit_and_its_sessions_each_make_one_page_and_a_baseline_fills_a_block() {
    let bench = Bench::new();
    bench.write("repo/.claude/rules/<b>.md", "Be brief.\n");
    let options = ["--cli", NEW, "--format", "html", "--keep", "--baseline", "base.json", "--update-baseline"];
    let audit = bench.run(&[&["audit", "repo"], &options[..]].concat()).exits(0);
    let sessions = bench.run(&["transcripts", "tmp", "--format", "html"]).exits(0);
    for page in [audit.stdout, sessions.stdout] {
        let chart = &page[page.find("<svg").unwrap()..page.find("</svg>").unwrap()];
        assert!(chart.contains("&lt;b&gt;.md") && !page.contains("<b>") && !page.contains("src="), "{page}");
    }
    let file = bench.write("a.md", "<!-- ctxrig:audit -->\n<!-- /ctxrig -->\n");
    bench.run(&["report", "--update", "a.md", "--baseline", "base.json"]).exits(0);
    assert!(read_to_string(file).unwrap().contains(r"| .claude/rules/\<b\>.md | rule | launch |"));
}

#[test]
fn a_site_replaces_only_what_ctxrig_wrote() {
    let bench = Bench::new();
    let report = ["report", FORMAT_1, "--out", "site"];
    let mine = ["site/index.html", "site/report.md"].map(|name| bench.write(name, "My own words"));
    bench.run(&report).exits(2).says("report.md, index.html");
    assert_eq!(bench.files("site"), ["index.html", "report.md"]);
    assert!(mine.iter().all(|file| read_to_string(file).unwrap() == "My own words"));

    // The openings of two files of a site from before there were manifests.
    bench.write("site/index.html", "<!DOCTYPE html><html lang=\"en\"><body><nav><b>ctxrig</b>");
    bench.write("site/report.md", "### Costs\n\n| location | arrives |");
    let notes = bench.write("site/scenarios/notes.html", "My own words");
    bench.run(&report).exits(0);
    bench.run(&["report", &format!("{FORMAT_1}/2.1.273"), "--out", "site"]).exits(0);
    assert!(notes.exists() && !bench.path("site/scenarios/html-comments.html").exists());

    // A limit on a file's size fails writes as a full disk does.
    let content =
        || bench.files("site").iter().map(|file| read_to_string(bench.path("site").join(file)).ok()).collect();
    let before: Vec<Option<String>> = content();
    let limited = format!("trap '' XFSZ; ulimit -f 4; exec \"$CTXRIG\" report '{FORMAT_1}' --out site");
    Ran::of(bench.around("sh").args(["-c", &limited])).exits(4).says("cannot write");
    assert_eq!(content(), before);

    bench.write("site/report.md", read_to_string(bench.path("site/report.md")).unwrap() + "My own words");
    bench.run(&report).exits(2).says("edited since: report.md.");
    bench.write("logo.svg", "<svg/>");
    bench.write("a.md", "<!-- ctxrig:chart costs logo.svg -->\n<!-- /ctxrig -->\n");
    bench.run(&["report", FORMAT_1, "--update", "a.md"]).exits(2).says("did not draw logo.svg");
}

/// The stored measurement of six locations on 2.1.273.
pub fn stored_measurement() -> Value {
    serde_json::from_str(include_str!("../stored/format-1/2.1.273/measure-six-locations-022e5bfe04d5.json")).unwrap()
}

#[test]
fn stored_figures_that_contradict_each_other_are_an_error_that_names_the_file() {
    let bench = Bench::new();
    for figure in ["tokens/0", "growth/1", "fresh/0", "cache_write/2", "bytes/0"] {
        let mut stored = stored_measurement();
        let trials = stored["trials"].as_array_mut().unwrap();
        let baseline = trials.iter_mut().find(|trial| trial["arm"]["planted"] == "baseline").unwrap();
        *baseline.pointer_mut(&format!("/observed/{figure}")).unwrap() = 17_000.into();
        bench.write("results/edited.json", stored.to_string());
        bench.run(&["report", "--out", "site"]).exits(2).says("edited.json is damaged: its figures contradict");
    }
}

#[test]
fn no_format_lets_a_name_command_a_ci_runner() {
    let bench = Bench::new();
    bench.write("repo/::error::x/##[error]y/CLAUDE.md", "Be brief.\n");
    for format in ["table", "md", "csv", "html", "json"] {
        let ran = bench.run(&["audit", "repo", "--cli", NEW, "--format", format]).exits(0).says("::x/");
        let is_command = |line: &str| line.trim_start().starts_with("::") || line.contains("##[");
        assert!(!ran.stdout.lines().chain(ran.stderr.lines()).any(is_command), "{}", ran.stdout);
    }
}
