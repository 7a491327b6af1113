"""Lanes, work and records. Nothing here does I/O."""
