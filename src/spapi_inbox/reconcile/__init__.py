"""The reconciler: does the due work of one lane."""
