use axum::Json;
use axum::response::{IntoResponse, Response};
use futures_util::future::join_all;
use serde_json::json;

use super::*;

const KEY: &str = "sk-test-0123456789";

type Seen = Arc<Mutex<Vec<(HeaderMap, Value)>>>;

/// A client of a loopback server, whose `reply` is given each request's number and body.
async fn serve(reply: impl Fn(usize, &Value) -> Response + Clone + Send + Sync + 'static) -> (CountApi, Seen) {
    let seen = Seen::default();
    let log = Arc::clone(&seen);
    let handler = move |headers: HeaderMap, Json(body): Json<Value>| async move {
        let mut log = log.lock().unwrap();
        let response = reply(log.len(), &body);
        log.push((headers, body));
        response
    };
    let router = axum::Router::new().route("/gateway/v1/messages/count_tokens", axum::routing::post(handler));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/gateway/", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    let mut api = CountApi::new(&url, format!("{KEY}\r\n")).unwrap();
    api.first_backoff = Duration::from_millis(1);
    (api, seen)
}

fn counted(tokens: u64) -> Response {
    Json(json!({"input_tokens": tokens})).into_response()
}

fn fault(status: u16, message: &str) -> Response {
    (StatusCode::from_u16(status).unwrap(), Json(json!({"error": {"message": message}}))).into_response()
}

fn with_header(mut response: Response, name: &'static str, value: &'static str) -> Response {
    response.headers_mut().insert(name, HeaderValue::from_static(value));
    response
}

fn request(prompt: &str, session: usize) -> Value {
    json!({
        "model": "claude-opus-5",
        "messages": [{"role": "user", "content": prompt}],
        "system": [{"type": "text", "text": format!("x-anthropic-billing-header: cc_version=1.{session};")}],
        "tools": [{"name": "Read", "input_schema": {}, "defer_loading": true}],
        "thinking": {"type": "adaptive"},
        "output_config": {"effort": "medium"},
        "context_management": {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]},
        "metadata": {"user_id": session},
        "max_tokens": 32000,
        "stream": true,
    })
}

fn sent(seen: &Seen) -> usize {
    seen.lock().unwrap().len()
}

#[tokio::test]
async fn sends_the_accepted_fields_unchanged_and_no_others() {
    let (api, seen) = serve(|_, _| counted(42)).await;
    let mut body = request("hi", 0);
    assert_eq!(api.count(&body, Some("a,b")).await.unwrap(), 42);
    body.as_object_mut().unwrap().retain(|key, _| !["metadata", "max_tokens", "stream"].contains(&key.as_str()));
    let (headers, got) = seen.lock().unwrap().remove(0);
    assert_eq!(got, body);
    assert_eq!(
        [&headers["x-api-key"], &headers["anthropic-beta"], &headers["anthropic-version"]],
        [KEY, "a,b", "2023-06-01"]
    );
}

#[tokio::test]
async fn equal_requests_are_counted_once_even_at_the_same_time() {
    let (api, seen) = serve(|number, _| counted(10 + number as u64)).await;
    let bodies: Vec<Value> = (0..8).map(|session| request("hi", session)).collect();
    let counts = join_all(bodies.iter().map(|body| api.count(body, None))).await;
    assert!(counts.into_iter().all(|count| count.unwrap() == 10));
    assert_eq!(api.count(&request("hi", 9), None).await.unwrap(), 10);
    assert_eq!(api.count(&request("ho", 9), None).await.unwrap(), 11);
    assert_eq!(api.count(&request("hi", 9), Some("beta")).await.unwrap(), 12);
    assert_eq!(sent(&seen), 3);
}

#[tokio::test]
async fn passing_faults_are_retried() {
    let (api, _) = serve(|number, _| match number {
        0 => with_header(fault(429, "slow down"), "retry-after", "0.01"),
        1 => fault(529, "overloaded"),
        2 => (StatusCode::BAD_GATEWAY, "<html>").into_response(),
        3 => counted(0),
        _ => counted(7),
    })
    .await;
    assert_eq!(api.count(&request("hi", 0), None).await.unwrap(), 7);
}

