rule: A guarantee comes back in one round, and both sides are told
config: {queues: {a: {capacity: 70%}, b: {capacity: 30%}}, preemption: {enabled: true}}
nodes: [{resources: {cpu: 10}}]
jobs:
  - {name: borrower, queue: b, tasks: 10, duration: 1h}
  - {name: owner, at: 10s, queue: a, tasks: 20, duration: 1h}
expect:
  11s: {owner: {running: 0, guarantee: {recourse: due, borrowers: [b]}}}
  12s:
    owner: {running: 7, reclaimed: 7}
    borrower: {running: 3, preempted: 7, preempted_for: {job: owner, resource: cpu, capacity: 3}}
---
rule: Preemption does not loop; room freed victim by victim is held for the task that it is for
config: {queues: {a: {capacity: 50%}, b: {capacity: 50%}}, preemption: {enabled: true}}
nodes: [{resources: {cpu: 12}}]
jobs:
  - {queue: a, tasks: 8, duration: 10h}
  - {at: 1s, queue: a, duration: 10h, linger: 1s}
  - {at: 1s, queue: a, duration: 10h, linger: 4s}
  - {at: 1s, queue: a, duration: 10h, linger: 7s}
  - {at: 1s, queue: a, duration: 10h, linger: 10s}
  - {name: backlog, at: 1s, queue: a, tasks: 100, duration: 10h}
  - {name: owner, at: 2s, queue: b, cpu: 4, duration: 10h}
expect:
  4s: {queues: {a: {used: {cpu: 11}}}, backlog: {reason: {code: reserved, for: owner}}}
  10s: {queues: {a: {used: {cpu: 9}}}, owner: {reason: {code: no_room, reclaiming: 1}}}
  3613s: {owner: {started: 13s, state: running}, queues: {a: {preempted: 4}}}
---
rule: Preemption that cannot help ends nothing, and says so
config:
  queues: {a: {capacity: 25%}, b: {capacity: 50%}, c: {capacity: 25%}}
  preemption: {enabled: true}
nodes: [{count: 2, resources: {cpu: 8}}]
jobs:
  - {queue: a, tasks: 6, duration: 1h}
  - {queue: c, tasks: 2, duration: 1h}
  - {queue: a, tasks: 6, duration: 1h}
  - {queue: c, tasks: 2, duration: 1h}
  - {name: owner, queue: b, cpu: 8, duration: 1h}
expect:
  600s:
    owner: {reason: no_room, guarantee: {recourse: no_node, borrowers: [a]}}
    queues: {a: {preempted: 0}, c: {preempted: 0}}
---
rule: There are no more victims than the task needs
config: {queues: {a: {capacity: 50%}, b: {capacity: 50%}}, preemption: {enabled: true}}
nodes: [{resources: {cpu: 12}}]
jobs:
  - {name: borrower, queue: a, tasks: 4, cpu: 2, duration: 1h}
  - {name: owner, queue: b, cpu: 6, duration: 1h}
expect:
  600s: {owner: {started: 3s}, borrower: {preempted: 1}}
---
rule: A share that rounds to zero may still borrow, and is left alone
config:
  queues: {tiny: {capacity: 1%}, middle: {capacity: 19%}, large: {capacity: 80%}}
  preemption: {enabled: true}
nodes: [{resources: {cpu: 48}}]
jobs: [{name: job, queue: tiny, tasks: 48, duration: 1h}]
expect:
  600s: {job: {running: 48, preempted: 0}}
---
rule: One large task does not defeat a guarantee, and its queue then waits to borrow
config:
  queues: {a: {capacity: {gpu: 3}}, b: {capacity: {gpu: 3}}, c: {capacity: {gpu: 2}}}
  preemption: {enabled: true}
nodes: [{resources: {cpu: 32, gpu: 8}}]
jobs:
  - {name: older, queue: a, gpu: 4, duration: 2h}
  - {name: newer, at: 1s, queue: b, gpu: 4, duration: 2h}
  - {name: owner, at: 2s, queue: c, gpu: 1, duration: 1h}
expect:
  3000s:
    owner: {started: 3s, preempted: 0}
    older: {preempted: 0}
    newer: {state: pending, preempted: 1, reason: no_room, guarantee: null}
  3603s: {newer: {state: running}}
