"""Every route. Reading and managing are served by separate functions, with separate roles."""

import json
from collections.abc import Sequence

from spapi_inbox.admin.triage.health import HealthReport
from spapi_inbox.reconcile.kind import AnyKind
from spapi_inbox.web.operation import Operation

HEALTH = Operation(
    id="getHealth",
    method="GET",
    path="/v1/health",
    summary="Whether the copy can be trusted, and if not, why not. The status is 200 either way.",
    run=lambda call: json.dumps(call.inbox.health().as_dict()),
    answer=HealthReport,
)


def reading(kinds: Sequence[AnyKind]) -> list[Operation]:
    return [HEALTH]


def managing(kinds: Sequence[AnyKind]) -> list[Operation]:
    return []
