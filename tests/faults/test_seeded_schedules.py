"""The quick run, and proof that a run can fail. The long run is `python -m tests.faults`."""

import pytest

from spapi_inbox.runtime.clock import MINUTE
from spapi_inbox.wiring import health
from tests.faults.mutants import MUTANTS
from tests.faults.run import play, play_seeds
from tests.faults.schedule import HOT_KEY_EVERY, Schedule, seeds_like

# Too rare to count on in the first 150 seeds. Each search begins where it has succeeded before.
RARE = {
    "a false answer is believed, within the limits": range(412, 1400),
    "a superseded read of a hot key is saved": range(438, 5000, HOT_KEY_EVERY),
}


def test_no_schedule_breaks_a_promise_and_every_fault_fires():
    outcome = play_seeds(range(150))
    for kind, seeds in RARE.items():
        for seed in seeds:
            if not outcome.fired[kind]:
                outcome.add(play_seeds([seed]))
    assert not outcome.broken, "\n".join(outcome.failures())
    assert outcome.never_fired() == []


def test_the_verdict_returns_to_ok_after_the_calm():
    """So that promise 8 is not kept by a verdict that is never `ok`."""
    verdicts = []
    for schedule in map(Schedule, range(30)):
        schedule.play()
        schedule.tidy_up()
        schedule.run(10 * MINUTE)
        verdicts.append(health.check(schedule.cloud.services).verdict)
    assert verdicts.count("ok") >= 24


@pytest.mark.parametrize(("mutate", "complaint", "first"), MUTANTS.values(), ids=MUTANTS)
def test_a_bug_put_in_on_purpose_is_caught_by_the_promise_that_it_breaks(
    mutate, complaint, first, monkeypatch
):
    mutate(monkeypatch.setattr)
    broken = ((seed, play(Schedule(seed))) for seed in seeds_like(first))
    seed = next((seed for seed, what in broken if what and what.matches(*complaint)), None)
    assert seed is not None
    monkeypatch.undo()
    assert play(Schedule(seed)) is None


def test_a_confirmation_does_not_hide_a_listing_that_goes_missing_after_it():
    assert not play_seeds([8180]).broken


def test_a_failure_names_a_seed_that_replays_it(monkeypatch):
    mutate, (promise, _), first = MUTANTS["no_generation_check"]
    mutate(monkeypatch.setattr)
    outcome = next(
        each for seed in range(first, first + 100) if (each := play_seeds([seed])).broken
    )
    ((seed, what),) = outcome.broken.items()
    assert outcome.failures()[0].endswith(f"python -m tests.faults --seed {seed}")

    first, second = Schedule(seed), Schedule(seed)
    assert str(play(first)) == str(play(second)) == what
    assert repr(first.chaos.trace) == repr(second.chaos.trace)
    assert promise in what
