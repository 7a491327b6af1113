"""The table, the bucket and the secrets. Nothing outside this package touches them.

Others pass a `Write` from the store that built it to `Store.commit` or to a completion.
They hand a `Key` or a `Row` back to the store that it came from, and never look inside it.
"""

from spapi_inbox.store.table import Key, Row, Write

__all__ = ["Key", "Row", "Write"]
