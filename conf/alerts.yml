# Prometheus alert rules for Scorewatch. Name this file under rule_files, and scrape scbcast as the job
# "scorewatch": docs/how-to/monitor.md shows how. The rules use `max by`, so that each alert fires once
# however many instances of scbcast are scraped.
groups:
  - name: scorewatch
    rules:
      - alert: ScorewatchBroadcastDown
        expr: max by (job) (up{job="scorewatch"}) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: No scbcast answers, so no other Scorewatch alert can fire. Jobs are not affected.

      - alert: ScorewatchWatcherLost
        expr: min by (job) (scorewatch_stale) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No watcher gives a status. Run `score status`, and check scwatch and the disk under its store.

      # An scbcast that is cut off keeps its last values, so these two rules leave it out.
      - alert: ScorewatchWatchersAtRisk
        expr: max by (job) (scorewatch_watchers_at_risk and on (job, instance) scorewatch_stale == 0) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: One more failure of a watcher would be too many. See `score status`.

      - alert: ScorewatchWatcherUnhealthy
        expr: max by (job, watcher) (scorewatch_watcher_healthy and on (job, instance) scorewatch_stale == 0) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The watcher on {{ $labels.watcher }} is lost or in trouble. See `score status`."

      - alert: ScorewatchNodeLost
        expr: max by (job, node) (scorewatch_node_state{state="lost"} unless ignoring (state) scorewatch_node_drained == 1) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node }} is lost. See `score why {{ $labels.node }}`."

      - alert: ScorewatchNodeSetAside
        expr: |
          max by (job, node, state) (
            scorewatch_node_state{state!~"up|absent|lost"} unless ignoring (state) scorewatch_node_drained == 1
          ) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} is {{ $labels.state }}, and takes no work. See `score why {{ $labels.node }}`."

      - alert: ScorewatchLinkUnstable
        expr: max by (job, node, port) (avg_over_time(scorewatch_link_stable[5m]) < 0.8 and scorewatch_link_needed == 1)
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }}:{{ $labels.port }} is down or flapping. See `score fabric check`."

      # This threshold suits the default watch.timeout of 3s.
      - alert: ScorewatchHeartbeatSlow
        expr: max by (job, node) (avg_over_time(scorewatch_node_heartbeat_delay_seconds[5m])) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A heartbeat of {{ $labels.node }} takes {{ $value | humanizeDuration }}. Check its load and network."

      - alert: ScorewatchJobKeepsRestarting
        expr: |
          max by (job, job_id) (
            increase(scorewatch_job_restarts_total[30m]) unless increase(scorewatch_job_preemptions_total[30m]) > 0
          ) > 3
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_id }} keeps restarting. See `score why {{ $labels.job_id }}`."

      - alert: ScorewatchJobMostlyDown
        expr: |
          max by (job, job_id) (
            rate(scorewatch_job_running_seconds_total[30m]) < 0.5
            and scorewatch_job_running_seconds_total offset 30m
            and on (job, instance, job_id) scorewatch_job_info{state=~"queued|running|paused|stopping"}
            and on (job, instance) scorewatch_stale == 0
            unless scorewatch_job_gives_way == 1
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_id }} ran for {{ $value | humanizePercentage }} of the last half hour."

      - alert: ScorewatchNotifyFailing
        expr: increase(scorewatch_notify_failures_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "bcast.notify_command fails on {{ $labels.instance }}. scbcast's log says why."
