"""The error that people see."""


class Problem(Exception):
    """Something the user can put right. The message names the cause and, if it can, the fix."""
