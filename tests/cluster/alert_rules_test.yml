# For `promtool test rules`: each rule in conf/alerts.yml fires for its trouble, and not for a similar healthy series.
rule_files: [../../conf/alerts.yml]
tests:
  - name: one alert for each trouble
    interval: 1m
    input_series:
      - {series: 'up{job="scorewatch", instance="a"}', values: 0x40}
      - {series: 'scorewatch_stale{job="away", instance="a"}', values: 1x40}
      - {series: 'scorewatch_stale{job="s", instance="a"}', values: 0x40}
      - {series: 'scorewatch_stale{job="s", instance="b"}', values: 1x40}
      - {series: 'scorewatch_watchers_at_risk{job="s", instance="a"}', values: 1x40}
      - {series: 'scorewatch_watchers_at_risk{job="away", instance="a"}', values: 1x40}
      - {series: 'scorewatch_watcher_healthy{job="s", instance="a", watcher="a"}', values: 1x40}
      - {series: 'scorewatch_watcher_healthy{job="s", instance="a", watcher="b"}', values: 0x40}
      - {series: 'scorewatch_watcher_healthy{job="s", instance="b", watcher="b"}', values: 1x40}
      - {series: 'scorewatch_node_state{job="s", instance="a", node="n1", state="lost"}', values: 1x40}
      - {series: 'scorewatch_node_state{job="s", instance="b", node="n1", state="lost"}', values: 1x40}
      - {series: 'scorewatch_node_drained{job="s", instance="a", node="n1"}', values: 0x40}
      - {series: 'scorewatch_node_state{job="s", instance="a", node="n2", state="lost"}', values: 1x40}
      - {series: 'scorewatch_node_drained{job="s", instance="a", node="n2"}', values: 1x40}
      - {series: 'scorewatch_node_state{job="s", instance="a", node="n3", state="lost"}', values: 0x40}
      - {series: 'scorewatch_node_state{job="s", instance="a", node="n3", state="quarantined"}', values: 1x40}
      - {series: 'scorewatch_link_stable{job="s", node="n1", port="needed"}', values: 0x40}
      - {series: 'scorewatch_link_needed{job="s", node="n1", port="needed"}', values: 1x40}
      - {series: 'scorewatch_link_stable{job="s", node="n1", port="unused"}', values: 0x40}
      - {series: 'scorewatch_link_needed{job="s", node="n1", port="unused"}', values: 0x40}
      - {series: 'scorewatch_node_heartbeat_delay_seconds{job="s", node="n4"}', values: 0.5x40}
      - {series: 'scorewatch_node_heartbeat_delay_seconds{job="s", node="n5"}', values: 0.001x40}
      - {series: 'scorewatch_job_restarts_total{job="s", instance="a", job_id="1"}', values: 0+1x40}
      - {series: 'scorewatch_job_running_seconds_total{job="s", instance="a", job_id="1"}', values: 0+10x40}
      - {series: 'scorewatch_job_info{job="s", instance="a", job_id="1", state="running"}', values: 1x40}
      - {series: 'scorewatch_job_restarts_total{job="s", instance="a", job_id="2"}', values: 9x40}
      - {series: 'scorewatch_job_running_seconds_total{job="s", instance="a", job_id="2"}', values: 5x40}
      - {series: 'scorewatch_job_info{job="s", instance="a", job_id="2", state="done"}', values: 1x40}
      - {series: 'scorewatch_notify_failures_total{job="s", instance="a"}', values: 0+1x40}
      - {series: 'scorewatch_notify_failures_total{job="s", instance="b"}', values: 3x40}
    promql_expr_test:
      - expr: count without (alertstate, severity, instance) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {value: 1, labels: '{alertname="ScorewatchBroadcastDown", job="scorewatch"}'}
          - {value: 1, labels: '{alertname="ScorewatchWatcherLost", job="away"}'}
          - {value: 1, labels: '{alertname="ScorewatchWatchersAtRisk", job="s"}'}
          - {value: 1, labels: '{alertname="ScorewatchWatcherUnhealthy", job="s", watcher="b"}'}
          - {value: 1, labels: '{alertname="ScorewatchNodeLost", job="s", node="n1"}'}
          - {value: 1, labels: '{alertname="ScorewatchNodeSetAside", job="s", node="n3", state="quarantined"}'}
          - {value: 1, labels: '{alertname="ScorewatchLinkUnstable", job="s", node="n1", port="needed"}'}
          - {value: 1, labels: '{alertname="ScorewatchHeartbeatSlow", job="s", node="n4"}'}
          - {value: 1, labels: '{alertname="ScorewatchJobKeepsRestarting", job="s", job_id="1"}'}
          - {value: 1, labels: '{alertname="ScorewatchJobMostlyDown", job="s", job_id="1"}'}
          - {value: 1, labels: '{alertname="ScorewatchNotifyFailing", job="s"}'}
