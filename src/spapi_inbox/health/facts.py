from spapi_inbox.health.sources import Queues as Queues
from spapi_inbox.wiring.health import count_queues as count_queues
