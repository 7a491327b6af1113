"""The errors that people see, classed by what they can do about each."""


class Problem(Exception):
    """An expected failure. The message names the cause and, if it can, the fix.

    With no subclass, it is something in the setup or the state that the user must put right.
    """


class BadInput(Problem):
    """An argument is malformed or out of range."""


class NotFound(Problem):
    """What was asked for does not exist."""


class CursorExpired(Problem):
    """The change log can no longer go on from this cursor. The follower must start again."""


class Conflict(Problem):
    """What was asked for would clash with the present state."""


class Unavailable(Problem):
    """A service is down or out of quota. The user made no mistake, and can try again later."""
