rule: In a queue, priority comes first and then submission
nodes: [{resources: {cpu: 1}}]
jobs:
  - {duration: 10s}
  - {name: low, priority: -1, duration: 10s}
  - {name: early, duration: 10s}
  - {name: late, duration: 10s}
  - {name: high, at: 5s, priority: 1, duration: 10s}
expect:
  end: {high: {started: 10s}, early: {started: 20s}, late: {started: 30s}, low: {started: 40s}}
---
rule: A change of priority moves a waiting job
nodes: [{resources: {cpu: 1}}]
jobs:
  - {duration: 10s}
  - {name: lowered, duration: 10s, priority_changes: [{at: 5s, priority: -1}]}
  - {name: plain, duration: 10s}
  - {name: raised, duration: 10s, priority_changes: [{at: 5s, priority: 1}]}
expect:
  end: {raised: {started: 10s}, plain: {started: 20s}, lowered: {started: 30s}}
---
rule: A fair queue serves the job that uses least
config: {queues: {q: {ordering: fair}}}
nodes: [{resources: {cpu: 6}}]
jobs:
  - {name: first, tasks: 100, duration: 10s}
  - {name: second, tasks: 100, duration: 10s}
  - {name: wide, tasks: 100, cpu: 2, duration: 10s}
expect:
  10s: {first: {running: 2}, second: {running: 2}, wide: {running: 1}}
---
rule: Active users share a queue equally, and priority never beats another user's share
nodes: [{resources: {cpu: 12}}]
jobs:
  - {name: u1, user: u1, priority: 100, tasks: 100, duration: 10s}
  - {name: u2, user: u2, tasks: 100, duration: 10s}
  - {name: u3, at: 15s, user: u3, tasks: 100, duration: 10s}
expect:
  0s: {u1: {running: 12}}
  10s: {u1: {running: 6}, u2: {running: 6}}
  20s: {u1: {running: 4}, u2: {running: 4}, u3: {running: 4}}
---
rule: Users under their share go in the queue's order, so min_user_share serves the first few
config: {queues: {q: {min_user_share: 50%}}}
nodes: [{resources: {cpu: 12}}]
jobs:
  - {name: u1, user: u1, tasks: 100, duration: 10s}
  - {name: u2, user: u2, tasks: 100, duration: 10s}
  - {name: u3, user: u3, tasks: 100, duration: 10s}
expect:
  10s: {u1: {running: 6}, u2: {running: 6}, u3: {running: 0}}
---
rule: At a min_user_share of 100% shares play no part, even in borrowed room
config: {queues: {q: {capacity: 25%, min_user_share: 100%}, idle: }}
nodes: [{resources: {cpu: 8}}]
jobs:
  - {name: u1, queue: q, user: u1, tasks: 100, duration: 10s}
  - {name: u2, queue: q, user: u2, tasks: 100, duration: 10s}
expect:
  10s: {u1: {running: 8}, u2: {running: 0}}
---
rule: Past their shares, the user who uses least goes first
config: {queues: {q: {capacity: 20%}, idle: }}
nodes: [{resources: {cpu: 10}}]
jobs:
  - {name: u1, queue: q, user: u1, tasks: 100, duration: 10s}
  - {name: u2, queue: q, user: u2, tasks: 100, duration: 10s}
expect:
  10s: {u1: {running: 5}, u2: {running: 5}}
---
rule: A share never leaves room idle
nodes: [{resources: {cpu: 10}}]
jobs:
  - {cpu: 10, duration: 1s}
  - {name: u1, user: u1, tasks: 100, duration: 10s}
  - {name: u2, user: u2, tasks: 2, duration: 10s}
expect:
  1s: {u1: {running: 8}, u2: {running: 2}}
---
rule: A weight multiplies a user's share
config: {queues: {q: {user_weights: {u2: 3}}}}
nodes: [{resources: {cpu: 12}}]
jobs:
  - {name: u1, user: u1, tasks: 100, duration: 10s}
  - {name: u2, user: u2, tasks: 100, duration: 10s}
expect:
  10s: {u1: {running: 3}, u2: {running: 9}}