---
rule: Victims are of the lowest priority, and then the newest
config: {queues: {a: , b: }, preemption: {enabled: true}}
nodes: [{count: 2, resources: {cpu: 2}}]
jobs:
  - {name: low, queue: a, priority: -1, duration: 1h}
  - {name: old, queue: a, duration: 1h}
  - {name: new, at: 1s, queue: a, duration: 1h}
  - {name: high, at: 2s, queue: a, priority: 1, duration: 1h}
  - {at: 4s, queue: b, duration: 1h}
  - {at: 10s, queue: b, duration: 1h}
expect:
  6s: {low: {preempted: 1}, new: {preempted: 0}}
  12s: {new: {preempted: 1}, old: {preempted: 0}, high: {preempted: 0}}
---
rule: The node that needs the fewest victims is cleared
config: {queues: {a: , b: }, preemption: {enabled: true}}
nodes: [{count: 2, resources: {cpu: 4}}]
jobs:
  - {name: wide, queue: a, cpu: 4, duration: 1h}
  - {name: narrow, at: 1s, queue: a, tasks: 4, duration: 1h}
  - {at: 2s, queue: b, cpu: 4, duration: 1h}
expect:
  60s: {wide: {preempted: 1}, narrow: {preempted: 0}}
---
rule: Only a queue above its capacity in what the task lacks loses tasks
config: {queues: {cpus: , memory: , owner: }, preemption: {enabled: true}}
nodes: [{resources: {cpu: 12, memory: 12Gi}}]
jobs:
  - {name: memory-hog, queue: memory, tasks: 2, memory: 4Gi, duration: 1h}
  - {name: cpu-hog, at: 1s, queue: cpus, tasks: 2, cpu: 4, memory: 2Gi, duration: 1h}
  - {name: owner, at: 2s, queue: owner, memory: 2Gi, duration: 1h}
expect:
  60s: {owner: {started: 3s}, memory-hog: {preempted: 1}, cpu-hog: {preempted: 0}}
---
rule: Nothing is preempted for a task that would take its own queue past its capacity
config: {queues: {a: , b: }, preemption: {enabled: true}}
nodes: [{resources: {cpu: 8}}]
jobs:
  - {name: borrower, queue: a, tasks: 8, duration: 1h}
  - {name: greedy, queue: b, cpu: 5, duration: 1h}
expect:
  600s: {borrower: {preempted: 0}, greedy: {reason: no_room, guarantee: null}}
---
rule: A victim is killed after the grace, keeps its place and uses no retry
config: {queues: {a: , b: }, preemption: {enabled: true, interval: 1s, grace: 5s}}
nodes: [{resources: {cpu: 2}}]
jobs:
  - {queue: a, priority: 1, duration: 1h}
  - {name: victim, queue: a, retries: 0, duration: 60s, linger: 1h}
  - {name: later, queue: a, duration: 60s}
  - {name: owner, queue: b, duration: 10s}
expect:
  end:
    owner: {started: 6s}
    victim: {state: succeeded, preempted: 1, finished: 76s}
    later: {started: 76s}
---
rule: A warned task does not count as succeeded, whatever its status
config: {queues: {a: {capacity: 0%}, b: }, preemption: {enabled: true}}
nodes: [{resources: {cpu: 1}}]
jobs:
  - {name: victim, queue: a, duration: 5s, linger: 10s}
  - {name: owner, queue: b, duration: 10s}
expect:
  5s: {victim: {state: pending, succeeded: 0, preempted: 1}, owner: {started: 5s}}
---
rule: Headroom under a parent's max is taken back from a sibling
config:
  queues: {p: {capacity: 50%, max: 50%, queues: {a: , b: }}, other: }
  preemption: {enabled: true}
nodes: [{count: 2, resources: {cpu: 4}}]
jobs:
  - {name: borrower, queue: a, tasks: 10, duration: 1h}
  - {name: owner, queue: b, tasks: 10, duration: 1h}
expect:
  600s: {owner: {running: 2, started: 3s}, borrower: {running: 2, preempted: 2}}
---
rule: A team within its capacity loses nothing to an outsider, however it lends inside itself
config:
  queues: {team: {queues: {busy: , idle: }}, owner: , borrower: }
  preemption: {enabled: true}
nodes: [{resources: {cpu: 12}}]
jobs:
  - {name: borrower, queue: borrower, tasks: 8, duration: 1h}
  - {name: busy, at: 1s, queue: busy, tasks: 4, duration: 1h}
  - {name: owner, at: 2s, queue: owner, tasks: 4, duration: 1h}
expect:
  600s: {owner: {running: 4}, busy: {preempted: 0}, borrower: {preempted: 4}}
