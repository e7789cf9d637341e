//! The read API of YARN's ResourceManager, so that its users' tools keep working. Here a job is an
//! application, and a task a container.

mod activities;
mod app_activities;
mod application;
mod apps;
mod attempts;
mod cluster;
mod diagnosis;
mod ids;
mod jmx;
mod queues;
mod tree;
mod units;

pub use ids::Cluster;

use super::Api;
use axum::Router;
use axum::http::StatusCode;
use axum::response::Html;
use axum::routing::get;
use serde_json::{Value, json};

pub const PREFIX: &str = "/ws/";

pub fn routes() -> Router<Api> {
    let attempt = "/apps/{app}/appattempts/{attempt}";
    let service = Router::new()
        .route("/", get(cluster::info))
        .route("/info", get(cluster::info))
        .route("/metrics", get(cluster::metrics))
        .route("/nodes", get(cluster::nodes))
        .route("/nodes/{node}", get(cluster::node))
        .route("/scheduler", get(queues::scheduler))
        .route("/scheduler/activities", get(activities::present))
        .route("/scheduler/bulk-activities", get(activities::bulk))
        .route("/scheduler/app-activities/{app}", get(app_activities::list))
        .route("/apps", get(apps::list))
        .route("/appstatistics", get(apps::statistics))
        .route("/apps/{app}", get(apps::show))
        .route("/apps/{app}/state", get(apps::state))
        .route("/apps/{app}/queue", get(apps::queue))
        .route("/apps/{app}/priority", get(apps::priority))
        .route("/apps/{app}/timeouts", get(apps::timeouts))
        .route("/apps/{app}/timeouts/{kind}", get(apps::timeout))
        .route("/apps/{app}/appattempts", get(attempts::list))
        .route(attempt, get(attempts::show))
        .route(&format!("{attempt}/containers"), get(attempts::containers))
        .route(&format!("{attempt}/containers/{{container}}"), get(attempts::container));
    // Clients take this page as the sign of a ResourceManager that is active.
    let page = Html(r#"<!doctype html><title>allot</title><a href="/">allot</a>"#);
    Router::new()
        .nest("/ws/v1/cluster", service)
        .route("/cluster", get(page))
        .route("/jmx", get(jmx::beans))
}

/// An error as YARN words it.
pub fn remote_exception(status: StatusCode, message: &str) -> Value {
    let (package, exception) = match status {
        StatusCode::NOT_FOUND => ("org.apache.hadoop.yarn.webapp", "NotFoundException"),
        StatusCode::FORBIDDEN => ("org.apache.hadoop.yarn.webapp", "ForbiddenException"),
        StatusCode::BAD_REQUEST => ("org.apache.hadoop.yarn.webapp", "BadRequestException"),
        _ => ("javax.ws.rs", "WebApplicationException"),
    };
    json!({"RemoteException": {
        "exception": exception,
        "message": message,
        "javaClassName": format!("{package}.{exception}"),
    }})
}

/// One object with the fields of all.
fn merged<const N: usize>(parts: [Value; N]) -> Value {
    let fields = |part| if let Value::Object(fields) = part { Some(fields) } else { None };
    parts.into_iter().filter_map(fields).flatten().collect()
}

/// YARN wraps a list in an object, which is empty where the list is.
fn wrapped(key: &str, items: Vec<Value>) -> Value {
    if items.is_empty() { json!({}) } else { [(key, items)].into_iter().collect() }
}

/// The items of a parameter that is a list with commas.
fn items(list: &Option<String>) -> impl Iterator<Item = &str> {
    list.iter().flat_map(|list| list.split(',')).map(str::trim).filter(|item| !item.is_empty())
}

/// Whether such a list is empty or has this item, in any case.
fn admits(list: &Option<String>, item: &str) -> bool {
    items(list).next().is_none() || items(list).any(|wanted| wanted.eq_ignore_ascii_case(item))
}
