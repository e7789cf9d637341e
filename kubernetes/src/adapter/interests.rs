//! The selectors that pods' rules have about other pods. The scheduler never sees a pod's labels,
//! which would make every pod unlike the next: a pod carries a mark for each selector that picks it.

use super::Adapter;
use super::record::Record;
use crate::facts::{Pairs, Pod, PodSelector, Term};
use allot_scheduler::{Name, Test};
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::rc::Rc;

#[derive(PartialEq)]
pub struct Interest {
    /// It says all the rest, so it is the key.
    pub mark: Name,
    all_of: Vec<PodSelector>,
    pub role: Role,
}

#[derive(PartialEq)]
pub enum Role {
    /// The pods that it picks carry the mark.
    Counts,
    /// The same, until they begin to terminate.
    CountsLive,
    /// Its owners carry the mark, and the pods that it picks keep out of their domains.
    Repels { topology: Name },
}

#[derive(Default)]
pub struct Interests {
    /// Each with the number of its owners.
    all: BTreeMap<Name, (Rc<Interest>, u32)>,
    /// Those that have come or gone since the pods were last matched.
    changed: BTreeMap<Name, Rc<Interest>>,
    pub namespaces_changed: bool,
}

fn listed(tests: &[Test]) -> String {
    tests.iter().map(Test::to_string).collect::<Vec<_>>().join(",")
}

impl fmt::Display for PodSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.tests.as_deref() {
            None => return f.write_str("no pod"),
            Some([]) => f.write_str("any pod in ")?,
            Some(tests) => write!(f, "pods with {} in ", listed(tests))?,
        }
        let by_labels = self.namespace_tests.as_deref().map(|tests| match tests {
            [] => "any namespace".into(),
            tests => format!("namespaces with {}", listed(tests)).into(),
        });
        f.write_str(
            &self.namespaces.iter().cloned().chain(by_labels).collect::<Vec<_>>().join(" or "),
        )
    }
}

impl PodSelector {
    fn picks(&self, pod: &Pod, namespaces: &HashMap<Name, Pairs>) -> bool {
        let namespace = &pod.id.namespace;
        let by_labels =
            |tests: &[Test]| namespaces.get(namespace).unwrap_or(&Pairs::default()).pass(tests);
        (self.namespaces.contains(namespace)
            || self.namespace_tests.as_deref().is_some_and(by_labels))
            && self.tests.as_deref().is_some_and(|tests| pod.labels.pass(tests))
    }
}

impl Interest {
    pub fn counting(terms: &[Term]) -> Self {
        let all_of: Vec<_> = terms.iter().map(|term| term.pods.clone()).collect();
        let names: Vec<_> = all_of.iter().map(PodSelector::to_string).collect();
        Self { mark: names.join(" that are also ").into(), all_of, role: Role::Counts }
    }

    pub fn spreading(term: &Term) -> Self {
        let mark = format!("{}, not terminating", term.pods).into();
        Self { mark, all_of: vec![term.pods.clone()], role: Role::CountsLive }
    }

    pub fn repelling(term: &Term) -> Self {
        Self {
            mark: format!("anti-affinity to {} by {}", term.pods, term.topology).into(),
            all_of: vec![term.pods.clone()],
            role: Role::Repels { topology: term.topology.clone() },
        }
    }

    fn of(pod: &Pod) -> Vec<Self> {
        let mut interests: Vec<_> = pod.repels.iter().map(Self::repelling).collect();
        if let Some(asks) = &pod.asks {
            interests.extend(pod.repels.chunks(1).map(Self::counting));
            interests.extend((!asks.attracts.is_empty()).then(|| Self::counting(&asks.attracts)));
            interests.extend(asks.spreads.iter().map(|spread| Self::spreading(&spread.term)));
        }
        interests
    }

    fn picks(&self, record: &Record, namespaces: &HashMap<Name, Pairs>) -> bool {
        record.holds_room()
            && !(self.role == Role::CountsLive && record.pod.terminating)
            && self.all_of.iter().all(|selector| selector.picks(&record.pod, namespaces))
    }
}

impl Interests {
    /// To be called when a pod has changed or gone.
    pub fn follow(&mut self, record: &mut Record, namespaces: &HashMap<Name, Pairs>) {
        let own = if record.holds_room() { Interest::of(&record.pod) } else { Vec::new() };
        let own = own.into_iter().map(|interest| self.hold(interest)).collect();
        for old in std::mem::replace(&mut record.interests, own) {
            self.release(old);
        }
        let all = self.all.values().map(|(interest, _)| interest);
        record.picked_by = all.filter(|it| it.picks(record, namespaces)).cloned().collect();
    }

    fn hold(&mut self, interest: Interest) -> Rc<Interest> {
        let (held, owners) =
            self.all.entry(interest.mark.clone()).or_insert_with(|| (Rc::new(interest), 0));
        if *owners == 0 {
            self.changed.insert(held.mark.clone(), held.clone());
        }
        *owners += 1;
        held.clone()
    }

    fn release(&mut self, interest: Rc<Interest>) {
        let Some((_, owners)) = self.all.get_mut(&interest.mark) else { return };
        *owners -= 1;
        if *owners == 0 {
            self.all.remove(&interest.mark);
            self.changed.insert(interest.mark.clone(), interest);
        }
    }
}

impl Adapter {
    pub(super) fn match_new_interests(&mut self) {
        let Interests { all, changed, namespaces_changed } = &mut self.interests;
        if std::mem::take(namespaces_changed) {
            let by_labels = |it: &Interest| it.all_of.iter().any(|it| it.namespace_tests.is_some());
            let doubted = all.iter().filter(|(_, (interest, _))| by_labels(interest));
            changed.extend(doubted.map(|(mark, (interest, _))| (mark.clone(), interest.clone())));
        }
        for (mark, interest) in std::mem::take(changed) {
            let live = all.contains_key(&mark);
            for (id, record) in &mut self.pods {
                let picked = live && interest.picks(record, &self.namespaces);
                match (record.picked_by.iter().position(|it| it.mark == mark), picked) {
                    (None, true) => record.picked_by.push(interest.clone()),
                    (Some(at), false) => drop(record.picked_by.remove(at)),
                    _ => continue,
                }
                self.dirty.insert(id);
            }
        }
    }
}
