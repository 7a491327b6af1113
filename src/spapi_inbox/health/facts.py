from spapi_inbox.wiring.health import count_queues as count_queues
