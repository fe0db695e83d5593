"""Trends by date, and the report: one HTML page that needs no network."""
