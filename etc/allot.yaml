# An example configuration, safe to run as it is:
#
#   allot serve --config etc/allot.yaml
#
# Saving the file reloads it. `allot config check FILE` validates a file, and `allot config show`
# prints what is in force. docs/configuration.md lists every key.

# What this machine offers. CPUs, memory and NVIDIA GPUs are detected unless given here.
# Any other name makes a resource of its own.
#resources: {cpu: 8, memory: 32Gi, licence: 4}

# A queue is guaranteed its capacity, and borrows what others leave idle up to its max.
queues:
  default:
    capacity: 20%             # of the parent; or a weight (3w); or amounts ({cpu: 4, memory: 8Gi})
  research:
    capacity: 50%
    #submit: {groups: [research]}       # left out, everyone may submit
    #administer: {users: [u1]}         # may read, cancel and reprioritise the jobs here
    queues:
      train:
        capacity: 80%
        min_user_share: 25%   # at most four users share the capacity at once; others queue behind
        #user_limit: {gpu: 4} # a hard cap for each user
        #defaults: {time: 12h, per_gpu: {cpu: 4, memory: 32Gi}}   # for what a task leaves out
      dev:
        capacity: 20%
        ordering: fair        # the job that uses least goes first
        #max_time: 4h         # also the limit of a task that gives none
        #user_limit_factor: 2 # no user gets more than twice this queue's capacity
  batch:
    capacity: 30%
    #max: 50%                 # of the parent's max; a task larger than this is refused
    max_running_jobs: 100

# Where a job goes if it names no queue. The first rule that matches wins; `default` comes last.
#mappings:
#  - {group: research, queue: dev}
#  - {job_name: "nightly-*", queue: batch}

# Preemption takes lent capacity back by ending running tasks, which are queued again.
preemption:
  enabled: false
  interval: 3s
  grace: 15s                  # from SIGTERM to SIGKILL

# Who administers every queue.
#admins: {groups: [ops]}

# Metrics and the read-only API. `none` opens no port.
#listen: 127.0.0.1:8088

retention: {max_age: 30d, max_size: 10Gi}

log:
  level: info
  #preemption: debug          # turns on the csv sink's records

# A plugin in this folder is loaded as a sink.
#plugin_dir: /usr/lib/allot/plugins

sinks:                        # paths are relative to the state folder
  history: {path: history.log, snapshot_interval: 5s}
  csv: {path: queuestate.csv}
