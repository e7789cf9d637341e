//! Seeded runs of jobs that grow and shrink, under rules about nodes and neighbours. Each start is
//! checked against a count of its own, and the books against their audit and their replay.

use allot_scheduler::*;
use fastrand::Rng;
use std::collections::BTreeMap;
use std::sync::Arc;

const ZONE: &str = "zone";
const MARKS: [&str; 3] = ["a", "b", "c"];

#[derive(Default)]
struct World {
    scheduler: Scheduler,
    replay: Replay,
    nodes: BTreeMap<Name, NodeSpec>,
    running: BTreeMap<TaskId, (Name, Arc<Constraints>)>,
    now: Time,
}

fn cpus(count: u64) -> Amounts {
    [("cpu".into(), count * UNIT)].into_iter().collect()
}

fn pick<T: Clone>(rng: &mut Rng, among: &[T]) -> T {
    among[rng.usize(..among.len())].clone()
}

fn policy(rng: &mut Rng) -> Arc<Policy> {
    let limited = QueuePolicy { max: Max::Percent(Ppm(700_000)), ..QueuePolicy::new("root.y") };
    let fair = QueuePolicy { ordering: Ordering::Fair, ..QueuePolicy::new("root.x") };
    Arc::new(Policy {
        placement: pick(rng, &[Placement::Any, Placement::Pack, Placement::Spread]),
        full_size: if rng.u8(..4) == 0 { cpus(30) } else { Amounts::new() },
        preemption: Preemption { enabled: true, ..Preemption::default() },
        ..Policy::with_queues([fair, limited])
    })
}

fn node(rng: &mut Rng) -> NodeSpec {
    let mut labels = Labels::new();
    labels.extend((rng.u8(..5) > 0).then(|| (ZONE.into(), pick(rng, &["1", "2", "3"]).into())));
    labels.extend((rng.u8(..5) == 0).then(|| (format!("{TAINT}t").into(), "".into())));
    NodeSpec {
        name: format!("n{}", rng.u8(..6)).into(),
        resources: cpus(rng.u64(2..7)),
        marks: Vec::from_iter((rng.u8(..4) == 0).then(|| (pick(rng, &MARKS).into(), 1))),
        labels,
        ..NodeSpec::default()
    }
}

fn tasks(rng: &mut Rng) -> Group<Amounts> {
    let anywhere = Toleration { taint: "".into(), value: None };
    let among = Constraints { tolerations: vec![anywhere.clone()], ..Constraints::default() };
    let (around, wanted) = match rng.u8(..4) {
        0 => (Around::Node, Wanted::None),
        1 => (Around::Label(ZONE.into()), Wanted::None),
        2 => (Around::Label(ZONE.into()), Wanted::Some { or_first: rng.bool() }),
        _ => (Around::Label(ZONE.into()), Wanted::Even { skew: 1, own: 1, min_domains: 0, among }),
    };
    let rule = Neighbours { mark: pick(rng, &MARKS).into(), around, wanted, what: "rule".into() };
    let constraints = Constraints {
        tolerations: Vec::from_iter(rng.bool().then_some(anywhere)),
        neighbours: Vec::from_iter(rng.bool().then(|| Arc::new(rule))),
        marks: Vec::from_iter(rng.bool().then(|| pick(rng, &MARKS).into())),
        ..Constraints::default()
    };
    Group {
        selector: Some(Arc::new(constraints)),
        time_limit: (rng.u8(..4) == 0).then_some(20_000),
        leader: rng.u8(..8) == 0,
        ..Group::new(rng.u32(1..4), cpus(pick(rng, &[1, 1, 2, 4])))
    }
}

impl World {
    fn count(&self, mark: &Name, counted: impl Fn(&NodeSpec) -> bool) -> usize {
        let on = |node: &NodeSpec| {
            let here = self.running.values().filter(|(name, _)| *name == node.name);
            here.filter(|(_, it)| it.marks.contains(mark)).count()
                + node.marks.iter().filter(|(given, _)| given == mark).count()
        };
        self.nodes.values().filter(|node| counted(node)).map(on).sum()
    }

