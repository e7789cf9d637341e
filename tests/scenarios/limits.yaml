rule: A reason has numbers, and blames only what is short
nodes: [{resources: {cpu: 8, memory: 16Gi}}]
jobs:
  - {name: hog, cpu: 2, memory: 14Gi, duration: 10s}
  - {name: waiter, memory: 4Gi, duration: 10s}
expect:
  0s:
    waiter:
      reasons: [no_room]
      reason: {resource: memory, asked: 4Gi, free: 2Gi, holders: [hog]}
---
rule: A limit that lies elsewhere is named where it lies
config: {queues: {p: {capacity: 50%, max: 50%, queues: {a: , b: }}, other: }}
nodes: [{resources: {cpu: 20}}]
jobs:
  - {name: a, queue: p.a, tasks: 10, duration: 10s}
  - {name: b, queue: p.b, duration: 10s}
expect:
  0s:
    b: {reason: {code: queue_max, at: p, used: 10, limit: 10, holders: [a]}}
    queues: {p.b: {headroom: {cpu: 0}}}
  end: {b: {started: 10s, waited: {queue_max: 10s}}}
---
rule: Never does not look like not yet; a task too large for every node holds nothing up
nodes: [{count: 2, resources: {cpu: 8}}]
jobs:
  - {name: huge, cpu: 12, duration: 10s}
  - {name: small, at: 1s, duration: 10s}
expect:
  0s: {huge: {reason: {code: too_large, resource: cpu, asked: 12, limit: 8}}}
  1s: {huge: {reservation: null}, small: {started: 1s}}
  end: {huge: {state: pending, waited: {too_large: 11s}}}
---
rule: A task too large for its queue's max holds nothing up
config: {queues: {q: {max: {cpu: 4}}}}
nodes: [{resources: {cpu: 8}}]
jobs:
  - {name: huge, cpu: 6, duration: 10s}
  - {name: small, tasks: 4, duration: 10s}
expect:
  0s: {huge: {reason: queue_max, reservation: null}, small: {running: 4}}
---
rule: A max is never overshot, not even by the last task
config: {queues: {q: {capacity: 50%, max: 50%}, other: }}
nodes: [{resources: {cpu: 10}}]
jobs: [{name: job, queue: q, tasks: 5, cpu: 2, duration: 10s}]
expect:
  0s: {job: {running: 2, reason: {code: queue_max, at: q, asked: 2, used: 4, limit: 5}}}
---
rule: A user's cap is a multiple of the capacity and of their weight, and holds though room is idle
config: {queues: {q: {capacity: 10%, user_limit_factor: 2, user_weights: {u2: 1.5}}, idle: }}
nodes: [{resources: {cpu: 20}}]
jobs:
  - {name: u1, queue: q, user: u1, tasks: 20, duration: 10s}
  - {name: u2, queue: q, user: u2, tasks: 20, duration: 10s}
expect:
  0s:
    u1: {running: 4, reason: {code: user_limit, at: q, user: u1, used: 4, limit: 4}}
    u2: {running: 6}
---
rule: A limit on running jobs counts jobs, not tasks, in a queue and all below it
config: {queues: {p: {max_running_jobs: 2, queues: {a: , b: }}}}
nodes: [{resources: {cpu: 20}}]
jobs:
  - {name: array, queue: a, tasks: 5, duration: 10s}
  - {queue: b, duration: 20s}
  - {name: third, queue: b, duration: 10s}
expect:
  0s: {array: {running: 5}, third: {reason: {code: job_limit, at: p, running: 2, limit: 2}}}
  end: {third: {started: 10s, waited: {job_limit: 10s}}}
---
rule: One user's limit on running jobs does not hold up another
config: {queues: {q: {max_running_jobs_per_user: 1}}}
nodes: [{resources: {cpu: 2}}]
jobs:
  - {user: u1, duration: 10s}
  - {name: again, user: u1, duration: 10s}
  - {name: other, user: u2, duration: 10s}
expect:
  0s: {again: {reason: {code: job_limit, user: u1}}, other: {state: running}}
---
rule: A job keeps its place under a job limit between its groups
config: {queues: {q: {max_running_jobs: 1}}}
nodes: [{resources: {cpu: 4}}]
jobs:
  - {name: staged, groups: [{kind: map, duration: 10s}, {kind: reduce, duration: 10s}]}
  - {name: next, priority: 1, duration: 10s}
expect:
  end: {staged: {finished: 20s}, next: {started: 20s}}
---
rule: Where several limits bind, all are given and the first is charged the time
config: {queues: {q: {max: {cpu: 2}, user_limit_factor: 1, max_running_jobs: 1}}}
nodes: [{resources: {cpu: 2}}]
jobs:
  - {cpu: 2, duration: 10s}
  - {name: waiter, duration: 10s}
expect:
  5s: {waiter: {reasons: [job_limit, user_limit, queue_max, no_room]}}
  end: {waiter: {started: 10s, waited: {job_limit: 10s}}}
---
rule: A wait is remembered, span by span
config: {queues: {limited: {max_running_jobs: 1}, other: }}
nodes: [{resources: {cpu: 4}}]
jobs:
  - {name: before, queue: other, duration: 20s}
  - {queue: limited, duration: 50s}
  - {queue: other, cpu: 2, duration: 60s}
  - {name: waiter, queue: limited, cpu: 3, after: before, duration: 5s}
expect:
  35s: {waiter: {reason: job_limit}}
  end: {waiter: {started: 60s, waited: {dependency: 20s, job_limit: 30s, no_room: 10s}}}
---
rule: A held job gives up its place among the running jobs once nothing of it runs, and waits for a new one
config: {max_running_jobs: 1}
nodes: [{resources: {cpu: 4}}]
jobs:
  - {name: sweep, array: 1-2%1, duration: 10s, changes: [{at: 1s, hold: job}, {at: 12s, release: job}]}
  - {name: next, duration: 10s}
expect:
  5s: {next: {reason: job_limit}}
  15s: {next: {started: 10s}, sweep: {reason: job_limit}}
  end: {sweep: {finished: 30s}}
