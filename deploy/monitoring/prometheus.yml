global: { scrape_interval: 15s, evaluation_interval: 15s }
rule_files: [alerts.yml]
scrape_configs:
  - job_name: prepgrade
    static_configs:
      - targets: ["gateway:9100", "segmentation:9100", "mesh:9100", "geometry:9100"]
  - job_name: triton
    static_configs:
      - targets: ["triton:8002"]
