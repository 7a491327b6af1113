"""Following the copy: every record once, then each that changes, with no gap."""
