//! Stands between allot and the real API server, so that a fault comes at just the request that a
//! test names.

use super::control_plane::ControlPlane;
use allot_kubernetes_client::api::Api;
use axum::body::{Body, Bytes};
use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use serde_json::json;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::oneshot;

pub enum Verdict {
    Pass,
    /// The rule is asked again in a moment.
    Hold,
    /// The server does not hear of it.
    Refuse(u16),
    /// The server carries it out, and its answer is lost.
    Lose,
}

/// It is given a request's path and query, which it may change.
type Rule = Box<dyn FnMut(&mut String) -> Verdict + Send>;

struct Shared {
    rule: Rule,
    /// Each request that has been answered: its path, and the server's own status.
    answered: Vec<(String, u16)>,
}

pub struct Relay {
    pub kubeconfig: PathBuf,
    shared: Arc<Mutex<Shared>>,
    _stop: oneshot::Sender<()>,
}

/// Whether this is the pod's bind itself, and no dry run of it.
pub fn is_bind(path: &str, pod: &str) -> bool {
    path.contains(&format!("/pods/{pod}/binding")) && !path.contains("dryRun")
}

impl Relay {
    pub fn new(plane: &ControlPlane) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let server = format!("http://{}", listener.local_addr().unwrap());
        let kubeconfig = plane.write_kubeconfig("relayed", &server, "none");
        let rule = Box::new(|_: &mut String| Verdict::Pass);
        let shared = Arc::new(Mutex::new(Shared { rule, answered: Vec::new() }));
        let (_stop, stopped) = oneshot::channel();
        let (own, upstream) = (shared.clone(), plane.kubeconfig("allot"));
        let serve = async move {
            let api = Api::connect(Some(&upstream)).await.unwrap();
            let handler = move |method, uri, body| relay(api, own, method, uri, body);
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            tokio::spawn(
                axum::serve(listener, axum::Router::new().fallback(handler)).into_future(),
            );
            stopped.await.ok();
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        std::thread::spawn(move || runtime.block_on(serve));
        Self { kubeconfig, shared, _stop }
    }

    pub fn follow(&self, rule: impl FnMut(&mut String) -> Verdict + Send + 'static) {
        self.shared.lock().rule = Box::new(rule);
    }

    pub fn pass(&self) {
        self.follow(|_| Verdict::Pass);
    }

    /// The statuses of the requests that pass the test, in order.
    pub fn answers(&self, test: impl Fn(&str) -> bool) -> Vec<u16> {
        let shared = self.shared.lock();
        shared.answered.iter().filter(|(path, _)| test(path)).map(|&(_, status)| status).collect()
    }
}

fn failure(code: u16, message: &str) -> Response {
    let status = StatusCode::from_u16(code).unwrap_or(StatusCode::BAD_GATEWAY);
    (status, json!({"code": code, "message": message}).to_string()).into_response()
}

async fn relay(
    api: Api,
    shared: Arc<Mutex<Shared>>,
    method: Method,
    uri: Uri,
    body: Bytes,
) -> Response {
    let mut path = uri.to_string();
    let is_lost = loop {
        let verdict = (shared.lock().rule)(&mut path);
        match verdict {
            Verdict::Hold => tokio::time::sleep(Duration::from_millis(10)).await,
            Verdict::Refuse(code) => {
                shared.lock().answered.push((path, code));
                return failure(code, "the test refuses this");
            }
            verdict => break matches!(verdict, Verdict::Lose),
        }
    };
    let reply = api.send(method, &path, body.into()).await;
    shared.lock().answered.push((path, reply.as_ref().map_or_else(|it| it.code, |_| 200)));
    match reply {
        _ if is_lost => failure(504, "the answer is lost"),
        Ok(body) => Response::new(Body::new(body)),
        Err(refusal) => failure(refusal.code, &refusal.message),
    }
}
