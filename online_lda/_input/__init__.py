"""From files and messages to documents."""
