"""The table, the bucket and the secrets. Nothing outside this package touches them.

Others pass a `Write` from the store that built it to `Store.commit` or to a completion.
"""

from spapi_inbox.store.table import Write

__all__ = ["Write"]
