"""What any part may use: time, errors, telemetry and the function's environment."""
