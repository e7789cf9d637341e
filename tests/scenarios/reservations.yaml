rule: Small tasks do not starve a large one
nodes: [{resources: {cpu: 8}}]
jobs:
  - {tasks: 2, duration: 2s}
  - {tasks: 3, duration: 4s}
  - {tasks: 3, duration: 7s}
  - {name: stream, tasks: 1000, duration: 10s}
  - {name: large, at: 5s, cpu: 8, priority: 1, duration: 10s}
expect:
  8s:
    stream: {running: 5, reason: {code: reserved, for: large}}
    large: {reason: no_room, reservation: {held: {cpu: 3}}}
    queues: {default: {reserved: {cpu: 8}}}
  14s: {large: {started: 14s}, stream: {running: 0}}
---
rule: Small tasks of another queue do not starve a large one that is within its capacity
config: {queues: {a: , b: }}
nodes: [{resources: {cpu: 8}}]
jobs:
  - {queue: a, tasks: 2, duration: 5s}
  - {name: stream, queue: a, tasks: 1000, duration: 10s}
  - {name: large, at: 1s, queue: b, cpu: 4, duration: 10s}
expect:
  5s: {stream: {running: 6, reason: {code: reserved, for: large}}}
  10s: {large: {started: 10s}, stream: {running: 4}}
---
rule: A reservation holds only what its task needs, on one node
nodes: [{name: n, count: 2, resources: {cpu: 8, gpu: 1}}]
jobs:
  - {tasks: 2, gpu: 1, duration: 60s}
  - {name: trainer, cpu: 2, gpu: 1, duration: 10s}
  - {name: small, tasks: 20, duration: 100s}
expect:
  0s: {trainer: {reservation: {held: {cpu: 2, gpu: 0}}}, small: {running: 12}}
  60s: {trainer: {started: 60s}}
---
rule: A task with a reservation starts on whichever node has room first
nodes: [{name: n, count: 2, resources: {cpu: 4}}]
jobs:
  - {cpu: 3, duration: 100s}
  - {cpu: 4, duration: 10s}
  - {name: large, cpu: 4, duration: 100s}
  - {name: small, duration: 100s}
expect:
  0s: {large: {reservation: {node: n-1}}, small: {reason: reserved}}
  10s: {large: {nodes: [n-2]}, small: {nodes: [n-1]}}
---
rule: A reservation holds headroom under its queue's max, and other queues use the rest
config: {queues: {q: {capacity: 25%, max: 50%}, other: }}
nodes: [{count: 2, resources: {cpu: 4}}]
jobs:
  - {queue: q, tasks: 2, duration: 10s}
  - {name: large, queue: q, cpu: 4, duration: 10s}
  - {name: small, queue: q, tasks: 100, duration: 30s}
  - {name: other, queue: other, tasks: 2, duration: 30s}
expect:
  0s:
    large: {reason: queue_max}
    small: {running: 0, reason: {code: reserved, for: large, at: q}}
    other: {running: 2}
  10s: {large: {started: 10s}}
---
rule: A reservation holds headroom under its user's cap, and other users go on
config: {queues: {q: {capacity: 25%, user_limit_factor: 1}, idle: }}
nodes: [{resources: {cpu: 16}}]
jobs:
  - {queue: q, user: u1, tasks: 2, duration: 10s}
  - {name: large, queue: q, user: u1, cpu: 4, duration: 10s}
  - {name: small, queue: q, user: u1, tasks: 100, duration: 30s}
  - {name: other, queue: q, user: u2, tasks: 4, duration: 30s}
expect:
  0s: {small: {running: 0, reason: {code: reserved, for: large, user: u1}}, other: {running: 4}}
  10s: {large: {started: 10s}}
---
rule: A reservation beyond its queue's capacity gives way to a task within its own, and to no other
config: {queues: {a: {capacity: 25%}, b: {capacity: 25%}, c: {capacity: 50%}}}
nodes: [{resources: {cpu: 8}}]
jobs:
  - {queue: c, tasks: 4, duration: 60s}
  - {name: large, queue: a, cpu: 8, duration: 10s}
  - {name: borrower, queue: c, duration: 10s}
  - {name: owner, at: 5s, queue: b, tasks: 3, duration: 10s}
expect:
  0s: {large: {reservation: {yields: true}}, borrower: {reason: {code: reserved, for: large}}}
  5s: {large: {gave_way_to: owner}, owner: {running: 2, reason: reserved}, borrower: {running: 0}}
