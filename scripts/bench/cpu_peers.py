"""The peers' side of the CPU rows.

A row's function takes its inputs as NumPy arrays, and gives each contending idiom by name.
Shapes are reversed, so Perilune's dimension 1 is axis 1 of a matrix, and dimension 2 is axis 0.
"""

import math
import os
from functools import partial

import jax
import jax.numpy as jnp
import numba
import numexpr
import numpy as np
import scipy.sparse
import torch
from numba import prange

import numpy_sorts
import programs
from inputs import Answer, weights
from rows import PROGRAMS
from sides import Call, Side

CORES = len(os.sched_getaffinity(0))
jax.config.update("jax_enable_x64", True)
numexpr.set_num_threads(CORES)
torch.set_num_threads(CORES)


def sides(row, arrays):
    found = (vars(programs) if row in PROGRAMS else globals())[row.work](*arrays)
    return {name: side if isinstance(side, Side) else Call(side) for name, side in found.items()}


def with_jax(function, *arrays):
    compiled, operands = jax.jit(function), [jnp.asarray(array) for array in arrays]
    return lambda: compiled(*operands).block_until_ready()


def with_numba(function, *arguments, parallel=True):
    return partial(numba.njit(function, parallel=parallel, fastmath=True), *arguments)


def with_torch(function, *arrays):
    return partial(function, *map(torch.from_numpy, arrays))


def lazy_sin_1e8():
    """NumPy and numexpr are left out: their f64 sine is scalar, and slower than PyTorch's."""
    n, chunk = 10**8, 10**6
    offsets = torch.arange(chunk, dtype=torch.float64)
    buffer = torch.empty_like(offsets)

    def in_chunks():
        return sum(torch.add(offsets, k, out=buffer).sin_().sum() for k in range(1, n, chunk))

    def loop(n):
        total = 0.0
        for i in prange(n):
            total += math.sin(i + 1.0)
        return total

    return {
        "PyTorch": in_chunks,
        "JAX": with_jax(lambda first: jnp.sin(first + jnp.arange(n)).sum(), 1.0),
        "Numba": with_numba(loop, n),
    }


def sum_f32(x):
    return {
        "NumPy": x.sum,
        "PyTorch": with_torch(torch.sum, x),
        "JAX": with_jax(jnp.sum, x),
        "Numba": with_numba(lambda x: x.sum(), x),
    }


def fused_expr(a, b, c):
    def formula(a, b, c):
        return a * b + c * c - a

    return {
        "NumPy": partial(formula, a, b, c),
        "PyTorch": with_torch(lambda a, b, c: (a * b).addcmul_(c, c).sub_(a), a, b, c),
        "JAX": with_jax(formula, a, b, c),
        "Numba": with_numba(formula, a, b, c),
        "numexpr": partial(numexpr.evaluate, "a*b + c*c - a", {"a": a, "b": b, "c": c}),
    }


def halo_dot(*arrays):
    inner = (slice(4, 68),) * 3
    views = [array[inner] for array in arrays]

    def loop(a, b, mask):
        total = 0.0
        for k in prange(4, 68):
            for j in range(4, 68):
                for i in range(4, 68):
                    total += a[k, j, i] * b[k, j, i] * mask[k, j, i]
        return total

    return {
        "NumPy": partial(np.einsum, "kji,kji,kji->", *views),
        "PyTorch": with_torch(lambda a, b, mask: (a * b).mul_(mask).sum(), *views),
        "JAX": with_jax(lambda a, b, mask: (a[inner] * b[inner] * mask[inner]).sum(), *arrays),
        "Numba": with_numba(loop, *arrays),
        "Numba, serial": with_numba(loop, *arrays, parallel=False),
    }


def findall(x):
    """A leading zero makes the peers' indices count from 1, at no cost in the race."""
    x = np.insert(x, 0, 0)
    return {
        "NumPy": lambda: np.flatnonzero(x > 0.5),
        "PyTorch": with_torch(lambda x: (x > 0.5).nonzero(), x),
    }


