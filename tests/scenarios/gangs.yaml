rule: A gang starts together or not at all, and says how many of it fit
nodes: [{count: 2, resources: {cpu: 2}}]
jobs:
  - {name: first, duration: 10s}
  - {name: train, gang: true, tasks: 4, duration: 5s}
expect:
  1s: {train: {running: 0, reason: {code: no_room, gang: 4, fit: 3}}}
  10s: {train: {running: 4, waited: {no_room: 10s}}}
---
rule: Members may differ, and each goes to a node that suits it
nodes:
  - {name: fast, resources: {cpu: 4}, labels: {disk: ssd}}
  - {name: plain, resources: {cpu: 4}}
jobs:
  - name: train
    gang: true
    groups:
      - {kind: master, cpu: 1, selector: {disk: ssd}, duration: 5s}
      - {kind: worker, cpu: 4, duration: 5s}
expect:
  1s: {train: {nodes: [fast, plain]}}
---
rule: Two gangs that each need most of the cluster take turns
config: {queues: {a: , b: }}
nodes: [{count: 2, resources: {cpu: 2}}]
jobs:
  - {name: early, queue: a, tasks: 2, duration: 3s}
  - {name: late, queue: b, tasks: 2, duration: 6s}
  - {name: one, at: 1s, queue: a, gang: true, tasks: 3, duration: 10s}
  - {name: two, at: 1s, queue: b, gang: true, tasks: 3, duration: 10s}
expect:
  4s: {one: {running: 0}, two: {running: 0}}
  end: {one: {started: 6s}, two: {started: 16s, state: succeeded}}
---
rule: Small tasks do not starve a gang, and only what it needs is held
nodes: [{count: 2, resources: {cpu: 2}}]
jobs:
  - {name: short, duration: 2s}
  - {name: middle, duration: 4s}
  - {name: long, duration: 6s}
  - {name: longest, duration: 8s}
  - {name: train, gang: true, tasks: 3, duration: 10s}
  - {name: small, tasks: 100, duration: 3s}
expect:
  5s: {train: {reservation: {held: {cpu: 2}}}, small: {running: 0, reason: {code: reserved, for: train}}}
  6s: {train: {running: 3}}
  8s: {small: {running: 1}}
---
rule: A gang's reservation moves to where room has come, away from a task that does not end
nodes: [{count: 4, resources: {cpu: 1}}]
jobs:
  - {name: service, duration: 1000s}
  - {name: short, duration: 2s}
  - {name: middle, duration: 4s}
  - {name: long, duration: 6s}
  - {name: train, gang: true, tasks: 3, duration: 10s}
  - {name: small, tasks: 100, duration: 3s}
expect:
  6s: {train: {running: 3}, small: {running: 0, succeeded: 0}}
---
rule: Short tasks, and short gangs, backfill the room that a gang has reserved
nodes: [{count: 2, resources: {cpu: 2}}]
jobs:
  - {name: first, time: 60s, duration: 60s}
  - {name: train, gang: true, tasks: 4, duration: 10s}
  - {name: slow, time: 61s, duration: 10s}
  - {name: quick, time: 20s, duration: 10s}
  - {name: pair, gang: true, tasks: 2, time: 20s, duration: 10s}
expect:
  1s: {train: {reservation: {by: 60s}}, slow: {running: 0}, quick: {running: 1}, pair: {running: 2}}
  end: {train: {started: 60s}}
---
rule: Limits are checked for a gang's total
config: {queues: {a: {capacity: 50%, max: 75%}, b: {capacity: 50%}}}
nodes: [{resources: {cpu: 8}}]
jobs:
  - {name: first, queue: a, cpu: 3, duration: 10s}
  - {name: train, queue: a, gang: true, tasks: 4, duration: 10s}
  - {name: second, queue: b, duration: 10s}
  - {name: firm, queue: b, gang: true, borrow: false, tasks: 4, duration: 10s}
expect:
  1s:
    train: {running: 0, reason: {code: queue_max, asked: 4, used: 3, limit: 6}}
    firm: {running: 0, reason: {code: no_borrow, asked: 4}}
  10s: {train: {running: 4}, firm: {running: 4}}
---
rule: A gang that the nodes could never hold is too large, and holds nothing back
nodes: [{count: 2, resources: {cpu: 3}}]
jobs:
  - {name: train, gang: true, tasks: 3, cpu: 2, duration: 10s}
  - {name: small, tasks: 6, duration: 10s}
expect:
  1s: {train: {reason: {code: too_large, gang: 3, fit: 2}}, small: {running: 6}}
