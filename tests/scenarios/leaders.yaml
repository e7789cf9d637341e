rule: Leaders take no more than their share, so the tasks that they lead find room
config: {leader_share: 25%}
nodes: [{resources: {cpu: 8}}]
jobs:
  - {name: one, leader: true, duration: 10s}
  - {name: two, leader: true, duration: 20s}
  - {name: three, leader: true, duration: 20s}
  - {name: work, tasks: 6, duration: 30s}
expect:
  1s:
    three: {reason: {code: leader_limit, asked: 1, used: 2, limit: 2, holders: [one, two]}}
    work: {running: 6}
  10s: {three: {running: 1, waited: {leader_limit: 10s}}}
---
rule: One leader may always run, and a job's other tasks wait for theirs
config: {leader_share: 0%}
nodes: [{resources: {cpu: 8}}]
jobs:
  - {name: one, leader: true, cpu: 2, duration: 10s}
  - name: two
    groups:
      - {kind: worker, tasks: 2, duration: 5s}
      - {kind: driver, leader: true, duration: 5s}
expect:
  1s: {one: {running: 1}, two: {running: 0, reason: leader_limit}}
  10s: {two: {running: 3}}
---
rule: The share is of a user's cap too
config: {user_limit: {cpu: 2}}
nodes: [{resources: {cpu: 8}}]
jobs:
  - {name: one, user: u1, leader: true, duration: 10s}
  - {name: two, user: u1, leader: true, duration: 10s}
  - {name: other, user: u2, leader: true, duration: 10s}
expect:
  1s: {two: {reason: {code: leader_limit, user: u1, limit: 1}}, other: {running: 1}}
---
rule: A leader is preempted last, though it is the newest and has the lowest priority
config: {queues: {a: {capacity: 0%}, b: }, preemption: {enabled: true, interval: 1s}}
nodes: [{name: n1, resources: {cpu: 1}}, {name: n2, resources: {cpu: 2}}]
jobs:
  - {name: other, queue: a, tasks: 2, duration: 100s}
  - {name: driver, at: 1s, queue: a, leader: true, priority: -5, duration: 100s}
  - {name: owner, at: 5s, queue: b, tasks: 2, duration: 100s}
  - {name: more, at: 10s, queue: b, duration: 100s}
expect:
  9s: {driver: {running: 1}, other: {running: 0}, owner: {running: 2}}
  12s: {driver: {running: 0, preempted: 1}, more: {running: 1}}
---
rule: Where only a leader's node will do, its job's other tasks go with it
config: {queues: {a: {capacity: 0%}, b: }, preemption: {enabled: true, interval: 1s}}
nodes:
  - {name: fast, resources: {cpu: 1}, labels: {disk: ssd}}
  - {resources: {cpu: 2}}
jobs:
  - name: app
    queue: a
    groups:
      - {kind: driver, leader: true, selector: {disk: ssd}, duration: 100s}
      - {kind: worker, tasks: 2, duration: 100s}
  - {name: owner, at: 5s, queue: b, selector: {disk: ssd}, duration: 100s}
expect:
  10s: {app: {running: 0, preempted: 3}, owner: {running: 1}}
