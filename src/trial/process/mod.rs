//! One conversation with a CLI, through pipes or on a terminal.

mod child;
pub mod keeper;
pub mod network;
mod one_shot;
mod pipe;
mod terminal;

use std::ffi::OsString;

pub use child::{Launch, Process};
pub use pipe::Pipe;
use serde_json::Value;
use terminal::Terminal;
pub use terminal::check as check_terminal;

use super::sandbox::Sandbox;
use crate::agents::claude::{home, launch, stream};
use crate::agents::{Event, Interface, Setup};
use crate::domain::{Failure, Session};

/// Starts a process when a turn needs one.
pub struct Driver<'a> {
    /// The CLI, after whatever wraps it.
    command: Vec<OsString>,
    sandbox: &'a Sandbox,
    setup: Setup<'a>,
    /// The scripted API's; a live trial has none.
    port: Option<u16>,
    running: Option<Running>,
    /// The session that the next process resumes.
    session_id: Option<String>,
    /// How many sessions have been left for a new one.
    restarts: u32,
}

enum Running {
    Pipe(Box<Pipe>),
    Terminal(Box<Terminal>),
}

/// What the CLI said of a turn.
#[derive(Default)]
pub struct TurnEnd {
    pub compacted: bool,
    /// The last reply, or a local command's output.
    pub text: String,
}

impl<'a> Driver<'a> {
    pub fn new(command: Vec<OsString>, sandbox: &'a Sandbox, setup: Setup<'a>, port: Option<u16>) -> Self {
        Self { command, sandbox, setup, port, running: None, session_id: None, restarts: 0 }
    }

    /// Sends a user turn and waits for its end. `watch` sees every line of a headless session, and can end the turn.
    pub async fn turn(
        &mut self,
        prompt: &str,
        mut watch: impl FnMut(&Value) -> Result<(), Failure>,
    ) -> Result<TurnEnd, Failure> {
        if let Some(profile) = crate::agents::one_shot::profile(self.setup.agent) {
            return self.only_turn(profile, prompt).await;
        }
        if self.setup.session != Session::Headless {
            let terminal = self.terminal()?;
            let end = terminal.turn(prompt).await?;
            self.session_id = terminal.session_id.clone();
            return Ok(end);
        }
        let pipe = self.pipe().await?;
        pipe.send(&stream::user_turn(prompt)).await;
        let mut compacted = false;
        loop {
            let line = pipe.json().await?;
            watch(&line)?;
            match stream::event(&line) {
                Some(Event::Compacted) => compacted = true,
                Some(Event::Failed(cause)) => return Err(reported(&cause)),
                Some(Event::Ended(text)) => {
                    self.session_id = stream::session_id(&line).map(str::to_owned);
                    return Ok(TurnEnd { compacted, text });
                }
                None => {}
            }
        }
    }

    /// The CLI's answer to a control request, which it takes only through pipes; `None` if this release refuses it.
    pub async fn ask(&mut self, subtype: &str) -> Result<Option<Value>, Failure> {
        let pipe = self.pipe().await?;
        pipe.send(&stream::question(subtype)).await;
        loop {
            let line = pipe.json().await?;
            if stream::is_answer(&line) {
                return Ok(stream::answer(line));
            }
        }
    }

    /// Lets the process end well, which completes its transcript. Another turn resumes the session.
    pub async fn close(&mut self) -> Result<(), Failure> {
        match &mut self.running {
            Some(Running::Pipe(pipe)) => pipe.close().await?,
            Some(Running::Terminal(terminal)) => terminal.close().await,
            None => {}
        }
        self.running = None;
        Ok(())
    }

    /// Kills a terminal UI that is about to be closed for good, if its transcript is complete. An orderly end
    /// would take a third of a short session.
    pub fn skip_farewell(&self) {
        if let Some(Running::Terminal(terminal)) = &self.running
            && terminal.has_written_all()
        {
            terminal.process.kill_kept();
        }
    }

    /// As [`Self::close`], but another turn starts a new session.
    pub async fn restart(&mut self) -> Result<(), Failure> {
        self.session_id = None;
        self.restarts += 1;
        self.close().await
    }

    pub async fn stop(&mut self) {
        match self.running.take() {
            Some(Running::Pipe(mut pipe)) => pipe.process.stop().await,
            Some(Running::Terminal(mut terminal)) => terminal.process.stop().await,
            None => {}
        }
    }

    /// For a CLI that is about to send a paid request again.
    pub async fn stop_at_once(&mut self) {
        if let Some(Running::Pipe(pipe)) = &mut self.running {
            pipe.process.stop_at_once().await;
        }
        self.running = None;
    }

    /// `cause`, with the screen if there is one.
    pub fn explain(&self, cause: &str) -> String {
        match &self.running {
            Some(Running::Terminal(terminal)) => terminal.explain(cause),
            _ => cause.to_owned(),
        }
    }

    async fn pipe(&mut self) -> Result<&mut Pipe, Failure> {
        if self.running.is_none() {
            self.running = Some(Running::Pipe(Box::new(Pipe::start(&self.launch(Interface::Pipe))?)));
        }
        let Some(Running::Pipe(pipe)) = &mut self.running else { unreachable!("a session has one interface") };
        Ok(pipe)
    }

    fn terminal(&mut self) -> Result<&mut Terminal, Failure> {
        if self.running.is_none() {
            let terminal = Terminal::start(&self.launch(Interface::Terminal), home::transcripts(&self.setup))?;
            self.running = Some(Running::Terminal(Box::new(terminal)));
        }
        let Some(Running::Terminal(terminal)) = &mut self.running else { unreachable!("a session has one interface") };
        Ok(terminal)
    }

    fn launch(&self, interface: Interface) -> Launch<'a> {
        let mut env = self.sandbox.environment();
        if interface == Interface::Terminal {
            env.insert("TERM".into(), "xterm-256color".into());
        }
        env.extend(launch::variables(&self.setup));
        let arguments = launch::arguments(&self.setup, interface, self.session_id.as_deref(), self.restarts);
        // Its variables lack the guards, so it must never start outside the namespace.
        let is_confined = self.setup.session == Session::Subscriber;
        Launch {
            command: [self.command.clone(), arguments].concat(),
            env,
            cwd: self.sandbox.path(&self.setup.plan.cwd),
            sandbox: self.sandbox,
            only_port: is_confined.then(|| self.port.expect("a live trial is headless")),
        }
    }
}

fn reported(cause: &str) -> Failure {
    Failure::Broken(format!("the CLI reported an error: {cause}"))
}
