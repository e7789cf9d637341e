simulated: {nodes: [{name: n, count: 2, resources: {cpu: 4, memory: 8Gi, gpu: 1}, labels: {zone: a}}]}
preemption: {enabled: true, interval: 0.1s, grace: 0.1s}
sinks: {history: {enabled: false}}
queues:
  a: {capacity: 50%, administer: {users: [u1]}}
  b: {capacity: 40%, max_running_jobs: 2}
  users: {capacity: 10%, template: {user_limit: {cpu: 2}}}
retention: {max_age: 36500d}
