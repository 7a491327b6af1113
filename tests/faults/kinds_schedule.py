"""A schedule with all four kinds on. One may lose every notification, and one may be refused."""

import json
from contextlib import ExitStack
from functools import partial

from spapi_inbox import Inbox
from spapi_inbox.notifications.parse import parse
from spapi_inbox.runtime.clock import MINUTE
from spapi_inbox.wiring import health
from tests.faults.broken import CONVERGENCE, ISOLATION, OK_MEANS_OK
from tests.faults.other_kinds import FACES, OtherKinds
from tests.faults.schedule import MAIN, SETTINGS, US, Schedule

OPERATIONS = {"listing": ("searchListingsItems", "getListingsItem")} | {
    kind: face.operations for kind, face in FACES.items()
}
READ_WITHIN = 6  # seconds from a notification to its record, with no fault of its own kind
SHOWN_WITHIN = 25 * MINUTE


class KindsSchedule(Schedule):
    settings = SETTINGS | {"subscriptions": {face.setting: True for face in FACES.values()}}

    def __init__(self, seed):
        super().__init__(seed)
        self._others = self.promises.others = OtherKinds(self.cloud, MAIN, US)
        self._unannounced = self._rng.choice((*FACES, None, None, None))

    def settle(self):
        super().settle()
        self._others.check_events()
        self.run(0)

    def _storm(self):
        rng, clock = self._rng, self.cloud.clock
        self.add_seller(MAIN, [US], ["PLAIN", "SECOND"])
        start = rng.choice((0, 6, 20))
        self._burst(start)
        for kind in rng.choices(list(FACES), k=rng.randint(6, 12)):
            clock.spawn(partial(self._shake, kind), start + rng.uniform(0, 5))
        self.run(start + rng.choice((10, 70)))
        if rng.random() < 0.5:
            self.chaos.calm()
            self._amazon.after_answer = None
            self._converge(CONVERGENCE, self.keys)
            self._refuse(rng.choice(list(OPERATIONS)), rng.choice((403, 429)))

    def _shake(self, kind):
        """Returns whether the change was announced."""
        messages = FACES[kind].shake(self._amazon, MAIN, US, self._rng)
        if kind == self._unannounced:
            self.chaos.count(f"every notification is lost: {kind}")
            return False
        for message in messages:
            if not self.chaos.strikes("notification lost"):
                name = FACES[kind].name(parse(json.dumps(message)))
                self._send(message, "note", (MAIN, None, name))
        return bool(messages)

    def _refuse(self, refused, status):
        """Each other kind's notifications must be applied as promptly as ever."""
        self.chaos.count(f"one kind is answered {status}", refused)
        self._unannounced = None
        self.tidy_up()
        self.run(2 * MINUTE)
        with ExitStack() as faults:
            for operation in OPERATIONS[refused]:
                faults.enter_context(self._amazon.inject(status, operation=operation))
            for wait in (1, 20, SHOWN_WITHIN):
                self._make_work(refused)
                self.run(wait)
                for kind in OPERATIONS:
                    if kind != refused:
                        self._check_prompt(kind, refused)
            verdict = health.check(self.cloud.services).verdict
            self.promises.require(verdict != "ok", OK_MEANS_OK, "ok, despite", status, refused)
            spent = [work.key for work in self.promises.work.values() if work.attempts]
            self.promises.require(not spent, ISOLATION, status, "cost attempts of", spent)

    def _make_work(self, kind):
        if kind == "offers":  # its notifications need no call, but a new listing's product does
            self.keys.append(key := (MAIN, US, f"NEW-{len(self.keys)}"))
            self._amazon.create(*key)
            self.change(key, only="quantity")
            self.run(READ_WITHIN)
            Inbox(self.cloud.services).start_sweep(MAIN)
        elif kind == "listing":
            self.change(self.keys[0], only="quantity")
        else:
            self._shake(kind)

    def _check_prompt(self, kind, refused):
        before = self._differences(kind)
        if kind == "listing":
            self.change(self.keys[1], only="quantity")
        elif not self._shake(kind):
            return
        self.run(READ_WITHIN)
        late = [each for each in self._differences(kind) if each not in before]
        self.promises.require(not late, ISOLATION, refused, "delayed", late)

    def _differences(self, kind):
        if kind in FACES:
            return self._others.differences([kind])
        key = self.keys[1]  # it has no copy if Amazon deleted it before the import
        copy, truth = self.promises.copies.of.get(key), self._amazon.listing(*key)
        return [] if copy and copy.version == truth.version else [(key, truth.version)]
