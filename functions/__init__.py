"""The Lambda entry points."""

import gc

# Imports make many objects and no garbage. At the default threshold, looking for some is 7% of a
# cold start.
gc.set_threshold(50_000)
