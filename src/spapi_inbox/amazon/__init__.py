"""A thin, paced client for the Selling Partner API."""
