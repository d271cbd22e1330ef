"""The competitors in a row."""

import os
import select
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from inputs import Answer

HERE = Path(__file__).resolve().parent
LUA_PATH = f"{HERE}/?.lua;{HERE}/?/init.lua"
PERILUNE = "Perilune"
PATIENCE = 60  # seconds to wait for a line from another process


class Side:
    objection = None  # why the target is missed, whatever the time
    remark = None  # what else was measured

    def answer(self):
        """Does the work once. Gives an Answer, or None for a yardstick that computes nothing."""
        return None

    def time(self, calls):
        """Gives the seconds that this many calls take in a plain loop."""
        raise NotImplementedError

    def close(self):
        """Ends what it started, once its row is done."""


class Call(Side):
    """A Python function. `settle` runs off the clock, to drain work that was left queued."""

    def __init__(self, function, summarise=Answer.of, settle=lambda: None):
        self.function = function
        self.summarise = summarise
        self.settle = settle

    def answer(self):
        return self.summarise(self.function())

    def time(self, calls):
        function = self.function
        start = time.perf_counter()
        for _ in range(calls):
            function()
        seconds = time.perf_counter() - start
        self.settle()
        return seconds


class Limit(Side):
    """A target that is a time, not a rival."""

    def __init__(self, seconds):
        self.seconds = seconds

    def time(self, calls):
        return calls * self.seconds


class Child:
    """A process that replies in lines. Its own error messages go straight to stderr."""

    def __init__(self, command, **settings):
        self.name = Path(command[1]).name
        self.process = subprocess.Popen(
            [str(word) for word in command],
            env=os.environ | {name: str(value) for name, value in settings.items()},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    @property
    def closed(self):
        return self.process.stdout.closed

    def ask(self, *words):
        if self.closed:
            raise RuntimeError(f"{self.name} has already failed")
        with suppress(BrokenPipeError):  # the missing reply reports a dead process
            os.write(self.process.stdin.fileno(), "\t".join(map(str, words)).encode() + b"\n")
        return self.reply()

    def reply(self):
        ready, _, _ = select.select([self.process.stdout], [], [], PATIENCE)
        line = self.process.stdout.readline() if ready else ""
        if line.startswith("error "):
            raise RuntimeError(line.removeprefix("error ").strip())
        if line:
            return line.split()
        self.close(grace=1)
        cause = f"ended with status {self.process.returncode}" if ready else "hung"
        raise RuntimeError(f"{self.name} {cause}")

    def close(self, grace=PATIENCE):
        if self.closed:
            return
        with self.process:
            try:
                self.process.communicate(timeout=grace)
            except subprocess.TimeoutExpired:
                self.process.kill()


def start_lua(script, *arguments, **settings):
    command = ["lua5.4", HERE / script, *arguments]
    return Child(command, LUA_CPATH="build/?.so", LUA_PATH=LUA_PATH, **settings)


class Worker:
    """Runs worker.lua. Starting a GPU is slow, so one process serves all rows until it fails."""

    def __init__(self, device, folder):
        self.settings = {"PERILUNE_DEVICE": device, "PERILUNE_CACHE_DIR": folder / "kernels"}
        self.table = "cpu" if device == "cpu" else "gpu"
        self.child = None

    def start(self):
        if self.child is None or self.child.closed:
            self.child = start_lua("worker.lua", self.table, **self.settings)

    def has(self, function):
        self.start()
        return self.child.ask("has", function) == ["true"]

    def begin_row(self, sources):
        self.start()
        self.child.ask("inputs", *sources)

    def close(self):
        if self.child:
            self.child.close()


class LuaCall(Side):
    """A function of rows.lua. The first side of a row is given the `sources` of its inputs."""

    def __init__(self, worker, work, sources=None):
        self.worker = worker
        self.work = work
        self.sources = sources

    def answer(self):
        if self.sources is not None:
            self.worker.begin_row(self.sources)
        size, checksum = self.worker.child.ask("answer", self.work)
        return Answer(int(size), float(checksum))

    def time(self, calls):
        return float(self.worker.child.ask("time", self.work, calls)[0])
