"""What any command needs as a process: logging, signals, retries and a metrics port."""
