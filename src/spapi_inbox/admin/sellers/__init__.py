"""Adding, pausing, resuming and removing sellers."""