def mask(x):
    return {
        "NumPy": lambda: x.compress(x > 0.5),
        "PyTorch": with_torch(lambda x: x.masked_select(x > 0.5), x),
    }


def tiny_op(a):
    """The row measures the cost of calling operators one by one, so nothing is compiled ahead."""

    def repeat(a):
        for _ in range(1000):
            total = (a * 2 + a).sum()
        return total

    return {"NumPy": partial(repeat, a), "PyTorch": with_torch(repeat, a)}


def sum_along(x, axis):
    """Integers widen to 64 bits on every side, as in Perilune."""
    peers = {
        "NumPy": partial(np.add.reduce, x, axis),
        "PyTorch": with_torch(lambda x: x.sum(axis), x),
        "JAX": with_jax(lambda x: x.sum(axis), x),
    }
    if x.dtype.kind == "f":
        ones = np.ones(x.shape[axis], x.dtype)
        peers["NumPy, BLAS"] = partial(x.dot, ones) if axis == 1 else partial(ones.dot, x)
    return peers


def sum_dims1(x):
    wide = x[:1].sum().dtype.type

    def loop(x):
        sums = np.empty(x.shape[0], wide)
        for j in prange(x.shape[0]):
            total = wide(0)
            for i in range(x.shape[1]):
                total += x[j, i]
            sums[j] = total
        return sums

    return sum_along(x, 1) | {"Numba": with_numba(loop, x)}


def sum_dims2(x):
    wide = x[:1].sum().dtype.type

    def loop(x, parts):
        sums = np.zeros((parts, x.shape[1]), wide)
        for part in prange(parts):
            own = np.zeros(x.shape[1], wide)
            for j in range(part * len(x) // parts, (part + 1) * len(x) // parts):
                for i in range(x.shape[1]):
                    own[i] += x[j, i]
            sums[part] = own
        return sums.sum(axis=0)

    def serial_loop(x):
        sums = np.zeros(x.shape[1], wide)
        for j in range(x.shape[0]):
            for i in range(x.shape[1]):
                sums[i] += x[j, i]
        return sums

    return sum_along(x, 0) | {
        "Numba": with_numba(loop, x, CORES),
        "Numba, serial": with_numba(serial_loop, x, parallel=False),
    }


def cumsum_f32(x):
    return {
        "NumPy": x.cumsum,
        "PyTorch": with_torch(lambda x: x.cumsum(0), x),
        "JAX": with_jax(jnp.cumsum, x),
        "Numba": with_numba(lambda x: x.cumsum(), x, parallel=False),
    }


def sorts(name, x, in_torch):
    """JAX and Numba are left out: theirs are serial comparison sorts, and far slower."""
    return {
        "NumPy": numpy_sorts.side(name, x),
        "NumPy, no AVX-512": numpy_sorts.WithoutAvx512(name, x),
        "PyTorch": Call(with_torch(in_torch, x), numpy_sorts.side(name, x).summarise),
    }


def sort_i32(x):
    return sorts("sort", x, torch.msort)


sort_f32 = sort_i32


def sortperm_f32(x):
    return sorts("argsort", x, torch.argsort)


def csr(n, i, j, values):
    return scipy.sparse.csr_array((values, (i % n, j % n)), shape=(n, n))


def csr_add(i, j, values, x, *others):
    a, b = csr(len(x), i, j, values), csr(len(x), *others)
    probe = weights(np.arange(1, len(x) + 1))
    return {"SciPy": Call(lambda: a + b, lambda total: Answer.of(total @ probe))}


def csr_matvec(i, j, values, x):
    a = csr(len(x), i, j, values)
    return {"SciPy": lambda: a @ x}


def particles(height, speed):
    """Only checks the heights after one frame: the rival is the loop in particles.c."""
    dt = np.float32(1 / 64)
    return {"NumPy": lambda: abs(100 * height + (20 * speed - 10 - np.float32(9.8) * dt) * dt)}


def ordered_reduce(x):
    """Only checks the answer: the rival is Perilune itself."""
    return {"NumPy": x.sum}
