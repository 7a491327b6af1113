"""Queries and actions, written once. The commands, the console and the Python API call them."""
