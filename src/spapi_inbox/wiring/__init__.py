"""Where clients, stores and kinds are put together, for the functions and the commands."""
