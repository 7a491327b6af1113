"""Watches every write, request and acknowledgement, and notes the first promise that is broken.

It reads raw rows and asks the simulator. It uses none of the code that it judges.
"""

import json
import logging
import re
import traceback
import zlib
from collections import Counter, defaultdict
from contextlib import contextmanager
from urllib.parse import parse_qs, unquote, urlsplit

from botocore.exceptions import BotoCoreError, ClientError
from greenlet import getcurrent

from spapi_inbox.local.simulator import version_of

NOTHING_LOST = "1. Nothing acknowledged is lost"
ONCE_ONLY = "2. Once only"
NEVER_BACKWARDS = "3. A listing never goes backwards"
NO_FALSE_DELETION = "4. No false deletion and no placeholder"
CONVERGENCE = "5. Convergence"
ISOLATION = "6. Isolation"
SECRETS = "7. Secrets"
PUBLISHED = "Every change is published"
NO_BUG = "Only faults cause errors"

# How refresh tokens, access tokens and client secrets begin, also when URL-encoded.
CANARY = re.compile(r"Atz[ar](\||%7C)|oa2-cs")
LEFT_BY_A_FAILURE = ("generation", "applied_generation", "revision", "state", "digest")
ATTEMPTS_BEFORE_FAILED = 8


class Broken(AssertionError):
    def __init__(self, promise, detail):
        super().__init__(f"{promise}: {detail}")
        self.promise = promise


