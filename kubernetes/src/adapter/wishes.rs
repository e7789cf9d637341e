//! A pod's rules in the scheduler's terms.

use super::Adapter;
use super::interests::{Interest, Role};
use super::record::Record;
use crate::facts::{Asks, Port, Spread};
use allot_scheduler::{Around, Constraints, Is, Name, Neighbours, Place, Test, Toleration, Wanted};
use std::sync::Arc;

const OS: &str = "kubernetes.io/os";

fn on_port(port: &Port) -> Name {
    format!("host port {}", port.port).into()
}

fn on_address(port: &Port, address: Option<&Name>) -> Name {
    format!("host port {} on {}", port.port, address.map_or("every address", Name::as_str)).into()
}

fn port_rules(port: &Port) -> impl Iterator<Item = Neighbours> {
    let marks = match &port.address {
        None => vec![on_port(port)],
        address => vec![on_address(port, None), on_address(port, address.as_ref())],
    };
    let what = Name::from(format!("{} in use", on_port(port)));
    let rule = move |mark| Neighbours {
        mark,
        around: Around::Node,
        wanted: Wanted::None,
        what: what.clone(),
    };
    marks.into_iter().map(rule)
}

fn rule(mark: Name, topology: &Name, wanted: Wanted, what: String) -> Neighbours {
    Neighbours { mark, around: Around::Label(topology.clone()), wanted, what: what.into() }
}

/// The nodes whose pods count towards an even spread.
fn counted_nodes(spread: &Spread, asks: &Asks) -> Constraints {
    let has = |spread: &Spread| Test { key: spread.term.topology.clone(), is: Is::Present };
    let any_of = vec![asks.spreads.iter().map(has).collect()];
    let mut among = Constraints {
        places: vec![Place { what: Name::default(), any_of }],
        tolerations: match spread.honours_taints {
            true => asks.tolerations.clone(),
            false => vec![Toleration { taint: Name::default(), value: None }],
        },
        ..Constraints::default()
    };
    if spread.honours_affinity {
        among.labels.clone_from(&asks.node_labels);
        among.places.extend(asks.node_affinity.clone());
    }
    among
}

fn pod_rules(record: &Record, asks: &Asks) -> Vec<Neighbours> {
    let picks_itself = |mark: &Name| record.picked_by.iter().any(|it| it.mark == *mark);
    let mut rules = Vec::new();
    for term in &record.pod.repels {
        let mark = Interest::counting(std::slice::from_ref(term)).mark;
        let what = format!("its anti-affinity to {mark}");
        rules.push(rule(mark, &term.topology, Wanted::None, what));
    }
    for interest in &record.picked_by {
        if let Role::Repels { topology } = &interest.role {
            let what = format!("another pod's {}", interest.mark);
            rules.push(rule(interest.mark.clone(), topology, Wanted::None, what));
        }
    }
    for term in &asks.attracts {
        let mark = Interest::counting(&asks.attracts).mark;
        let (or_first, what) = (picks_itself(&mark), format!("its affinity to {mark}"));
        rules.push(rule(mark, &term.topology, Wanted::Some { or_first }, what));
    }
    for spread in &asks.spreads {
        let (mark, topology) = (Interest::spreading(&spread.term).mark, &spread.term.topology);
        let wanted = Wanted::Even {
            skew: spread.skew,
            own: picks_itself(&mark).into(),
            min_domains: spread.min_domains,
            among: counted_nodes(spread, asks),
        };
        rules.push(rule(mark, topology, wanted, format!("its even spread over {topology}")));
    }
    rules
}

impl Adapter {
    /// What the pod puts on its node, whoever placed it there.
    pub(super) fn marks(&self, record: &Record) -> Vec<Name> {
        let repels = |interest: &Interest| matches!(interest.role, Role::Repels { .. });
        let own = record.interests.iter().filter(|interest| repels(interest));
        let counted = record.picked_by.iter().filter(|interest| !repels(interest));
        let mut marks: Vec<_> = own.chain(counted).map(|interest| interest.mark.clone()).collect();
        for port in &record.pod.ports {
            marks.extend([on_port(port), on_address(port, port.address.as_ref())]);
        }
        marks.extend(self.storage.marks(&record.pod));
        marks.sort_unstable();
        marks
    }

    /// An error says what its volumes wait for.
    pub(super) fn constraints(&self, record: &Record, asks: &Asks) -> Result<Constraints, String> {
        let (mut places, mut neighbours) = self.storage.rules(&record.pod)?;
        places.extend(asks.node_affinity.clone());
        places.extend(asks.os.as_ref().map(|os| {
            Place {
                what: format!("its operating system, {os}").into(),
                any_of: [Is::In(vec![os.clone()]), Is::Absent]
                    .map(|is| vec![Test { key: OS.into(), is }])
                    .into(),
            }
        }));
        neighbours.extend(record.pod.ports.iter().flat_map(port_rules));
        neighbours.extend(pod_rules(record, asks));
        // Pods whose rules are the same in another order wait together.
        places.sort_unstable();
        places.dedup();
        neighbours.sort_unstable();
        neighbours.dedup();
        Ok(Constraints {
            labels: asks.node_labels.clone(),
            places,
            tolerations: asks.tolerations.clone(),
            neighbours: neighbours.into_iter().map(Arc::new).collect(),
            marks: self.marks(record),
        })
    }
}
