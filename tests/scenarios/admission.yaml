rule: A queue goes by its path, or by its last part where that is unique
config: {queues: {a: {queues: {dev: , train: }}, b: {queues: {dev: }}, old: {state: stopped}}}
nodes: [{resources: {cpu: 8}}]
jobs:
  - {name: full, queue: root.a.dev, duration: 1s}
  - {name: short, queue: train, duration: 1s}
  - {name: unclear, queue: dev, duration: 1s}
  - {name: parent, queue: a, duration: 1s}
  - {name: misspelt, queue: trian, duration: 1s}
  - {name: unsaid, duration: 1s}
  - {name: stopped, queue: old, duration: 1s}
  - {name: odd, queue: train, resources: {fpga: 1}, duration: 1s}
expect:
  end:
    full: {queue: a.dev}
    short: {queue: a.train}
    unclear: {refusal: ambiguous_queue}
    parent: {refusal: not_a_leaf}
    misspelt: {refusal: unknown_queue}
    unsaid: {refusal: no_queue}
    stopped: {refusal: stopped}
    odd: {refusal: unknown_resource}
---
rule: Who may submit is inherited, and a job that names no queue goes to the only one open to it
config:
  admins: {users: [boss]}
  submit: {}
  queues:
    lab: {submit: {groups: [lab]}, queues: {gpu: {submit: {users: [guest]}}, cpu: }}
nodes: [{resources: {cpu: 8}}]
jobs:
  - {name: member, user: u1, user_groups: [staff, lab], queue: cpu, duration: 1s}
  - {name: guest, user: guest, duration: 1s}
  - {name: astray, user: guest, queue: cpu, duration: 1s}
  - {name: admin, user: boss, queue: cpu, duration: 1s}
expect:
  end:
    member: {state: succeeded}
    guest: {queue: lab.gpu}
    astray: {refusal: not_allowed}
    admin: {state: succeeded}
---
rule: The first mapping that matches chooses the queue
config:
  queues: {default: , batch: , vip: , physics: }
  mappings:
    - {job_name: "nightly-*", queue: batch, overrides: true}
    - {user: u1, queue: vip}
    - {group: "*", queue: "{group}"}
nodes: [{resources: {cpu: 8}}]
jobs:
  - {name: nightly-build, user: u1, queue: vip, duration: 1s}
  - {name: by-user, user: u1, user_groups: [physics], duration: 1s}
  - {name: named, user: u1, queue: batch, duration: 1s}
  - {name: by-group, user: u2, user_groups: [staff, physics], duration: 1s}
  - {name: unmatched, user: u3, user_groups: [staff], duration: 1s}
expect:
  end:
    nightly-build: {queue: batch}
    by-user: {queue: vip}
    named: {queue: batch}
    by-group: {queue: physics}
    unmatched: {queue: default}
---
rule: Leaves are made on demand from a template, and removed after five idle minutes
config:
  queues: {people: {template: {max_running_jobs: 1}}}
  mappings: [{queue: "people.{user}"}]
nodes: [{resources: {cpu: 8}}]
jobs:
  - {name: u1, user: u1, duration: 1000s}
  - {name: more, user: u1, duration: 1s}
  - {name: u2, user: u2.b, duration: 10s}
expect:
  0s:
    more: {reason: {code: job_limit, at: people.u1}}
    u2: {queue: people.u2_dot_b, state: running}
  309s: {queues: {people.u1: {capacity: {cpu: 4}}}}
  310s: {queues: {people.u1: {capacity: {cpu: 8}}}}
---
rule: Limits on pending jobs refuse the job that is one too many
config: {queues: {q: {max_pending_jobs: 2, max_pending_jobs_per_user: 1}}}
nodes: [{resources: {cpu: 1}}]
jobs:
  - {user: u1, duration: 10s}
  - {name: u1-1, user: u1, duration: 10s}
  - {name: u1-2, user: u1, duration: 10s}
  - {name: u2, user: u2, duration: 10s}
  - {name: u3, user: u3, duration: 10s}
  - {name: u3-later, at: 10s, user: u3, duration: 10s}
expect:
  10s:
    u1-1: {state: running}
    u1-2: {refusal: too_many_pending}
    u2: {state: pending}
    u3: {refusal: too_many_pending}
    u3-later: {state: pending}
---
rule: A queue bounds the size and the lifetime of a task
config: {queues: {q: {max_task: {cpu: 2}, max_time: 60s}}}
nodes: [{resources: {cpu: 8}}]
jobs:
  - {name: wide, cpu: 3, duration: 1s}
  - {name: long, time: 61s, duration: 1s}
  - {name: open-ended, cpu: 2, duration: 1h}
expect:
  end:
    wide: {refusal: too_large}
    long: {refusal: too_long}
    open-ended: {state: killed, finished: 60s}
