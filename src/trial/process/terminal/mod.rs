//! A terminal UI on a pseudo-terminal. The rig types into it, and learns from the transcript when a turn has ended.

mod journal;
mod screen;

use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use journal::Journal;
use rustix::termios::{LocalModes, tcgetattr};
use screen::Screen;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::TurnEnd;
use super::child::{Launch, Process};
use crate::agents::Event;
use crate::agents::claude::terminal as ui;
use crate::domain::Failure;

const ADVICE: &str = "--session headless needs no terminal";
const ROWS_AND_COLUMNS: (u16, u16) = (50, 160);

/// How long the rig listens before it looks at the screen and the transcript again.
const TICK: Duration = Duration::from_millis(20);

/// The UI has taken some keys once it has been still for this long, or has gone on drawing for the longer time.
const STILL: Duration = Duration::from_millis(50);
const LONGEST_ECHO: Duration = Duration::from_millis(600);

const PRESS_AGAIN_AFTER: Duration = Duration::from_secs(2);

/// A dialog's words could be a file's, so they count only once the session has made no progress for this long.
const STALLED: Duration = Duration::from_secs(6);

/// A UI that works keeps drawing. One that has drawn nothing for this long waits for the user.
const IDLE: Duration = Duration::from_secs(20);

pub struct Terminal {
    pub process: Process,
    pty: pty_process::Pty,
    /// The CLI's end, which shows its modes and the keys that it has not read.
    far_end: OwnedFd,
    screen: Screen,
    journal: Journal,
    last_drawn: Instant,
    is_ready: bool,
    pub session_id: Option<String>,
}

/// Fails, and says why, where this machine has no pseudo-terminal to give.
pub fn check() -> Result<(), Failure> {
    open().map(drop)
}

/// The rig's end, and the CLI's end twice.
fn open() -> Result<(pty_process::Pty, OwnedFd, pty_process::Pts), Failure> {
    let attempt = || -> pty_process::Result<_> {
        let (pty, pts) = pty_process::open()?;
        pty.resize(pty_process::Size::new(ROWS_AND_COLUMNS.0, ROWS_AND_COLUMNS.1))?;
        Ok((pty, pts.as_fd().try_clone_to_owned()?, pts))
    };
    attempt().map_err(|cause| Failure::Broken(format!("there is no pseudo-terminal ({cause}); {ADVICE}")))
}

impl Terminal {
    /// `transcripts` is the folder that the CLI writes them under.
    pub fn start(launch: &Launch, transcripts: PathBuf) -> Result<Self, Failure> {
        let (pty, far_end, pts) = open()?;
        let journal = Journal::new(transcripts);
        let process = launch.on_terminal(pts)?;
        let (screen, last_drawn) = (Screen::default(), Instant::now());
        Ok(Self { process, pty, far_end, screen, journal, last_drawn, is_ready: false, session_id: None })
    }

    pub async fn turn(&mut self, prompt: &str) -> Result<TurnEnd, Failure> {
        self.wait_until_ready().await?;
        self.screen.forget();
        for keys in ui::keys(prompt) {
            self.type_keys(&keys).await?;
        }
        // What was written since the last turn ended is still that turn's.
        self.journal.new_rows();
        self.press("\r").await?;
        self.wait_for_end().await
    }

    pub fn has_written_all(&self) -> bool {
        self.journal.has_no_gap()
    }

    /// The UI saves its state and ends on this signal.
    pub async fn close(&mut self) {
        self.process.ask_to_end();
        while self.listen().await.is_ok() {}
    }

    /// `cause`, with what the user can do and what the screen shows.
    pub fn explain(&self, cause: &str) -> String {
        format!("{cause}; {ADVICE}. The screen's last lines: {}", self.screen.last_lines())
    }

