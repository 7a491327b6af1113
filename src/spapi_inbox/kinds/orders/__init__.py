"""Orders: one record for each order id, with nothing about the buyer."""