class Promises:
    """A listing's key here is (seller, marketplace id, SKU)."""

    def __init__(self, cloud):
        self.broken = None
        self.recorded = Counter()  # writes of an inbox row, by notification id
        self.removed = Counter()  # and how often expiry has removed it
        self.copy = {}  # by key: (state, version)
        self._cloud = cloud
        self._datasets = cloud.services.settings.datasets
        self._expected = {}  # by message: (notification id, outcome, what it must mark)
        self._held = set()
        self._marks = defaultdict(Counter)  # by notification id, then key
        self._moves = Counter()  # marks and saves, by key
        self._first_404_at = {}  # by key, since it was last saved as present
        self._changes = {}  # by (key, revision): the version after it, or None if deleted
        self._imports = set()  # those of them that need no event
        self._imported_at = {}  # when the first full sweep finished, by seller and marketplace

    def require(self, holds, promise, *detail):
        """Noted, not raised: the code under test would catch it."""
        if not holds and self.broken is None:
            self.broken = Broken(promise, " ".join(map(str, detail)))
            self._cloud.chaos.note("BROKEN", self.broken)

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

    # Requests.

    def sent(self, url):
        """Note, on the job that sends a read, how far each of its keys had got by then."""
        parts, job = urlsplit(url), vars(getcurrent())
        _, listings, path = parts.path.partition("/listings/2021-08-01/items/")
        if not listings:
            return lambda response: response
        query = parse_qs(parts.query)
        seller, _, alone = path.partition("/")
        skus = [unquote(alone)] if alone else query.get("identifiers", [""])[0].split(",")
        keys = [(seller, query["marketplaceIds"][0], sku) for sku in skus]
        for key in keys:
            job.setdefault("moves_when_sent", {}).setdefault(key, self._moves[key])

        def answered(response):
            if alone and response.status == 404:
                job.setdefault("not_found", set()).update(keys)
                self._first_404_at.setdefault(keys[0], self._cloud.clock.now())
            return response

        return answered

    # Writes.

    def written(self, old, new):
        if not new:
            return
        body = self._body(new)
        self.no_secret(new["pk"], f"{[v for v in new.values() if isinstance(v, str)]}{body}")
        kind, _, rest = new["pk"].partition("#")
        if kind == "inbox" and not old:
            self.recorded[rest] += 1
        elif kind == "inbox":
            self.require(self._body(old) == body, ONCE_ONLY, "the record of", rest, "was replaced")
        elif kind == "hold":
            self._held.add(new["notification_id"])
        elif kind == "results" and new["sk"].startswith("sweep#"):
            scope = rest.partition("/")[0], new["sk"].removeprefix("sweep#")
            self._imported_at.setdefault(scope, self._cloud.clock.now())
        elif kind == "work":
            what, marketplace, name = new["sk"].split("#", 2)
            self._work_written(what, (rest.partition("/")[0], marketplace, name), old, new)
        elif kind == "listing":
            key = rest.partition("/")[0], *new["sk"].split("#", 1)
            self._listing_written(key, new, json.loads(body))

    def _work_written(self, what, key, old, new):
        job = vars(getcurrent())
        failed = new.get("attempts", 0) > ATTEMPTS_BEFORE_FAILED
        self.require(not failed, ISOLATION, "passing faults made", what, key, "fail")
        marked = new["generation"] > old.get("generation", 0)
        saved = new["revision"] > old.get("revision", new["revision"])
        if marked and (id := job.get("notification_id")):
            self._marks[id][key] += 1
            once = self._marks[id][key] <= 1 + self.removed[id]
            self.require(once, ONCE_ONLY, id, "marked", key, "again")
        if what.endswith("sweep"):
            self.require("due_pk" in new, CONVERGENCE, "the next", what, "of", key, "is not set")
        if what != "listing":
            return
        if "read_at" in new and not marked and new["read_at"] > old.get("read_at", 0):
            then = job.get("moves_when_sent", {}).get(key)
            self.require(then == self._moves[key], NEVER_BACKWARDS, key, "saved an overtaken read")
            saved = True
        elif not marked:
            changed = [name for name in LEFT_BY_A_FAILURE if old.get(name) != new.get(name)]
            self.require(not changed, NO_FALSE_DELETION, "with no answer,", key, "lost", changed)
        if new["generation"] > new.get("applied_generation", 0):
            self.require("due_pk" in new, NO_FALSE_DELETION, key, "is dirty and not pending")
        self._moves[key] += marked or saved

    def _listing_written(self, key, row, item):
        history, state = self._cloud.amazon.history(*key), row["state"]
        was, had = self.copy.get(key, (None, 0))
        real = [v for v in history if not v.deleted and v.version == _version(item)]
        genuine = real and real[0].document(self._datasets) == item
        self.require(genuine, NO_FALSE_DELETION, key, "holds what Amazon never showed")
        version = _version(item)
        self.require(version >= had, NEVER_BACKWARDS, key, "went from", had, "to", version)
        if state == "present":
            self._first_404_at.pop(key, None)
        else:
            told = key in vars(getcurrent()).get("not_found", ())
            self.require(told, NO_FALSE_DELETION, key, "is", state, "without a 404")
            self.require(version == had, NO_FALSE_DELETION, key, "lost its last copy")
        if state == "deleted":
            now = self._cloud.clock.now()
            waited = now - self._first_404_at.get(key, now) >= 600
            self.require(was == "missing" and waited, NO_FALSE_DELETION, key, "went too soon")
            gone = any(each.deleted for each in history[had:])
            self.require(gone, NO_FALSE_DELETION, key, "was never deleted at Amazon")
        self.copy[key] = state, version
        if (state == "deleted", version) != (was == "deleted", had):
            self._changes[key, row["revision"]] = None if state == "deleted" else version
            imported_at = self._imported_at.get(key[:2], float("inf"))
            if was is None and history[0].changed_at <= imported_at:
                self._imports.add((key, row["revision"]))

    def _body(self, row):
        packed = row.get("body") or self._cloud.aws.s3.objects.get(row.get("body_object"))
        return zlib.decompress(packed).decode() if packed else ""

    # At the end.

    def differences(self, keys, spared_sku=None):
        """The listings whose copy is not Amazon's newest version, or that still wait for a read."""
        found = []
        for key in keys:
            truth, (state, version) = (
                self._cloud.amazon.listing(*key),
                self.copy.get(key, (None, 0)),
            )
            right = (state, version) == ("present", truth.version)
            if not (state in (None, "deleted") if truth.deleted else right):
                found.append((key, state, version, "Amazon has", truth.version))
        sellers = {key[0] for key in keys}
        return found + [
            (*place, "is dirty")
            for place, row in self._cloud.aws.dynamodb.rows.items()
            if row.get("generation", 0) > row.get("applied_generation", 0)
            and place[0][len("work#") :].partition("/")[0] in sellers
            and place[1].rpartition("#")[2] != spared_sku
        ]

    def check_events(self):
        changes, noted, feeds = set(), set(), set()
        for entry in self._cloud.aws.events.entries:
            self.no_secret("an event", entry["Detail"])
            detail = json.loads(entry["Detail"])
            noted.add(detail.get("notification_id"))
            feeds.add(detail.get("feed_id"))
            if entry["DetailType"] == "Listing Changed":
                key = detail["seller_id"], detail["marketplace_id"], detail["sku"]
                changes.add(change := (key, detail["revision"]))
                self.require(change in self._changes, PUBLISHED, change, "never happened")
                deleted = self._changes.get(change) is None
                self.require(deleted == ("deleted" in detail["changes"]), PUBLISHED, detail)
        silent = self._changes.keys() - changes - self._imports
        self.require(not silent, PUBLISHED, "no event for", sorted(silent))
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


def _version(item):
    try:
        return version_of(item)
    except (ValueError, LookupError):
        return 0
