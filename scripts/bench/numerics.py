"""The peers' side of the rows for linear algebra and transforms.

Shapes are reversed, so the transpose of an input is Perilune's matrix, in the column-major order
that LAPACK takes with no further copy.
"""

import numpy as np
import scipy.fft
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg

from cpu_peers import csr, torch, with_torch
from inputs import Answer, weights
from sides import Call, Side

SPARSE_SIDE = 200_000


def sides(row, arrays):
    found = globals()[row.work](*arrays)
    return {name: side if isinstance(side, Side) else Call(side) for name, side in found.items()}


def positive(a):
    side = a.shape[-1]
    return a + a.swapaxes(-1, -2) + 2 * side * np.eye(side)


def magnitudes(function):
    return Call(function, lambda spectrum: Answer.of(abs(spectrum)))


def solve(a, b):
    return {"SciPy": lambda: scipy.linalg.solve(a.T, b, assume_a="general")}


def cholesky(a):
    a = positive(a)
    return {"SciPy": lambda: scipy.linalg.cholesky(a.T, lower=True).T}


def qr(a):
    return {"SciPy": lambda: scipy.linalg.qr(a.T, mode="economic")[1].T}


def eigh(a):
    a = positive(a)
    return {"SciPy": lambda: scipy.linalg.eigh(a.T, driver="evd")[0]}


def svd(a):
    return {"SciPy": lambda: scipy.linalg.svd(a.T, full_matrices=False)[1]}


def sparse_solve(b):
    n = len(b)
    line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n))
    a = scipy.sparse.kronsum(line, line, format="csc")
    return {
        f"SciPy, {order}": lambda order=order: scipy.sparse.linalg.spsolve(a, b.ravel(), order)
        for order in ("COLAMD", "MMD_AT_PLUS_A")
    }


def sparse_product(i, j, values):
    """SciPy leaves each row's indices unsorted."""
    a = csr(SPARSE_SIDE, i, j, values)
    probe = weights(np.arange(1, SPARSE_SIDE + 1))
    return {"SciPy": Call(lambda: a @ a, lambda product: Answer.of(product @ probe))}


def matmul_4x4(a, b):
    return {"NumPy": lambda: b @ a, "PyTorch": with_torch(torch.bmm, b, a)}


def solve_4x4(a, b):
    a, b = positive(a), b.reshape(-1, 4, 1)
    return {"NumPy": lambda: np.linalg.solve(a, b), "PyTorch": with_torch(torch.linalg.solve, a, b)}


def inv_4x4(a):
    a = positive(a)
    return {"NumPy": lambda: np.linalg.inv(a), "PyTorch": with_torch(torch.linalg.inv, a)}


def fft(re, im):
    z = re + 1j * im
    return {"SciPy": magnitudes(lambda: scipy.fft.fft(z, workers=-1))}


fft_lines = fft


def rfft(x):
    return {"SciPy": magnitudes(lambda: scipy.fft.rfftn(x, workers=-1))}
