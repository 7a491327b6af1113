"""Finding out what became of a notification, and putting it right."""
