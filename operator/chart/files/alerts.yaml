# Prometheus rules for the operator, which docs/monitoring.md explains. Without the chart, scrape the
# operator as the job that these rules name, or change that name here.
groups:
  - name: tfjob-operator
    rules:
      - alert: TFJobOperatorDown
        expr: absent(up{job="tfjob-operator-metrics"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of the TFJob operator answers Prometheus.
          description: Training pods run on, but no job starts, restarts or finishes.
          runbook_url: https://github.com/tfjoblab/tfjoblab/blob/main/docs/monitoring.md#tfjoboperatordown
      - alert: TFJobOperatorHasNoLeader
        expr: >-
          max by (namespace) (leader_election_master_status{job="tfjob-operator-metrics"}) == 0
          unless max by (namespace) (tfjoblab_lease_held_by_other_operator{job="tfjob-operator-metrics"}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of the TFJob operator holds its Lease.
          description: Every replica stands by, so no job starts, restarts or finishes.
          runbook_url: https://github.com/tfjoblab/tfjoblab/blob/main/docs/monitoring.md#tfjoboperatorhasnoleader
      - alert: TFJobOperatorLeaseTaken
        expr: max by (namespace) (tfjoblab_lease_held_by_other_operator{job="tfjob-operator-metrics"}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Another kind of operator holds the TFJob operator's Lease.
          description: The operator's pods are Ready, but they serve no job.
          runbook_url: https://github.com/tfjoblab/tfjoblab/blob/main/docs/monitoring.md#tfjoboperatorleasetaken
      - alert: TFJobOperatorHasRival
        expr: sum by (namespace) (increase(tfjoblab_foreign_status_writes_total{job="tfjob-operator-metrics"}[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: Two operators serve the same TFJobs.
          description: Another program keeps writing the status of jobs, and may also create and delete their pods.
          runbook_url: https://github.com/tfjoblab/tfjoblab/blob/main/docs/monitoring.md#tfjoboperatorhasrival
      - alert: TFJobOperatorRequestsFail
        expr: >-
          sum by (namespace) (rate(rest_client_requests_total{job="tfjob-operator-metrics", code=~"401|429|5..|<error>"}[5m]))
          / sum by (namespace) (rate(rest_client_requests_total{job="tfjob-operator-metrics"}[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The TFJob operator's requests to the API server fail.
          description: "{{ $value | humanizePercentage }} of them are throttled, unauthenticated, unanswered or met by a server error."
          runbook_url: https://github.com/tfjoblab/tfjoblab/blob/main/docs/monitoring.md#tfjoboperatorrequestsfail
      # A refused pod is an error too, but the alerts on jobs tell more about it.
      - alert: TFJobOperatorReconcileErrors
        expr: >-
          sum by (namespace) (rate(controller_runtime_reconcile_errors_total{job="tfjob-operator-metrics"}[5m])) > 0
          unless on (namespace) tfjoblab_jobs_blocked{job="tfjob-operator-metrics", reason=~"ExceededQuota|FailedCreate.*"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The TFJob operator keeps meeting errors.
          description: No refused pod explains them. The leader's log names the job and the error.
          runbook_url: https://github.com/tfjoblab/tfjoblab/blob/main/docs/monitoring.md#tfjoboperatorreconcileerrors
  - name: tfjobs
    rules:
      - alert: TFJobBlockedByQuota
        expr: max by (job_namespace) (tfjoblab_jobs_blocked{job="tfjob-operator-metrics", reason="ExceededQuota"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A ResourceQuota refuses the pods of TFJobs.
          description: "{{ $value }} job(s) in {{ $labels.job_namespace }} wait for quota."
          runbook_url: https://github.com/tfjoblab/tfjoblab/blob/main/docs/monitoring.md#tfjobblockedbyquota
      - alert: TFJobNotScheduled
        expr: >-
          sum by (job_namespace) (max by (job_namespace, reason)
          (tfjoblab_jobs_blocked{job="tfjob-operator-metrics", reason=~"Unschedulable|SchedulingGated|NotScheduled|PodGroupPending"})) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: TFJobs wait for a scheduler.
          description: "{{ $value }} job(s) in {{ $labels.job_namespace }} have pods that get no node."
          runbook_url: https://github.com/tfjoblab/tfjoblab/blob/main/docs/monitoring.md#tfjobnotscheduled
      # A container in a crash loop runs now and then, which must not start the wait again.
      - alert: TFJobBlocked
        expr: >-
          max by (job_namespace, reason) (max_over_time(
          tfjoblab_jobs_blocked{job="tfjob-operator-metrics", reason!~"ExceededQuota|Unschedulable|SchedulingGated|NotScheduled|PodGroupPending"}[5m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: TFJobs have pods that cannot start.
          description: "{{ $value }} job(s) in {{ $labels.job_namespace }} are blocked by {{ $labels.reason }}."
          runbook_url: https://github.com/tfjoblab/tfjoblab/blob/main/docs/monitoring.md#tfjobblocked
      - alert: TFJobStalled
        expr: max by (job_namespace, reason) (tfjoblab_jobs_stalled{job="tfjob-operator-metrics"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: TFJobs hold their resources and do not end.
          description: "{{ $value }} job(s) in {{ $labels.job_namespace }} are stalled ({{ $labels.reason }})."
          runbook_url: https://github.com/tfjoblab/tfjoblab/blob/main/docs/monitoring.md#tfjobstalled
      - alert: TFJobsRestartOften
        expr: sum by (job_namespace, cause) (increase(tfjoblab_restarts_total{job="tfjob-operator-metrics", cause!="Resized"}[1h])) > 9
        labels: {severity: warning}
        annotations:
          summary: The pods of TFJobs are replaced again and again.
          description: '{{ printf "%.0f" $value }} restarts in {{ $labels.job_namespace }} in the last hour had the cause {{ $labels.cause }}.'
          runbook_url: https://github.com/tfjoblab/tfjoblab/blob/main/docs/monitoring.md#tfjobsrestartoften