---
rule: A reservation within its queue's capacity gives way to nobody
config: {queues: {a: {capacity: 50%}, b: {capacity: 25%}, c: {capacity: 25%}}}
nodes: [{resources: {cpu: 8}}]
jobs:
  - {queue: c, tasks: 6, duration: 60s}
  - {name: large, queue: a, cpu: 4, duration: 10s}
  - {queue: c, duration: 10s}
  - {name: owner, at: 5s, queue: b, duration: 10s}
expect:
  5s: {large: {reservation: {yields: false}}, owner: {reason: {code: reserved, for: large}}}
  60s: {large: {started: 60s}, owner: {started: 60s}}
---
rule: A higher priority in the same queue takes a reservation over
nodes: [{resources: {cpu: 4}}]
jobs:
  - {cpu: 2, duration: 60s}
  - {name: large, cpu: 4, duration: 10s}
  - {name: small, duration: 10s}
  - {name: urgent, at: 5s, priority: 1, duration: 10s}
expect:
  5s: {urgent: {started: 5s}, small: {reason: {code: reserved, for: large}}}
  end: {large: {started: 60s}, small: {started: 70s}}
---
rule: Cancelling a job frees what it had reserved
nodes: [{resources: {cpu: 4}}]
jobs:
  - {cpu: 2, duration: 60s}
  - {cpu: 4, duration: 10s, cancel_at: 5s}
  - {name: small, duration: 10s}
expect:
  5s: {small: {started: 5s, waited: {reserved: 5s}}, queues: {default: {reserved: {cpu: 0}}}}
---
rule: A task that waits for a job or for a job limit reserves nothing
config: {queues: {q: {max_running_jobs_per_user: 1}}}
nodes: [{resources: {cpu: 4}}]
jobs:
  - {name: first, user: u1, duration: 60s}
  - {user: u1, cpu: 4, duration: 10s}
  - {user: u2, cpu: 4, after: first, duration: 10s}
  - {name: small, user: u3, tasks: 3, duration: 10s}
expect:
  0s: {small: {running: 3}}
---
rule: Another user's small tasks do not starve a large one
nodes: [{resources: {cpu: 4}}]
jobs:
  - {user: u2, tasks: 2, duration: 5s}
  - {name: stream, user: u2, tasks: 1000, duration: 10s}
  - {name: large, at: 1s, user: u1, cpu: 4, duration: 10s}
expect:
  10s: {large: {started: 10s}}
---
rule: A task that its user's cap holds back takes no room from another queue
config: {queues: {a: {capacity: 70%, user_limit_factor: 0.5}, b: {capacity: 30%}}}
nodes: [{resources: {cpu: 10}}]
jobs:
  - {name: capped, queue: a, tasks: 10, duration: 60s}
  - {name: other, queue: b, tasks: 10, duration: 60s}
expect:
  0s: {capped: {running: 3, reason: user_limit}, other: {running: 7}}
---
rule: A reservation beyond its capacity also gives way to a task that has reserved another node
config: {queues: {a: {capacity: 20%}, b: {capacity: 30%}, c: {capacity: 50%}}}
nodes: [{name: small, resources: {cpu: 4}}, {name: big, resources: {cpu: 12}}]
jobs:
  - {queue: c, cpu: 3, duration: 100s}
  - {queue: c, cpu: 7, duration: 100s}
  - {queue: c, cpu: 4, duration: 10s}
  - {name: large, at: 1s, queue: a, cpu: 12, duration: 10s}
  - {name: owner, at: 1s, queue: b, cpu: 4, duration: 10s}
  - {name: borrower, at: 2s, queue: c, tasks: 2, duration: 100s}
expect:
  2s: {owner: {reservation: {node: small}}, large: {reservation: {node: big, yields: true}}}
  10s: {owner: {started: 10s, nodes: [big]}, large: {gave_way_to: owner}}
---
rule: A reservation ends when a queue made on demand shrinks its user's cap below its task
config: {queues: {team: {template: {user_limit_factor: 1}}}}
nodes: [{resources: {cpu: 4}}]
jobs:
  - {name: first, queue: team.a, duration: 100s}
  - {name: large, queue: team.a, cpu: 4, duration: 10s}
  - {name: small, queue: team.a, duration: 100s}
  - {name: other, at: 5s, queue: team.b, duration: 100s}
expect:
  1s: {small: {reason: reserved}}
  5s: {large: {reason: user_limit, reservation: null}, small: {running: 1}, other: {running: 1}}
