"""What comes before the first deploy: the application's credentials and the settings file."""
