"""What a message says, whoever sent it: pure rules, shared by ingest and `explain`."""
