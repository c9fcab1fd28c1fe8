//! The script behind the scheduled workflow.

use crate::support::{Bench, Ran};

#[test]
fn prints_what_new_releases_changed_and_nothing_otherwise() {
    let bench = Bench::new();
    bench.run(&["verify", "html-comments", "--cli", "2.1.70", "--out", "results"]).exits(0);
    let watch = |to| {
        let mut script = bench.around(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/watch.sh"));
        Ran::of(script.args(["results", to, "html-comments"])).exits(0).stdout
    };
    assert_eq!(watch("2.1.70"), "");
    let notes = watch("2.1.73");
    assert_eq!(notes.lines().filter(|line| line.starts_with("## ")).collect::<Vec<_>>(), ["## 2.1.72"]);
    assert!(notes.contains("block (CLAUDE.md) no longer arrives"), "{notes}");
    assert_eq!(watch("2.1.73"), "");
}
