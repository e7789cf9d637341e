use super::wire::ErrorBody;
use crate::journal::Forgotten;
use allot_scheduler::JobId;
use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use std::fmt::Display;

pub struct Error(StatusCode, String);

pub type Reply<T> = Result<T, Error>;

impl Error {
    pub fn new(status: StatusCode, message: impl Display) -> Self {
        Self(status, format!("{message:#}"))
    }

    pub fn refused(message: impl Display) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, message)
    }

    pub fn malformed(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn missing(message: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub fn is_refusal(&self) -> bool {
        self.0 == StatusCode::UNPROCESSABLE_ENTITY
    }

    pub fn forbidden(message: impl Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    pub fn no_job(job: JobId, last: u64) -> Self {
        let message = if (1..=last).contains(&job.0) {
            format!("job {job} is past the retention")
        } else {
            format!("there is no job {job}")
        };
        Self::missing(message)
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        match error.is::<Forgotten>() {
            true => Self::new(StatusCode::GONE, error),
            false => Self::new(StatusCode::SERVICE_UNAVAILABLE, error),
        }
    }
}

impl From<Error> for anyhow::Error {
    fn from(error: Error) -> Self {
        Self::msg(error.1)
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        (self.0, Json(ErrorBody { error: self.1 })).into_response()
    }
}
