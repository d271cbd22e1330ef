"""Prints the races as Markdown tables. A ratio is a rival's time over Perilune's."""

from statistics import geometric_mean

import numpy as np

import rows
from rows import COMPILED, FIRST_CALL, PEERS
from sides import PERILUNE


def print_line(line):
    print("|", " | ".join(line), "|", flush=True)


def milliseconds(seconds):
    if seconds is None:
        return ""
    return np.format_float_positional(seconds * 1e3, precision=3, fractional=False, trim="-")


def fastest(race, names):
    return min((race.best[name] for name in names if name in race.best), default=None)


def ratio_of(theirs, ours):
    return theirs / ours if theirs and ours else None


def figure(ratio):
    return f"{ratio:.2f}" if ratio else ""


def failures(race):
    return "FAILED: " + ", ".join(race.problems) if race.problems else ""


class Rows:
    """A line for each rival of a row."""

    columns = ["row", "Perilune, ms", "fastest peer", "its ms", "ratio", "target", "result"]
    alignment = ["---", "--:", "---", "--:", "--:", "--:", "---"]

    def members(self, rival, row, names):
        """The sides that a key of the row's targets stands for."""
        if rival == PEERS:
            return [name for name in names if name != PERILUNE and name not in row.targets]
        return [name for name in names if name == rival]

    def groups(self, row, names):
        """The sides among which only the fastest counts."""
        return [[PERILUNE], *(self.members(rival, row, names) for rival in row.targets)]

    def verdict(self, race, ratio, target):
        if race.problems:
            return failures(race)
        if objection := race.sides[PERILUNE].objection:
            return f"missed: {objection}"
        if ratio is None or target is None:
            return ""
        return "met" if ratio >= target else "missed"

    def cells(self, row, race, rival):
        name = min(self.members(rival, row, race.best), key=race.best.get, default="")
        ours, theirs, target = race.best.get(PERILUNE), race.best.get(name), row.targets[rival]
        ratio = ratio_of(theirs, ours)
        times = [milliseconds(ours), name, milliseconds(theirs)]
        ratios = [figure(ratio), f"{target:.3g}" if target else ""]
        remarks = [f"{key}: {side.remark}" for key, side in race.sides.items() if side.remark]
        result = "; ".join(filter(None, [self.verdict(race, ratio, target), *remarks]))
        return [row.title, *times, *ratios, result]

    def print_row(self, row, race):
        raced = [rival for rival in row.targets if self.members(rival, row, race.best)]
        for rival in raced or list(row.targets)[:1]:
            print_line(self.cells(row, race, rival))

    def print_means(self, races):
        for title, (group, rival, target) in rows.MEANS.items():
            ratios = [self.ratio(row, races.get(row.name), rival) for row in group]
            if all(ratios):
                mean = geometric_mean(ratios)
                result = "met" if mean >= target else "missed"
                print_line([f"{title}, mean", "", rival, "", figure(mean), f"{target:.3g}", result])

    def ratio(self, row, race, rival):
        if race is None:
            return None
        return ratio_of(fastest(race, self.members(rival, row, race.best)), race.best.get(PERILUNE))


class Programs:
    """A line for each program, with every side's time in milliseconds.

    `times` maps a column to its sides, of which it shows the fastest. `ratios` maps one to the
    columns of the rivals and of Perilune, and likewise takes the fastest of each.
    """

    def __init__(self, times, ratios, sets):
        self.times, self.ratios, self.sets = times, ratios, sets
        self.columns = ["program", *times, *ratios]
        self.alignment = ["---"] + ["--:"] * (len(self.columns) - 1)

    def groups(self, _row, names):
        return [[name for name in sides if name in names] for sides in self.times.values()]

    def ratio(self, race, column):
        theirs, ours = (
            fastest(race, [name for key in keys for name in self.times[key]])
            for keys in self.ratios[column]
        )
        return ratio_of(theirs, ours)

    def time(self, race, sides):
        failed = any(name in race.problems for name in sides)
        return "FAILED" if failed else milliseconds(fastest(race, sides))

    def print_row(self, row, race):
        times = [self.time(race, sides) for sides in self.times.values()]
        print_line([row.title, *times, *(figure(self.ratio(race, key)) for key in self.ratios)])

    def print_means(self, races):
        """For each set that has run whole."""
        for title, group in self.sets.items():
            if not all(races.get(row.name) for row in group):
                continue
            columns = [[self.ratio(races[row.name], key) for row in group] for key in self.ratios]
            for label, summary in [("geometric mean", geometric_mean), ("worst", min)]:
                figures = [figure(summary(ratios)) if all(ratios) else "" for ratios in columns]
                print_line([f"**{title}: {label}**", *[""] * len(self.times), *figures])


WHOLE = Programs(
    times={
        "as written": [PERILUNE],
        "compiled": [COMPILED],
        "NumPy": ["NumPy"],
        "Numba": ["Numba", "Numba, parallel"],
        "JAX": ["JAX"],
    },
    ratios={
        "as written, against NumPy": (["NumPy"], ["as written"]),
        "better form, against the fastest": (["NumPy", "Numba", "JAX"], ["as written", "compiled"]),
    },
    sets={f"{name} set": group for name, group in rows.WHOLE_SETS.items()} | {"all": rows.WHOLE},
)

PLAIN = Programs(
    times={
        "compiled": [COMPILED],
        "its first call": [FIRST_CALL],
        "LuaJIT": ["LuaJIT"],
        "Lua 5.4": ["Lua 5.4"],
        "C": ["C"],
    },
    ratios={f"against {peer}": ([peer], ["compiled"]) for peer in ["LuaJIT", "Lua 5.4", "C"]},
    sets={"all": rows.PLAIN},
)

LAYOUTS = {"rows": Rows(), "whole": WHOLE, "plain": PLAIN}
