//! Carries out the daemon's orders, and answers each with what is certain.

use crate::api::{Api, Backoff, Failure};
use crate::daemon::Outbox;
use crate::lease::{Term, WRITE_TIMEOUT};
use allot_kubernetes::facts::Reference;
use allot_kubernetes::keys;
use allot_kubernetes::objects::{Pod, SELECTED_NODE};
use allot_kubernetes::protocol::{Action, Notice, Order, Ticket};
use http::Method;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use std::rc::Rc;
use tokio::sync::Semaphore;

/// Each takes a connection of its own.
const AT_ONCE: usize = 128;
/// After so many errors from the server itself, such as a broken webhook's, an order has failed.
const SERVER_ERRORS: u32 = 3;

pub struct Clerk {
    api: Api,
    outbox: Outbox,
    term: Term,
    turns: Semaphore,
}

impl Clerk {
    pub fn new(api: Api, outbox: Outbox, term: Term) -> Self {
        Self { api, outbox, term, turns: Semaphore::new(AT_ONCE) }
    }

    pub fn is_idle(&self) -> bool {
        self.turns.available_permits() == AT_ONCE
    }

    pub async fn carry_out(self: Rc<Self>, order: Order) {
        let _turn = self.turns.acquire().await;
        let (method, path, body) = request(&order);
        let (mut backoff, mut errors) = (Backoff::default(), 0);
        while self.term.is_running() {
            let Err(failure) = self.api.call::<IgnoredAny>(method.clone(), &path, &body).await
            else {
                return self.outbox.send(&Notice::Done(order.ticket, Ok(())));
            };
            errors += u32::from(failure.code == 500);
            // A disruption budget answers 429 too, but waiting for it would hold up preemption.
            let budget = order.action == Action::Evict && failure.message.contains("disruption");
            let passing = failure.is_uncertain() && errors < SERVER_ERRORS
                || matches!(failure.code, 401 | 429) && !budget;
            if !passing && let Ok(done) = self.was_done(&order, &failure).await {
                let outcome = if done { Ok(()) } else { Err(failure.message) };
                return self.outbox.send(&Notice::Done(order.ticket, outcome));
            }
            backoff.after(&failure).await;
        }
    }

    /// A bind whose answer was lost is refused when it is repeated, so only the pod can tell.
    async fn was_done(&self, order: &Order, failure: &Failure) -> Result<bool, Failure> {
        match &order.action {
            Action::Bind { node, .. } => match self.api.get::<Pod>(&pod(&order.object)).await {
                Ok(pod) => Ok(pod.spec.node_name.as_ref() == Some(node)),
                Err(failure) if failure.is_uncertain() || failure.code == 429 => Err(failure),
                Err(_) => Ok(false),
            },
            Action::Evict => Ok(failure.code == 404),
            _ => Ok(false),
        }
    }
}

fn pod(object: &Reference) -> String {
    format!("/api/v1/namespaces/{}/pods/{}", object.namespace, object.name)
}

/// Each names the uid or the version that it was decided on.
fn request(Order { ticket, object, action }: &Order) -> (Method, String, Value) {
    let Reference { namespace, name, uid, version } = object;
    let (method, path, body) = match action {
        Action::Bind { node, task } => (
            Method::POST,
            pod(object) + "/binding",
            json!({
                "apiVersion": "v1",
                "kind": "Binding",
                "metadata": {"name": name, "uid": uid, "annotations": {keys::TASK: task}},
                "target": {"kind": "Node", "name": node},
            }),
        ),
        Action::Evict => (
            Method::POST,
            pod(object) + "/eviction",
            json!({
                "apiVersion": "policy/v1",
                "kind": "Eviction",
                "metadata": {"name": name, "namespace": namespace},
                "deleteOptions": {"preconditions": {"uid": uid}},
            }),
        ),
        Action::Explain { reason, message, first } => {
            let mut condition = json!({
                "type": "PodScheduled", "status": "False", "reason": reason, "message": message,
            });
            if *first {
                condition["lastTransitionTime"] = format!("{:.0}", jiff::Timestamp::now()).into();
            }
            let metadata = json!({"resourceVersion": version});
            let patch = json!({"metadata": metadata, "status": {"conditions": [condition]}});
            (Method::PATCH, pod(object) + "/status", patch)
        }
        Action::SelectNode(node) => (
            Method::PATCH,
            format!("/api/v1/namespaces/{namespace}/persistentvolumeclaims/{name}"),
            json!({"metadata": {"resourceVersion": version, "annotations": {SELECTED_NODE: node}}}),
        ),
        Action::Reserve(claim) => (
            Method::PATCH,
            format!("/api/v1/persistentvolumes/{name}"),
            json!({
                "metadata": {
                    "resourceVersion": version,
                    "annotations": {"pv.kubernetes.io/bound-by-controller": "yes"},
                },
                "spec": {"claimRef": {
                    "apiVersion": "v1",
                    "kind": "PersistentVolumeClaim",
                    "namespace": claim.namespace,
                    "name": claim.name,
                    "uid": claim.uid,
                }},
            }),
        ),
    };
    let is_trial = matches!(ticket, Ticket::TrialBind(_) | Ticket::TrialEvict(_));
    let trial = if is_trial { "&dryRun=All" } else { "" };
    (method, format!("{path}?timeout={}s{trial}", WRITE_TIMEOUT.as_secs()), body)
}
