"""Feed and report documents, and the short-lived links that they are fetched from."""

import gzip
import random
from dataclasses import dataclass

from spapi_inbox.local.simulator.wire import Call, Response, answer, new_uuid, not_found
from spapi_inbox.runtime.clock import MINUTE

_LINK_LIFETIME = 5 * MINUTE
_DENIED = b"<Error><Code>AccessDenied</Code><Message>Request has expired</Message></Error>"


@dataclass(frozen=True)
class _Document:
    content: bytes
    headers: dict[str, str]
    compressed: bool


class Downloads:
    def __init__(self, chance: random.Random) -> None:
        self._chance = chance
        self._documents: dict[tuple[str, str], _Document] = {}  # By seller and document id.
        self._links: dict[str, tuple[_Document, float]] = {}

    def store(
        self,
        seller_id: str,
        content: bytes,
        content_type: str,
        *,
        compress: bool,
        encoded: bool = False,
    ) -> str:
        """`encoded` also declares the compression to HTTP, so that clients undo it unasked."""
        document_id = f"amzn1.tortuga.4.{new_uuid(self._chance)}"
        content = gzip.compress(content, 1, mtime=0) if compress else content
        headers = {"Content-Type": content_type}
        if compress and encoded:
            headers["Content-Encoding"] = "gzip"
        self._documents[seller_id, document_id] = _Document(content, headers, compress)
        return document_id

    def link(self, call: Call) -> Response:
        """getFeedDocument and getReportDocument, which differ only in the name of the id."""
        ((name, document_id),) = call.path.items()
        document = self._documents.get((call.seller_id, document_id))
        if document is None:
            raise not_found("The document")
        key = new_uuid(self._chance)
        self._links[key] = document, call.now + _LINK_LIFETIME
        url = f"{call.origin}/downloads/{key}?X-Amz-Expires={_LINK_LIFETIME}"
        compression = {"compressionAlgorithm": "GZIP"} if document.compressed else {}
        return answer({name: document_id, "url": url} | compression)

    def download(self, call: Call) -> Response:
        document, expires_at = self._links.get(call.path["key"], (None, 0))
        if document is None or call.now > expires_at:
            return Response(403, {"Content-Type": "application/xml"}, _DENIED)
        return Response(200, dict(document.headers), document.content)
