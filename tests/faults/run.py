"""Play many schedules, and say what fired and what broke."""

import traceback
from collections import Counter
from dataclasses import dataclass, field

from tests.faults.broken import NO_BUG, Broken
from tests.faults.chaos import KINDS
from tests.faults.kinds_schedule import KindsSchedule
from tests.faults.log_schedule import LogSchedule
from tests.faults.schedule import Schedule

LOG_SCHEDULE_EVERY = 6  # seeds
KINDS_SCHEDULE_EVERY = 20


@dataclass
class Outcome:
    fired: Counter = field(default_factory=Counter)
    broken: dict[int, str] = field(default_factory=dict)  # by seed

    def add(self, other):
        self.fired += other.fired
        self.broken |= other.broken

    def failures(self):
        return [
            f"Seed {seed} broke {what}\nReplay it: python -m tests.faults --seed {seed}"
            for seed, what in self.broken.items()
        ]

    def never_fired(self):
        return [kind for kind in KINDS if not self.fired[kind]]


def play(schedule):
    """What it broke, if anything."""
    try:
        schedule.play()
    except Broken as broken:
        return broken
    except Exception:
        return Broken(NO_BUG, traceback.format_exc())
    return None


def schedules(seed):
    """Some seeds also have a schedule for the change log, or one with all four kinds."""
    yield Schedule(seed)
    if seed % LOG_SCHEDULE_EVERY == 0:
        yield LogSchedule(seed)
    if seed % KINDS_SCHEDULE_EVERY == 1:
        yield KindsSchedule(seed // KINDS_SCHEDULE_EVERY)


def play_seeds(seeds):
    outcome = Outcome()
    for seed in seeds:
        for schedule in schedules(seed):
            if broken := play(schedule):
                outcome.broken[seed] = str(broken)
            outcome.fired += schedule.chaos.fired
    return outcome
