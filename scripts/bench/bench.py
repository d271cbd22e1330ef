"""Times Perilune beside its peers and prints Markdown tables.

The ratio is the rival's time over Perilune's. A wrong answer or a failure makes the exit status 1;
a missed target does not.
"""

import argparse
import os
import platform
import re
import sys
import tempfile
from contextlib import closing
from importlib import import_module
from itertools import groupby
from pathlib import Path

import numpy as np

import cub
import inputs
import latency
import plain
import ranks
import rows
from race import Pace, Race
from report import LAYOUTS, milliseconds, print_line
from rows import COMPILED
from sides import PERILUNE, LuaCall, Worker

TITLES = {
    "numpy": "NumPy",
    "scipy": "SciPy",
    "torch": "PyTorch",
    "jax": "JAX",
    "numba": "Numba",
    "numexpr": "numexpr",
}


class CpuPeers:
    """The modules that hold the peers' side of some rows."""

    def __init__(self, names):
        self.modules = {name: import_module(name) for name in names}

    def versions(self):
        loaded = {title: sys.modules[name] for name, title in TITLES.items() if name in sys.modules}
        return ", ".join(f"{title} {module.__version__}" for title, module in loaded.items())

    def sides(self, row, arrays):
        return self.modules[row.peers].sides(row, arrays)


class CpuTable:
    groups = rows.GROUPS
    rows = rows.CPU
    device = "cpu"
    pace = Pace(rounds=4, turn=0.08, pause=0.05)

    def __init__(self, folder):
        self.folder = folder
        self.arrays = []
        self.peers = None

    def load_peers(self, chosen):
        """Imports take seconds, so only what the rows need is loaded."""
        self.peers = CpuPeers({row.peers for row in chosen})

    def heading(self):
        cpu = Path("/proc/cpuinfo").read_text()
        model = re.search(r"model name\s*: (.*)", cpu)
        name = model[1] if model else platform.machine()
        vectors = " with AVX-512" if "avx512f" in cpu else " with AVX2" if "avx2" in cpu else ""
        return f"{name}{vectors}, {len(os.sched_getaffinity(0))} cores"

    def make_inputs(self, row):
        """Gives what worker.lua needs to get the same arrays."""
        self.arrays = [inputs.on_host(spec, k) for k, spec in enumerate(row.inputs, 1)]
        paths = [self.folder / f"{k}.npy" for k in range(len(self.arrays))]
        for path, array in zip(paths, self.arrays, strict=True):
            np.save(path, array.T)
        return paths

    def peer_sides(self, row):
        return self.peers.sides(row, self.arrays)


class GpuTable:
    groups = {}
    rows = rows.GPU
    device = "cuda"
    pace = Pace(rounds=3, turn=0.03, pause=0)

    def __init__(self, folder):
        self.folder = folder
        self.cub = None
        self.peers = None

    def load_peers(self, chosen):
        if any("CUB" in row.targets for row in chosen):
            self.cub = cub.Library(self.folder)
        import gpu_peers  # takes seconds, which nvcc can use

        self.peers = gpu_peers

    def heading(self):
        return self.peers.card() if self.peers else "CUDA"

    def make_inputs(self, row):
        """Gigabyte files are slow, so each side makes its inputs from the formula."""
        return [
            " ".join([spec.formula.__name__, spec.dtype, *map(str, spec.counters(k) + spec.shape)])
            for k, spec in enumerate(row.inputs, 1)
        ]

    def peer_sides(self, row):
        return self.peers.sides(row, self.cub)


