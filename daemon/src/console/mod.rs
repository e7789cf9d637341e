//! The web console's files, which lie in `console/src` and are built into the binary.

macro_rules! files {
    ($($name:literal),+ $(,)?) => {
        &[$(($name, include_str!(concat!("../../../console/src/", $name)))),+]
    };
}

mod recent;
mod report;

pub use report::report_page;

use crate::serve::Daemon;
use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::routing::{MethodRouter, get};
use bytes::Bytes;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

/// A name and its text.
type File = (&'static str, &'static str);

/// What a simulation's report has too.
const SHARED: &[File] =
    files!["icon.svg", "theme.css", "widgets.css", "chart.js", "dom.js", "format.js", "widgets.js"];
const LIVE: &[File] = files![
    "views.css",
    "api.js",
    "health.js",
    "history.js",
    "job.js",
    "jobs.js",
    "keys.js",
    "links.js",
    "live.js",
    "main.js",
    "nodes.js",
    "queues.js",
    "tree.js",
    "usage.js",
    "why.js",
];
const PAGE: &str = include_str!("../../../console/src/index.html");

/// Each is the same page, whose script reads the address.
const VIEWS: [&str; 9] = [
    "/",
    "/queues",
    "/queues/{queue}",
    "/jobs",
    "/jobs/{job}",
    "/nodes",
    "/nodes/{node}",
    "/history",
    "/health",
];

/// Nothing from elsewhere, nothing inline, and no text that is parsed as markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

pub fn routes(daemon: Arc<Daemon>) -> Router {
    // The folder is named after its contents, so a browser may keep them for ever.
    let mut hasher = DefaultHasher::new();
    (SHARED, LIVE).hash(&mut hasher);
    let assets = format!("/assets/{:x}", hasher.finish());

    let mut routes = Router::new().route("/console/usage", recent::route(daemon));
    let mut preloads = String::new();
    for (name, text) in SHARED.iter().chain(LIVE) {
        let reply = serve(name, text.as_bytes().into(), "max-age=31536000, immutable");
        routes = routes.route(&format!("{assets}/{name}"), reply);
        if name.ends_with(".js") {
            preloads += &format!("<link rel=\"modulepreload\" href=\"{assets}/{name}\">\n");
        }
    }
    let page = PAGE.replace("{assets}", &assets).replace("{preloads}\n", &preloads);
    let page = serve("index.html", page.into(), "no-cache");
    VIEWS.into_iter().fold(routes, |routes, view| routes.route(view, page.clone()))
}

fn serve(name: &str, body: Bytes, caching: &'static str) -> MethodRouter {
    let kind = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    let headers = [
        (CONTENT_TYPE, kind),
        (CACHE_CONTROL, caching),
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "no-referrer"),
    ];
    get(async move || (headers, body))
}
