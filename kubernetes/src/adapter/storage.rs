//! Where a pod's volumes let it run, and the making or choosing of those that wait for a node.

use crate::facts::{self, Claim, NODE_NAME, Pod, Reference, StorageClass, VOLUME_LIMIT, Volume};
use crate::protocol::Action;
use allot_scheduler::{Around, Is, Labels, Name, Neighbours, Place, Test, Wanted};
use std::collections::{BTreeMap, HashMap};

pub type Request = (Reference, Action);

#[derive(Default)]
pub struct Storage {
    pub claims: HashMap<Name, Claim>,
    pub volumes: BTreeMap<Name, Volume>,
    pub classes: HashMap<Name, StorageClass>,
    pub changed: bool,
}

enum State<'a> {
    Bound(&'a Volume),
    /// A volume is kept for it, and the cluster has yet to bind the two.
    Kept(&'a Volume),
    /// A volume is being made for this node.
    Coming(&'a Name),
    Open(&'a StorageClass),
}

impl Volume {
    fn is_for(&self, claim: &Claim) -> bool {
        self.claim.as_ref().is_some_and(|kept| {
            (&kept.namespace, &kept.name) == (&claim.id.namespace, &claim.id.name)
                && (kept.uid.is_empty() || kept.uid == claim.id.uid)
        })
    }

    fn could_serve(&self, claim: &Claim) -> bool {
        let (has, asks) = (&self.storage, &claim.storage);
        self.available
            && self.claim.is_none()
            && (&has.class, has.block) == (&asks.class, asks.block)
            && has.size >= asks.size
            && asks.access.iter().all(|mode| has.access.contains(mode))
            && self.labels.pass(&claim.selector)
    }
}

fn reaches(any_of: &[Vec<Test>], labels: &Labels) -> bool {
    any_of.iter().any(|tests| tests.iter().all(|test| test.passes(labels.get(&test.key))))
}

fn attached(driver: &str) -> Name {
    format!("a volume of {driver}").into()
}

impl Claim {
    /// The mark of a claim that only one pod may use.
    fn exclusive_use(&self) -> Option<Name> {
        let exclusive = self.storage.access.iter().any(|mode| mode == "ReadWriteOncePod");
        exclusive.then(|| format!("the claim {}/{}", self.id.namespace, self.id.name).into())
    }
}

impl Storage {
    fn claim(&self, pod: &Pod, name: &str) -> Result<&Claim, String> {
        let claim = self.claims.get(&facts::key(&pod.id.namespace, name));
        claim.ok_or_else(|| format!("the claim {name} does not exist"))
    }

    fn state<'a>(&'a self, claim: &'a Claim) -> Result<State<'a>, String> {
        let name = &claim.id.name;
        let class = self.classes.get(&claim.storage.class).filter(|it| it.waits_for_consumer);
        let kept = || self.volumes.values().find(|volume| volume.is_for(claim));
        match (&claim.volume, class) {
            _ if claim.deleting => Err(format!("the claim {name} is being deleted")),
            (Some(volume), _) if claim.bound => (self.volumes.get(volume).map(State::Bound))
                .ok_or_else(|| format!("the volume {volume} of the claim {name} does not exist")),
            (_, Some(_)) if let Some(volume) = kept() => Ok(State::Kept(volume)),
            (_, Some(_)) if let Some(node) = &claim.selected_node => Ok(State::Coming(node)),
            (None, Some(class)) => Ok(State::Open(class)),
            _ => Err(format!("the claim {name} is not bound to a volume yet")),
        }
    }

    fn driver<'a>(&'a self, claim: &Claim) -> Option<&'a Name> {
        match claim.volume.as_ref().and_then(|volume| self.volumes.get(volume)) {
            Some(volume) => volume.driver.as_ref(),
            None => self.classes.get(&claim.storage.class)?.provisioner.as_ref(),
        }
    }

    /// A volume that two pods share is counted for each, which errs on the safe side.
    pub fn marks<'a>(&'a self, pod: &'a Pod) -> impl Iterator<Item = Name> + 'a {
        let claims = pod.claims.iter().filter_map(|name| self.claim(pod, name).ok());
        let marks =
            |claim| [self.driver(claim).map(|it| attached(it)), Claim::exclusive_use(claim)];
        claims.flat_map(marks).flatten()
    }

    pub fn rules(&self, pod: &Pod) -> Result<(Vec<Place>, Vec<Neighbours>), String> {
        let (mut places, mut neighbours) = (Vec::new(), Vec::new());
        let mut drivers = BTreeMap::new();
        for name in &pod.claims {
            let claim = self.claim(pod, name)?;
            let mut any_of = match self.state(claim)? {
                State::Bound(volume) | State::Kept(volume) => volume.nodes.clone(),
                State::Coming(node) => {
                    vec![vec![Test { key: NODE_NAME.into(), is: Is::In(vec![node.clone()]) }]]
                }
                State::Open(class) if class.provisioner.is_some() => class.nodes.clone(),
                State::Open(_) => {
                    let free = self.volumes.values().filter(|volume| volume.could_serve(claim));
                    free.flat_map(|volume| volume.nodes.clone()).collect()
                }
            };
            any_of.sort_unstable();
            any_of.dedup();
            match any_of.first() {
                None => return Err(format!("no volume is available for the claim {name}")),
                Some(anywhere) if anywhere.is_empty() => {}
                Some(_) => places.push(Place { what: "where its volume can be".into(), any_of }),
            }
            neighbours.extend(claim.exclusive_use().map(|mark| Neighbours {
                what: format!("another pod's use of {mark}").into(),
                mark,
                around: Around::Cluster,
                wanted: Wanted::None,
            }));
            self.driver(claim).inspect(|&driver| *drivers.entry(driver).or_default() += 1);
        }
        neighbours.extend(drivers.into_iter().map(|(driver, own)| Neighbours {
            mark: attached(driver),
            around: Around::Node,
            wanted: Wanted::AtMost { label: format!("{VOLUME_LIMIT}{driver}").into(), own },
            what: format!("the limit on volumes of {driver}").into(),
        }));
        Ok((places, neighbours))
    }

    /// Whether all of the pod's claims are bound. It is an error that one is not even on its way.
    pub fn is_ready(&self, pod: &Pod) -> Result<bool, String> {
        pod.claims.iter().try_fold(true, |ready, name| {
            match self.state(self.claim(pod, name)?)? {
                State::Bound(_) => Ok(ready),
                State::Kept(_) | State::Coming(_) => Ok(false),
                State::Open(_) => Err(format!("no volume could be had there for the claim {name}")),
            }
        })
    }

    /// What to ask of the cluster so that the pod's claims get volumes on this node. Until the
    /// objects next change, they are taken to have been changed as asked.
    pub fn prepare(
        &mut self,
        pod: &Pod,
        node: &Name,
        labels: &Labels,
    ) -> Result<Vec<Request>, String> {
        let mut requests = Vec::new();
        for name in &pod.claims {
            match self.request(pod, name, node, labels) {
                Ok(request) => requests.extend(request.inspect(|it| self.assume(it, true))),
                Err(cause) => {
                    requests.iter().for_each(|request| self.assume(request, false));
                    return Err(cause);
                }
            }
        }
        Ok(requests)
    }

    fn request(
        &self,
        pod: &Pod,
        name: &str,
        node: &Name,
        labels: &Labels,
    ) -> Result<Option<Request>, String> {
        let claim = self.claim(pod, name)?;
        let State::Open(class) = self.state(claim)? else { return Ok(None) };
        let usable = |volume: &&Volume| volume.could_serve(claim) && reaches(&volume.nodes, labels);
        match self.volumes.values().filter(usable).min_by_key(|volume| volume.storage.size) {
            Some(volume) => Ok(Some((volume.id.clone(), Action::Reserve(claim.id.clone())))),
            None if class.provisioner.is_some() => {
                Ok(Some((claim.id.clone(), Action::SelectNode(node.clone()))))
            }
            None => Err(format!("no volume is left on {node} for the claim {name}")),
        }
    }

    pub fn assume(&mut self, (object, action): &Request, done: bool) {
        let key = facts::key(&object.namespace, &object.name);
        self.changed = true;
        match action {
            Action::Reserve(claim) => {
                if let Some(volume) = self.volumes.get_mut(&key).filter(|it| it.id == *object) {
                    volume.claim = done.then(|| claim.clone());
                }
            }
            Action::SelectNode(node) => {
                if let Some(claim) = self.claims.get_mut(&key).filter(|it| it.id == *object) {
                    claim.selected_node = done.then(|| node.clone());
                }
            }
            _ => {}
        }
    }
}
