use crate::{Amounts, Id, KindId, Name, NodeId, QueueId, Resource, Resources, UserId};
use serde::{Deserialize, Serialize};

/// What the ids in events stand for. The lists only grow, except that the place of a resource that
/// nothing mentions any more may go to a new one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Names {
    pub resources: Vec<Name>,
    pub queues: Vec<Name>,
    pub users: Vec<Name>,
    pub nodes: Vec<Name>,
    pub kinds: Vec<Name>,
}

impl Default for Names {
    fn default() -> Self {
        let resources = vec!["cpu".into(), "memory".into(), "gpu".into()];
        Self { resources, queues: vec![], users: vec![], nodes: vec![], kinds: vec![] }
    }
}

fn name_at(names: &[Name], index: usize) -> &str {
    names.get(index).map_or("?", Name::as_str)
}

impl Names {
    pub fn resource(&self, resource: Resource) -> &str {
        name_at(&self.resources, resource.0.into())
    }

    /// The full path, such as `root.research.train`.
    pub fn queue(&self, queue: QueueId) -> &str {
        name_at(&self.queues, queue.index())
    }

    pub fn user(&self, user: UserId) -> &str {
        name_at(&self.users, user.index())
    }

    pub fn node(&self, node: NodeId) -> &str {
        name_at(&self.nodes, node.index())
    }

    pub fn kind(&self, kind: KindId) -> &str {
        name_at(&self.kinds, kind.index())
    }

    pub fn find_resource(&self, name: &str) -> Option<Resource> {
        self.resources.iter().position(|known| known == name).map(|at| Resource(at as u8))
    }

    /// `rest`, with the named amounts in place of its own. Unknown names are passed over.
    pub fn resolve(&self, amounts: &Amounts, mut rest: Resources) -> Resources {
        for (name, amount) in amounts {
            if let Some(resource) = self.find_resource(name) {
                rest[resource] = *amount;
            }
        }
        rest
    }
}
