"""Sweeps: find what no notification announced. They only mark."""
