# Alert rules for Prometheus. They expect the scrape job to be named `allot`.
groups:
  - name: allot
    rules:
      - alert: AllotDown
        expr: up{job="allot"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "allot on {{ $labels.instance }} does not answer"
          description: Running tasks go on, but none starts. See `systemctl status allot`.
      - alert: AllotJournalNotWritable
        expr: allot_journal_writable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "allot on {{ $labels.instance }} cannot write its journal"
          description: No job is accepted or started. `allot queues` gives the cause.
      - alert: AllotReloadRefused
        expr: allot_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "allot on {{ $labels.instance }} refused its configuration"
          description: The earlier one is in force, and a restart would fail. `allot queues` gives the cause.
      - alert: AllotGuaranteeNotMet
        # Under its guarantee in every resource, while another queue borrows and tasks wait for room.
        expr: |
          max by (job, instance, queue) (allot_queue_used_resources / (allot_queue_guaranteed_resources > 0)) < 0.9
          and on (job, instance, queue) rate(allot_job_waited_seconds_total{reason=~"no_room|reserved"}[5m]) > 0
          and on (job, instance) rate(allot_queue_over_capacity_seconds_total[5m]) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} waits for capacity that others have borrowed"
          description: "See `allot why --queue {{ $labels.queue }}`."
      - alert: AllotStartsRefused
        expr: rate(allot_commit_seconds_count{result="failure"}[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Tasks keep failing to start on {{ $labels.instance }}"
          description: "`allot history --since 15m` gives the cause of each."
      - alert: AllotSinkDown
        expr: allot_sink_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The sink {{ $labels.sink }} is not running"
          description: "`allot sinks` gives its last error."
      - alert: AllotSinkBehind
        expr: allot_sink_lag_events > 10000 and deriv(allot_sink_lag_events[10m]) >= 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The sink {{ $labels.sink }} is behind and not catching up"
          description: It loses events once the retention overtakes it.
      - alert: AllotSinkMissedEvents
        expr: increase(allot_sink_missed_events_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The retention overtook the sink {{ $labels.sink }}"
          description: Its output has a gap.