def gather_sides(row, table, worker):
    if row.latency:
        return latency.sides(row, table.folder, with_peers=table.peers is not None)
    if row.loading:
        import loading  # needs the peers for files, which a GPU's Python may lack

        return loading.sides(row, table.folder, with_peers=table.peers is not None)
    if row.layout == "plain":
        return plain.sides(row, table.folder, with_compiled=worker.has("compile"))
    sources = table.make_inputs(row)
    if row.mpi:
        return ranks.sides(row, sources, table.folder)
    sides = table.peer_sides(row) if table.peers else {}
    sides[PERILUNE] = LuaCall(worker, row.work, sources)
    if row.layout == "whole" and worker.has("compile"):
        sides[COMPILED] = LuaCall(worker, f"{row.work}, compiled")
    return sides | {name: LuaCall(worker, name) for name in row.variants}


def run_race(row, sides, pace, options):
    if options.peer:
        kept = (options.peer, PERILUNE, COMPILED)
        sides = {name: side for name, side in sides.items() if name in kept}
    race = Race(sides, row.batch)
    race.check(row.tolerance)
    if not options.check:
        groups = LAYOUTS[row.layout].groups(row, sides)
        race.warm([name for group in groups for name in group], pace, row.warm_up)
        race.alternate([name for group in groups for name in race.contenders(group)], pace)
    return race


def run_row(row, table, worker, options):
    """Gives the race, or None if it could not be set up."""
    layout = LAYOUTS[row.layout]
    blanks = [""] * (len(layout.columns) - 2)
    if row.mpi and not ranks.available():
        print_line([row.title, *blanks, "skipped: perilune.mpi is not built"])
        return Race({})
    try:
        sides = gather_sides(row, table, worker)
    except Exception as error:  # a peer may raise anything, and the other rows go on
        print_line([row.title, *blanks, "FAILED: set-up"])
        print(f"{row.name}: {error!r}", file=sys.stderr)
        return None
    race = run_race(row, sides, table.pace, options)
    layout.print_row(row, race)
    for name, problem in race.problems.items():
        print(f"{row.name}: {name} {problem}", file=sys.stderr)
    if options.verbose:
        times = (f"{name} {milliseconds(seconds)}" for name, seconds in race.best.items())
        print(f"{row.name}, ms: {'; '.join(times)}", file=sys.stderr)
    for side in sides.values():
        side.close()
    race.sides = {}  # they hold the row's arrays
    return race


def run_rows(table, worker, options):
    """Prints a table for each run of rows with one layout. Tells whether all went well."""
    races = {}
    for name, group in groupby(options.rows, lambda row: row.layout):
        layout = LAYOUTS[name]
        print()
        print_line(layout.columns)
        print_line(layout.alignment)
        found = {row.name: run_row(row, table, worker, options) for row in group}
        layout.print_means(found)
        races |= found
    return all(race and not race.problems for race in races.values())


def parse_arguments():
    parser = argparse.ArgumentParser(prog="scripts/bench/run", description=__doc__)
    parser.add_argument("--gpu", action="store_true", help="run the GPU table")
    parser.add_argument("--alone", action="store_true", help="time only Perilune, unchecked")
    parser.add_argument("--peer", metavar="NAME", help="leave out the other peers")
    parser.add_argument("--check", action="store_true", help="compare answers, and time nothing")
    parser.add_argument("--verbose", action="store_true", help="list every side's time on stderr")
    parser.add_argument("names", nargs="*", metavar="ROW", help="rows or groups (default: all)")
    options = parser.parse_intermixed_args()
    options.table = GpuTable if options.gpu else CpuTable
    known = options.table.groups | {row.name: [row] for row in options.table.rows}
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"no row {', '.join(unknown)}; the rows are {', '.join(known)}")
    options.rows = [row for name in options.names for row in known[name]] or options.table.rows
    return options


def main():
    options = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="perilune-bench-") as folder:
        table = options.table(Path(folder))
        if not options.alone:
            table.load_peers(options.rows)
        print(f"## {table.heading()}\n")
        print(table.peers.versions() if table.peers else "No peers ran, so answers are unchecked.")
        with closing(Worker(table.device, table.folder)) as worker:
            return 0 if run_rows(table, worker, options) else 1


if __name__ == "__main__":
    sys.exit(main())
