"""The table and the bucket: one module for each kind of row."""
