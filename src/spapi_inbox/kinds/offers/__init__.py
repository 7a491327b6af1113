"""Offers: who has the Buy Box on each of a seller's products, and at what prices."""
