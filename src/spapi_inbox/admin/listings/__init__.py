"""Finding, exporting and refreshing listings."""
