global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: trainer # either of the two answers to this name
    dns_sd_configs:
      - {names: [trainer], type: A, port: 9464, refresh_interval: 10s}
  - job_name: api
    static_configs:
      - targets: ["api:9464"]
  - job_name: scorer # the name has an address for each replica
    dns_sd_configs:
      - {names: [scorer], type: A, port: 9464, refresh_interval: 10s}
