//! Kubernetes' rules of placement, written again by brute force. It shares no code with allot.

use super::model::{Affinity, Amounts, HOST, Node, Pod, Tolerates};
use std::collections::HashMap;

pub struct Checker<'a> {
    nodes: &'a [Node],
    used: Vec<Amounts>,
    /// With the position of each one's node.
    by_app: HashMap<u32, Vec<usize>>,
    with_rules: Vec<(&'a Pod, usize)>,
}

fn request(pod: &Pod) -> Amounts {
    [pod.cpu.max(pod.init) + pod.sidecar, pod.memory, pod.gpus, 1]
}

fn is_selected(pod: &Pod, node: &Node) -> bool {
    (node.ssd || !pod.ssd)
        && pod.affinity.is_none_or(|affinity| match affinity {
            Affinity::ZoneIn(one, other) => [Some(one), Some(other)].contains(&node.zone),
            Affinity::ZoneNotIn(zone) => node.zone != Some(zone),
            Affinity::RackAboveOrNoZone(rack) => node.rack > rack || node.zone.is_none(),
        })
}

fn is_tolerated(pod: &Pod, node: &Node) -> bool {
    let covers = |(value, effect)| {
        effect == "PreferNoSchedule"
            || [Tolerates::Value(value), Tolerates::Effect(effect)].contains(&pod.tolerates)
    };
    pod.tolerates == Tolerates::All
        || node.taint.is_none_or(covers) && (!node.cordoned || pod.tolerates == Tolerates::Cordon)
}

impl<'a> Checker<'a> {
    pub fn new(nodes: &'a [Node]) -> Self {
        Self {
            nodes,
            used: vec![[0; 4]; nodes.len()],
            by_app: HashMap::new(),
            with_rules: Vec::new(),
        }
    }

    pub fn place(&mut self, pod: &'a Pod, at: usize) {
        self.used[at].iter_mut().zip(request(pod)).for_each(|(used, more)| *used += more);
        self.by_app.entry(pod.app).or_default().push(at);
        if pod.port.is_some() || pod.repels.is_some() {
            self.with_rules.push((pod, at));
        }
    }

    fn together(&self, one: usize, other: usize, key: &str) -> bool {
        let zone = self.nodes[one].zone;
        if key == HOST { one == other } else { zone.is_some() && zone == self.nodes[other].zone }
    }

    /// The rule that the pod would break there, beside those placed so far.
    pub fn broken(&self, pod: &Pod, at: usize) -> Option<&'static str> {
        let node = &self.nodes[at];
        let of = |app: u32| self.by_app.get(&app).into_iter().flatten().copied();
        let fits = |(kind, asked): (usize, u64)| {
            asked == 0 || self.used[at][kind] + asked <= node.size[kind]
        };
        let clashes = |&(other, there): &(&Pod, usize)| {
            pod.port.zip(other.port).is_some_and(|(one, other)| {
                there == at
                    && (one.0, one.1) == (other.0, other.1)
                    && (one.2 == other.2 || [one.2, other.2].contains(&""))
            })
        };
        let repels_it = |&(other, there): &(&Pod, usize)| {
            other.repels.is_some_and(|(app, key)| app == pod.app && self.together(at, there, key))
        };
        let attracted = |(app, key)| {
            let is_first = app == pod.app && !of(app).any(|there| self.together(there, there, key));
            self.together(at, at, key)
                && (is_first || of(app).any(|there| self.together(at, there, key)))
        };
        let is_even = || {
            let eligible = self.nodes.iter().filter(|node| is_selected(pod, node));
            let mut counts: HashMap<_, _> =
                eligible.filter_map(|node| Some((node.zone?, 0))).collect();
            for there in of(pod.app).map(|at| &self.nodes[at]).filter(|node| is_selected(pod, node))
            {
                there.zone.inspect(|zone| *counts.get_mut(zone).unwrap() += 1);
            }
            node.zone.is_some_and(|zone| counts.get(&zone) == counts.values().min())
        };
        let rules: [(&str, &dyn Fn() -> bool); _] = [
            ("gate", &|| !pod.gated),
            ("room", &|| request(pod).into_iter().enumerate().all(fits)),
            ("node affinity", &|| is_selected(pod, node)),
            ("taint", &|| is_tolerated(pod, node)),
            ("volume", &|| pod.volume_rack.is_none_or(|rack| rack == node.rack)),
            ("affinity", &|| pod.attracts.is_none_or(attracted)),
            ("anti-affinity", &|| {
                pod.repels.is_none_or(|(app, key)| !of(app).any(|it| self.together(at, it, key)))
            }),
            ("host port", &|| !self.with_rules.iter().any(clashes)),
            ("another's anti-affinity", &|| !self.with_rules.iter().any(repels_it)),
            ("spread", &|| !pod.spread || is_even()),
        ];
        rules.into_iter().find(|(_, holds)| !holds()).map(|(rule, _)| rule)
    }
}
