"""Requests and responses as the simulator's operations see them."""

import json
import random
import uuid
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Json = dict[str, Any]


class Response(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


def answer(document: object, status: int = 200) -> Response:
    text = json.dumps(document, ensure_ascii=False, separators=(",", ":"))
    body = text.encode(errors="backslashreplace")  # A lone surrogate is sent as its JSON escape.
    return Response(status, {"Content-Type": "application/json"}, body)


def error(status: int, code: str, message: str, details: str = "") -> Response:
    return answer({"errors": [{"code": code, "message": message, "details": details}]}, status)


class Refusal(Exception):
    """Ends an operation with one of SP-API's error answers."""

    def __init__(self, status: int, code: str, message: str, details: str = "") -> None:
        super().__init__(message)
        self.response = error(status, code, message, details)


def invalid(message: str) -> Refusal:
    return Refusal(400, "InvalidInput", message)


def denied(details: str = "") -> Refusal:
    return Refusal(403, "Unauthorized", "Access to requested resource is denied.", details)


def not_found(what: str) -> Refusal:
    return Refusal(404, "NotFound", f"{what} does not exist.")


def new_uuid(chance: random.Random) -> str:
    return str(uuid.UUID(int=chance.getrandbits(128), version=4))


@dataclass
class Call:
    """One request, decoded. The seller and the region are filled in once its token is read."""

    operation: str
    now: float
    origin: str
    region: str | None
    path: dict[str, str]
    query: dict[str, str]
    body: bytes
    seller_id: str = ""
    marketplace_ids: Collection[str] = field(default=(), repr=False)  # Those its token opens.

    @property
    def skus(self) -> list[str]:
        """The SKUs that a listings or inventory call names."""
        if "sellerSku" in self.query:
            return [self.query["sellerSku"]]
        if "sellerSkus" in self.query:
            return self.values("sellerSkus")
        if "sku" in self.path:
            return [self.path["sku"]]
        return self.values("identifiers") if self.query.get("identifiersType") == "SKU" else []

    def values(self, name: str, allowed: Collection[str] | None = None) -> list[str]:
        """A list parameter. It is split after decoding, so an escaped comma splits it too."""
        values = self.query[name].split(",") if self.query.get(name) else []
        if allowed is not None and any(value not in allowed for value in values):
            raise invalid(f"Invalid '{name}' provided.")
        return values

    def choice(self, name: str, allowed: Collection[str], default: str) -> str:
        value = self.query.get(name, default)
        if value not in allowed:
            raise invalid(f"Invalid '{name}' provided.")
        return value

    def number(self, name: str, allowed: range, default: int) -> int:
        return int(self.choice(name, [str(number) for number in allowed], str(default)))

    def json(self, **required: type) -> Json:
        """The body, which must be an object with these members of these types."""
        try:
            body = json.loads(self.body)
        except ValueError:
            body = None
        if not isinstance(body, dict):
            raise invalid("The request body is not a JSON object.")
        for name, kind in required.items():
            if not body.get(name) or not isinstance(body[name], kind):
                raise invalid(f"Invalid or missing '{name}'.")
        return body

    def check_marketplaces(self, marketplace_ids: list[str]) -> None:
        if not marketplace_ids or any(str(m) not in self.marketplace_ids for m in marketplace_ids):
            raise invalid("Invalid 'marketplaceIds' provided.")
