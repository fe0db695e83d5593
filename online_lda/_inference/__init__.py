"""The mathematics. Nothing here logs, saves or reads a clock."""
