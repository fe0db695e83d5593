apiVersion: 1
providers:
  - name: online-lda
    type: file
    options: {path: /etc/grafana/dashboards}
