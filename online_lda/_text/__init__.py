"""From raw text to terms, and the vocabulary that gives terms their rows in the model."""
