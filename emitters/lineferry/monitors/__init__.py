"""Learns the usual range of a table's numbers, and reports those outside it.

`values` and `gaps` are the detectors, which know only times and numbers. `watching` feeds them
from each submission, and `wording` turns their verdicts into checks and results.
"""
