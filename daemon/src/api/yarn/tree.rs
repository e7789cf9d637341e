//! The tree of a scheduling pass: queues, applications, requests and nodes.

use super::units::date_time;
use allot_scheduler::Time;
use serde::Serialize;

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Outcome {
    #[default]
    Skipped,
    Rejected,
    /// Of a queue under which something was placed or reserved.
    Accepted,
    Reserved,
    Allocated,
    /// Of a whole pass.
    AllocatedFromReserved,
}

impl Outcome {
    pub fn took_room(self) -> bool {
        !matches!(self, Self::Skipped | Self::Rejected)
    }
}

/// One level of the tree. YARN leaves out what does not apply.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Activity {
    #[serde(flatten)]
    pub when: Option<When>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app_priority: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_priority: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allocation_request_id: Option<u16>,
    pub allocation_state: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diagnostic: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub node_ids: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Activity>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct When {
    pub timestamp: Time,
    date_time: String,
}

impl When {
    pub fn new(timestamp: Time) -> Self {
        Self { timestamp, date_time: date_time(timestamp) }
    }
}

/// Whether `groupBy` asks for grouping.
pub fn parse_grouping(group_by: Option<&str>) -> Result<bool, String> {
    match group_by {
        None => Ok(false),
        Some(by) if by.eq_ignore_ascii_case("diagnostic") => Ok(true),
        Some(by) => Err(format!("Got invalid groupBy: {by}, valid groupBy types: [DIAGNOSTIC]")),
    }
}

impl Activity {
    pub fn new(allocation_state: Outcome, diagnostic: Option<String>) -> Self {
        Self { allocation_state, diagnostic, ..Self::default() }
    }

    /// A group of a job. Its position stands for the priority that orders YARN's requests.
    pub fn for_group(self, group: u16) -> Self {
        let name = Some(format!("request_{group}_0"));
        Self { name, request_priority: Some(group), allocation_request_id: Some(0), ..self }
    }

    /// The level above this one, in the same state unless this one was refused.
    pub fn under(self) -> Self {
        let state = Some(self.allocation_state).filter(|state| state.took_room());
        Self { children: vec![self], ..Self::new(state.unwrap_or_default(), None) }
    }

    /// The queue at `path` below this one, which is the root. It is made if need be.
    pub fn queue(&mut self, path: &str) -> &mut Self {
        let ends = path.match_indices('.').map(|(at, _)| at).chain([path.len()]).skip(1);
        ends.fold(self, |parent, end| {
            let (name, children) = (&path[..end], &mut parent.children);
            let found = children.iter().rposition(|child| child.name.as_deref() == Some(name));
            let at = found.unwrap_or_else(|| {
                children.push(Self { name: Some(name.into()), ..Self::default() });
                children.len() - 1
            });
            &mut children[at]
        })
    }

    /// Folds each request's nodes into one entry for each state and first line of a diagnostic.
    pub fn group_nodes(&mut self) {
        if self.request_priority.is_none() {
            return self.children.iter_mut().for_each(Self::group_nodes);
        }
        for node in std::mem::take(&mut self.children) {
            let line = node.diagnostic.and_then(|text| text.lines().next().map(Into::into));
            let groups = &mut self.children;
            let alike =
                |it: &Self| (it.allocation_state, &it.diagnostic) == (node.allocation_state, &line);
            let at = groups.iter().position(alike).unwrap_or_else(|| {
                groups.push(Self::new(node.allocation_state, line));
                groups.len() - 1
            });
            groups[at].node_ids.extend(node.node_id);
            groups[at].count = Some(groups[at].node_ids.len());
        }
    }
}
