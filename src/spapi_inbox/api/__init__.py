"""The Python API. The commands and the console are built on it."""
