//! Ideal shares. In `as_in_yarn`, the loads and the amounts taken are those of Apache Hadoop's
//! TestProportionalCapacityPreemptionPolicy (Apache-2.0).

use allot_scheduler::{Ppm, Preemption, QueueLoad, Share, ideal_shares};

#[derive(Clone)]
struct Queue {
    load: QueueLoad,
    children: Vec<Queue>,
}

fn leaf(guarantee: u64, used: u64) -> Queue {
    let load =
        QueueLoad { preemptible: true, guarantee, max: u64::MAX, used, ..Default::default() };
    Queue { load, children: Vec::new() }
}

fn parent(children: impl Into<Vec<Queue>>) -> Queue {
    let children = children.into();
    let sum = |part: fn(&QueueLoad) -> u64| children.iter().map(|child| part(&child.load)).sum();
    let totals = leaf(sum(|load| load.guarantee), sum(|load| load.used));
    Queue { children, ..totals }
}

impl Queue {
    fn with(mut self, change: impl FnOnce(&mut QueueLoad)) -> Self {
        change(&mut self.load);
        self
    }

    fn wanting(self, amount: u64) -> Self {
        self.with(|load| load.pending = amount)
    }

    fn reserving(self, amount: u64) -> Self {
        self.with(|load| load.reserved = amount)
    }

    fn protected(self) -> Self {
        self.with(|load| load.preemptible = false)
    }

    fn flatten(&self, parent: Option<usize>, loads: &mut Vec<QueueLoad>, leaves: &mut Vec<usize>) {
        let at = loads.len();
        loads.push(QueueLoad { parent, ..self.load.clone() });
        if self.children.is_empty() {
            leaves.push(at);
        }
        self.children.iter().for_each(|child| child.flatten(Some(at), loads, leaves));
    }

    /// One figure for each leaf, from left to right.
    fn leaves(&self, knobs: &Preemption, figure: fn(Share) -> u64) -> Vec<u64> {
        let (mut loads, mut leaves) = (Vec::new(), Vec::new());
        self.flatten(None, &mut loads, &mut leaves);
        let shares = ideal_shares(&loads, self.load.guarantee, knobs);
        leaves.into_iter().map(|at| figure(shares[at])).collect()
    }

    fn targets(&self, knobs: &Preemption) -> Vec<u64> {
        self.leaves(knobs, |share| share.target)
    }

    fn ideals(&self) -> Vec<u64> {
        self.leaves(&Preemption::default(), |share| share.ideal)
    }
}

const TENTH: Ppm = Ppm(100_000);

mod as_in_yarn {
    use super::*;

    fn knobs() -> Preemption {
        Preemption { dead_zone: TENTH, ..Preemption::default() }
    }

    fn taken(top: impl Into<Vec<Queue>>) -> Vec<u64> {
        parent(top).targets(&knobs())
    }

    #[test]
    fn borrowers_are_left_alone_until_the_owner_asks() {
        let asking = |amount| taken([leaf(40, 0).wanting(amount), leaf(40, 60), leaf(20, 40)]);
        assert_eq!(asking(0), [0, 0, 0]);
        assert_eq!(asking(10), [0, 0, 10], "the one furthest over its guarantee pays");
    }

    #[test]
    fn the_dead_zone_spares_a_small_excess() {
        assert_eq!(taken([leaf(40, 39).wanting(10), leaf(40, 43), leaf(20, 21)]), [0, 0, 0]);
    }

    #[test]
    fn borrowers_end_level_unless_one_is_protected() {
        let beside = |borrower| taken([leaf(55, 0).wanting(10), borrower, leaf(20, 46)]);
        assert_eq!(beside(leaf(25, 54)), [0, 4, 6]);
        assert_eq!(beside(leaf(25, 54).protected()), [0, 0, 10]);
    }

    #[test]
    fn one_borrower_never_pays_for_another() {
        let top = parent([leaf(40, 55).wanting(10), leaf(40, 45).wanting(10), leaf(20, 0)]);
        for termination_factor in [Ppm::ONE, TENTH] {
            assert_eq!(top.targets(&Preemption { termination_factor, ..knobs() }), [0, 0, 0]);
        }
    }

    #[test]
    fn a_borrowing_branch_pays_before_a_borrowing_sibling() {
        let against = |borrower, reserved: [u64; 2]| {
            taken([
                parent([borrower, leaf(50, 50).reserving(reserved[0])]),
                parent([leaf(10, 90).reserving(reserved[1]), leaf(90, 0).wanting(10)]),
            ])
        };
        assert_eq!(against(leaf(50, 60), [0, 0]), [10, 0, 0, 0]);
        assert_eq!(against(leaf(50, 60).reserving(15), [10, 15]), [10, 0, 0, 0]);
        assert_eq!(against(leaf(50, 60).protected(), [0, 0]), [0, 0, 10, 0]);
    }

