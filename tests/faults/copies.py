"""Promises 3 and 4: which answers may replace or delete the copy of a listing."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from spapi_inbox.local.simulator import version_of
from tests.faults.broken import NEVER_BACKWARDS, NO_FALSE_DELETION
from tests.faults.reads import Read

# In seconds, as docs/promises.md gives them.
WORSE_ANSWER_LASTS = 300
UNWITNESSED_ANSWER_LASTS = 86_400
WITNESSES = 3
RECENT_CHANGE = 3600
SECOND_404_AFTER = 600
PROOF_TAKES = 480
# A key counts as hot if it has been read this often of late.
HOT_READS, HOT_WITHIN = 5, 900


class Copy(NamedTuple):
    state: str
    version: int  # of the listing at Amazon
    item: dict
    whole: bool  # false if it is a partial answer
    read: Read  # the last one that changed its state or content


class Copies:
    def __init__(self, cloud, reads, require):
        self.of = {}  # by key
        self.confirmed_at = 0  # when the operator last confirmed deletions
        self._cloud = cloud
        self._reads = reads
        self._require = require
        self._datasets = cloud.services.settings.datasets
        self._last_mark = {}  # the order of each key's last mark
        self._saves = defaultdict(lambda: [0])  # the orders of each key's accepted reads

    def marked(self, key):
        self._last_mark[key] = self._reads.next_order()

    def accepted(self, key, clean):
        """A read was accepted, whether or not it changed the copy."""
        read = self._reads.being_saved(key)
        if not self._require(read, NO_FALSE_DELETION, key, "was completed with no answer"):
            return
        self._require(read.order > self._saves[key][-1], NEVER_BACKWARDS, key, "was overtaken")
        if read.order < self._last_mark[key]:
            self._require(not clean, NEVER_BACKWARDS, key, "is clean by a read before its mark")
            self._cloud.chaos.count("a superseded read of a hot key is saved", key)
        self._saves[key].append(self._reads.next_order())

    def written(self, key, state, item):
        """Check a new copy. Returns whether it is false, and yet rightly believed."""
        old, read = self.of.get(key), self._reads.being_saved(key)
        if not self._require(read, NO_FALSE_DELETION, key, "was written with no answer"):
            return False
        later = not old or read.order > old.read.order
        self._require(later, NEVER_BACKWARDS, key, "replaced a later read")
        if state == "present":
            return self._shown(key, old, read, item)
        told = read.single and read.item is None
        self._require(told, NO_FALSE_DELETION, key, "is", state, "without a 404")
        if self._require(old and item == old.item, NO_FALSE_DELETION, key, "lost its last copy"):
            if state == "deleted":
                self._deleted(key, old, read)
            self.of[key] = old._replace(state=state, read=read)
        return False

    def _shown(self, key, old, read, item):
        history = self._cloud.amazon.history(*key)
        had = old.version if old else 1
        version = version_of(item) if item.get("summaries") else had
        shown = history[version - 1].document(self._datasets)
        partial = [{"sku": key[2], "summaries": each} for each in (shown["summaries"], [])]
        genuine = item == read.item and item in (shown, *partial)
        self._require(genuine, NO_FALSE_DELETION, key, "holds what Amazon never showed")
        self.of[key] = Copy("present", version, item, item == shown, read)

        revives = old and old.state == "deleted"
        self._require(read.single or not revives, NEVER_BACKWARDS, key, "was revived by a search")
        restored = any(each.deleted for each in history[had:version])
        backwards = version < had or (revives and not restored)
        if old and (_is_older(item, old.item) or _is_less_complete(item, old.item)):
            sure = self._seen_before(key, read, WORSE_ANSWER_LASTS)
            self._require(sure, NEVER_BACKWARDS, key, "took a worse answer that had not lasted")
            sure = self._witnessed(key, read, old.item) or self._seen_before(
                key, read, UNWITNESSED_ANSWER_LASTS
            )
            self._require(sure, NEVER_BACKWARDS, key, "took a worse answer with no witness")
        elif not old and item != shown:
            sure = self._seen_before(key, read) or self._settles_hot_key(key, read)
            self._require(sure, NO_FALSE_DELETION, key, "began as a partial answer, seen once")
        elif backwards and self._undoes_recent_change(old, item):
            sure = self._seen_before(key, read) or self._settles_hot_key(key, read)
            self._require(sure, NEVER_BACKWARDS, key, "undid a recent change on one sighting")
        return bool(backwards or item != shown)

    def _undoes_recent_change(self, old, item):
        recent = self._cloud.clock.now() - old.read.sent_at < RECENT_CHANGE
        return recent and _date(item) <= _date(old.item)

    def _sightings_before(self, key, read):
        """The answers between the last accepted read and this one."""
        start = max(order for order in self._saves[key] if order < read.order)
        return [each for each in self._reads.of[key] if start < each.order < read.order]

    def _seen_before(self, key, read, seconds=0):
        return read.single and any(
            each.item == read.item and read.sent_at - each.sent_at >= seconds
            for each in self._sightings_before(key, read)
        )

    def _witnessed(self, key, read, copy):
        """Whether the answer was repeated, each time after a whole answer for another listing."""
        lost = [
            name for name in copy if copy[name] and not read.item.get(name) and name != "issues"
        ]
        own = [*(each for each in self._sightings_before(key, read) if each.single), read]
        whole = [
            each.order
            for other, reads in self._reads.of.items()
            if other[:2] == key[:2] and other != key
            for each in reads
            if each.single and each.item and all(map(each.item.get, lost))
        ]
        repeats = sum(
            after.item == read.item and any(before.order < order < after.order for order in whole)
            for before, after in pairwise(own)
        )
        return repeats >= WITNESSES

    def _settles_hot_key(self, key, read):
        lately = [each for each in self._reads.of[key] if read.sent_at - each.sent_at < HOT_WITHIN]
        return read.single and len(lately) >= HOT_READS and self._sightings_before(key, read)

    def _deleted(self, key, old, read):
        waited = old.state == "missing" and read.sent_at - old.read.sent_at >= SECOND_404_AFTER
        self._require(waited, NO_FALSE_DELETION, key, "went too soon")
        witnessed = [
            each.sent_at
            for other, reads in self._reads.of.items()
            if other[:2] == key[:2] and other != key
            for each in reads
            if each.single and each.item
        ]
        proved = any(at > old.read.sent_at for at in witnessed) and (
            max(witnessed) - min(witnessed) >= PROOF_TAKES - 60  # the first may be slow to return
        )
        confirmed = self.confirmed_at >= old.read.sent_at
        self._require(proved or confirmed, NO_FALSE_DELETION, key, "was deleted by time alone")
        gone = any(each.deleted for each in self._cloud.amazon.history(*key)[old.version :])
        self._require(gone, NO_FALSE_DELETION, key, "was never deleted at Amazon")


def _date(item, name="lastUpdatedDate"):
    """Amazon's dates sort as text."""
    return item["summaries"][0][name] if item["summaries"] else ""


def _is_older(item, copy):
    recreated = _date(item, "createdDate") > _date(copy, "createdDate")
    return _date(item) < _date(copy) and not recreated


def _is_less_complete(item, copy):
    return any(name not in item for name in copy if copy[name])
