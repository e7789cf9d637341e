//! YARN's read API.

mod activities;
mod listings;
mod shape;

use crate::harness::*;

const CLUSTER: &str = "
simulated:
  nodes: [{name: n, count: 2, resources: {cpu: 8, memory: 16Gi}}]
queues:
  eng:
    capacity: 75%
    queues:
      batch: {capacity: 50%, user_limit_factor: 0.5}
      adhoc: {capacity: 50%, max: 25%}
  ops: {capacity: 25%}
";

/// Job 1 has succeeded and 2 has failed. 3 is at its user's cap and 4 at its queue's max. 5 has all that
/// it asked for. 6 has reserved a node ahead of 7, and 8 comes after 5.
pub fn busy_cluster() -> Rig {
    let rig = Rig::new(CLUSTER);
    rig.ok("run -q ops --name done true");
    rig.allot("run -q ops false");
    for job in [
        "-q batch --name capped --array 1-5 --memory 1Gi",
        "-q adhoc --array 1-6 --priority 2",
        "-q ops --cpu 5",
        "-q ops --cpu 8",
        "-q ops --cpu 2",
        "-q ops --after 5",
    ] {
        rig.ok(&format!("submit {job} sleep infinity"));
    }
    rig
}

impl Rig {
    fn yarn_reply(&self, path: &str) -> (u16, Value) {
        let (status, body) = self.ask_port("localhost", &format!("GET /ws/v1/cluster/{path}"));
        (status, serde_json::from_str(&body).unwrap())
    }

    #[track_caller]
    pub fn yarn(&self, path: &str) -> Value {
        let (status, body) = self.yarn_reply(path);
        assert_eq!(status, 200, "{path}: {body}");
        body
    }

    pub fn app(&self, job: u64) -> String {
        format!("application_{}_{job:04}", self.yarn("info")["clusterInfo"]["id"])
    }
}

#[test]
#[ignore = "needs the Python package yarn-api-client; .ci/run runs it"]
fn yarn_api_client_works_unmodified() {
    let rig = busy_cluster();
    let (mut python, url) =
        (std::process::Command::new("python3"), format!("http://{}", rig.address()));
    Process::spawn(python.args(["-c", include_str!("client.py"), &url])).finish().ok();
}
