//! Routes under `/api/v1`, each of which describes itself by the types of its handler. They make up
//! the OpenAPI document, and nothing else is served there.

mod describe;

pub use describe::{Output, Schemas};

use super::Api;
use axum::Router;
use axum::body::Bytes;
use axum::handler::Handler;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::map_response;
use axum::response::Response;
use axum::routing::{MethodFilter, any, get, on};
use describe::{Described, Operation};
use serde_json::{Value, json};
use std::sync::{Arc, OnceLock};

const PREFIX: &str = "/api/v1";

#[derive(Clone)]
struct Route {
    method: Method,
    path: String,
    summary: &'static str,
    describe: fn(&mut Operation),
}

#[derive(Default)]
pub struct Routes {
    router: Router<Api>,
    listed: Vec<Route>,
}

/// One method for each verb.
macro_rules! verbs {
    ($($name:ident $method:ident),*) => {$(
        pub fn $name<H, T, Inputs>(mut self, path: &str, handler: H, summary: &'static str) -> Self
        where
            H: Handler<T, Api> + Described<Inputs>,
            T: 'static,
        {
            let path = format!("{PREFIX}{path}");
            self.router = self.router.route(&path, on(MethodFilter::$method, handler));
            self.listed.push(Route { method: Method::$method, path, summary, describe: H::describe });
            self
        }
    )*};
}

impl Routes {
    verbs!(get GET, post POST, put PUT);

    /// Adds the document, which is made when it is first asked for. `others` gets all other paths.
    pub fn finish(self, api: &Api, others: Router) -> Router {
        let (listed, made) = (Arc::new(self.listed), Arc::new(OnceLock::new()));
        let serve = async move || {
            let text = made.get_or_init(|| Bytes::from(document(&listed).to_string()));
            ([(CONTENT_TYPE, "application/json")], text.clone())
        };
        self.router
            .layer(map_response(label_bytes))
            .route(&format!("{PREFIX}/openapi.json"), get(serve))
            .route(&format!("{PREFIX}/{{*unknown}}"), any(StatusCode::NOT_FOUND))
            .fallback_service(others)
            .with_state(api.clone())
    }
}

/// A bare body has no media type of its own.
async fn label_bytes(mut response: Response) -> Response {
    let bytes = HeaderValue::from_static("application/octet-stream");
    response.headers_mut().entry(CONTENT_TYPE).or_insert(bytes);
    response
}

fn document(routes: &[Route]) -> Value {
    let (mut schemas, mut paths) = (Schemas::new(), json!({}));
    for Route { method, path, summary, describe } in routes {
        let mut operation = Operation::new(path, &mut schemas);
        describe(&mut operation);
        let (method, mut operation) = (method.as_str().to_lowercase(), operation.finish());
        let words = path[PREFIX.len()..].split(|it: char| !it.is_alphanumeric());
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        operation["operationId"] = format!("{method}_{}", words.join("_")).into();
        operation["summary"] = (*summary).into();
        paths[path][method] = operation;
    }
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "allot",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "The routes of the listener that served this: all on the Unix socket, and \
                those that anyone may read on the TCP port. Memory is in bytes.",
        },
        "paths": paths,
        "components": {"schemas": schemas.finish()},
    })
}
