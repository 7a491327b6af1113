"""The usual design, to measure against. It shares no code with spapi-inbox."""
