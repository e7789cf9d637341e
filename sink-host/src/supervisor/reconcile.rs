//! Keeps the set of sinks in step with the settings and the plugins.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::{JoinSet, spawn_blocking};

use super::folder_watch::FolderWatch;
use super::sink::{Plan, Sink};
use super::{Shared, locked};
use crate::{Settings, SinkSettings};

const SECOND_LOOK: Duration = Duration::from_secs(1);

pub async fn run(shared: Arc<Shared>, settings: watch::Receiver<Option<Settings>>) {
    let mut tasks = JoinSet::new();
    let mut stop = settings.clone();
    tokio::select! {
        () = follow_changes(&shared, settings, &mut tasks) => {}
        _ = stop.wait_for(Option::is_none) => {}
    }
    apply(&shared, BTreeMap::new(), &mut tasks);
    while tasks.join_next().await.is_some() {}
}

async fn follow_changes(
    shared: &Arc<Shared>,
    mut changes: watch::Receiver<Option<Settings>>,
    tasks: &mut JoinSet<()>,
) {
    let mut watched: Option<(PathBuf, FolderWatch)> = None;
    loop {
        let Some(settings) = changes.borrow_and_update().clone() else { return };
        let folder = settings.plugin_dir.clone();
        watched = watched
            .filter(|(watched, _)| Some(watched) == folder.as_ref())
            .or_else(|| watch_folder(folder.clone()?));
        let (scanner, scanned) = (Arc::clone(shared), settings.clone());
        let _ = spawn_blocking(move || {
            let known = locked(&scanner.catalog).clone();
            let rescanned = known.rescanned(&scanned, &scanner.launcher);
            *locked(&scanner.catalog) = rescanned;
        })
        .await;
        apply(shared, plans(shared, settings), tasks);
        let is_unsure = locked(&shared.catalog).needs_another_look;
        let folder_changed = async {
            watched.as_mut()?.1.settled_after_change().await;
            Some(())
        };
        tokio::select! {
            changed = changes.changed() => if changed.is_err() { return },
            Some(()) = folder_changed => watched = None,
            () = tokio::time::sleep(SECOND_LOOK), if is_unsure => {}
        }
    }
}

fn watch_folder(folder: PathBuf) -> Option<(PathBuf, FolderWatch)> {
    let watch = FolderWatch::new(&folder).inspect_err(|error| {
        tracing::warn!(
            "cannot watch {}, so only a reload finds plugins: {error}",
            folder.display()
        );
    });
    Some((folder, watch.ok()?))
}

/// Each entry is a sink. So is each built-in, and each drop-in that no entry uses.
fn plans(shared: &Shared, settings: Settings) -> BTreeMap<String, Plan> {
    let catalog = locked(&shared.catalog);
    let mut entries = settings.sinks;
    let is_used = |name: &str| entries.iter().any(|(sink, entry)| entry.plugin_name(sink) == name);
    let unused: Vec<_> = catalog.names().filter(|name| !is_used(name)).collect();
    for name in shared.launcher.built_ins.iter().map(|built_in| built_in.name).chain(unused) {
        entries.entry(name.to_owned()).or_default();
    }
    let plan = |(sink, entry): (String, SinkSettings)| {
        let name = entry.plugin_name(&sink);
        let plugin = catalog.plugin(name).or_else(|| shared.launcher.built_in(name));
        let refusal = catalog.refusal(name);
        (sink, Plan { plugin, refusal, entry })
    };
    entries.into_iter().map(plan).collect()
}

fn apply(shared: &Arc<Shared>, plans: BTreeMap<String, Plan>, tasks: &mut JoinSet<()>) {
    while tasks.try_join_next().is_some() {}
    let mut sinks = locked(&shared.sinks);
    for (_, removed) in sinks.extract_if(.., |name, _| !plans.contains_key(name)) {
        removed.replan(None);
    }
    for (name, plan) in plans {
        match sinks.get(&name) {
            Some(sink) => sink.replan(Some(plan)),
            None => {
                let sink = Sink::spawn(Arc::clone(shared), name.clone(), plan, tasks);
                sinks.insert(name, sink);
            }
        }
    }
}
