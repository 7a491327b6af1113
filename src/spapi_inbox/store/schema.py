"""The table's shape, shared by the code that uses it and the stack that creates it."""

FORMAT = 1

# Every key, of the table and of both indexes, is a string.
PARTITION_KEY = "pk"
SORT_KEY = "sk"
EXPIRES = "expires"

# Sparse. Pending work by lane, priority and time. Projects keys only.
DUE_INDEX = "due"
DUE_PARTITION_KEY = "due_pk"
DUE_SORT_KEY = "due_sk"

# Sparse. Named lists of rows: the inbox by time, holds, failed work, listings that are not buyable.
LIST_INDEX = "list"
LIST_PARTITION_KEY = "list_pk"
LIST_SORT_KEY = "list_sk"
LIST_ATTRIBUTES = ("seller_id", "type")

# The stream hands the publisher only rows that have this attribute. Its value is a type of
# record, the name of a result, "notification", LANE or CANARY.
ANNOUNCE = "announce"
QUIET = "quiet"  # on a record whose change is logged but makes no event, such as an import
LANE = "lane"
CANARY = "canary"  # makes no event: the publisher acknowledges it, to show that it is running

# Prefixes in the bucket. The first three hold what is too large for an item.
INBOX_PREFIX = "inbox/"  # expires with the inbox
HOLDS_PREFIX = "holds/"
SELLERS_PREFIX = "sellers/"  # listings, feed results and reports
UNPUBLISHED_PREFIX = "aws/lambda/"  # where Lambda's own failure destination writes

HOLD_RETENTION_DAYS = 30
EXPIRING_HOLDS_PREFIX = f"{HOLDS_PREFIX}expiring/"  # release 0.1's bodies are outside it, and stay

REMOVED = "removed"  # announced by the row that stands for a deleted record
PLACED_IN = "placed_in"  # the marketplace of a row whose key has none
