"""Saving and loading models: the file format, and the stores that hold the files."""