    #[test]
    fn branches_share_the_cost_by_their_guarantees() {
        let (cousin, sibling) = (leaf(150, 200), leaf(200, 250));
        let from = |cousin: &Queue, sibling: &Queue| {
            taken([
                parent([cousin.clone(), leaf(200, 200)]),
                parent([sibling.clone(), leaf(200, 150).wanting(50)]),
                parent([leaf(100, 150), leaf(150, 50)]),
            ])
        };
        // YARN takes 28 and 22, since its floats turn a guarantee of 350 into 349.
        assert_eq!(from(&cousin, &sibling), [27, 0, 23, 0, 0, 0]);
        let cousin = cousin.protected();
        assert_eq!(from(&cousin, &sibling), [0, 0, 50, 0, 0, 0]);
        assert_eq!(from(&cousin, &sibling.protected()), [0; 6]);
    }

    #[test]
    fn nothing_is_taken_where_all_are_protected() {
        let borrowers = parent([leaf(100, 240).protected(), leaf(150, 250).protected()]);
        let owners = parent([leaf(250, 0).wanting(200).protected(), leaf(250, 20).protected()]);
        assert_eq!(taken([owners, borrowers.clone(), borrowers]), [0; 6]);
    }

    #[test]
    fn a_leaf_with_no_guarantee_keeps_what_its_branch_can_spare() {
        let spare = parent([leaf(0, 60), leaf(99, 20)]).with(|load| load.guarantee = 100);
        assert_eq!(taken([spare, parent([leaf(10, 90), leaf(90, 0).wanting(10)])]), [0; 4]);
    }

    #[test]
    fn a_whole_guarantee_comes_back_in_one_round() {
        assert_eq!(taken([leaf(10, 100).wanting(20), leaf(90, 0).wanting(90)]), [90, 0]);
    }

    #[test]
    fn only_the_scarce_resource_is_taken() {
        let memory = taken([leaf(50, 10).wanting(70), leaf(50, 0).wanting(10)]);
        let cpus = taken([leaf(50, 100).wanting(20), leaf(50, 0).wanting(100)]);
        assert_eq!((memory, cpus), (vec![0, 0], vec![50, 0]));
    }

    #[test]
    fn a_queue_does_not_pay_for_its_own_reservations() {
        let alone = leaf(40, 70).wanting(30).reserving(50);
        assert_eq!(taken([alone, leaf(40, 0), leaf(20, 0)]), [0, 0, 0]);
    }

    /// YARN's test asserts only that nothing is ended, which is the round's concern.
    #[test]
    fn a_round_that_only_observes_has_the_same_targets() {
        let top =
            parent([leaf(40, 90).wanting(10), leaf(40, 10).wanting(20), leaf(20, 0).wanting(50)]);
        assert_eq!(top.targets(&Preemption { observe_only: true, ..knobs() }), [40, 0, 0]);
    }
}

/// The amounts are from a QUEUESTATE line of YARN 3.4.2.
#[test]
fn the_cap_per_round_and_the_termination_factor_both_cut_the_target() {
    let top = parent([
        parent([leaf(12_288, 0).wanting(10_240), leaf(12_288, 32_768).wanting(1_024)]),
        leaf(8_192, 0),
    ]);
    let knobs = Preemption {
        max_per_round: TENTH,
        termination_factor: Ppm(200_000),
        ..Preemption::default()
    };
    assert_eq!(top.ideals(), [10_240, 22_528, 0]);
    assert_eq!(top.leaves(&knobs, |share| share.excess), [0, 3_276, 0]);
    assert_eq!(top.targets(&knobs), [0, 655, 0]);
}

#[test]
fn priority_wins_spare_room_but_not_another_queues_guarantee() {
    let urgent = parent([leaf(25, 100)]).with(|load| load.priority = 1);
    let top = parent([leaf(25, 0).wanting(100), leaf(25, 40), urgent, leaf(25, 0)]);
    assert_eq!(top.ideals(), [25, 25, 50, 0]);
}

#[test]
fn a_max_passes_spare_room_to_the_others() {
    let capped = leaf(20, 50).with(|load| load.max = 30);
    assert_eq!(parent([capped, leaf(20, 90), leaf(60, 0)]).ideals(), [30, 70, 0]);
}

#[test]
fn queues_with_no_guarantee_share_what_is_left_equally() {
    let top = parent([leaf(100, 0).wanting(40), leaf(0, 5), leaf(0, 35), leaf(0, 60)]);
    assert_eq!(top.ideals(), [40, 5, 27, 28]);
}

#[test]
fn a_tiny_guarantee_beside_a_huge_one_is_honoured() {
    let top = parent([leaf(1, 0).wanting(1), leaf(1 << 52, (1 << 52) + 1)]);
    assert_eq!(top.targets(&Preemption::default()), [0, 1]);
}

#[test]
fn a_thousand_borrowers_divide_every_byte_by_their_guarantees() {
    let guarantees = || (1..=1_000).map(|place| (place << 30) + place * place);
    let idle = 1 << 48;
    let borrowers = guarantees().map(|guarantee| leaf(guarantee, guarantee * 3));
    let top = parent(borrowers.chain([leaf(idle, 0)]).collect::<Vec<_>>());
    let (cluster, ideals) = (top.load.guarantee, top.ideals());
    assert_eq!(ideals.iter().sum::<u64>(), cluster);
    for (guarantee, ideal) in guarantees().zip(ideals) {
        let exact = u128::from(cluster) * u128::from(guarantee) / u128::from(cluster - idle);
        assert!(exact.abs_diff(ideal.into()) <= 1, "{ideal} for a guarantee of {guarantee}");
    }
}
