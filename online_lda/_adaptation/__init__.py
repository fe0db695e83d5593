"""Following a changing stream: repeats, the document memory, trials and refinement."""
