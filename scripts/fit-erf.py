#!/usr/bin/env python3
"""Prints the coefficients of erf that src/ir/elementary.c holds.

Each is a least-squares fit at Chebyshev points, worked out in decimals of 120 digits.
"""

import math
from decimal import Decimal, getcontext

getcontext().prec = 120
POINTS = 400


def arctan_of_inverse(n):
    return sum(Decimal((-1) ** k) / ((2 * k + 1) * n ** (2 * k + 1)) for k in range(100))


ROOT_PI = (16 * arctan_of_inverse(5) - 4 * arctan_of_inverse(239)).sqrt()


def erf(x):
    """By its Taylor series, which has converged for x up to 6."""
    total, term = 0, x
    for k in range(1, 300):
        total += term / (2 * k - 1)
        term *= -x * x / k
    return 2 * total / ROOT_PI


def chebyshev_points(end):
    angles = (math.pi * (k + 0.5) / POINTS for k in range(POINTS))
    return [end * Decimal(1 + math.cos(angle)) / 2 for angle in angles]


def fit(samples, count):
    """Solves the normal equations for samples of (argument, value, weight)."""
    rows = [
        [sum(w * w * t ** (i + j) for t, _, w in samples) for j in range(count)]
        + [sum(w * w * t**i * y for t, y, w in samples)]
        for i in range(count)
    ]
    for k in range(count):
        pivot = [v / rows[k][k] for v in rows[k]]
        rows = [[v - row[k] * p for v, p in zip(row, pivot)] for row in rows]
        rows[k] = pivot
    return [float(row[-1]) for row in rows]


def near(count):
    """erf(x) / x - 1, in x^2 up to 1."""
    return fit([(t, erf(t.sqrt()) / t.sqrt() - 1, 1) for t in chebyshev_points(1)], count)


def far(count, last):
    """log erfc(x), in x - 1 until erf rounds to 1. Its error counts in proportion to erfc(x)."""
    tails = [(t, 1 - erf(1 + t)) for t in chebyshev_points(last - 1)]
    return fit([(t, tail.ln(), tail) for t, tail in tails], count)


for name, fits in {"erf_near": [near(7), near(12)], "erf_far": [far(7, 4), far(17, 6)]}.items():
    print(name, "=", str(fits).replace("[", "{").replace("]", "}"))
