rule: A task that ends before a reservation can be met uses its room, and never delays it
nodes: [{resources: {cpu: 4}}]
jobs:
  - {cpu: 2, time: 100s, duration: 100s}
  - {name: large, cpu: 4, duration: 10s}
  - {name: too-long, time: 101s, duration: 1s}
  - {name: unlimited, duration: 1s}
  - {name: short, tasks: 10, time: 50s, duration: 50s}
expect:
  0s:
    large: {reservation: {by: 100s}}
    short: {running: 2}
    too-long: {running: 0}
    unlimited: {running: 0}
  100s: {large: {started: 100s}, short: {succeeded: 4, running: 0}}
---
rule: The window for backfill shrinks as time passes
nodes: [{resources: {cpu: 4}}]
jobs:
  - {cpu: 2, time: 100s, duration: 100s}
  - {name: large, cpu: 4, duration: 10s}
  - {name: in-time, at: 40s, time: 60s, duration: 60s}
  - {name: too-late, at: 41s, time: 60s, duration: 60s}
expect:
  end: {in-time: {started: 40s}, large: {started: 100s}, too-late: {started: 110s}}
---
rule: While a task with no limit blocks a reservation, tasks limited to an hour use the room
nodes: [{resources: {cpu: 4}}]
jobs:
  - {name: blocker, cpu: 2, duration: 10h}
  - {name: large, cpu: 4, duration: 10s}
  - {name: longer, time: 61m, duration: 1s}
  - {name: hour, time: 1h, duration: 1h}
expect:
  0s:
    large: {reservation: {blocked_by: blocker}}
    hour: {state: running}
    longer: {reason: {code: reserved, for: large}}
---
rule: That hour is a setting
config: {backfill: {blind_window: 10m}}
nodes: [{resources: {cpu: 4}}]
jobs:
  - {cpu: 2, duration: 10h}
  - {cpu: 4, duration: 10s}
  - {name: longer, time: 11m, duration: 1s}
  - {name: shorter, time: 10m, duration: 1s}
expect:
  0s: {longer: {state: pending}, shorter: {state: running}}
---
rule: Backfill uses reserved headroom under a max too
config: {queues: {q: {max: {cpu: 4}}}}
nodes: [{resources: {cpu: 8}}]
jobs:
  - {cpu: 2, time: 100s, duration: 100s}
  - {name: large, cpu: 4, duration: 10s}
  - {name: short, tasks: 3, time: 60s, duration: 60s}
expect:
  0s: {short: {running: 2}}
  100s: {large: {started: 100s}, short: {pending: 1}}
---
rule: Backfill can be turned off
config: {backfill: false}
nodes: [{resources: {cpu: 4}}]
jobs:
  - {cpu: 2, time: 100s, duration: 100s}
  - {cpu: 4, duration: 10s}
  - {name: short, time: 1s, duration: 1s}
expect:
  end: {short: {started: 110s, waited: {reserved: 100s, no_room: 10s}}}