    fn allows(&self, node: &NodeSpec, rule: &Neighbours) -> bool {
        let in_zone = |zone| self.count(&rule.mark, |other| other.labels.get(ZONE) == Some(zone));
        let zones = || self.nodes.values().filter_map(|node| node.labels.get(ZONE)).map(in_zone);
        let here = node.labels.get(ZONE).map(in_zone);
        match (&rule.around, &rule.wanted) {
            (Around::Node, _) => self.count(&rule.mark, |other| other.name == node.name) == 0,
            (_, Wanted::None) => here.unwrap_or(0) == 0,
            (_, Wanted::Some { or_first }) => {
                here.is_some_and(|here| here > 0 || *or_first && zones().sum::<usize>() == 0)
            }
            _ => here.is_some() && here == zones().min(),
        }
    }

    fn settle(&mut self) {
        while self.scheduler.next_placement().is_some() {}
        for (time, event) in self.scheduler.drain_events().collect::<Vec<_>>() {
            self.replay.apply(time, &event).unwrap();
            match event {
                Event::TaskStarted(TaskStart { task, node, via, .. }) => {
                    let state = self.replay.state();
                    let name = Name::from(state.names().node(node));
                    let group = &state.spec(task.job).unwrap().groups[usize::from(task.group)];
                    let wanted = group.selector.clone().unwrap();
                    if via != Via::Adopted {
                        let node = &self.nodes[&name];
                        let tainted = node.labels.keys().any(|key| key.starts_with(TAINT));
                        assert!(!tainted || !wanted.tolerations.is_empty(), "{task:?} on {node:?}");
                        let allowed = wanted.neighbours.iter().all(|rule| self.allows(node, rule));
                        assert!(allowed, "{task:?} on {node:?} breaks {wanted:?}");
                    }
                    self.running.insert(task, (name, wanted));
                }
                Event::TaskEnded(end) => drop(self.running.remove(&end.task)),
                _ => {}
            }
        }
        self.scheduler.audit().unwrap();
        self.replay.advance(self.scheduler.now());
        assert_eq!(self.replay.clone().finish().checkpoint(), self.scheduler.checkpoint());
    }

    fn input(&mut self, rng: &mut Rng) {
        self.now += rng.u64(..2_000);
        let Self { scheduler, now, .. } = self;
        let who = Identity { user: "u1".into(), groups: Vec::new() };
        let job = rng.choice(scheduler.job_ids()).unwrap_or(JobId(0));
        let group = rng.u16(..2);
        let task = rng.choice(self.running.keys().copied());
        match (rng.u8(..20), task) {
            (0, _) => scheduler.configure(*now, policy(rng)),
            (1 | 2, _) => {
                let node = node(rng);
                self.nodes.insert(node.name.clone(), node.clone());
                scheduler.update_nodes(*now, vec![node], &[]).unwrap();
            }
            (3, _) => {
                let name = node(rng).name;
                self.nodes.remove(&name);
                scheduler.update_nodes(*now, Vec::new(), &[name]).unwrap();
            }
            (4 | 5, _) => drop(scheduler.add_tasks(*now, job, &who, &tasks(rng))),
            (6 | 7, _) => scheduler.withdraw_task(*now, job, group, rng.bool(), "u1"),
            (8, _) => drop(scheduler.adopt(*now, job, group, &node(rng).name)),
            (9, Some(_)) => {
                self.running.keys().for_each(|&task| scheduler.refuse_stop(*now, task, "no"))
            }
            (10, _) => scheduler.lift_shield(*now, job),
            (11 | 12, _) => scheduler.tick(*now),
            (13..=16, Some(task)) => drop(scheduler.task_ended(*now, task, Exit::Code(0))),
            (17, _) => {
                self.replay = Replay::from_checkpoint(scheduler.checkpoint()).unwrap();
                *scheduler = self.replay.clone().finish();
            }
            _ => {
                let queue = Some(pick(rng, &["x", "y"]).into());
                let gang = (rng.u8(..3) == 0).then(|| Gang { minimum: rng.u32(2..5), grows: true });
                let terms = Terms { gang, ..Terms::default() }.unusual();
                let submission = Submission {
                    who,
                    queue,
                    groups: [tasks(rng)].into(),
                    terms,
                    ..Default::default()
                };
                scheduler.submit(*now, submission, |_| None).unwrap();
            }
        }
    }
}

#[test]
fn no_start_breaks_a_constraint_and_none_that_could_is_left_waiting() {
    let runs = std::env::var("ALLOT_PROPERTY_RUNS").map_or(60, |runs| runs.parse().unwrap());
    for seed in 0..runs {
        let run = || {
            let (mut rng, mut world) = (Rng::with_seed(seed), World::default());
            world.scheduler.configure(0, policy(&mut rng));
            for _ in 0..150 {
                world.settle();
                world.input(&mut rng);
            }
        };
        assert!(std::panic::catch_unwind(run).is_ok(), "that was seed {seed}");
    }
}

