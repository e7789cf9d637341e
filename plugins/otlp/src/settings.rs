//! The sink's settings, checked as they are read.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use ureq::http::{HeaderMap, Uri};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub(crate) endpoint: Endpoint,
    pub(crate) headers: Headers,
    /// Attributes of the OpenTelemetry resource.
    pub(crate) resource: BTreeMap<String, String>,
}

/// A collector's base URL, without a slash at its end.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Endpoint(pub String);

impl Default for Endpoint {
    fn default() -> Self {
        Self("http://127.0.0.1:4318".to_owned())
    }
}

impl TryFrom<String> for Endpoint {
    type Error = &'static str;

    fn try_from(url: String) -> Result<Self, Self::Error> {
        const EXPECTED: &str = "expected a URL such as http://127.0.0.1:4318";
        let uri: Uri = url.parse().map_err(|_| EXPECTED)?;
        match uri.scheme_str() {
            // The endpoint stands in errors that anyone may read.
            _ if url.contains(['@', '?']) => {
                Err("expected no `@` or `?`; put secrets in `headers`")
            }
            Some("https") if !cfg!(feature = "https") => {
                Err("this plugin was built without `--features https`")
            }
            Some("http" | "https") => Ok(Self(url.trim_end_matches('/').to_owned())),
            _ => Err(EXPECTED),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(try_from = "HashMap<String, String>")]
pub struct Headers(pub HeaderMap);

impl TryFrom<HashMap<String, String>> for Headers {
    type Error = ureq::http::Error;

    fn try_from(headers: HashMap<String, String>) -> Result<Self, Self::Error> {
        HeaderMap::try_from(&headers).map(Self)
    }
}
