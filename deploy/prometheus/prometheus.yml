global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: trainer # trainer and cluster-trainer both have this DNS name
    dns_sd_configs:
      - {names: [trainer], type: A, port: 9464, refresh_interval: 10s}
  - job_name: api
    static_configs:
      - targets: ["api:9464"]
  - job_name: scorer # this DNS name has an address for each replica
    dns_sd_configs:
      - {names: [scorer], type: A, port: 9464, refresh_interval: 10s}
