# Each alert is quiet while all is well, and then fires.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="prepgrade", instance="mesh:9100"}', values: 1 0 1x8 0x10 }
    alert_rule_test:
      - { alertname: PrepgradeServiceDown, eval_time: 5m, exp_alerts: [] }
      - alertname: PrepgradeServiceDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: "critical", job: "prepgrade", instance: "mesh:9100" }
            exp_annotations: { summary: "mesh:9100 is not answering." }
  - interval: 1m
    input_series:
      - { series: 'prepgrade_queue_depth{stage="mesh"}', values: 0x10 }
    alert_rule_test:
      - { alertname: PrepgradeBacklogUnknown, eval_time: 10m, exp_alerts: [] }
      - alertname: PrepgradeBacklogUnknown
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: "critical" }
            exp_annotations: { summary: "No gateway is running, or none can reach the database." }
  - interval: 1m
    input_series:
      - { series: 'prepgrade_queue_age_seconds{stage="mesh"}', values: 0+60x40 }
      - { series: 'prepgrade_stage_outcomes_total{stage="mesh", outcome="done"}', values: 0+10x20 200x20 }
    alert_rule_test:
      - { alertname: PrepgradeQueueStuck, eval_time: 20m, exp_alerts: [] }
      - alertname: PrepgradeQueueStuck
        eval_time: 35m
        exp_alerts:
          - exp_labels: { severity: "critical", stage: "mesh" }
            exp_annotations: { summary: "Work waits for mesh, and none is being finished. See its /readyz." }
  - interval: 1m
    input_series:
      - { series: 'prepgrade_queue_age_seconds{stage="mesh"}', values: 0+60x50 }
    alert_rule_test:
      - { alertname: PrepgradeQueueSlow, eval_time: 30m, exp_alerts: [] }
      - alertname: PrepgradeQueueSlow
        eval_time: 45m
        exp_alerts:
          - exp_labels: { severity: "warning", stage: "mesh" }
            exp_annotations: { summary: "Work has waited half an hour for mesh. Add workers." }
  - interval: 1m
    input_series:
      - { series: 'prepgrade_stage_outcomes_total{stage="mesh", outcome="failed"}', values: 0 1x19 1+1x10 }
    alert_rule_test:
      - { alertname: PrepgradeStagesFailing, eval_time: 15m, exp_alerts: [] }
      - alertname: PrepgradeStagesFailing
        eval_time: 28m
        exp_alerts:
          - exp_labels: { severity: "warning", stage: "mesh" }
            exp_annotations: { summary: "mesh is failing on some cases. Its log names them." }
  - interval: 1m
    input_series:
      - { series: 'prepgrade_requests_total{status="200"}', values: 0+100x30 }
      - { series: 'prepgrade_requests_total{status="503"}', values: 0+1x15 15+50x15 }
    alert_rule_test:
      - { alertname: PrepgradeServerErrors, eval_time: 15m, exp_alerts: [] }
      - alertname: PrepgradeServerErrors
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: "critical" }
            exp_annotations: { summary: "Over 5% of requests are failing." }
  - interval: 1m
    input_series:
      - { series: 'prepgrade_results_total{status="graded"}', values: 0+5x100 }
      - { series: 'prepgrade_results_total{status="refused"}', values: 0+1x60 60+20x40 }
    alert_rule_test:
      - { alertname: PrepgradeManyRefused, eval_time: 60m, exp_alerts: [] }
      - alertname: PrepgradeManyRefused
        eval_time: 100m
        exp_alerts:
          - exp_labels: { severity: "warning" }
            exp_annotations: { summary: "Over half the teeth are being refused. Check the stations' cameras and scanners." }
