"""A trained model: its topics and labels, and the scoring of documents."""