    async fn wait_until_ready(&mut self) -> Result<(), Failure> {
        let mut dialog_since = None;
        while !self.is_ready {
            self.listen().await?;
            // Some releases draw the prompt before they read single keys.
            let reads_keys =
                tcgetattr(&self.far_end).is_ok_and(|modes| !modes.local_modes.contains(LocalModes::ICANON));
            if self.screen.has_lately(ui::DIALOG) {
                if dialog_since.get_or_insert_with(Instant::now).elapsed() > PRESS_AGAIN_AFTER {
                    return Err(Failure::Broken(self.unexpected_dialog()));
                }
            } else if reads_keys && self.last_drawn.elapsed() > IDLE && !self.screen.last_lines().is_empty() {
                return Err(Failure::Broken(self.unexpected_dialog()));
            } else {
                self.is_ready = reads_keys && self.screen.has(ui::READY);
            }
        }
        Ok(())
    }

    /// Waits until the UI has taken the keys: an Enter that is read together with them would count as pasted text.
    async fn type_keys(&mut self, keys: &str) -> Result<(), Failure> {
        self.press(keys).await?;
        let typed = Instant::now();
        while self.last_drawn < typed || rustix::io::ioctl_fionread(&self.far_end).is_ok_and(|unread| unread > 0) {
            if typed.elapsed() > IDLE {
                return Err(Failure::Broken(self.explain("the UI did not take the keys")));
            }
            self.listen().await?;
        }
        let echoed = Instant::now();
        while self.last_drawn.elapsed() < STILL && echoed.elapsed() < LONGEST_ECHO {
            self.listen().await?;
        }
        Ok(())
    }

    async fn wait_for_end(&mut self) -> Result<TurnEnd, Failure> {
        let (mut compacted, mut accepted) = (false, false);
        let (mut progressed, mut pressed) = (Instant::now(), Instant::now());
        loop {
            self.listen().await?;
            for row in self.journal.new_rows() {
                progressed = Instant::now();
                accepted |= ui::is_prompt(&row);
                self.session_id = ui::session_id(&row).map(str::to_owned);
                match ui::event(&row) {
                    Some(Event::Compacted) => compacted = true,
                    Some(Event::Ended(text)) => return Ok(TurnEnd { compacted, text }),
                    Some(Event::Failed(cause)) => return Err(super::reported(&cause)),
                    None => {}
                }
            }
            if pressed.elapsed() < PRESS_AGAIN_AFTER {
                continue;
            }
            pressed = Instant::now();
            if !accepted && self.screen.has_lately(ui::CONFIRMATION) {
                self.screen.forget();
                self.press("\r").await?;
            } else if self.screen.has_lately(ui::DIALOG) {
                if progressed.elapsed() > STALLED {
                    return Err(Failure::Deviated(self.unexpected_dialog()));
                }
            } else if self.last_drawn.max(progressed).elapsed() > IDLE {
                return Err(Failure::Deviated(self.explain("the UI stands still, and the turn has not ended")));
            } else if !accepted {
                // The first may have been lost. With nothing in the input box, another does nothing.
                self.press("\r").await?;
            }
        }
    }

    fn unexpected_dialog(&self) -> String {
        self.explain("the UI showed a dialog that the rig did not expect")
    }

    async fn press(&mut self, keys: &str) -> Result<(), Failure> {
        let mut unsent = keys.as_bytes();
        while !unsent.is_empty() {
            // The UI stops reading a long prompt while nobody takes what it draws.
            match tokio::time::timeout(TICK, self.pty.write(unsent)).await {
                Ok(Ok(sent)) => unsent = &unsent[sent..],
                Ok(Err(cause)) => return Err(Failure::Broken(self.explain(&format!("cannot type: {cause}")))),
                Err(_) => self.listen().await?,
            }
        }
        Ok(())
    }

    /// Takes what the UI draws for one tick. It is an error if the process has ended.
    async fn listen(&mut self) -> Result<(), Failure> {
        let mut tick = std::pin::pin!(tokio::time::sleep(TICK));
        let mut drawn = vec![0; 16 << 10];
        loop {
            tokio::select! {
                biased;
                Ok(length @ 1..) = self.pty.read(&mut drawn) => {
                    self.screen.push(&drawn[..length]);
                    self.last_drawn = Instant::now();
                }
                _ = self.process.wait() => {
                    let cause = format!("the CLI ended before it answered ({})", self.process.last_words().await);
                    return Err(Failure::Broken(self.explain(&cause)));
                }
                () = &mut tick => return Ok(()),
            }
        }
    }
}
