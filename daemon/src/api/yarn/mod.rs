//! The read API of YARN's ResourceManager, so that its users' tools keep working. Here a job is an
//! application, and a task a container.

mod activities;
mod app_activities;
mod application;
mod apps;
mod attempts;
mod cluster;
mod diagnosis;
mod health;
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
    let routes = [
        ("", get(cluster::info)),
        ("/info", get(cluster::info)),
        ("/metrics", get(cluster::metrics)),
        ("/nodes", get(cluster::nodes)),
        ("/nodes/{node}", get(cluster::node)),
        ("/scheduler", get(queues::scheduler)),
        ("/scheduler/activities", get(activities::present)),
        ("/scheduler/bulk-activities", get(activities::bulk)),
        ("/scheduler/app-activities/{app}", get(app_activities::list)),
        ("/apps", get(apps::list)),
        ("/appstatistics", get(apps::statistics)),
        ("/apps/{app}", get(apps::show)),
        ("/apps/{app}/state", get(apps::state)),
        ("/apps/{app}/queue", get(apps::queue)),
        ("/apps/{app}/priority", get(apps::priority)),
        ("/apps/{app}/timeouts", get(apps::timeouts)),
        ("/apps/{app}/timeouts/{kind}", get(apps::timeout)),
        ("/apps/{app}/appattempts", get(attempts::list)),
        (attempt, get(attempts::show)),
        (&format!("{attempt}/containers"), get(attempts::containers)),
        (&format!("{attempt}/containers/{{container}}"), get(attempts::container)),
    ];
    let service = routes.into_iter().fold(Router::new(), |router, (path, handler)| {
        let path = format!("/ws/v1/cluster{path}");
        router.route(&format!("{path}/"), handler.clone()).route(&path, handler)
    });
    // Clients take this page as the sign of a ResourceManager that is active.
    let page = Html(r#"<!doctype html><title>allot</title><a href="/">allot</a>"#);
    service.route("/cluster", get(page)).route("/jmx", get(jmx::beans))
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

/// How many jobs or users each of so many queues may list, so that a reply stays of a sane size.
fn listed_per_queue(queues: usize) -> usize {
    (5_000 / queues.max(1)).clamp(1, 100)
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
