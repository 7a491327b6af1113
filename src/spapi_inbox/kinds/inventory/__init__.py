"""FBA stock: one record for each marketplace and SKU."""
