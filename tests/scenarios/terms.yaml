rule: A job that may not borrow waits for its queue's capacity while room is idle
config: {queues: {a: {capacity: 50%}, b: {capacity: 50%}}}
nodes: [{resources: {cpu: 4}}]
jobs:
  - {name: first, queue: a, cpu: 2, duration: 10s}
  - {name: firm, queue: a, borrow: false, tasks: 3, duration: 60s}
  - {name: borrower, queue: a, duration: 5s}
expect:
  1s: {firm: {reason: {code: no_borrow, used: 3, limit: 2}}, borrower: {started: 0s}}
  10s: {firm: {running: 2, reason: no_borrow, waited: {no_borrow: 10s}}}
---
rule: It is never preempted, though it has the lowest priority
config: {queues: {a: {capacity: 50%}, b: {capacity: 50%}}, preemption: {enabled: true, interval: 1s}}
nodes: [{resources: {cpu: 2}}]
jobs:
  - {name: firm, queue: a, borrow: false, priority: -5, duration: 60s}
  - {name: borrower, queue: a, duration: 60s}
  - {name: owner, at: 5s, queue: b, duration: 60s}
expect:
  10s: {firm: {running: 1, preempted: 0}, borrower: {preempted: 1}, owner: {running: 1}}
---
rule: A preempted task gets its own grace, and ends for good if it may not be queued again
config: {queues: {a: {capacity: 0%}, b: {}}, preemption: {enabled: true, interval: 1s, grace: 1s}}
nodes: [{resources: {cpu: 1}}]
jobs:
  - {name: once, queue: a, requeue: false, grace: 20s, linger: 60s, duration: 100s}
  - {name: owner, at: 5s, queue: b, duration: 1s}
expect:
  end: {once: {state: killed, preempted: 1, finished: 26s}, owner: {started: 26s}}
---
rule: A grace past the queue's, and a signal that no time limit leaves room for, are refused
config: {max_grace: 30s}
nodes: [{resources: {cpu: 1}}]
jobs:
  - {name: slow, grace: 31s, duration: 1s}
  - {name: unlimited, signal: USR1@5s, duration: 1s}
  - {name: early, signal: USR1@5s, time: 5s, duration: 1s}
expect:
  end: {slow: {refusal: grace_too_long}, unlimited: {refusal: malformed}, early: {refusal: malformed}}
---
rule: Defaults are inherited key by key, and those per GPU come first
config:
  defaults: {cpu: 2, memory: 1Gi, time: 10s, per_gpu: {cpu: 3}}
  queues: {a: {defaults: {memory: 2Gi}}, b: {defaults: {time: none, per_gpu: {memory: 4Gi}}}, c: {}}
nodes: [{resources: {cpu: 16, memory: 32Gi, gpu: 4}}]
jobs:
  - {name: plain, queue: a, duration: 60s}
  - {name: gpus, queue: b, gpu: 2, duration: 60s}
  - {name: exact, queue: c, gpu: 1, cpu: 1, memory: 0, time: 20s, duration: 60s}
expect:
  1s:
    queues:
      a: {used: {cpu: 2, memory: 2Gi}}
      b: {used: {cpu: 6, memory: 8Gi}}
      c: {used: {cpu: 1, memory: 0Gi}}
  end: {plain: {finished: 10s}, gpus: {finished: 60s}, exact: {finished: 20s}}
---
rule: A user's cap in amounts binds in the resources that it names
config: {user_limit: {gpu: 2}}
nodes: [{resources: {cpu: 16, gpu: 8}}]
jobs:
  - {name: gpus, user: u1, gpu: 1, tasks: 4, duration: 10s}
  - {name: cpus, user: u1, tasks: 8, duration: 10s}
  - {name: other, user: u2, gpu: 2, duration: 10s}
expect:
  1s: {gpus: {running: 2, reason: {code: user_limit, limit: 2}}, cpus: {running: 8}, other: {running: 1}}
---
rule: Users of one queue do not preempt each other by default
config: {preemption: {enabled: true, interval: 1s}}
nodes: [{resources: {cpu: 4}}]
jobs:
  - {name: hog, user: u1, tasks: 4, duration: 100s}
  - {name: late, at: 5s, user: u2, tasks: 4, duration: 100s}
expect:
  50s: {hog: {running: 4}, late: {running: 0}}
---
rule: With user_preemption, a user takes their share and no more
config: {user_preemption: true, preemption: {enabled: true, interval: 1s}}
nodes: [{resources: {cpu: 4}}]
jobs:
  - {name: hog, user: u1, tasks: 4, duration: 100s}
  - {name: late, at: 5s, user: u2, tasks: 4, duration: 100s}
expect:
  50s:
    hog: {running: 2, preempted: 2, preempted_for: {job: late, used: 3, capacity: 2}}
    late: {running: 2, preempted: 0}
