"""Amazon SP-API notifications in, a trustworthy copy of every listing out."""
