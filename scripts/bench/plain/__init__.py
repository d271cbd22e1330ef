"""The sides of the plain Lua programs. Each Lua side has a process of its own."""

import ctypes
import subprocess
import tempfile
from functools import cache

import numpy as np

from inputs import Answer
from rows import COMPILED, FIRST_CALL
from sides import HERE, LUA_PATH, Call, Child, Side, start_lua

ROOM = 10**6  # elements, for the result of a program in C


class Interpreted(Side):
    def __init__(self, child):
        self.child = child
        self.first = None  # seconds that the first call took

    def answer(self):
        size, checksum, seconds = self.child.ask("answer", 1)
        self.first = float(seconds)
        return Answer(int(size), float(checksum))

    def time(self, calls):
        return float(self.child.ask("time", calls)[0])

    def close(self):
        self.child.close()


class FirstCall(Side):
    """Shows the time that another side took to give its answer."""

    def __init__(self, side):
        self.side = side

    def time(self, calls):
        if self.side.first is None:
            raise RuntimeError("there was no first call")
        return calls * self.side.first


@cache
def library():
    """Like the Lua sides, it keeps the order of float operations and fuses none."""
    flags = ["-O3", "-march=native", "-ffp-contract=off", "-fno-math-errno", "-fPIC", "-shared"]
    with tempfile.TemporaryDirectory() as folder:
        source, built = HERE / "plain" / "programs.c", f"{folder}/programs.so"
        subprocess.run(["cc", *flags, source, "-lm", "-o", built], check=True)
        return ctypes.CDLL(built)


def in_c(name):
    function, out = getattr(library(), name), np.empty(ROOM)
    function.restype = ctypes.c_long
    return Call(lambda: out[: function(ctypes.c_void_p(out.ctypes.data))])


def sides(row, folder, with_compiled):
    script = HERE / "plain" / "worker.lua"
    found = {
        "Lua 5.4": Interpreted(start_lua(script, row.work)),
        "LuaJIT": Interpreted(Child(["luajit", script, row.work], LUA_PATH=LUA_PATH)),
        "C": in_c(row.work),
    }
    if with_compiled:
        child = start_lua(script, row.work, "compiled", PERILUNE_CACHE_DIR=folder / row.work)
        found[COMPILED] = Interpreted(child)
        found[FIRST_CALL] = FirstCall(found[COMPILED])
    return found
