"""One query layer for every kind of record. Commands, Python, HTTP and the console share it."""