#[test]
fn packing_takes_the_fullest_node_and_spreading_the_emptiest() {
    for (placement, wanted) in [(Placement::Pack, [1, 1, 2, 2]), (Placement::Spread, [0, 0, 2, 0])]
    {
        let mut scheduler = Scheduler::new();
        scheduler.configure(0, Arc::new(Policy { placement, ..Policy::default() }));
        let node = |(name, free): (&str, u64)| NodeSpec {
            name: name.into(),
            resources: cpus(8),
            foreign: [("cpu".into(), 8 * UNIT - free)].into_iter().collect(),
            ..NodeSpec::default()
        };
        let nodes = [("n0", 6_000), ("n1", 2_000), ("n2", 4_500)].map(node);
        scheduler.update_nodes(0, nodes.into(), &[]).unwrap();
        let submission =
            Submission { groups: [Group::new(4, cpus(1))].into(), ..Default::default() };
        let job = scheduler.submit(0, submission, |_| None).unwrap();
        while scheduler.next_placement().is_some() {}
        assert!(scheduler.running_tasks(job).iter().map(|task| task.node.0).eq(wanted));
    }
}

/// Two nodes of four CPUs are full of root.x's tasks, of which the newest on each carries the mark
/// `b`. Jobs of one task then come to root.y. Returns how many victims there are, and how many start.
fn preempted_for(jobs: usize, wanted: Constraints) -> (usize, usize) {
    let queue =
        |path| QueuePolicy { capacity: Capacity::Percent(Ppm(500_000)), ..QueuePolicy::new(path) };
    let mut scheduler = Scheduler::new();
    let preemption = Preemption { enabled: true, ..Preemption::default() };
    let queues = Policy::with_queues(["root.x", "root.y"].map(queue));
    scheduler.configure(0, Arc::new(Policy { preemption, placement: Placement::Spread, ..queues }));
    let node =
        |name: &str| NodeSpec { name: name.into(), resources: cpus(4), ..NodeSpec::default() };
    scheduler.update_nodes(0, vec![node("n0"), node("n1")], &[]).unwrap();
    let mut submit = |now, queue: &str, tasks, constraints| {
        let tasks = Group { selector: Some(Arc::new(constraints)), ..Group::new(tasks, cpus(1)) };
        let (queue, groups) = (Some(queue.into()), [tasks].into());
        let job =
            scheduler.submit(now, Submission { queue, groups, ..Default::default() }, |_| None);
        while scheduler.next_placement().is_some() {}
        job.unwrap()
    };
    let borrowers = [
        submit(0, "x", 6, Constraints::default()),
        submit(1, "x", 2, Constraints { marks: vec!["b".into()], ..Constraints::default() }),
    ];
    let waiters: Vec<_> = (0..jobs).map(|_| submit(2, "y", 1, wanted.clone())).collect();
    let mut victims = 0;
    for now in (1..5).map(|minutes| minutes * 60_000) {
        scheduler.tick(now);
        while scheduler.next_placement().is_some() {}
        let running = borrowers.map(|job| scheduler.running_tasks(job));
        for victim in running.iter().flatten().filter(|task| task.stopping) {
            scheduler.task_ended(now, victim.task, Exit::Signal(15));
            victims += 1;
        }
        while scheduler.next_placement().is_some() {}
        scheduler.audit().unwrap();
    }
    (victims, waiters.iter().map(|&job| scheduler.running_tasks(job).len()).sum())
}

#[test]
fn no_task_is_preempted_for_one_that_its_neighbours_would_still_keep_out() {
    let wanting = |mark: &str, wanted| Constraints {
        neighbours: vec![Arc::new(Neighbours {
            mark: mark.into(),
            around: Around::Node,
            wanted,
            what: "rule".into(),
        })],
        marks: vec!["a".into()],
        ..Constraints::default()
    };
    assert_eq!(preempted_for(3, wanting("b", Wanted::None)), (0, 0));
    assert_eq!(preempted_for(3, wanting("a", Wanted::None)), (2, 2));
    assert_eq!(preempted_for(1, wanting("b", Wanted::Some { or_first: false })), (1, 1));
}