---
rule: Where preemption is off, the job is told who has borrowed its capacity
config: {queues: {a: , b: }}
nodes: [{resources: {cpu: 4}}]
jobs:
  - {name: borrower, queue: a, tasks: 4, duration: 1h}
  - {name: owner, queue: b, duration: 1h}
expect:
  600s: {borrower: {preempted: 0}, owner: {guarantee: {recourse: "off", borrowers: [a]}}}
---
rule: observe_only ends nothing
config: {queues: {a: , b: }, preemption: {enabled: true, observe_only: true}}
nodes: [{resources: {cpu: 4}}]
jobs:
  - {name: borrower, queue: a, tasks: 4, duration: 1h}
  - {name: owner, queue: b, duration: 1h}
expect:
  600s: {borrower: {preempted: 0}, owner: {guarantee: {recourse: observe_only}}}
---
rule: Protection from preemption is inherited
config: {queues: {safe: {preemptible: false, queues: {a: }}, b: }, preemption: {enabled: true}}
nodes: [{resources: {cpu: 4}}]
jobs:
  - {name: borrower, queue: a, tasks: 4, duration: 1h}
  - {name: owner, queue: b, duration: 1h}
expect:
  600s: {borrower: {preempted: 0}, owner: {guarantee: {recourse: protected, borrowers: [safe.a]}}}
---
rule: A queue within the dead zone is left alone
config: {queues: {a: , b: }, preemption: {enabled: true, dead_zone: 20%}}
nodes: [{resources: {cpu: 20}}]
jobs:
  - {queue: b, tasks: 8, duration: 1h}
  - {name: borrower, queue: a, tasks: 12, duration: 1h}
  - {name: owner, queue: b, duration: 1h}
expect:
  600s: {borrower: {preempted: 0}, owner: {guarantee: {recourse: protected}}}
---
rule: max_per_round spreads a preemption over rounds
config: {queues: {a: , b: }, preemption: {enabled: true, max_per_round: 10%}}
nodes: [{resources: {cpu: 20}}]
jobs:
  - {queue: a, tasks: 20, duration: 1h}
  - {name: owner, queue: b, tasks: 10, duration: 1h}
expect:
  3s: {owner: {running: 2}}
  6s: {owner: {running: 4}}
  15s: {owner: {running: 10}}
---
rule: termination_factor takes a part of the excess each round, and gets there in the end
config: {queues: {a: , b: }, preemption: {enabled: true, termination_factor: 50%}}
nodes: [{resources: {cpu: 16}}]
jobs:
  - {queue: a, tasks: 16, duration: 1h}
  - {name: owner, queue: b, tasks: 8, duration: 1h}
expect:
  3s: {owner: {running: 4}}
  6s: {owner: {running: 6}}
  12s: {owner: {running: 8}}
---
rule: Victims that are still on their way out count towards a slow round
config: {queues: {a: , b: }, preemption: {enabled: true, termination_factor: 50%}}
nodes: [{resources: {cpu: 16}}]
jobs:
  - {queue: a, tasks: 16, duration: 1h, linger: 1h}
  - {name: owner, queue: b, tasks: 8, duration: 1h}
expect:
  3s: {owner: {reclaimed: 4}}
  6s: {owner: {reclaimed: 6}}
  60s: {owner: {reclaimed: 8, running: 8}}
---
rule: Victims are found where only a mixture of sizes keeps their queue over its capacity to the last
config: {queues: {a: {capacity: {cpu: 13}}, b: {capacity: {cpu: 13}}}, preemption: {enabled: true}}
nodes:
  - {name: wanted, resources: {cpu: 13}, labels: {disk: ssd}}
  - {name: other, resources: {cpu: 5}, labels: {disk: hdd}}
  - {name: idle, resources: {cpu: 8}, labels: {disk: tape}}
jobs:
  - {name: small, queue: a, cpu: 2, selector: {disk: ssd}, duration: 1h}
  - {name: middle, queue: a, cpu: 4, selector: {disk: ssd}, duration: 1h}
  - {name: large, queue: a, cpu: 7, selector: {disk: ssd}, duration: 1h}
  - {queue: a, cpu: 5, selector: {disk: hdd}, duration: 1h}
  - {name: owner, queue: b, cpu: 11, selector: {disk: ssd}, duration: 1h}
expect:
  3s: {owner: {started: 3s}, small: {preempted: 0}, middle: {preempted: 1}, large: {preempted: 1}}
