//! Writes a seeded corpus of made-up transcripts for benchmarks, and prints the totals that a reader must find.
//!
//! `cargo run --release --example transcript_corpus -- DIR --megabytes 400 --file-kb 200 --layout new`

use std::fs::File;
use std::io::{BufWriter, Result, Write};
use std::path::PathBuf;

use clap::Parser;
use fastrand::Rng;
use serde_json::{Value, json};

const WORDS: &str = "the a of to in is for run test build cache file error value when never always check before module \
    return self let fn => {} () [] \"name\" \"id\": path\\to src/lib.rs `cargo` 42 0.5 naïve → result request handler";
const PROJECTS: usize = 12;
const SKILLS: usize = 40;
const WINDOW: u64 = 180_000;

#[derive(Parser)]
struct Args {
    /// Stands for CLAUDE_CONFIG_DIR: the transcripts go in its `projects`
    folder: PathBuf,
    #[arg(long, default_value_t = 400)]
    megabytes: u64,
    /// The mean size of a file
    #[arg(long, default_value_t = 200)]
    file_kb: u64,
    #[arg(long, value_enum, default_value = "new")]
    layout: Layout,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Layout {
    /// As 2.1.76: short rows, hook progress, no attachments
    Old,
    /// As 2.1.358: attachments, their rendered text, and snapshots of the prompt
    New,
}

struct Corpus {
    random: Rng,
    layout: Layout,
    /// Every text is a slice of this.
    lines: Vec<String>,
    /// Requests, then input, written, read and output tokens.
    totals: [u64; 5],
}

struct Session<'a> {
    corpus: &'a mut Corpus,
    out: BufWriter<File>,
    bytes: u64,
    id: String,
    project: usize,
    day: usize,
    parent: Value,
    context: u64,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let mut random = Rng::with_seed(args.seed);
    let words: Vec<&str> = WORDS.split_whitespace().collect();
    let mut line =
        || (0..random.usize(3..18)).map(|_| words[random.usize(..words.len())]).collect::<Vec<_>>().join(" ");
    let lines = (0..20_000).map(|_| line()).collect();
    let mut corpus = Corpus { random, layout: args.layout, lines, totals: [0; 5] };
    let mut left = args.megabytes * 1_000_000;
    while left > 0 {
        let size = corpus.random.u64(args.file_kb * 500..=args.file_kb * 1500).min(left);
        let (id, project, day) = (corpus.uuid(), corpus.random.usize(..PROJECTS), corpus.random.usize(1..=28));
        let folder = args.folder.join(format!("projects/-code-app{project}"));
        std::fs::create_dir_all(&folder)?;
        let out = BufWriter::new(File::create(folder.join(format!("{id}.jsonl")))?);
        let session = Session { corpus: &mut corpus, out, bytes: 0, id, project, day, parent: Value::Null, context: 0 };
        left = left.saturating_sub(session.write(size)?);
    }
    let [requests, input, written, read, output] = corpus.totals;
    let totals = json!({"requests": requests, "input_tokens": input, "cache_creation_input_tokens": written,
        "cache_read_input_tokens": read, "output_tokens": output});
    println!("{totals}");
    Ok(())
}

impl Corpus {
    fn uuid(&mut self) -> String {
        let hex = format!("{:032x}", self.random.u128(..));
        [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
    }

    fn text(&self, from: usize, lines: usize) -> String {
        self.lines[from..from + lines].join("\n")
    }

    /// Mostly short, and now and then long.
    fn any_text(&mut self, most_lines: usize) -> String {
        let (from, lines) = (self.random.usize(..19_000), self.random.f64().powi(4) * most_lines as f64);
        self.text(from, 1 + lines as usize)
    }
}

impl Session<'_> {
    fn write(mut self, size: u64) -> Result<u64> {
        while self.bytes < size {
            if self.context > WINDOW {
                self.row(json!({"type": "system", "subtype": "compact_boundary"}))?;
                self.context = 0;
            }
            if self.context == 0 {
                let prompt = self.corpus.any_text(20);
                self.row(json!({"type": "user", "message": {"role": "user", "content": prompt}}))?;
                self.launch()?;
            }
            self.tool_call()?;
        }
        self.out.flush().map(|()| self.bytes)
    }

    fn row(&mut self, body: Value) -> Result<()> {
        let uuid = Value::from(self.corpus.uuid());
        let mut row = json!({"parentUuid": std::mem::replace(&mut self.parent, uuid.clone()), "isSidechain": false});
        let second = self.bytes / 20_000 % 86_400;
        let time =
            format!("2026-09-{:02}T{:02}:{:02}:{:02}.000Z", self.day, second / 3600, second / 60 % 60, second % 60);
        let version = if self.corpus.layout == Layout::Old { "2.1.76" } else { "2.1.358" };
        let tail = json!({"uuid": uuid, "timestamp": time, "userType": "external", "cwd": self.folder(),
            "sessionId": self.id, "version": version, "gitBranch": "main"});
        for (key, value) in [&body, &tail].into_iter().filter_map(Value::as_object).flatten() {
            row[key] = value.clone();
        }
        let line = format!("{row}\n");
        self.bytes += line.len() as u64;
        self.out.write_all(line.as_bytes())
    }

