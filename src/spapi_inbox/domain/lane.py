"""A lane: one seller in one SP-API region. The unit of credentials, quota, lease and pause."""

import json
from dataclasses import dataclass
from enum import StrEnum

from spapi_inbox.runtime.clock import DAY

# Each time a lane or a marketplace is added again, new keys start this much higher. So a consumer
# never takes a new event for an old one, and a ticket from before the erasure matches nothing.
REVISIONS_PER_REGISTRATION = 10**9
AUTHORISED_FOR = 365 * DAY  # then a public application's seller must authorise it again


class Status(StrEnum):
    """What the operator last asked for."""

    ACTIVE = "active"
    PAUSED = "paused"
    REMOVED = "removed"


class Fault(StrEnum):
    """Why a lane has paused itself. It probes slowly and resumes alone."""

    APPLICATION = "application"  # the client id or secret is wrong or has expired
    TOKEN = "token"  # the seller's refresh token is missing or revoked
    ROLE = "role"  # the token may not read this seller's listings
    OUTAGE = "outage"  # Amazon is not answering


def lane_id(seller_id: str, region: str) -> str:
    return f"{seller_id}/{region}"


def lanes_prefix(seller_id: str | None) -> str:
    """How a seller's lane ids begin. None is every seller; "", as from an unset variable, none."""
    return "" if seller_id is None else lane_id(seller_id, "")


def seller_of(lane: str) -> str:
    return lane.partition("/")[0]


@dataclass(frozen=True)
class Lane:
    seller_id: str
    region: str
    marketplace_ids: tuple[str, ...]
    status: Status
    added_at: float
    first_revision: int = 0
    fault: Fault | None = None
    fault_detail: str | None = None
    resume_at: float = 0  # with a fault: when the next probe is due
    retried_at: float = 0  # when an operator last cut that wait short
    pace: str = "{}"  # what the last worker learned about Amazon's quota
    deletions_confirmed_at: float = 0  # listings missing since before this may be deleted
    closed_marketplace_ids: tuple[str, ...] = ()  # Amazon refuses these and answers for others
    removed_marketplace_ids: tuple[str, ...] = ()  # by an operator, and not added again since
    added_again: tuple[str, ...] = ()  # `<marketplace id>:<time>`, for those that were removed
    authorised_at: float = 0  # when it got its token; release 0.1 did not store it
    code_digest: str | None = None  # of its latest OAuth code: only public applications get one
    # `fault` and `closed_marketplace_ids` are about the essential kind. These are about the others.
    kind_faults: str = "{}"  # JSON: each paused kind's fault and its detail
    closed_for_kinds: tuple[str, ...] = ()  # `<kind>:<marketplace id>`

    @property
    def paused_kinds(self) -> dict[str, tuple[Fault, str]]:
        found = json.loads(self.kind_faults)
        return {kind: (Fault(fault), detail) for kind, (fault, detail) in found.items()}

    @property
    def id(self) -> str:
        return lane_id(self.seller_id, self.region)

    def added_again_at(self, marketplace_id: str) -> float:
        """When a removed marketplace was last registered again, or 0."""
        entries = (entry.partition(":") for entry in self.added_again)
        return max((float(at) for id, _, at in entries if id == marketplace_id), default=0)

    def reauthorise_by(self, *, public: bool) -> float | None:
        """When Amazon ends the authorisation. `public` is what the settings say."""
        if self.status is Status.REMOVED or not (public or self.code_digest):
            return None
        return (self.authorised_at or self.added_at) + AUTHORISED_FOR

    def may_run(self, now: float) -> bool:
        return self.status is Status.ACTIVE and now >= self.resume_at
