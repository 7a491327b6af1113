"""Watches every write, request and acknowledgement, and notes the first promise that is broken.

It reads raw rows and asks the simulator. Of the code that it judges, it only asks for the verdict.
"""

import json
import logging
import re
import traceback
from collections import Counter, defaultdict
from contextlib import contextmanager

from botocore.exceptions import BotoCoreError, ClientError
from greenlet import getcurrent

from tests.faults import rows
from tests.faults.broken import (
    CONVERGENCE,
    ISOLATION,
    NO_BUG,
    NO_FALSE_DELETION,
    NOTHING_LOST,
    ONCE_ONLY,
    PUBLISHED,
    SECRETS,
    Broken,
)
from tests.faults.copies import Copies
from tests.faults.listing_events import ListingEvents
from tests.faults.reads import Reads
from tests.faults.verdicts import Verdicts

# How refresh tokens, access tokens and client secrets begin, also when URL-encoded.
CANARY = re.compile(r"Atz[ar](\||%7C)|oa2-cs")
ATTEMPTS_BEFORE_FAILED = 8


class Promises:
    """A listing's key here is (seller, marketplace id, SKU)."""

    def __init__(self, cloud):
        self.broken = None
        self.recorded = Counter()  # writes of an inbox row, by notification id
        self.removed = Counter()  # and how often expiry has removed it
        self.work = {}  # by (kind, key)
        self.reads = Reads(cloud.clock)
        self.copies = Copies(cloud, self.reads, self.require)
        self.verdicts = Verdicts(cloud, self)
        self.others = None  # watches the other kinds, if they are on
        self._events = ListingEvents(cloud.amazon, self.require)
        self._cloud = cloud
        self._expected = {}  # by message: (notification id, outcome, what it must mark)
        self._held = set()
        self._marks = defaultdict(Counter)  # by notification id, then key
        self._imported_at = {}  # when the first full sweep finished, by seller and marketplace

    def require(self, holds, promise, *detail):
        """Returns `holds`. A breach is not raised, as the code under test would catch it."""
        if not holds and self.broken is None:
            self.broken = Broken(promise, " ".join(map(str, detail)))
            self._cloud.chaos.note("BROKEN", self.broken)
        return holds

    def no_secret(self, place, text):
        self.require(not CANARY.search(text), SECRETS, "one is in", place)

    # Messages.

    def expect(self, body, id, outcome, subject=None):
        """`outcome` is read, note, hold or reject. None in `subject` stands for any marketplace."""
        self._expected[body] = id, outcome, subject

    def is_junk(self, body):
        return self._expected[body][1] == "reject"

    def acknowledged(self, body):
        id, outcome, subject = self._expected[body]
        kept = id in self._held if outcome == "hold" else self.recorded[id]
        self.require(kept, NOTHING_LOST, id, "was acknowledged with no row")
        if subject:
            seller, marketplace, name = subject
            marked = any(
                (s, n) == (seller, name) and marketplace in (None, m) for s, m, n in self._marks[id]
            )
            self.require(marked, NOTHING_LOST, id, "was acknowledged and never marked", subject)

    # Writes.

    def written(self, old, new):
        if self.others:
            self.others.written(old, new)
        if not new:
            return
        bucket = self._cloud.aws.s3.objects
        body = rows.body_of(new, bucket)
        self.no_secret(new["pk"], f"{[v for v in new.values() if isinstance(v, str)]}{body}")
        match row := rows.meaning_of(new, body):
            case rows.InboxRow(id) if old:
                kept = rows.body_of(old, bucket) == body
                self.require(kept, ONCE_ONLY, "the record of", id, "was replaced")
            case rows.InboxRow(id):
                self.recorded[id] += 1
            case rows.HoldRow(id):
                self._held.add(id)
            case rows.FinishedSweep(scope):
                self._imported_at.setdefault(scope, self._cloud.clock.now())
                self.verdicts.importing.discard(scope)
            case rows.WorkRow():
                self._work_written(self.work.get((row.kind, row.key)), row)
            case rows.ListingRow():
                self._listing_written(row)

    def _work_written(self, old, new):
        kind, key = new.kind, new.key
        self.work[kind, key] = new
        failed = new.attempts > ATTEMPTS_BEFORE_FAILED
        self.require(not failed, ISOLATION, "passing faults made", kind, key, "fail")
        marked = not old or new.marks > old.marks
        if marked and (id := vars(getcurrent()).get("notification_id")):
            self._marks[id][key] += 1
            once = self._marks[id][key] <= 1 + self.removed[id]
            self.require(once, ONCE_ONLY, id, "marked", key, "again")
        if kind.endswith("sweep"):
            self.require(new.pending, CONVERGENCE, "the next", kind, "of", key, "is not set")
        if kind != "listing":
            return
        if marked:
            self.copies.marked(key)
        elif new.read_at > old.read_at:
            self.copies.accepted(key, clean=not new.dirty)
        else:
            kept = (new.marks, new.learned) == (old.marks, old.learned)
            self.require(kept, NO_FALSE_DELETION, "with no answer,", old, "became", new)
        self.require(new.pending or not new.dirty, NO_FALSE_DELETION, key, "is dirty, not pending")

    def _listing_written(self, row):
        key, old = row.key, self.copies.of.get(row.key)
        if self.copies.written(key, row.state, row.item):
            self._cloud.chaos.count("a false answer is believed, within the limits", key)
        if not self.broken:
            created_at = self._cloud.amazon.history(*key)[0].changed_at
            imported = not old and created_at <= self._imported_at.get(key[:2], created_at)
            self._cloud.chaos.note("the copy is", key, row.state, self.copies.of[key].version)
            self._events.saved(key, row.revision, old, self.copies.of[key], imported)

    # At the end.

    def differences(self, keys, spared_sku=None):
        """The listings whose copy is not Amazon's newest version, or that still wait for a read."""
        found = []
        for key in keys:
            truth, copy = self._cloud.amazon.listing(*key), self.copies.of.get(key)
            if truth.deleted:
                right = not copy or copy.state == "deleted"
            else:
                right = copy and copy.whole and copy[:2] == ("present", truth.version)
            if not right:
                found.append((key, copy and copy[:2], "Amazon has", truth.version))
        found += self.others.differences() if self.others else []
        sellers = {key[0] for key in keys}
        return found + [
            (work.kind, work.key, "is dirty")
            for work in self.work.values()
            if work.dirty and work.key[0] in sellers and work.key[2] != spared_sku
        ]

    def check_events(self):
        changes, noted, feeds = [], set(), set()
        for entry in self._cloud.aws.events.entries:
            self.no_secret("an event", entry["Detail"])
            detail = json.loads(entry["Detail"])
            noted.add(detail.get("notification_id"))
            feeds.add(detail.get("feed_id"))
            if entry["DetailType"] == "Listing Changed":
                changes.append(detail)
        self._events.check(changes)
        for id, outcome, subject in self._expected.values():
            self.require((id in noted) == (outcome == "note"), PUBLISHED, outcome, id)
            if subject and subject[1] == "":
                self.require(subject[2] in feeds, PUBLISHED, "no event for feed", subject)

    @contextmanager
    def reading_the_log(self):
        log, handler = logging.getLogger("spapi-inbox"), logging.Handler()
        handler.emit = self._logged
        before = log.level, log.propagate, log.handlers
        log.propagate, log.handlers = False, [handler]
        log.setLevel(logging.DEBUG)
        try:
            yield
        finally:
            level, log.propagate, log.handlers = before
            log.setLevel(level)

    def _logged(self, record):
        error = record.exc_info and record.exc_info[1]
        self.no_secret("the log", f"{vars(record)} {error}")
        if error and not isinstance(error, ClientError | BotoCoreError):
            self.require(False, NO_BUG, *traceback.format_exception(error))
