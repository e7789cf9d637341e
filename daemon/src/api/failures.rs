//! Gives every error one form, whoever made it: a handler, an extractor or the router.

use super::wire::ErrorBody;
use super::yarn;
use axum::Json;
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

pub async fn uniform_errors(request: Request, next: Next) -> Response {
    let (method, uri) = (request.method().clone(), request.uri().clone());
    let response = next.run(request).await;
    if response.status().as_u16() < 400 {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
    let error = match (serde_json::from_slice(&body), head.status) {
        (Ok(ErrorBody { error }), _) => error,
        (_, StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED) if body.is_empty() => {
            format!("there is no route {method} {} here", uri.path())
        }
        _ => String::from_utf8_lossy(&body).into(),
    };
    head.headers.remove(header::CONTENT_TYPE);
    head.headers.remove(header::CONTENT_LENGTH);
    if head.status == StatusCode::SERVICE_UNAVAILABLE {
        head.headers.insert(header::RETRY_AFTER, HeaderValue::from(1));
    }
    match uri.path().starts_with(yarn::PREFIX) {
        true => (head.clone(), Json(yarn::remote_exception(head.status, &error))).into_response(),
        false => (head, Json(ErrorBody { error })).into_response(),
    }
}
