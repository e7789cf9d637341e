//! Every route. One under `/api/v1` takes a line here, and `JsonSchema` on the types of its handler.

use super::openapi::Routes;
use super::*;
use axum::routing::get;

/// What anyone may read: no command, environment, folder or output.
fn public() -> Routes {
    Routes::default()
        .get("/jobs", jobs::list, "A page of jobs, newest first")
        .get("/jobs/{job}", jobs::show, "One job, now or once it has finished")
        .get("/jobs/{job}/why", why::job, "Why a job waits, or waited")
        .get("/queues", status::queues, "Every queue, with its usage and users")
        .get("/queues/{queue}/why", why::queue, "Why a queue is under its capacity")
        .get("/nodes", status::nodes, "Every node")
        .get("/nodes/{node}/tasks", tenants::list, "What runs on a node, by job")
        .get("/nodes/{node}/why", why::node, "Why a node is idle")
        .get("/pods/{namespace}/{pod}/why", pods::why, "On Kubernetes, why a pod waits")
        .get("/history", history::stream, "Events, one to a line, oldest first")
        .get("/changes", changes::wait, "Waits for a new event")
        .get("/report", report::report, "Usage, waits and preemption over a period")
        .get("/health", status::health, "The journal, reloads, sinks and latencies")
}

fn private(routes: Routes) -> Routes {
    routes
        .post("/jobs", submit::submit, "Submits a job")
        .post("/dry-run", submit::dry_run, "The job as it would stand if it were submitted")
        .get("/jobs/{job}/private", details::private, "A job's command and folders")
        .get("/jobs/{job}/usage", details::usage, "The CPU time and memory that a job has used")
        .get("/jobs/{job}/output", output::stream, "A job's output, in frames")
        .post("/jobs/{job}/cancel", control::cancel, "Cancels a job or a task")
        .post("/jobs/{job}/hold", control::hold, "Keeps a job or a task from starting")
        .post("/jobs/{job}/release", control::release, "Ends a hold")
        .put("/jobs/{job}/priority", control::set_priority, "Changes a job's priority")
        .post("/jobs/{job}/update", control::update, "Changes a job's request, limits or queue")
        .post("/jobs/{job}/retry", retry::retry, "Submits a job again")
        .post("/drain", drains::drain, "Takes a node or GPUs out of service")
        .post("/resume", drains::resume, "Ends a drain")
        .get("/config", status::config, "The configuration in force")
        .post("/reload", status::reload, "Reloads the configuration")
        .post("/reload/dry-run", status::preview_reload, "What a reload would do to the live state")
        .get("/recording", recording::stream, "A past state and its events, for `allot simulate`")
        .get("/sinks", status::sinks, "Each sink's state and lag")
        .get("/whoami", status::whoami, "The caller's name")
}

/// These have forms that others have laid down.
fn foreign(api: &Api) -> Router {
    yarn::routes().route("/metrics", get(status::metrics)).with_state(api.clone())
}

pub fn on_port(api: &Api) -> Router {
    public().finish(api, foreign(api).merge(crate::console::routes(api.daemon.clone())))
}

pub fn on_socket(api: &Api) -> Router {
    private(public()).finish(api, foreign(api))
}
