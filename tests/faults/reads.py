"""Every listings request and its answer, as seen on the wire."""

from collections import defaultdict
from itertools import count
from typing import NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

from greenlet import getcurrent


class Read(NamedTuple):
    """What one request showed of one listing."""

    order: int  # of its sending, among all requests and writes
    sent_at: float
    single: bool
    item: dict | None  # None for a 404, or for a search that left it out


class Reads:
    def __init__(self, clock):
        self.of = defaultdict(list)  # by key, in the order of the answers
        self.refused = set()  # (seller, marketplace id) whose last answer was 400 or 403
        self.next_order = count(1).__next__
        self._clock = clock

    def sent(self, url):
        """Returns the function to call with the response, as soon as Amazon has made it."""
        parts = urlsplit(url)
        _, listings, path = parts.path.partition("/listings/2021-08-01/items/")
        if not listings:
            return lambda response: response
        query = parse_qs(parts.query)
        seller, _, alone = path.partition("/")
        scope = seller, query["marketplaceIds"][0]
        named = [unquote(alone)] if alone else query.get("identifiers", [""])[0].split(",")
        order, sent_at = self.next_order(), self._clock.now()

        def answered(response):
            if response.status in (400, 403):
                self.refused.add(scope)
            elif response.status in (200, 404):
                self.refused.discard(scope)
                for sku, item in _items(response, named, single=bool(alone)).items():
                    read = Read(order, sent_at, bool(alone), item)
                    self.of[*scope, sku].append(read)
                    vars(getcurrent()).setdefault("reads", {})[*scope, sku] = read
            return response

        return answered

    def being_saved(self, key):
        """The read behind a write: the last that the writing job made of this key, if any."""
        return vars(getcurrent()).get("reads", {}).get(key)


def _items(response, named, single):
    """By SKU. An answer that is malformed shows nothing."""
    absent = dict.fromkeys(filter(None, named))
    if response.status == 404:
        return absent
    try:
        body = response.json()
        if single:
            return {body["sku"]: body}
        return absent | {item["sku"]: item for item in body["items"]}
    except (ValueError, KeyError):
        return {}
