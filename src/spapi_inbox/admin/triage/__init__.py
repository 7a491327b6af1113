"""Finding out what became of a notification, and putting it right: for commands and console."""
