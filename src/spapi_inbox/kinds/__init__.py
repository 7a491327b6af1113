"""The kinds of record. Each is a package, and `registry` lists them."""
