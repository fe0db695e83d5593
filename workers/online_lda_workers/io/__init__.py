"""Sources and sinks of records (files, pipes and Kafka), and the handling of bad records."""
