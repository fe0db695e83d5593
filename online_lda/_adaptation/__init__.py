"""How a model follows its stream: repeats, remembered documents, and models fitted to them."""
