"""The Lambda entry points."""

import gc

# Imports make many objects and no garbage, and looking for some is 7% of a cold start.
# `Services.in_lambda` turns collection on again.
gc.disable()
