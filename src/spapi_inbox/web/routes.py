"""Every route. Reading and managing are served by separate functions, with separate roles."""

from collections.abc import Sequence

from spapi_inbox.admin.queries.registry import spec_of
from spapi_inbox.admin.triage.health import HealthReport
from spapi_inbox.reconcile.kind import AnyKind
from spapi_inbox.web import changes, feeds, sellers
from spapi_inbox.web.operation import Operation
from spapi_inbox.web.paging import dumps
from spapi_inbox.web.records import RecordRoutes

HEALTH = Operation(
    id="getHealth",
    method="GET",
    path="/v1/health",
    summary="Whether the copy can be trusted, and if not, why not. The status is 200 either way.",
    run=lambda call: dumps(call.inbox.health().as_dict()),
    answer=HealthReport,
)


def operations(kinds: Sequence[AnyKind]) -> list[Operation]:
    records = [each for kind in kinds for each in RecordRoutes(spec_of(kind)).operations()]
    return [*records, changes.follow(kinds), *feeds.OPERATIONS, *sellers.OPERATIONS, HEALTH]


def reading(kinds: Sequence[AnyKind]) -> list[Operation]:
    return [each for each in operations(kinds) if each.method == "GET"]


def managing(kinds: Sequence[AnyKind]) -> list[Operation]:
    return [each for each in operations(kinds) if each.method != "GET"]
