executor: cluster-generic
jobs: 100
seconds-between-status-checks: 1
default-resources: [gpu=0, runtime=0]
cluster-generic-submit-cmd: >-
  allot submit --name {name} --cpu {threads} --memory {resources.mem_mb}M --gpu {resources.gpu}
  $(test {resources.runtime} = 0 || echo --time {resources.runtime}m) --
cluster-generic-status-cmd: status.py
cluster-generic-cancel-cmd: cancel.sh
