"""The promises by name, and the error for one that is broken."""

NOTHING_LOST = "1. Nothing acknowledged is lost"
ONCE_ONLY = "2. Once only"
NEVER_BACKWARDS = "3. A record never goes backwards"
NO_FALSE_DELETION = "4. No false deletion and no placeholder"
CONVERGENCE = "5. Convergence"
ISOLATION = "6. Isolation"
SECRETS = "7. Secrets"
OK_MEANS_OK = "8. ok means ok"
FOLLOWER_MISSES_NOTHING = "9. A follower misses nothing"
PUBLISHED = "Every change is published"
TRUE_EVENTS = "An event describes a change that Amazon made"
NO_BUG = "Only faults cause errors"


class Broken(AssertionError):
    def __init__(self, promise, detail):
        super().__init__(f"{promise}: {detail}")
        self.promise = promise

    def matches(self, promise, saying):
        return promise == self.promise and saying in str(self)
