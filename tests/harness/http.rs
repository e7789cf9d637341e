use super::Rig;
use serde_json::{Value, json};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixStream;

/// The status and the body; none if the daemon hung up. HTTP/1.0, so that no reply is chunked.
fn exchange(
    mut stream: impl Read + Write,
    host: &str,
    request: &str,
    body: &str,
) -> Option<(u16, String)> {
    let length = body.len();
    let head =
        format!("Host: {host}\r\nContent-Type: application/json\r\nContent-Length: {length}");
    stream.write_all(format!("{request} HTTP/1.0\r\n{head}\r\n\r\n{body}").as_bytes()).ok()?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply).ok()?;
    let (head, body) = reply.split_once("\r\n\r\n")?;
    Some((head.split(' ').nth(1)?.parse().ok()?, body.into()))
}

impl Rig {
    /// Of the read-only port.
    pub fn address(&self) -> String {
        let before = "listening on http://";
        self.daemon().await_stderr(before);
        self.log().split_once(before).unwrap().1.split(' ').next().unwrap().into()
    }

    /// `request` is a method and a path, and `host` is only what the header says.
    pub fn ask_port(&self, host: &str, request: &str) -> (u16, String) {
        exchange(TcpStream::connect(self.address()).unwrap(), host, request, "").unwrap()
    }

    /// From below `/api/v1/` on the port.
    #[track_caller]
    pub fn get(&self, path: &str) -> String {
        let (status, body) = self.ask_port("localhost", &format!("GET /api/v1/{path}"));
        assert_eq!(status, 200, "{path}: {body}");
        body
    }

    #[track_caller]
    pub fn get_json(&self, path: &str) -> Value {
        serde_json::from_str(&self.get(path)).unwrap()
    }

    pub fn metrics(&self) -> String {
        self.ask_port("localhost", "GET /metrics").1
    }
}

impl super::Client {
    /// For many requests, where a process for each would be slow.
    pub fn post(&self, path: &str, body: &Value) -> Option<(u16, String)> {
        let stream = UnixStream::connect(self.path("state/allot.sock")).ok()?;
        exchange(stream, "localhost", &format!("POST /api/v1/{path}"), &body.to_string())
    }

    /// The id, if the job was acknowledged.
    pub fn post_job(&self, script: &str) -> Option<u64> {
        let job = json!({
            "groups": [{"command": ["/bin/sh", "-c", script]}],
            "folder": self.root,
            "environment": [["ALLOT_STATE_DIR", self.path("state")]],
        });
        serde_json::from_str::<Value>(&self.post("jobs", &job)?.1).ok()?["id"].as_u64()
    }
}
