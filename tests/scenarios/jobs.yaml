rule: An array runs as far as there is room, and ends with its last task
nodes: [{resources: {cpu: 4}}]
jobs: [{name: array, array: 1-10, duration: 10s}]
expect:
  10s: {array: {state: running, succeeded: 4, running: 4, pending: 2}}
  end: {array: {state: succeeded, succeeded: 10, finished: 30s, reason: null}}
---
rule: A reduce group waits for every task of its map group
nodes: [{resources: {cpu: 2}}]
jobs:
  - {name: job, groups: [{kind: map, tasks: 3, duration: 10s}, {kind: reduce, duration: 5s}]}
expect:
  10s: {job: {running: 1, reason: {code: dependency, after: map, unfinished: 1}}}
  end: {job: {state: succeeded, finished: 25s}}
---
rule: A group does not run after one that failed
nodes: [{resources: {cpu: 2}}]
jobs:
  - {name: job, groups: [{kind: map, tasks: 3, duration: 10s, exit: 1}, {kind: reduce, duration: 5s}]}
expect:
  end: {job: {state: failed, failed: 3, killed: 1, finished: 20s}}
---
rule: A job waits for those that it comes after, and is killed if one does not succeed
nodes: [{resources: {cpu: 4}}]
jobs:
  - {name: good, duration: 10s}
  - {name: bad, duration: 20s, exit: 3}
  - {name: next, after: good, duration: 1s}
  - {name: doomed, after: [good, bad], duration: 1s}
  - {name: chained, after: doomed, duration: 1s}
  - {name: late, at: 30s, after: good, duration: 1s}
  - {name: too-late, at: 30s, after: bad, duration: 1s}
expect:
  10s: {next: {started: 10s}, doomed: {reason: {code: dependency, after: [bad]}}}
  end:
    doomed: {state: killed, started: null, finished: 20s}
    chained: {state: killed, finished: 20s}
    late: {state: succeeded}
    too-late: {state: killed, finished: 30s}
---
rule: A task is killed at its time limit and not retried, but may end just in time
nodes: [{resources: {cpu: 4}}]
jobs:
  - {name: slow, time: 10s, retries: 3, duration: 11s}
  - {name: punctual, time: 10s, duration: 10s}
expect:
  end: {slow: {state: killed, finished: 10s}, punctual: {state: succeeded}}
---
rule: A task that fails is retried as often as it may be, in its old place
nodes: [{resources: {cpu: 1}}]
jobs:
  - {name: flaky, retries: 2, fail_first: 2, duration: 10s}
  - {name: broken, retries: 1, fail_first: 2, duration: 10s}
expect:
  end: {flaky: {state: succeeded, finished: 30s}, broken: {state: failed, finished: 50s}}
---
rule: Cancelling ends the running tasks and drops the waiting ones
nodes: [{resources: {cpu: 2}}]
jobs:
  - {name: cancelled, tasks: 5, duration: 60s, cancel_at: 10s}
  - {name: withdrawn, duration: 60s, cancel_at: 5s}
  - {name: next, cpu: 2, duration: 1s}
expect:
  end:
    cancelled: {state: killed, killed: 5, finished: 10s}
    withdrawn: {state: killed, started: null, finished: 5s}
    next: {started: 10s}