#[tokio::test]
async fn retries_end_and_a_failure_is_not_remembered() {
    let (api, seen) = serve(|number, _| if number < 6 { fault(500, "broken") } else { counted(7) }).await;
    let body = request("hi", 0);
    for result in join_all([api.count(&body, None), api.count(&body, None)]).await {
        assert!(matches!(result, Err(Error::Rig(text)) if text.contains("failed 6 times: HTTP 500: broken")));
    }
    assert_eq!(sent(&seen), 6);
    assert_eq!(api.count(&body, None).await.unwrap(), 7);
}

#[tokio::test]
async fn a_long_retry_after_is_reported_and_not_slept() {
    let (api, seen) = serve(|_, _| with_header(fault(429, "spent"), "retry-after", "3600")).await;
    assert!(api.count(&request("hi", 0), None).await.unwrap_err().to_string().contains("3600 s"));
    assert_eq!(sent(&seen), 1);
}

#[tokio::test]
async fn a_refused_field_is_dropped_only_where_the_count_cannot_change() {
    let (api, seen) = serve(|_, body| match body.get("context_management") {
        Some(_) => fault(400, "context_management: Extra inputs are not permitted"),
        None => counted(7),
    })
    .await;
    for prompt in ["a", "b"] {
        assert_eq!(api.count(&request(prompt, 0), None).await.unwrap(), 7);
    }
    assert_eq!(sent(&seen), 3, "the refusal is remembered");

    let mut thought = request("c", 0);
    thought["messages"][0]["content"] = json!([{"type": "thinking", "thinking": "hm"}]);
    let mut clearing = request("c", 0);
    clearing["context_management"]["edits"][0]["type"] = json!("clear_tool_uses_20250919");
    for body in [thought, clearing] {
        assert!(api.count(&body, None).await.unwrap_err().to_string().contains("context_management"));
    }

    let (api, seen) = serve(|_, _| fault(400, "tools.0.defer_loading: Extra inputs are not permitted")).await;
    assert!(api.count(&request("hi", 0), None).await.unwrap_err().to_string().contains("defer_loading"));
    assert_eq!(sent(&seen), 1);
}

#[tokio::test]
async fn a_bad_key_is_named_once_and_never_shown() {
    for status in [401, 403] {
        let (api, seen) = serve(move |_, _| fault(status, &format!("bad key {KEY}\u{1b}[2J"))).await;
        for prompt in ["a", "b"] {
            let Err(Error::Usage(text)) = api.count(&request(prompt, 0), None).await else { panic!("not refused") };
            assert!(text.contains("CTXRIG_API_KEY") && !text.contains(KEY) && !text.contains('\u{1b}'), "{text}");
        }
        assert_eq!(sent(&seen), 1);
        assert!(!format!("{api:?}").contains(KEY));
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let (api, seen) = serve(|_, _| with_header(fault(307, ""), "location", "/gateway/v1/messages/count_tokens")).await;
    assert!(matches!(api.count(&request("hi", 0), None).await, Err(Error::Usage(text)) if text.contains("redirects")));
    assert_eq!(sent(&seen), 1);
}

#[test]
fn a_bad_address_or_key_is_refused_without_being_quoted() {
    for (url, key, named) in [
        (KEY, KEY, "CTXRIG_API_URL"),
        ("localhost:80", KEY, "CTXRIG_API_URL"),
        ("http://127.0.0.1", " ", "CTXRIG_API_KEY"),
        ("http://127.0.0.1", &format!("{KEY}\nx"), "CTXRIG_API_KEY"),
    ] {
        let text = CountApi::new(url, key.into()).unwrap_err().to_string();
        assert!(text.contains(named) && !text.contains(KEY), "{text}");
    }
}
