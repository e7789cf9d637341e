//! Reads the rules that choose a job's queue.

use crate::units::{quoted, suggestion};
use crate::yaml::{Node, Result};
use allot_scheduler::{Mapping, QueuePolicy};
use std::collections::HashMap;
use std::sync::Arc;

const PLACEHOLDERS: [&str; 3] = ["{user}", "{group}", "{name}"];

pub(super) fn read(node: &Node, queues: &[Arc<QueuePolicy>]) -> Result<Vec<Mapping>> {
    let directory = Directory::new(queues);
    node.list(|rule| {
        rule.expect_keys(&[&["user", "group", "job_name", "queue", "overrides"]])?;
        let target = rule.required("queue")?;
        if target.is_map() {
            return Err(target.problem("put quotes around a name that starts with {"));
        }
        let queue = target.name()?;
        directory.check_target(&queue).map_err(|cause| target.problem(cause))?;
        Ok(Mapping {
            user: rule.optional("user", Node::name)?,
            group: rule.optional("group", Node::name)?,
            job_name: rule.optional("job_name", Node::name)?,
            queue,
            overrides: rule.optional("overrides", Node::flag)?.unwrap_or(false),
        })
    })
}

/// The queues by each name that they go by. `None` marks a last part that several share.
pub(crate) struct Directory<'a>(HashMap<&'a str, Option<&'a QueuePolicy>>);

impl<'a> Directory<'a> {
    pub fn new(queues: &'a [Arc<QueuePolicy>]) -> Self {
        let mut names = HashMap::new();
        for queue in queues {
            names.entry(queue.name()).and_modify(|found| *found = None).or_insert(Some(&**queue));
        }
        for queue in queues {
            let short = queue.path.strip_prefix("root.").unwrap_or(&queue.path);
            names.extend([short, &queue.path].map(|name| (name, Some(&**queue))));
        }
        Self(names)
    }

    /// Checks as much as is known before the placeholders are filled in.
    pub fn check_target(&self, target: &str) -> Result<(), String> {
        let bare =
            PLACEHOLDERS.iter().fold(target.to_owned(), |rest, known| rest.replace(known, ""));
        if bare.contains(['{', '}']) {
            return Err(format!("only {} can be filled in", PLACEHOLDERS.join(", ")));
        }
        if let Some((fixed, _)) = target.split_once('{') {
            return fixed
                .rsplit_once('.')
                .map_or(Ok(()), |(parent, _)| self.find(parent).map(drop));
        }
        let parent = target.rsplit_once('.').map_or("root", |(parent, _)| parent);
        let on_demand =
            matches!(self.0.get(parent), Some(Some(parent)) if parent.template.is_some());
        if on_demand && !self.0.contains_key(target) || self.find(target)?.leaf {
            return Ok(());
        }
        Err(format!("{} holds queues, not jobs", quoted(target)))
    }

    fn find(&self, name: &str) -> Result<&'a QueuePolicy, String> {
        match self.0.get(name) {
            Some(Some(queue)) => Ok(queue),
            Some(None) => Err(format!("several queues are called {}; give the path", quoted(name))),
            None => {
                let mut known: Vec<&str> = self.0.keys().copied().collect();
                known.retain(|known| known.starts_with("root") == name.starts_with("root"));
                known.sort_unstable();
                Err(format!("there is no queue {}{}", quoted(name), suggestion(name, &known)))
            }
        }
    }
}
