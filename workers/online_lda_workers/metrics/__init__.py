"""Prometheus metrics. docs/metrics.md lists them."""