---
rule: Tasks beyond the minimum start on their own, and those that make it up again together
nodes: [{resources: {cpu: 3}}]
jobs:
  - {name: other, duration: 2s}
  - {name: sweep, gang: 2, tasks: 3, duration: 10s}
expect:
  1s: {sweep: {running: 2, reason: no_room}}
  2s: {sweep: {running: 3}}
---
rule: A gang gets its guarantee back on several nodes at once
config: {queues: {a: {capacity: 25%}, b: {capacity: 75%}}, preemption: {enabled: true, interval: 1s, grace: 2s}}
nodes: [{count: 2, resources: {cpu: 2}}]
jobs:
  - {name: borrower, queue: a, tasks: 4, linger: 60s, duration: 100s}
  - {name: train, at: 5s, queue: b, gang: true, tasks: 3, duration: 10s}
expect:
  7s: {train: {running: 0, reason: {reclaiming: 3}}}
  8s: {train: {running: 3}, borrower: {running: 1, preempted: 3}}
---
rule: Nothing is preempted for a gang unless all of it would then fit
config: {queues: {a: {capacity: 0%}, b: , firm: {capacity: 0%, preemptible: false}}, preemption: {enabled: true, interval: 1s}}
nodes: [{count: 2, resources: {cpu: 2}}]
jobs:
  - {name: protected, queue: firm, tasks: 2, duration: 100s}
  - {name: borrower, queue: a, tasks: 2, duration: 100s}
  - {name: train, at: 5s, queue: b, gang: true, tasks: 3, duration: 10s}
expect:
  50s: {train: {running: 0, guarantee: {recourse: no_node}}, borrower: {running: 2, preempted: 0}}
---
rule: A gang is preempted whole, and starts again only when all of it fits
config: {queues: {a: {capacity: 75%}, b: {capacity: 25%}}, preemption: {enabled: true, interval: 1s, grace: 5s}}
nodes: [{count: 2, resources: {cpu: 2}}]
jobs:
  - name: train
    queue: a
    gang: true
    groups:
      - {kind: slow, linger: 60s, duration: 100s}
      - {kind: quick, tasks: 3, duration: 100s}
  - {name: owner, at: 5s, queue: b, duration: 20s}
expect:
  7s: {train: {running: 1, reason: gang}, owner: {running: 1}}
  12s: {train: {running: 0, preempted: 4, reason: {code: no_room, fit: 3}}}
  26s: {train: {running: 4}}
---
rule: A single task is preempted before a gang, whatever its priority
config: {queues: {a: {capacity: 75%}, b: {capacity: 25%}}, preemption: {enabled: true, interval: 1s}}
nodes: [{resources: {cpu: 4}}]
jobs:
  - {name: single, queue: a, priority: 5, duration: 100s}
  - {name: train, at: 1s, queue: a, gang: true, tasks: 3, duration: 100s}
  - {name: owner, at: 5s, queue: b, duration: 20s}
expect:
  10s: {train: {running: 3, preempted: 0}, single: {preempted: 1}}
---
rule: When a member is retried, the whole gang starts again
nodes: [{resources: {cpu: 4}}]
jobs:
  - name: train
    gang: true
    groups:
      - {kind: flaky, retries: 1, fail_first: 1, duration: 5s}
      - {kind: steady, tasks: 2, duration: 20s}
expect:
  end: {train: {state: succeeded, finished: 25s}}
---
rule: A member that fails for good ends its gang, unless the minimum is left
nodes: [{resources: {cpu: 6}}]
jobs:
  - name: strict
    gang: true
    groups:
      - {kind: broken, exit: 1, duration: 5s}
      - {kind: steady, tasks: 2, duration: 20s}
  - name: elastic
    gang: 2
    groups:
      - {kind: broken, exit: 1, duration: 5s}
      - {kind: steady, tasks: 2, duration: 20s}
expect:
  end:
    strict: {state: failed, finished: 5s, failed: 1, killed: 2}
    elastic: {state: failed, finished: 20s, succeeded: 2}
---
rule: A gang waits for a member that is held, and ends with one that is cancelled
nodes: [{resources: {cpu: 4}}]
jobs:
  - {name: first, cpu: 4, duration: 5s}
  - {name: held, gang: true, tasks: 2, duration: 5s, changes: [{at: 1s, hold: 1}, {at: 10s, release: 1}]}
  - {name: cut, gang: true, tasks: 2, duration: 5s, changes: [{at: 1s, cancel: 1}]}
expect:
  6s: {held: {running: 0, reason: held}, cut: {state: killed, killed: 2}}
  10s: {held: {running: 2}}
