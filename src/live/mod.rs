//! Trials against the real API: the quote, the cap, retries, and saving each one that was paid for.

mod instruct;
mod model;
pub mod secret;
mod wallet;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use secret::Secret;
use serde_json::Value;
use wallet::Wallet;

use crate::driver::{Access, Environment};
use crate::error::{Error, Result};
use crate::evidence::{Evidence, Usage};
use crate::observe::{self, Observation};
use crate::release::Cli;
use crate::report::{dollars, plural};
use crate::runner::{Failure, Job, Rig};
use crate::sandbox::Sandbox;
use crate::scenario::{Action, Names, Plan};
use crate::store::{PaidTrial, Store};
use crate::tokens::{Models, Price};
use crate::{digest, interrupt, progress};

const MOST_ATTEMPTS: usize = 3;

/// The cap on a reply, which bounds its cost. It leaves room for the smallest thinking budget.
const MOST_OUTPUT: u64 = 2048;
const USUAL_OUTPUT: u64 = 100;

/// What the CLI needs to get out of a company's network.
const NETWORK_VARIABLES: [&str; 5] = ["HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "NODE_EXTRA_CA_CERTS"];

pub struct Live {
    pub secret: Secret,
    url: Option<String>,
    models: Models,
    store: Store,
    wallet: Wallet,
    /// By plan and release. A plan that fails offline is not paid for.
    quotes: Mutex<HashMap<String, Result<Arc<Quote>, Failure>>>,
    /// Whether cache writes may be kept for an hour, as a subscription's are.
    writes_for_an_hour: AtomicBool,
}

/// What a rehearsal against the stand-in says that a trial will cost.
struct Quote {
    model: String,
    largest_request: u64,
    usd: f64,
}

/// One job's account, over all its attempts.
pub struct Paid<'l> {
    pub live: &'l Live,
    quote: &'l Quote,
    usd: f64,
}

impl<'l> Paid<'l> {
    pub fn model<'a>(&'a mut self, sandbox: &'a Sandbox) -> model::Prompted<'a, 'l> {
        model::Prompted { paid: self, sandbox, openings: Vec::new(), reported: 0.0 }
    }
}

impl Live {
    pub fn new(secret: Secret, url: Option<String>, cap: f64, models: Models, store: Store) -> Self {
        let writes_for_an_hour = AtomicBool::new(secret.variable == secret::OAUTH_TOKEN);
        Self { secret, url, models, store, wallet: Wallet::new(cap), quotes: Mutex::default(), writes_for_an_hour }
    }

    pub fn spent(&self) -> f64 {
        self.wallet.spent()
    }

    /// Rehearses each plan offline, for free, and says what the jobs not yet paid for should cost.
    pub async fn quote(&self, rig: &Rig, cli: &Cli, jobs: &[Job]) -> Result<()> {
        let mut unpaid = Vec::new();
        for job in jobs {
            unpaid.extend(self.store.paid(&self.key(rig, cli, job))?.is_none().then_some(job));
        }
        let known = |job: &Job| self.quotes.lock().expect("no holder panics").get(&plan_key(cli, job)).cloned();
        let new: HashMap<String, &Job> =
            unpaid.iter().filter(|job| known(job).is_none()).map(|job| (plan_key(cli, job), *job)).collect();
        let rehearse = async |(key, job): (String, &Job)| {
            let evidence = match cannot_be_live(&job.plan) {
                Some(reason) => Err(Failure::Skipped(reason.to_owned())),
                None => rig.evidence(cli, job).await,
            };
            (key, evidence.map(|evidence| Arc::new(self.estimate(&evidence))))
        };
        let rehearsed = join_all(new.into_iter().map(rehearse)).await;
        interrupt::check()?;
        self.quotes.lock().expect("no holder panics").extend(rehearsed);
        let quotes: Vec<Arc<Quote>> = unpaid.iter().filter_map(|job| known(job)?.ok()).collect();
        let (usd, saved) = (quotes.iter().map(|quote| quote.usd).sum::<f64>(), jobs.len() - unpaid.len());
        let unpriced = quotes.iter().find(|quote| self.models.price(&quote.model).is_none());
        let rate = unpriced.map(|quote| format!(" at the dearest known rate, since {} has no price", quote.model));
        let (count, left) = (plural(quotes.len(), "live trial"), dollars(self.wallet.left()));
        progress::note(format_args!(
            "Estimate: about {} for {count}{}; {saved} already paid for; {left} left under the cap.",
            dollars(usd),
            rate.unwrap_or_default()
        ));
        Ok(())
    }

    pub async fn observe(&self, rig: &Rig, cli: &Cli, job: &Job) -> Result<Observation, Failure> {
        let key = self.key(rig, cli, job);
        if let Some(saved) = self.store.paid(&key)? {
            return Ok(saved.observation);
        }
        let quote = self.quotes.lock().expect("no holder panics").get(&plan_key(cli, job)).cloned();
        let quote = quote.unwrap_or(Err(Error::Rig("a saved trial went missing".into()).into()))?;
        let (mut paid, mut retried) = (Paid { live: self, quote: &quote, usd: 0.0 }, Vec::new());
        let evidence = loop {
            // A trial that stops halfway is money for nothing.
            if quote.usd > self.wallet.left() {
                return Err(self.wallet.exhausted(quote.usd).into());
            }
            let (reason, pause) = match rig.trial(cli, job, Some(&mut paid)).await {
                Err(Failure::Deviated(reason)) if retried.len() + 1 < MOST_ATTEMPTS => (reason, 0),
                // It may have been a rate limit.
                Err(Failure::Broken(reason)) if retried.len() + 1 < MOST_ATTEMPTS => (reason, 1 << retried.len()),
                ended => break ended?,
            };
            retried.push(reason);
            interrupt::unless_stopped(tokio::time::sleep(Duration::from_secs(pause))).await?;
        };
        let mut observation = Observation { retried, ..observe::observe(&evidence, &job.plan) };
        let lines = observation.probes.iter_mut().flat_map(|probe| probe.lines.iter_mut().flatten());
        lines.for_each(|line| *line = self.secret.scrub(line));
        let (provenance, label) = (rig.provenance(cli), job.label.clone());
        self.store.save_paid(&key, PaidTrial { provenance, label, usd: paid.usd, observation: observation.clone() })?;
        Ok(observation)
    }

