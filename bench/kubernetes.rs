//! allot, kube-scheduler and bare binds, each on its own copy of one real etcd's pods and nodes.

#[path = "../tests/kubernetes/control_plane.rs"]
mod control_plane;

use crate::daemon::{Daemon, scratch};
use crate::measure::{MB, Target, command, cpu_seconds, pss, report, succeed, until};
use anyhow::{Result, anyhow};
use control_plane::{ControlPlane, node, pod, with};
use http_body_util::BodyExt;
use hyper::Method;
use serde_json::{Value, json};
use std::time::Instant;

/// Watching every pod would slow the API server down, so one in this many is watched.
const SAMPLE: usize = 20;
const PODS_ON_EACH: usize = 6;

struct Figures {
    rate: f64,
    cpu_per_pod: f64,
    memory: f64,
}

pub fn run() -> Result<()> {
    if command("kube-apiserver").arg("--version").status().is_err() {
        println!(
            "  left out: etcd, kube-apiserver, kube-scheduler and kubectl must be on the PATH"
        );
        return Ok(());
    }
    match std::env::var("ALLOT_BENCH_NODES") {
        Ok(nodes) => compare(nodes.parse()?),
        Err(_) => [500, 5_000].into_iter().try_for_each(compare),
    }
}

fn compare(nodes: usize) -> Result<()> {
    let pods = nodes * PODS_ON_EACH;
    println!("  {pods} pods on {nodes} nodes");
    let mut plane = ControlPlane::start(scratch()?);
    plane.create((0..nodes).map(|number| node(&format!("n{number}"), json!({}))));
    plane.create((0..pods).map(|number| {
        let labels = json!({"watched": (number % SAMPLE == 0).to_string()});
        let pod = pod(&format!("default/p{number:05}"), json!({"cpu": "500m", "memory": "1Gi"}));
        with(pod, json!({"metadata": {"labels": labels}}))
    }));
    plane.stop();
    std::fs::rename(plane.path("etcd"), plane.path("unscheduled"))?;

    restore(&mut plane)?;
    let bind = |number: usize| {
        let (name, node) = (format!("p{number:05}"), format!("n{}", number / PODS_ON_EACH));
        let binding = json!({"metadata": {"name": name}, "target": {"name": node}});
        (format!("/api/v1/namespaces/default/pods/{name}/binding"), binding)
    };
    let began = Instant::now();
    plane.post_all((0..pods).map(bind));
    let ceiling = pods as f64 / began.elapsed().as_secs_f64();

    restore(&mut plane)?;
    let theirs =
        measure(&plane, pods, || Ok(plane.kube_scheduler("allot")), |it| Ok(vec![it.0.id()]))?;

    restore(&mut plane)?;
    let config =
        format!("cluster: kubernetes\nkubernetes: {{kubeconfig: {:?}}}", plane.kubeconfig("allot"));
    let ours = measure(&plane, pods, || Daemon::start(&config), family)?;

    report("bare binds, the ceiling", ceiling, "a second", Target::None);
    for (name, figures) in [("kube-scheduler", &theirs), ("allot", &ours)] {
        report(&format!("{name}: pods"), figures.rate, "a second", Target::None);
        report("  CPU for each, start-up included", figures.cpu_per_pod * 1e6, "µs", Target::None);
        report("  PSS at the end, all processes", figures.memory / MB, "MB", Target::None);
    }
    report("allot to kube-scheduler: rate", ours.rate / theirs.rate, "times", Target::AtLeast(2.0));
    report("  CPU", ours.cpu_per_pod / theirs.cpu_per_pod, "times", Target::Under(0.25));
    report("  memory", ours.memory / theirs.memory, "times", Target::Under(0.5));
    Ok(())
}

fn restore(plane: &mut ControlPlane) -> Result<()> {
    plane.stop();
    std::fs::remove_dir_all(plane.path("etcd")).ok();
    succeed(command("cp").arg("-a").arg(plane.path("unscheduled")).arg(plane.path("etcd")))?;
    plane.start_etcd();
    plane.start_api_server("");
    Ok(())
}

/// The daemon, its client and its sinks' hosts.
fn family(daemon: &Daemon) -> Result<Vec<u32>> {
    let parent = format!("\nPPid:\t{}\n", daemon.pid());
    let is_child = |pid: &u32| {
        std::fs::read_to_string(format!("/proc/{pid}/status")).is_ok_and(|it| it.contains(&parent))
    };
    let all = std::fs::read_dir("/proc")?.flatten();
    let pids = all.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    Ok(pids.filter(is_child).chain([daemon.pid()]).collect())
}

/// The rate is from the first bind to the last.
fn measure<T>(
    plane: &ControlPlane,
    pods: usize,
    start: impl FnOnce() -> Result<T>,
    processes: impl FnOnce(&T) -> Result<Vec<u32>>,
) -> Result<Figures> {
    let path = "/api/v1/pods?watch=true&resourceVersion=0&labelSelector=watched%3Dtrue\
        &fieldSelector=spec.nodeName!%3D&timeoutSeconds=600&allowWatchBookmarks=false";
    // The API server turns watches away until its cache is filled.
    let open = || {
        let mut watch = None;
        until("pods can be watched", || {
            watch = plane.runtime.block_on(plane.api.send(Method::GET, path, Vec::new())).ok();
            Ok(watch.is_some())
        })?;
        watch.ok_or(anyhow!("no watch"))
    };
    let (mut watch, scheduler) = (open()?, start()?);
    let (mut first, mut seen) = (None, 0);
    while seen < pods.div_ceil(SAMPLE) {
        let Some(frame) = plane.runtime.block_on(watch.frame()).transpose()? else {
            // It closes those that lag. The next begins with all that are bound so far.
            (watch, seen) = (open()?, 0);
            continue;
        };
        seen +=
            frame.data_ref().map_or(0, |data| data.iter().filter(|&&byte| byte == b'\n').count());
        first = first.or((seen > 0).then(|| (Instant::now(), seen)));
    }
    let (began, before) = first.ok_or(anyhow!("there are no pods"))?;
    let rate = ((seen - before) * SAMPLE) as f64 / began.elapsed().as_secs_f64();
    let unbound = || {
        plane.call(Method::GET, "/api/v1/pods?fieldSelector=spec.nodeName%3D&limit=1", &Value::Null)
    };
    until("every pod is bound", || Ok(unbound().is_ok_and(|list| list["items"][0].is_null())))?;
    let pids = processes(&scheduler)?;
    Ok(Figures {
        rate,
        cpu_per_pod: pids.iter().map(|&pid| cpu_seconds(pid)).sum::<f64>() / pods as f64,
        memory: pids.iter().map(|&pid| pss(pid)).sum::<Result<f64>>()?,
    })
}
