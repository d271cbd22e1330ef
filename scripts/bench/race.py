"""Checks, warms and times the sides of one row."""

import math
import time
from typing import NamedTuple

# A time is the mean of a batch this long, so that it includes its share of garbage collection.
BATCH = 0.02
# A peer this many times slower than another after warming up sits out the rounds.
HOPELESS = 4


class Pace(NamedTuple):
    rounds: int
    turn: float  # seconds of batches for each side in a round
    pause: float  # seconds before a turn, for the last side's thread pool to stop spinning


class Race:
    """Fills `best` with seconds a call, and `problems` with the reasons that sides dropped out."""

    def __init__(self, sides, batch=None):
        self.sides = dict(sides)
        self.most_calls = batch or 10**6
        self.calls = {}
        self.best = {}
        self.problems = {}

    def check(self, tolerance):
        """The first side with an answer is the reference, so peers must precede Perilune."""
        answers = {name: self.attempt(name, side.answer) for name, side in list(self.sides.items())}
        given = [(name, answer) for name, answer in answers.items() if answer is not None]
        for name, answer in given[1:]:
            reference, expected = given[0]
            if not answer.matches(expected, tolerance):
                self.drop(name, f"gave {answer}, but {reference} gave {expected}")

    def warm(self, names, pace, seconds):
        for name in names:
            self.take_turn(name, seconds, pace.pause)

    def contenders(self, names):
        times = {name: self.best[name] for name in names if name in self.best}
        return [name for name in times if times[name] <= HOPELESS * min(times.values())]

    def alternate(self, names, pace):
        for _ in range(pace.rounds):
            for name in names:
                self.take_turn(name, pace.turn, pace.pause)

    def take_turn(self, name, seconds, pause):
        if name in self.sides:
            time.sleep(pause)
            self.attempt(name, lambda: self.time_batches(name, seconds))

    def time_batches(self, name, seconds):
        deadline = time.perf_counter() + seconds
        while name not in self.best or time.perf_counter() < deadline:
            calls = self.calls.get(name, 1)
            each = self.sides[name].time(calls) / calls
            self.calls[name] = min(math.ceil(BATCH / each), self.most_calls)
            if calls >= self.calls[name] / 2:  # a much shorter batch only serves to size the next
                self.best[name] = min(each, self.best.get(name, math.inf))

    def attempt(self, name, action):
        try:
            return action()
        except Exception as error:  # a peer may raise anything, and the other sides go on
            self.drop(name, f"failed: {error}")
            return None

    def drop(self, name, problem):
        self.problems[name] = problem
        self.best.pop(name, None)
        del self.sides[name]
