"""Play seeded fault schedules. Exits 1 if one breaks a promise, or if a fault never fires."""

import argparse
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from tests.faults.run import Outcome, play, play_seeds, schedules
from tests.world.clock import START

CHUNK = 100


def replay(seed):
    for schedule in schedules(seed):
        broken = play(schedule)
        for moment, *what in schedule.chaos.trace:
            print(f"{moment - START:10.3f}", *what)
        if broken:
            break
    print(f"Seed {seed} broke {broken}" if broken else f"Seed {seed} kept every promise.")
    return bool(broken)


def run(seeds, jobs):
    total, started = Outcome(), time.monotonic()
    chunks = [seeds[start : start + CHUNK] for start in range(0, len(seeds), CHUNK)]
    with ProcessPoolExecutor(jobs) as pool:
        for chunk, outcome in zip(chunks, pool.map(play_seeds, chunks), strict=True):
            total.add(outcome)
            print(*outcome.failures(), f"up to seed {chunk[-1]}", sep="\n", file=sys.stderr)
    for kind, times in sorted(total.fired.items()):
        print(f"{times:9,}  {kind}")
    for kind in total.never_fired():
        print(f"Never fired: {kind}")
    seconds = time.monotonic() - started
    print(f"{len(seeds):,} schedules in {seconds:.0f} s; {len(total.broken)} broke a promise.")
    return bool(total.broken or total.never_fired())


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m tests.faults", description=__doc__)
    parser.add_argument("--seeds", type=int, default=1000, help="how many schedules")
    parser.add_argument("--first", type=int, default=0, help="the seed of the first")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes")
    parser.add_argument("--seed", type=int, help="play only this schedule, and print its trace")
    options = parser.parse_args()
    if options.seed is not None:
        sys.exit(replay(options.seed))
    sys.exit(run(range(options.first, options.first + options.seeds), options.jobs))
