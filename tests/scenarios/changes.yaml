rule: An array runs no more tasks at once than its limit, which can be changed
nodes: [{resources: {cpu: 8}}]
jobs:
  - name: sweep
    array: 1-12%2
    duration: 10s
    changes: [{at: 15s, array_limit: 4}, {at: 16s, array_limit: 1}, {at: 31s, array_limit: none}]
  - {name: other, at: 1s, tasks: 4, duration: 60s}
expect:
  1s: {sweep: {running: 2, reason: {code: array_limit, running: 2, limit: 2}}, other: {running: 4}}
  15s: {sweep: {running: 4, succeeded: 2}}
  20s: {sweep: {running: 2, succeeded: 4}}
  30s: {sweep: {running: 1, succeeded: 6}}
  31s: {sweep: {running: 4, reason: no_room}}
---
rule: A held job gives up its reservation and starts nothing until it is released
nodes: [{resources: {cpu: 2}}]
jobs:
  - {name: first, duration: 10s}
  - {name: held, cpu: 2, duration: 5s, changes: [{at: 2s, hold: job}, {at: 30s, release: job}]}
  - {name: small, duration: 10s}
expect:
  1s: {small: {reason: reserved}}
  20s: {held: {reason: held, reservation: null}, small: {started: 2s}}
  end: {held: {started: 30s, waited: {no_room: 2s, held: 28s}}}
---
rule: One task can be held or cancelled while the rest of its array goes on
nodes: [{resources: {cpu: 1}}]
jobs:
  - name: sweep
    array: 1-5
    duration: 10s
    changes: [{at: 1s, hold: 3}, {at: 2s, cancel: 4}, {at: 5s, cancel: 1}, {at: 40s, release: 3}]
expect:
  30s: {sweep: {succeeded: 2, killed: 2, pending: 1, reason: held}}
  end: {sweep: {state: killed, succeeded: 3, finished: 50s}}
---
rule: A running job's time limit moves within its queue's maximum, and never into the past
config: {max_time: 30s}
nodes: [{resources: {cpu: 4}}]
jobs:
  - {name: extended, time: 10s, duration: 20s, changes: [{at: 9s, time: 25s}]}
  - {name: greedy, time: 10s, duration: 20s, changes: [{at: 9s, time: 31s}]}
  - {name: late, time: 25s, duration: 20s, changes: [{at: 9s, time: 5s}]}
  - {name: shortened, time: 25s, duration: 20s, changes: [{at: 9s, time: 12s}]}
expect:
  end:
    extended: {state: succeeded}
    greedy: {state: killed, finished: 10s}
    late: {state: succeeded}
    shortened: {state: killed, finished: 12s}
---
rule: A waiting job can ask for less or move, and a running one cannot
config: {queues: {a: {max: {cpu: 2}}, b: {}, closed: {submit: {users: [u9]}}}}
nodes: [{resources: {cpu: 6}}]
jobs:
  - {name: running, queue: a, duration: 60s, changes: [{at: 1s, queue: b}, {at: 1s, cpu: 2}]}
  - {name: moved, queue: a, cpu: 2, duration: 60s, changes: [{at: 4s, queue: closed}, {at: 5s, queue: b}]}
  - {name: shrunk, queue: a, cpu: 2, duration: 60s, changes: [{at: 8s, cpu: 3}, {at: 9s, cpu: 1}]}
expect:
  10s:
    running: {queue: a}
    moved: {queue: b, started: 5s, waited: {queue_max: 5s}}
    shrunk: {started: 9s}
    queues: {a: {used: {cpu: 2}}, b: {used: {cpu: 2}}}
---
rule: A job after any end of another runs whether or not that one succeeds
nodes: [{resources: {cpu: 4}}]
jobs:
  - {name: bad, duration: 10s, exit: 1}
  - {name: tidy, after_any: bad, duration: 1s}
  - {name: late, at: 20s, after_any: bad, duration: 1s}
expect:
  5s: {tidy: {reason: dependency}}
  end: {tidy: {state: succeeded, started: 10s}, late: {state: succeeded}}
