"""Seeded schedules: the real functions on a misbehaving AWS and a misbehaving Amazon.

python -m tests.faults --seeds 10000 --jobs 2   # the long run
python -m tests.faults --seed 1234              # one schedule again, with its trace

`schedule` is what happens at Amazon, `cloud` is how AWS runs the functions, `chaos` spoils their
calls, and `long_faults` last for hours. All chance comes from the seed and all time from one clock.

`promises` watches. It learns from `rows` and `reads`, and `copies`, `listing_events` and `verdicts`
hold its larger checks.
"""
