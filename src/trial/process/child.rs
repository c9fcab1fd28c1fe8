//! A child process that cannot outlive its trial, and neither can anything that it starts.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use super::keeper;
use crate::agents::Environment;
use crate::support::error::{Blame, Result};
use crate::trial::sandbox::Sandbox;

/// The CLI ends its own children within half of this.
const TIME_TO_END: Duration = Duration::from_secs(1);

/// What to start.
pub struct Launch<'a> {
    pub command: Vec<OsString>,
    /// All that it gets.
    pub env: Environment,
    pub cwd: PathBuf,
    pub sandbox: &'a Sandbox,
    /// With this, it runs in a network namespace where only this port of loopback leads anywhere: to the scripted API.
    pub only_port: Option<u16>,
}

pub struct Process {
    /// The keeper, which leads a process group of its own and ends as the CLI does.
    child: Child,
    group: Option<Pid>,
    stderr: PathBuf,
}

impl Launch<'_> {
    pub fn on_pipes(&self) -> Result<(Process, ChildStdin, ChildStdout)> {
        let mut command = self.under_keeper();
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(self.open_log()?);
        let mut child = command.spawn().or_rig(self.cannot_run())?;
        let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        Ok((self.process(child), stdin, stdout))
    }

    pub fn on_terminal(&self, terminal: pty_process::Pts) -> Result<Process> {
        let command = pty_process::Command::from(self.under_keeper()).stderr(self.open_log()?);
        Ok(self.process(command.spawn(terminal).or_rig(self.cannot_run())?))
    }

    fn under_keeper(&self) -> Command {
        let mut command = keeper::command(self.only_port, &self.sandbox.scratch());
        command.args(&self.command).env_clear().envs(&self.env).current_dir(&self.cwd);
        command
    }

    fn log(&self) -> PathBuf {
        self.sandbox.scratch().join("stderr.log")
    }

    fn open_log(&self) -> Result<std::fs::File> {
        std::fs::File::options().create(true).append(true).open(self.log()).or_rig("cannot open a log")
    }

    fn cannot_run(&self) -> String {
        format!("cannot run {}", self.command[0].display())
    }

    fn process(&self, child: Child) -> Process {
        Process { group: child.id().and_then(|id| Pid::from_raw(id as i32)), child, stderr: self.log() }
    }
}

impl Process {
    pub async fn wait(&mut self) -> std::io::Result<ExitStatus> {
        self.child.wait().await
    }

    /// Waits for its end, and gives how that came and the end of its stderr.
    pub async fn last_words(&mut self) -> String {
        let status = self.wait().await.map_or_else(|cause| cause.to_string(), |status| status.to_string());
        telling_line(&self.stderr).map_or(status.clone(), |line| format!("{status}: {line}"))
    }

    pub fn ask_to_end(&self) {
        if let Some(group) = self.running() {
            let _ = kill_process_group(group, Signal::TERM);
        }
    }

    /// Asks it to end, and then makes sure.
    pub async fn stop(&mut self) {
        self.ask_to_end();
        let _ = tokio::time::timeout(TIME_TO_END, self.child.wait()).await;
        self.stop_at_once().await;
    }

    pub async fn stop_at_once(&mut self) {
        self.kill();
        let _ = self.child.wait().await;
    }

    /// Kills all that the keeper keeps, which then ends by itself.
    pub fn kill_kept(&self) {
        if let Some(keeper) = self.running() {
            keeper::kill_descendants(keeper);
        }
    }

    fn kill(&self) {
        self.kill_kept();
        if let Some(group) = self.group {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }

    fn running(&self) -> Option<Pid> {
        self.child.id().and(self.group)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The last line that speaks of an error, or else the last.
fn telling_line(log: &Path) -> Option<String> {
    let log = String::from_utf8_lossy(&std::fs::read(log).ok()?).into_owned();
    let lines: Vec<&str> = log.lines().map(str::trim).filter(|line| (1..400).contains(&line.len())).collect();
    let error = lines.iter().rev().find(|line| line.to_lowercase().contains("error"));
    error.or(lines.last()).map(|line| line.to_string())
}
