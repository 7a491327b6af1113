"""What an operator does with subscriptions: read what is live, apply the settings, unsubscribe."""
