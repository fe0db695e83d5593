"""The online learner: its state, and the one step that updates it."""
