"""How a model follows a changing stream: repeats, remembered documents and trials."""