    pub fn access(&self, plan: &Plan, names: &Names) -> Access {
        let credential =
            if self.secret.variable == secret::API_KEY { "ANTHROPIC_API_KEY" } else { "CLAUDE_CODE_OAUTH_TOKEN" };
        let mut env = Environment::from([
            (credential.to_owned(), self.secret.expose().into()),
            ("CLAUDE_CODE_MAX_OUTPUT_TOKENS".to_owned(), MOST_OUTPUT.to_string().into()),
        ]);
        match &self.url {
            Some(url) => env.extend([("ANTHROPIC_BASE_URL".to_owned(), url.into())]),
            None => env
                .extend(NETWORK_VARIABLES.iter().filter_map(|name| Some((name.to_string(), std::env::var_os(name)?)))),
        }
        // A real model gets the sandbox's files and the steps' own commands, not whole tools.
        let steps = plan.all_steps();
        let calls = steps.iter().flat_map(|step| match &step.action {
            Action::Tools { calls, .. } => calls.as_slice(),
            _ => &[],
        });
        let rule = |call: &crate::scenario::Call| match call.tool.as_str() {
            "Bash" => Some(format!("Bash({})", call.input["command"].as_str()?)),
            "Read" => Some(format!("Read(/{}/**)", names.root)),
            "Write" | "Edit" => Some(format!("Edit(/{}/**)", names.root)),
            _ => None,
        };
        let narrowed: Vec<_> = calls
            .filter(|call| plan.allowed_tools.contains(&call.tool))
            .filter_map(|call| Some((&call.tool, rule(call)?)))
            .collect();
        let allowed_tools =
            plan.allowed_tools.iter().filter(|tool| narrowed.iter().all(|(own, _)| own != tool)).cloned().collect();
        Access { env, allowed_tools, allowed_uses: narrowed.into_iter().map(|(_, rule)| rule).collect() }
    }

    fn key(&self, rig: &Rig, cli: &Cli, job: &Job) -> String {
        digest::short(&(plan_key(cli, job), &job.label, rig.settings(), &self.url))
    }

    fn price(&self, model: &str) -> Price {
        self.models.price(model).unwrap_or_else(|| self.models.dearest())
    }

    /// Usage from an event does not say how long its cache write is kept.
    fn as_written(&self, usage: Usage) -> Usage {
        let long = self.writes_for_an_hour.load(Ordering::Relaxed);
        Usage { cache_creation_1h_input_tokens: if long { usage.cache_creation_input_tokens } else { 0 }, ..usage }
    }

    /// What a `result` event says that its process has used, at this table's prices.
    fn reported_cost(&self, result: &Value) -> f64 {
        let long =
            result["usage"]["cache_creation"]["ephemeral_1h_input_tokens"].as_u64().is_some_and(|tokens| tokens > 0);
        self.writes_for_an_hour.fetch_or(long, Ordering::Relaxed);
        let cost = |(model, used): (&String, &Value)| {
            let count = |key: &str| used[key].as_u64().unwrap_or(0);
            self.price(model).cost(&self.as_written(Usage {
                input_tokens: count("inputTokens"),
                cache_creation_input_tokens: count("cacheCreationInputTokens"),
                cache_read_input_tokens: count("cacheReadInputTokens"),
                output_tokens: count("outputTokens"),
                ..Usage::default()
            }))
        };
        result["modelUsage"].as_object().into_iter().flatten().map(cost).sum()
    }

    /// With a cold cache. A live step takes two requests: its prompt, and its result.
    fn estimate(&self, rehearsal: &Evidence) -> Quote {
        let model = rehearsal.exchanges[0].model.clone();
        let cost =
            |usage: Usage| self.price(&model).cost(&self.as_written(Usage { output_tokens: USUAL_OUTPUT, ..usage }));
        let usages = || rehearsal.exchanges.iter().map(|exchange| exchange.usage);
        let prompts = usages().skip(1).map(|usage| Usage { cache_read_input_tokens: usage.size(), ..Usage::default() });
        let usd = usages().chain(prompts).map(cost).sum();
        Quote { largest_request: usages().map(|usage| usage.size()).max().unwrap_or(1), usd, model }
    }
}

fn plan_key(cli: &Cli, job: &Job) -> String {
    digest::short(&(&cli.version, &cli.digest, job.plan.hash()))
}

fn cannot_be_live(plan: &Plan) -> Option<&'static str> {
    plan.all_steps().into_iter().find_map(|step| match step.action {
        Action::AutoCompact => Some("a live run cannot fill the window for `autocompact`"),
        _ if step.inner().iter().any(|inner| matches!(inner.action, Action::Write(_))) => {
            Some("a live run cannot write files while a subagent works")
        }
        _ => None,
    })
}
