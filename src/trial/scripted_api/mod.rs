//! The loopback API of one offline trial: it plays the steps, counts tokens and records the requests.

mod script;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
pub use script::{Director, Speaker};
use serde_json::Value;
use tokio::task::JoinSet;

use super::Options;
use super::process::network;
use super::sandbox::Sandbox;
use crate::agents::claude::reply;
use crate::agents::claude::wire::read_request;
use crate::agents::{Endpoint, one_shot};
use crate::domain::request::Request;
use crate::domain::{Agent, Usage};
use crate::scenario::Plan;
use crate::support::digest;
use crate::support::error::{Blame, Error, Result};
use crate::tokens::{CountApi, Counter, PromptCache};

pub struct StandIn {
    pub url: String,
    pub port: u16,
    shared: Arc<Shared>,
    /// They stop when this is dropped.
    _servers: JoinSet<std::io::Result<()>>,
}

struct Shared {
    sandbox: Arc<Sandbox>,
    counter: Option<Arc<CountApi>>,
    agent: Agent,
    keep_requests: bool,
    stage: Mutex<Stage>,
}

pub struct Stage {
    pub director: Director,
    /// A size to report for the main conversation in place of the true one.
    pub pretended_size: Option<u64>,
    pub served: Vec<Served>,
    /// The main conversation's requests that no step is observed by.
    pub unobserved: Vec<Request>,
    /// When the CLI first asked for a reply.
    pub first_asked: Option<Instant>,
    cache: PromptCache,
    replies: usize,
}

/// A request that a step is observed by.
pub struct Served {
    pub step: String,
    pub main: bool,
    pub reply_id: String,
    pub request: Request,
    pub usage: Usage,
    pub local_estimate: u64,
}

impl StandIn {
    /// With `is_confined`, it also listens for a CLI in a network namespace.
    pub async fn start(
        sandbox: Arc<Sandbox>,
        plan: &Plan,
        counter: Option<Arc<CountApi>>,
        options: &Options,
        is_confined: bool,
    ) -> Result<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.or_rig("cannot listen on loopback")?;
        let port = listener.local_addr().or_rig("cannot listen on loopback")?.port();
        let director = Director::new(sandbox.clone(), plan);
        let stage = Stage {
            director,
            pretended_size: None,
            served: vec![],
            unobserved: vec![],
            first_asked: None,
            cache: PromptCache::default(),
            replies: 0,
        };
        let (agent, keep_requests) = (options.agent, options.keep);
        let shared = Arc::new(Shared { sandbox, counter, agent, keep_requests, stage: Mutex::new(stage) });
        // The server's tasks may linger, and must not keep the sandbox on disk.
        let state = Arc::downgrade(&shared);
        let app = axum::Router::new().fallback(answer).layer(DefaultBodyLimit::disable()).with_state(state);
        let listener = axum::serve::ListenerExt::tap_io(listener, |stream| drop(stream.set_nodelay(true)));
        let mut servers = JoinSet::new();
        if is_confined {
            let way_out = network::listen(&shared.sandbox.scratch()).or_rig("cannot listen on a socket file")?;
            servers.spawn(axum::serve(way_out, app.clone()).into_future());
        }
        servers.spawn(axum::serve(listener, app).into_future());
        Ok(Self { url: format!("http://127.0.0.1:{port}"), port, shared, _servers: servers })
    }

    pub fn stage(&self) -> MutexGuard<'_, Stage> {
        self.shared.stage()
    }
}

async fn answer(
    State(shared): State<std::sync::Weak<Shared>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let shared = shared.upgrade();
    let endpoint = shared.as_ref().and_then(|shared| shared.endpoint(uri.path())).filter(|_| method == Method::POST);
    let Some((shared, endpoint)) = shared.zip(endpoint) else {
        return if method == Method::HEAD { StatusCode::OK } else { StatusCode::NOT_FOUND }.into_response();
    };
    let beta = headers.get("anthropic-beta").and_then(|value| value.to_str().ok());
    shared.respond(uri.path(), endpoint, beta, &body).await.unwrap_or_else(|error| {
        shared.stage().director.fail(error.into());
        (StatusCode::BAD_REQUEST, axum::Json(reply::refusal("The rig failed."))).into_response()
    })
}

impl Shared {
    fn stage(&self) -> MutexGuard<'_, Stage> {
        self.stage.lock().expect("no holder panics")
    }

    fn endpoint(&self, path: &str) -> Option<Endpoint> {
        match one_shot::profile(self.agent) {
            Some(profile) => path.ends_with(profile.wire.endpoint).then_some(Endpoint::Reply),
            None => reply::endpoint(path),
        }
    }

    async fn respond(&self, path: &str, endpoint: Endpoint, beta: Option<&str>, sent: &str) -> Result<Response, Error> {
        let body: Value = serde_json::from_str(&self.sandbox.as_counted(sent)).or_rig("the CLI sent bad JSON")?;
        let wire = one_shot::profile(self.agent).map(|profile| &profile.wire);
        let request = wire.map_or_else(|| read_request(&body), |wire| (wire.read_request)(path, &body));
        let local_estimate = Counter::of(self.agent, &request.model).map_or(0, |counter| counter.request(&request));
        if endpoint == Endpoint::Count {
            return Ok(axum::Json(reply::count(local_estimate)).into_response());
        }
        self.stage().first_asked.get_or_insert_with(Instant::now);
        let cue = self.stage().director.cue(&request);
        let size = match self.counter.as_ref().filter(|_| cue.speaker != Speaker::Aside) {
            Some(counter) => counter.count(&body, beta).await?,
            None => local_estimate,
        };
        let mut stage = self.stage();
        let size = stage.pretended_size.filter(|_| cue.speaker == Speaker::Main).unwrap_or(size);
        let usage = match wire {
            Some(_) => Usage { input_tokens: size, ..Usage::default() },
            None => Usage { output_tokens: 1, ..stage.cache.bill(&request, size) },
        };
        stage.replies += 1;
        // Unique among trials too, or `transcripts` would take kept sessions for copies of one.
        let reply_id = format!("msg_{}{:06}", digest::short(&self.sandbox.names.root), stage.replies);
        if self.keep_requests {
            let label = cue.step.as_deref().unwrap_or("other").replace('/', "-");
            let path = self.sandbox.scratch().join(format!("request-{:03}-{label}.json", stage.replies));
            std::fs::write(path, sent).or_rig("cannot keep a request")?;
        }
        let message = || reply::message(&reply_id, &request.model, &cue.reply, &usage);
        let (kind, text) = match wire {
            Some(wire) => ("text/event-stream", wire.events(&cue.reply)),
            None if request.stream => ("text/event-stream", reply::events(message())),
            None => ("application/json", message().to_string()),
        };
        let headers =
            [(header::CONTENT_TYPE.as_str(), kind.to_owned()), ("request-id", reply_id.replace("msg", "req"))];
        if let Some(step) = cue.step {
            let main = cue.speaker == Speaker::Main;
            stage.served.push(Served { step, main, reply_id, request, usage, local_estimate });
        } else if cue.speaker == Speaker::Main {
            stage.unobserved.push(request);
        }
        Ok((headers, text).into_response())
    }
}
