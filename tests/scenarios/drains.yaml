rule: A drained node takes jobs and starts none, and what runs goes on
nodes: [{resources: {cpu: 2}}]
drains: [{at: 1s, until: 30s}]
jobs:
  - {name: running, duration: 10s}
  - {name: new, at: 2s, duration: 1s}
expect:
  20s: {running: {state: succeeded}, new: {reason: {code: drain, planned: null}}}
  end: {new: {started: 30s, waited: {drain: 28s}}}
---
rule: Before a planned drain, only tasks that will end in time start
nodes: [{resources: {cpu: 1}}]
drains: [{from: 100s, until: 200s}]
jobs:
  - {name: unlimited, duration: 1s}
  - {name: long, time: 101s, duration: 1s}
  - {name: short, time: 50s, duration: 50s}
  - {name: overtaken, time: 60s, duration: 1s}
  - {name: just, time: 50s, duration: 1s}
expect:
  40s:
    unlimited: {reason: {code: drain, planned: 100s}}
    long: {reason: drain}
    overtaken: {reason: no_room}
  45s: {overtaken: {reason: drain}}
  end: {short: {started: 0s}, just: {started: 50s}, unlimited: {started: 200s}}
---
rule: A time limit cannot be moved into a planned drain
nodes: [{resources: {cpu: 1}}]
drains: [{from: 100s}]
jobs: [{name: job, time: 50s, duration: 200s, changes: [{at: 1s, time: 90s}, {at: 2s, time: 101s}]}]
expect:
  end: {job: {finished: 90s}}
---
rule: Tasks go to the nodes that are not drained
nodes: [{name: n, count: 2, resources: {cpu: 1}}]
drains: [{node: n-1, from: 100s}]
jobs:
  - {name: long, tasks: 2, duration: 500s}
  - {name: short, time: 10s, duration: 10s}
expect:
  1s: {long: {nodes: [n-2], reason: no_room}, short: {nodes: [n-1]}}
---
rule: A drained GPU holds back only the tasks that need it, and reserves nothing for them
nodes: [{resources: {cpu: 8, gpu: 3}}]
drains: [{gpu: 1, until: 100s}]
jobs:
  - {name: all, gpu: 3, duration: 1s}
  - {name: sweep, gpu: 1, tasks: 3, duration: 10s}
expect:
  1s: {all: {reason: {code: drain, gpu: 1}, reservation: null}, sweep: {running: 2, reason: drain}}
  end: {sweep: {finished: 20s}, all: {started: 100s}}
---
rule: A GPU that is planned to drain goes only to tasks that will end in time
nodes: [{resources: {cpu: 8, gpu: 2}}]
drains: [{gpu: 0, from: 100s}]
jobs:
  - {name: long, gpu: 1, tasks: 2, duration: 500s}
  - {name: short, gpu: 1, tasks: 4, time: 40s, duration: 40s}
expect:
  1s: {long: {running: 1}, short: {running: 1}}
  90s: {long: {running: 1}, short: {succeeded: 2, running: 0, reason: drain}}
