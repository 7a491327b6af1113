"""The Sellers API: where a token's seller sells."""

from spapi_inbox.amazon.client import Client
from spapi_inbox.amazon.errors import NoUsableAnswer
from spapi_inbox.domain.quota import Operation
from spapi_inbox.runtime.shapes import objects

PARTICIPATIONS = Operation("getMarketplaceParticipations", 0.016, 15)


def participating_marketplaces(client: Client) -> set[str]:
    answer = client.call(PARTICIPATIONS, "GET", "/sellers/v1/marketplaceParticipations")
    if not isinstance(answer.get("payload"), list):
        raise NoUsableAnswer(f"{PARTICIPATIONS.name} answered with no list of marketplaces")
    found = set()
    for entry in objects(answer["payload"]):
        match entry:
            case {"marketplace": {"id": str(id)}, "participation": {"isParticipating": True}}:
                found.add(id)
    return found
