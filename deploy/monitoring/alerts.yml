groups:
  - name: prepgrade
    rules:
      - alert: PrepgradeServiceDown
        expr: >-
          up{job=~"prepgrade|triton"} == 0
        for: 3m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} is not answering." }
      - alert: PrepgradeBacklogUnknown
        expr: >-
          absent(prepgrade_queue_depth)
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "No gateway is running, or none can reach the database." }
      - alert: PrepgradeQueueStuck
        expr: >-
          max by (stage) (prepgrade_queue_age_seconds) > 300 unless on (stage) sum by (stage)
          (rate(prepgrade_stage_outcomes_total{outcome="done"}[5m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "Work waits for {{ $labels.stage }}, and none is being finished. See its /readyz." }
      - alert: PrepgradeQueueSlow
        expr: >-
          max by (stage) (prepgrade_queue_age_seconds) > 1800
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Work has waited half an hour for {{ $labels.stage }}. Add workers." }
      - alert: PrepgradeStagesFailing
        expr: >-
          sum by (stage) (increase(prepgrade_stage_outcomes_total{outcome="failed"}[15m])) >= 4
        for: 1m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.stage }} is failing on some cases. Its log names them." }
      - alert: PrepgradeServerErrors
        expr: >-
          sum(rate(prepgrade_requests_total{status=~"5.."}[10m])) / sum(rate(prepgrade_requests_total[10m])) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "Over 5% of requests are failing." }
      - alert: PrepgradeManyRefused
        expr: >-
          sum(increase(prepgrade_results_total{status="refused"}[1h])) > 0.5 *
          sum(increase(prepgrade_results_total[1h])) > 20
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "Over half the teeth are being refused. Check the stations' cameras and scanners." }
