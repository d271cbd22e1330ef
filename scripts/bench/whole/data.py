"""Statistics and dynamic programming."""

import jax.numpy as jnp
import numpy as np
from jax import lax
from numba import prange


class shortest_paths:
    def numpy(start):
        d = start.copy()
        for k in range(len(d)):
            d[:] = np.minimum(d, d[:, k, None] + d[k])
        return d

    def loops(start):
        d = start.copy()
        for k in range(len(d)):
            onward = d[k].copy()
            for j in prange(len(d)):
                line, there = d[j], d[j, k]
                for i in range(len(d)):
                    line[i] = min(line[i], there + onward[i])
        return d

    def jax(start):
        def step(k, d):
            return jnp.minimum(d, d[:, k, None] + d[k])

        return lax.fori_loop(0, len(start), step, start)


class robust_scores:
    def numpy(x, xp=np):
        centre = xp.median(x)
        spread = xp.median(xp.abs(x - centre))
        return (xp.clip(x, xp.quantile(x, 0.01), xp.quantile(x, 0.99)) - centre) / spread + 2

    def loops(x):
        centre = np.median(x)
        spread = np.median(np.abs(x - centre))
        low, high = np.quantile(x, (0.01, 0.99))
        return (np.minimum(np.maximum(x, low), high) - centre) / spread + 2


class radial_profile:
    def numpy(radius, value):
        means = np.zeros(50)
        for k in range(50):
            means[k] = value[(k / 50 <= radius) & (radius < (k + 1) / 50)].mean()
        return means

    def loops(radius, value):
        means = np.zeros(50)
        for k in prange(50):
            low, high, total, count = k / 50, (k + 1) / 50, 0.0, 0
            for i in range(len(value)):
                inside = (low <= radius[i]) & (radius[i] < high)
                total += value[i] * inside
                count += inside
            means[k] = total / count
        return means

    def jax(radius, value):
        def ring(k):
            return jnp.mean(value, where=(k / 50 <= radius) & (radius < (k + 1) / 50))

        return lax.map(ring, jnp.arange(50))


class edit_distance:
    def numpy(first, second):
        a, b = (first * 4).astype(np.int32), (second * 4).astype(np.int32)
        d = np.zeros((len(b) + 1, len(a) + 1), np.int32)
        d[0] = np.arange(len(a) + 1)
        d[:, 0] = np.arange(len(b) + 1)
        for j in range(len(b)):
            for i in range(len(a)):
                change = 0 if a[i] == b[j] else 1
                d[j + 1, i + 1] = min(d[j + 1, i] + 1, d[j, i + 1] + 1, d[j, i] + change)
        return d

    loops = numpy

    def jax(first, second):
        a, b = (first * 4).astype(np.int32), (second * 4).astype(np.int32)
        top = jnp.arange(len(a) + 1, dtype=np.int32)

        def line(last, letter):
            direct = jnp.minimum(last[1:] + 1, last[:-1] + (a != letter))
            return 2 * (lax.cummin(jnp.concatenate([last[:1] + 1, direct]) - top) + top,)

        return jnp.vstack([top, lax.scan(line, top, b)[1]])


class k_means:
    def numpy(x):
        centres = x[:8].copy()
        for _ in range(5):
            d = x[:, None] - centres
            nearest = (d * d).sum(axis=2).argmin(axis=1)
            for k in range(8):
                centres[k] = x[nearest == k].mean(axis=0)
        return centres

    def loops(x):
        centres, nearest = x[:8].copy(), np.empty(len(x), np.int64)
        for _ in range(5):
            for j in prange(len(x)):
                least = np.inf
                for k in range(8):
                    square = 0.0
                    for i in range(x.shape[1]):
                        square += (x[j, i] - centres[k, i]) ** 2
                    if square < least:
                        least, nearest[j] = square, k
            sums, counts = np.zeros_like(centres), np.zeros((8, 1))
            for j in range(len(x)):
                counts[nearest[j], 0] += 1
                for i in range(x.shape[1]):
                    sums[nearest[j], i] += x[j, i]
            centres = sums / counts
        return centres

    def jax(x):
        def step(_, centres):
            d = x[:, None] - centres
            member = (d * d).sum(axis=2).argmin(axis=1) == jnp.arange(8)[:, None]
            return member @ x / member.sum(axis=1, keepdims=True)

        return lax.fori_loop(0, 5, step, x[:8])


class knapsack:
    def numpy(sizes, values):
        best = np.zeros(10001)
        for k in range(len(sizes)):
            size = int(sizes[k] * 200) + 1
            best[size:] = np.maximum(best[size:], best[:-size] + values[k])
        return best

    def loops(sizes, values):
        best = np.zeros(10001)
        for k in range(len(sizes)):
            size, value = int(sizes[k] * 200) + 1, values[k]
            smaller, larger = best[:-size].copy(), best[size:]
            for i in prange(len(larger)):
                larger[i] = max(larger[i], smaller[i] + value)
        return best

    def jax(sizes, values):
        def step(k, best):
            size = (sizes[k] * 200).astype(int) + 1
            padded = jnp.concatenate([jnp.full(201, -jnp.inf), best])
            return jnp.maximum(best, lax.dynamic_slice(padded, [201 - size], [10001]) + values[k])

        return lax.fori_loop(0, len(sizes), step, jnp.zeros(10001))


class viterbi:
    def numpy(moves, evidence):
        score, source = evidence[0], np.zeros(evidence.shape, np.int64)
        for t in range(1, len(evidence)):
            through = score + moves
            source[t] = through.argmax(axis=1)
            score = through.max(axis=1) + evidence[t]
        path = np.zeros(len(evidence), np.int64)
        path[-1] = score.argmax()
        for t in range(len(evidence) - 1, 0, -1):
            path[t - 1] = source[t, path[t]]
        return path + 1

    def loops(moves, evidence):
        score, source = evidence[0].copy(), np.zeros(evidence.shape, np.int64)
        for t in range(1, len(evidence)):
            last = score.copy()
            for j in prange(len(moves)):
                most, where = -np.inf, 0
                for i in range(len(moves)):
                    if last[i] + moves[j, i] > most:
                        most, where = last[i] + moves[j, i], i
                score[j], source[t, j] = most + evidence[t, j], where
        path = np.zeros(len(evidence), np.int64)
        path[-1] = score.argmax()
        for t in range(len(evidence) - 1, 0, -1):
            path[t - 1] = source[t, path[t]]
        return path + 1

    def jax(moves, evidence):
        def forward(score, seen):
            through = score + moves
            return through.max(axis=1) + seen, through.argmax(axis=1)

        score, source = lax.scan(forward, evidence[0], evidence[1:])
        _, path = lax.scan(lambda at, row: 2 * (row[at],), score.argmax(), source, reverse=True)
        return jnp.append(path, score.argmax()) + 1
