//! No input makes the daemon's own small parsers panic, and what they take prints as it reads.

#[path = "../../tests/mutation/mod.rs"]
mod mutation;

use crate::api::wire::Frame;
use crate::cli::selector::Selector;
use crate::cluster::pattern::Pattern;
use crate::view::Target;
use allot_kubernetes::objects::{Node, Object};
use allot_scheduler::JobId;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

#[test]
fn output_patterns() {
    mutation::fuzz("output patterns", 2_000, &["logs/%u/%x-%j.%g.%a.100%%", "/%A"], |input| {
        let Ok(pattern) = Pattern::parse(OsStr::from_bytes(input), "../n", "u") else {
            return false;
        };
        let slashes = |bytes: &[u8]| bytes.iter().filter(|&&byte| byte == b'/').count();
        let path = pattern.expand(JobId(7), Some(0), None);
        assert_eq!(slashes(path.as_os_str().as_bytes()), slashes(input));
        true
    });
}

#[test]
fn selectors() {
    mutation::fuzz("selectors", 2_000, &["7", "7.3", "7.1.3", "last.1.3", "all"], |input| {
        let selector = String::from_utf8_lossy(input).parse();
        if let Ok(Selector::Id(target)) = selector {
            assert_eq!(target.to_string().parse::<Target>(), Ok(target));
        }
        selector.is_ok()
    });
}

#[test]
fn frames_of_output() {
    mutation::fuzz("frames", 2_000, &[Frame::Job("{\"id\": 1}".into()).encode()], |input| {
        Frame::decode(&mut input.into())
            .inspect(|frame| assert_eq!(frame.encode()[7..], input[7..frame.encode().len()]))
            .is_some()
    });
}

#[test]
fn kubernetes_quantities() {
    let samples = ["500m", "1.5Gi", "12e3", "+1E-9", "9999Ei"];
    mutation::fuzz("Kubernetes quantities", 2_000, &samples, |input| {
        let amount = String::from_utf8_lossy(input);
        let offered =
            serde_json::json!({"cpu": amount, "memory": amount, "nvidia.com/gpu": amount});
        let node =
            serde_json::json!({"metadata": {"name": "n"}, "status": {"allocatable": offered}});
        serde_json::from_value::<Node>(node).map(|node| node.fact("allot")).is_ok()
    });
}
