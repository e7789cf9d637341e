# For `promtool test rules`: each shipped alert fires on its fault, and none on a healthy daemon.
rule_files: [../etc/alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="allot", instance="good"}', values: 1x60}
      - {series: 'allot_journal_writable{instance="good"}', values: 1x60}
      - {series: 'allot_last_reload_successful{instance="good"}', values: 1x60}
      - {series: 'allot_commit_seconds_count{instance="good", result="failure"}', values: 3x60}
      - {series: 'allot_sink_up{instance="good", sink="s"}', values: 1x60}
      - {series: 'allot_sink_lag_events{instance="good", sink="s"}', values: 900000-1000x60}
      - {series: 'allot_sink_missed_events_total{instance="good", sink="s"}', values: 0x60}
      # It waits, but has its guarantee.
      - {series: 'allot_queue_used_resources{instance="good", queue="a", resource="cpu"}', values: 4x60}
      - {series: 'allot_queue_guaranteed_resources{instance="good", queue="a", resource="cpu"}', values: 4x60}
      - {series: 'allot_job_waited_seconds_total{instance="good", queue="a", reason="no_room"}', values: 0+60x60}
      - {series: 'allot_queue_over_capacity_seconds_total{instance="good", queue="b"}', values: 0+60x60}

      - {series: 'up{job="allot", instance="bad"}', values: 0x60}
      - {series: 'allot_journal_writable{instance="bad"}', values: 0x60}
      - {series: 'allot_last_reload_successful{instance="bad"}', values: 0x60}
      - {series: 'allot_commit_seconds_count{instance="bad", result="failure"}', values: 0+1x60}
      - {series: 'allot_sink_up{instance="bad", sink="s"}', values: 0x60}
      - {series: 'allot_sink_lag_events{instance="bad", sink="s"}', values: 20000+1000x60}
      - {series: 'allot_sink_missed_events_total{instance="bad", sink="s"}', values: 0x30 5x30}
      - {series: 'allot_queue_used_resources{instance="bad", queue="a", resource="cpu"}', values: 1x60}
      - {series: 'allot_queue_guaranteed_resources{instance="bad", queue="a", resource="cpu"}', values: 4x60}
      - {series: 'allot_job_waited_seconds_total{instance="bad", queue="a", reason="no_room"}', values: 0+60x60}
      - {series: 'allot_queue_over_capacity_seconds_total{instance="bad", queue="b"}', values: 0+60x60}
    promql_expr_test:
      - expr: count by (instance) (count by (instance, alertname) (ALERTS{alertstate="firing"}))
        eval_time: 50m
        exp_samples: [{labels: '{instance="bad"}', value: 8}]
