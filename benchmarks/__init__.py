"""spapi-inbox beside the usual design. `docs/performance.md` has the figures and the method."""
