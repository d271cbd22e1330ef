"""The peers' side of the everyday rows, laid out as cpu_peers.py is."""

import numpy as np
import pandas as pd
import scipy.fft
from scipy import ndimage, signal, special

from sides import Call


def sides(row, arrays):
    return {name: Call(side) for name, side in globals()[row.work](*arrays).items()}


def on_all_cores(function, *arguments):
    def run():
        with scipy.fft.set_workers(-1):
            return function(*arguments)

    return run


def convolve_3x3(x, k):
    return {
        "SciPy, ndimage": lambda: ndimage.convolve(x, k, mode="constant"),
        "SciPy, oaconvolve": on_all_cores(signal.oaconvolve, x, k, "same"),
    }


def convolve_65x65(x, k):
    return {
        "SciPy, fftconvolve": on_all_cores(signal.fftconvolve, x, k, "same"),
        "SciPy, oaconvolve": on_all_cores(signal.oaconvolve, x, k, "same"),
    }


def moving_mean(x):
    width, series = 1000, pd.Series(x)

    def by_cumsum():
        sums = np.zeros(len(x) + 1)
        np.cumsum(x, out=sums[1:])
        return (sums[width:] - sums[:-width]) / width

    return {
        "NumPy": by_cumsum,
        "SciPy": lambda: ndimage.uniform_filter1d(x, width)[width // 2 : 1 - width // 2],
        "pandas": lambda: series.rolling(width).mean().to_numpy()[width - 1 :],
    }


def groupby_mean(bits, values):
    keys, series = bits.astype(np.int64) % 1000, pd.Series(values)
    return {
        "NumPy": lambda: np.bincount(keys, values) / np.bincount(keys),
        "pandas": lambda: series.groupby(keys).mean(),
    }


def interp(x, xp, fp):
    knots = np.sort(xp)
    return {"NumPy": lambda: np.interp(x, knots, fp)}


def isin(bits, set_bits):
    x, members = (part.astype(np.int64) % 10**6 for part in (bits, set_bits))
    series = pd.Series(x)
    return {"NumPy": lambda: np.isin(x, members), "pandas": lambda: series.isin(members)}


def cov(x):
    return {"NumPy": lambda: np.cov(x)}


def softmax_dims1(x):
    return {"SciPy": lambda: special.softmax(x, axis=1)}


def nanmean(full):
    x = np.where(full < 0.1, np.nan, full)
    return {"NumPy": lambda: np.nanmean(x), "pandas": pd.Series(x).mean}


def median(x):
    return {"NumPy": lambda: np.median(x), "pandas": pd.Series(x).median}
