//! Runs the binary with a scratch HOME, so that no test can touch the user's own Claude Code.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const BINARY: &str = env!("CARGO_BIN_EXE_ctxrig");

pub const OLD: &str = "2.1.212";
pub const MIDDLE: &str = "2.1.273";
pub const NEW: &str = "2.1.358";

/// A test's own folder, holding its HOME, its TMPDIR and its files.
pub struct Bench {
    folder: TempDir,
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Bench {
    pub fn new() -> Self {
        let bench = Self { folder: TempDir::with_prefix("ctxrig-test-").unwrap() };
        for folder in ["home", "tmp"] {
            std::fs::create_dir(bench.path(folder)).unwrap();
        }
        bench
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// An executable shell script.
    pub fn script(&self, relative: &str, body: &str) -> PathBuf {
        // Written by another process: a file that this one has open while a test forks cannot be run.
        let source = self.write(&format!("{relative}.source"), format!("#!/bin/sh\n{body}\n"));
        assert!(Command::new("install").arg(source).arg(self.path(relative)).status().unwrap().success());
        self.path(relative)
    }

    /// The real CLI's program, from the shared cache.
    pub fn program(&self, version: &str) -> PathBuf {
        self.run(&["releases", "fetch", version]).exits(0);
        cache().join("releases").join(version).join("package/claude")
    }

    /// The files under a folder of the bench, relative to it.
    pub fn files(&self, relative: &str) -> Vec<String> {
        let folder = self.path(relative);
        let entries = walkdir::WalkDir::new(&folder).min_depth(1).sort_by_file_name().into_iter().flatten();
        entries.map(|entry| entry.path().strip_prefix(&folder).unwrap().display().to_string()).collect()
    }

    /// The binary, started in the bench's folder. Only npm's configuration is taken from the real HOME.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.around(BINARY);
        command.args(args);
        command
    }

    /// Another program in the same conditions, which finds the binary in `CTXRIG`.
    pub fn around(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env("CTXRIG", BINARY).current_dir(self.folder.path());
        for (name, _) in std::env::vars_os() {
            if ["ANTHROPIC_", "CLAUDE", "CTXRIG_", "XDG_"].iter().any(|p| name.to_string_lossy().starts_with(p)) {
                command.env_remove(name);
            }
        }
        if let (Some(home), None) = (std::env::home_dir(), std::env::var_os("NPM_CONFIG_USERCONFIG")) {
            command.env("NPM_CONFIG_USERCONFIG", home.join(".npmrc"));
        }
        command.env("HOME", self.path("home")).env("TMPDIR", self.path("tmp")).env("CTXRIG_CACHE", cache());
        // Tests run side by side, and must not evict each other's releases.
        command.env("CTXRIG_CACHE_GB", "100");
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args))
    }

    pub fn run_with(&self, args: &[&str], env: &[(&str, &dyn AsRef<OsStr>)]) -> Ran {
        Ran::of(self.command(args).envs(env.iter().map(|(name, value)| (name, value.as_ref()))))
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stdout or stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let said = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(said, "no {text:?} in stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON:\n{}\n{}", self.stdout, self.stderr))
    }
}

/// Releases are large, so all tests share one cache.
pub fn cache() -> PathBuf {
    std::env::var_os("CTXRIG_CACHE").map_or_else(|| Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"), PathBuf::from)
}
