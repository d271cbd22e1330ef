"""The peers' side of the whole programs, in a file for each kind. The .lua files have Perilune's.

A program is a class with three functions of its inputs, which they leave as they were:

- `numpy`, as one would write it on the first try;
- `loops`, for Numba, which runs both serially and in parallel;
- `jax`, which is compiled whole. Where `numpy` takes `xp`, it serves for that too.

Shapes are the reverse of Perilune's, so the same axis is contiguous on both sides.
"""

import inspect
import warnings
from functools import partial
from types import FunctionType

import jax
import jax.numpy as jnp
import numba

from sides import Call

from . import algebra, data, learning, stencils

jax.config.update("jax_enable_x64", True)
# It says that a serial algorithm has nothing to run in parallel.
warnings.simplefilter("ignore", numba.NumbaPerformanceWarning)
PROGRAMS = vars(algebra) | vars(data) | vars(learning) | vars(stencils)


def with_numba(function, arrays, parallel):
    """The disk cache tells functions apart by name, so each form gets its own."""
    copy = FunctionType(function.__code__, function.__globals__, function.__name__)
    copy.__qualname__ = f"{function.__qualname__}_{parallel}"
    return partial(numba.njit(copy, parallel=parallel, fastmath=True, cache=True), *arrays)


def with_jax(program, arrays):
    shared = "xp" in inspect.signature(program.numpy).parameters
    compiled = jax.jit(partial(program.numpy, xp=jnp) if shared else program.jax)
    operands = [jnp.asarray(array) for array in arrays]
    return lambda: compiled(*operands).block_until_ready()


def sides(row, arrays):
    program = PROGRAMS[row.work]
    return {
        "NumPy": Call(partial(program.numpy, *arrays)),
        "Numba": Call(with_numba(program.loops, arrays, parallel=False)),
        "Numba, parallel": Call(with_numba(program.loops, arrays, parallel=True)),
        "JAX": Call(with_jax(program, arrays)),
    }
