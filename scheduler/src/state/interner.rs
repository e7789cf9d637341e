use crate::{Id, KindId, Map, Name, Names, NodeId, QueueId, UserId};

/// [`Names`], with the way back from a name to its id.
#[derive(Clone)]
pub(crate) struct Interner {
    pub names: Names,
    /// A path has one id as a parent and another as a leaf, so a leaf that is given children can
    /// drain beside the parent that takes its name. Indexed by whether it is a leaf.
    queues: [Map<Name, QueueId>; 2],
    users: Map<Name, UserId>,
    nodes: Map<Name, NodeId>,
    kinds: Map<Name, KindId>,
}

fn ids_of<I: Id>(names: &[Name]) -> Map<Name, I> {
    names.iter().enumerate().map(|(at, name)| (name.clone(), I::at(at))).collect()
}

fn intern<I: Id>(names: &mut Vec<Name>, ids: &mut Map<Name, I>, name: &str) -> I {
    if let Some(&id) = ids.get(name) {
        return id;
    }
    let id = I::at(names.len());
    names.push(name.into());
    ids.insert(name.into(), id);
    id
}

impl Interner {
    /// `leaves` says, for each queue in `names`, whether it is a leaf.
    pub fn new(names: Names, leaves: &[bool]) -> Self {
        let mut queues = [Map::default(), Map::default()];
        for (at, (path, &leaf)) in names.queues.iter().zip(leaves).enumerate() {
            queues[usize::from(leaf)].insert(path.clone(), QueueId::at(at));
        }
        let (users, nodes, kinds) =
            (ids_of(&names.users), ids_of(&names.nodes), ids_of(&names.kinds));
        Self { names, queues, users, nodes, kinds }
    }

    pub fn leaves(&self) -> Vec<bool> {
        let paths = self.names.queues.iter().enumerate();
        paths.map(|(at, path)| self.find_queue(path, true) == Some(QueueId::at(at))).collect()
    }

    pub fn queue(&mut self, path: &str, leaf: bool) -> QueueId {
        intern(&mut self.names.queues, &mut self.queues[usize::from(leaf)], path)
    }

    pub fn user(&mut self, name: &str) -> UserId {
        intern(&mut self.names.users, &mut self.users, name)
    }

    pub fn node(&mut self, name: &str) -> NodeId {
        intern(&mut self.names.nodes, &mut self.nodes, name)
    }

    pub fn kind(&mut self, name: &str) -> KindId {
        intern(&mut self.names.kinds, &mut self.kinds, name)
    }

    pub fn find_queue(&self, path: &str, leaf: bool) -> Option<QueueId> {
        self.queues[usize::from(leaf)].get(path).copied()
    }

    pub fn find_user(&self, name: &str) -> Option<UserId> {
        self.users.get(name).copied()
    }

    pub fn find_node(&self, name: &str) -> Option<NodeId> {
        self.nodes.get(name).copied()
    }
}