    fn folder(&self) -> String {
        format!("/code/app{}", self.project)
    }

    fn attach(&mut self, attachment: Value, sent: String) -> Result<()> {
        let rendered = json!([{"content": format!("<system-reminder>\n{sent}\n</system-reminder>")}]);
        self.row(json!({"attachment": attachment, "type": "attachment", "rendered": rendered}))
    }

    /// A project's CLAUDE.md changes weekly, and its auto memory daily.
    fn launch(&mut self) -> Result<()> {
        if self.corpus.layout == Layout::Old {
            return Ok(());
        }
        let names: Vec<String> = (self.project..self.project + SKILLS).map(|n| format!("skill-{n}")).collect();
        let entry = |(name, n)| format!("- {name}: {}", self.corpus.text(n * 5, 5).replace('\n', " "));
        let listing = names.iter().zip(self.project..).map(entry).collect::<Vec<_>>().join("\n");
        self.attach(json!({"type": "skill_listing", "content": listing, "names": names}), listing.clone())?;
        let files = [
            ("/home/user/.claude/CLAUDE.md".into(), self.corpus.text(900, 30)),
            (self.folder() + "/CLAUDE.md", self.corpus.text(1000 + self.project * 200, 90 + self.day / 7 * 10)),
            (self.folder() + "/memory/MEMORY.md", self.corpus.text(5000 + self.project * 50, 10 + self.day)),
        ];
        let sent =
            files.iter().map(|(path, text)| format!("\n\nContents of {path} (instructions):\n\n{text}")).collect();
        let files = files.map(|(path, text)| json!({"path": path, "type": "Project", "content": text}));
        self.attach(json!({"type": "instructions", "files": files}), sent)?;
        let prompt: Vec<String> = (0..40).map(|n| self.corpus.text(8000 + n * 20, 20)).collect();
        self.row(json!({"attachment": {"type": "prompt_snapshot", "systemPrompt": prompt}, "type": "attachment"}))
    }

    fn tool_call(&mut self) -> Result<()> {
        let random = &mut self.corpus.random;
        let (read, written) = (self.context, random.u64(200..3000) + if self.context == 0 { 25_000 } else { 0 });
        let (input, output, id) = (random.u64(1..9), random.u64(20..900), format!("{:024x}", random.u128(..) >> 32));
        self.context += written;
        self.corpus.totals.iter_mut().zip([1, input, written, read, output]).for_each(|(sum, count)| *sum += count);
        let call = format!("toolu_{id}");
        let said = json!({"type": "text", "text": self.corpus.any_text(15)});
        let used =
            json!({"type": "tool_use", "id": call, "name": "Bash", "input": {"command": self.corpus.any_text(8)}});
        let model = if self.corpus.layout == Layout::Old { "claude-opus-4-6" } else { "claude-opus-5-5" };
        for block in [said, used] {
            let usage = json!({"input_tokens": input, "cache_creation_input_tokens": written, "cache_read_input_tokens": read,
                "cache_creation": {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": written},
                "output_tokens": output, "service_tier": "standard"});
            let message = json!({"model": model, "id": format!("msg_{id}"), "type": "message", "role": "assistant",
                "content": [block], "stop_reason": "tool_use", "stop_sequence": null, "usage": usage});
            self.row(json!({"message": message, "requestId": format!("req_{id}"), "type": "assistant"}))?;
        }
        let result = self.corpus.any_text(150);
        let message =
            json!({"role": "user", "content": [{"tool_use_id": call, "type": "tool_result", "content": result}]});
        self.row(json!({"type": "user", "message": message, "toolUseResult": {"stdout": result, "stderr": ""}}))?;
        if self.corpus.layout == Layout::Old {
            let data = json!({"type": "hook_progress", "hookEvent": "PostToolUse", "command": "callback"});
            return self.row(json!({"type": "progress", "data": data, "toolUseID": call}));
        }
        self.row(json!({"type": "api-request-blob", "hash": id, "message": message}))?;
        if self.corpus.random.u8(..40) == 0 {
            let module = self.corpus.random.usize(..6);
            let (path, text) =
                (format!("{}/m{module}/CLAUDE.md", self.folder()), self.corpus.text(7000 + module * 40, 40));
            let nested = json!({"type": "nested_memory", "path": path, "content": {"path": path, "content": text}});
            self.attach(nested, format!("Contents of {path}:\n\n{text}"))?;
        }
        Ok(())
    }
}
