rule: Capacities in percent, amounts and weights are exact, and a max is a part of the parent's max
config:
  queues:
    p:
      capacity: 30%
      max: 50%
      queues: {x: {capacity: 50%, max: 80%}, y: {capacity: 50%}}
    fixed: {capacity: {cpu: 2}}
    one: {capacity: 1w}
    two: {capacity: 2w}
nodes: [{count: 2, resources: {cpu: 10, memory: 20Gi}}]
jobs: [{queue: x, duration: 1s}]
expect:
  0s:
    queues:
      p: {capacity: {cpu: 6, memory: 12Gi}, max: {cpu: 10}}
      p.x: {capacity: {cpu: 3}, max: {cpu: 8}}
      p.y: {max: {cpu: 10}}
      fixed: {capacity: {cpu: 2, memory: 4Gi}}
      one: {capacity: {cpu: 4}}
      two: {capacity: {cpu: 8, memory: 16Gi}}
---
rule: A queue borrows idle room, and the owner gets it back as tasks end
config: {queues: {a: {capacity: 70%}, b: {capacity: 30%}}}
nodes: [{resources: {cpu: 10}}]
jobs:
  - {name: borrower, queue: b, tasks: 100, duration: 10s}
  - {name: owner, at: 5s, queue: a, tasks: 100, duration: 10s}
expect:
  5s: {borrower: {running: 10}, owner: {state: pending, reason: no_room}}
  10s: {borrower: {running: 3}, owner: {running: 7, waited: {no_room: 5s}}}
  30s: {queues: {b: {over_capacity: 10s}, a: {over_capacity: 0s}}}
---
rule: Spare room is divided in proportion to capacity
config: {queues: {a: {capacity: 10%}, b: {capacity: 30%}, idle: {capacity: 60%}}}
nodes: [{resources: {cpu: 20}}]
jobs:
  - {queue: idle, cpu: 20, duration: 1s}
  - {name: a, queue: a, tasks: 100, duration: 10s}
  - {name: b, queue: b, tasks: 100, duration: 10s}
expect:
  1s: {a: {running: 5}, b: {running: 15}}
---
rule: Siblings are compared by their dominant resource
config: {queues: {a: , b: }}
nodes: [{resources: {cpu: 9, memory: 18Gi}}]
jobs:
  - {queue: a, cpu: 9, duration: 1s}
  - {name: memory-bound, queue: a, tasks: 10, cpu: 1, memory: 4Gi, duration: 10s}
  - {name: cpu-bound, queue: b, tasks: 10, cpu: 3, memory: 1Gi, duration: 10s}
expect:
  1s: {memory-bound: {running: 3}, cpu-bound: {running: 2}}
---
rule: Room goes to a team before it goes to the team's queues
config: {queues: {team: {queues: {busy: {capacity: 10%}, idle: {capacity: 90%}}}, other: }}
nodes: [{resources: {cpu: 10}}]
jobs:
  - {queue: idle, cpu: 10, duration: 1s}
  - {name: busy, queue: busy, tasks: 20, duration: 10s}
  - {name: other, queue: other, tasks: 20, duration: 10s}
expect:
  1s: {busy: {running: 5}, other: {running: 5}}
---
rule: A queue of higher priority borrows first, but not before others have their capacity
config: {queues: {urgent: {capacity: 20%, priority: 1}, plain: {capacity: 30%}, idle: {capacity: 50%}}}
nodes: [{resources: {cpu: 10}}]
jobs:
  - {queue: idle, cpu: 10, duration: 1s}
  - {name: plain, queue: plain, tasks: 20, duration: 10s}
  - {name: urgent, queue: urgent, tasks: 20, duration: 10s}
expect:
  1s: {urgent: {running: 7}, plain: {running: 3}}
---
rule: A queue with no capacity gets only what nobody else wants
config: {queues: {main: {capacity: 50%}, scavenger: {capacity: 0%}}}
nodes: [{resources: {cpu: 4}}]
jobs:
  - {queue: main, cpu: 4, duration: 1s}
  - {name: scavenger, queue: scavenger, tasks: 9, duration: 10s}
  - {name: main, queue: main, tasks: 3, duration: 10s}
expect:
  1s: {main: {running: 3}, scavenger: {running: 1}}
---
rule: Fractions of a CPU and named resources are counted
nodes: [{resources: {cpu: 1, licence: 2}}]
jobs:
  - {name: licensed, tasks: 3, resources: {cpu: 0.1, licence: 1}, duration: 10s}
  - {name: tenths, tasks: 20, cpu: 0.1, duration: 10s}
expect:
  0s:
    licensed: {running: 2, reason: {code: no_room, resource: licence, asked: 1, free: 0}}
    tenths: {running: 7, reason: {code: reserved, for: licensed}}
---
rule: A task runs only on a node with its labels
nodes:
  - {name: slow, resources: {cpu: 4}, labels: {disk: hdd}}
  - {name: fast, resources: {cpu: 2}, labels: {disk: ssd}}
jobs:
  - {name: picky, tasks: 3, selector: {disk: ssd}, duration: 10s}
  - {name: easy, duration: 10s}
  - {name: lost, selector: {disk: tape}, duration: 10s}
expect:
  0s:
    picky: {nodes: [fast, fast], reason: {code: no_room, node: fast}}
    easy: {nodes: [slow]}
    lost: {reason: too_large}
