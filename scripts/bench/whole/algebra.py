"""Dense linear algebra, solvers and factorisations."""

import jax.numpy as jnp
import numpy as np
from jax.lax import fori_loop
from numba import prange


class gram_schmidt:
    def numpy(start):
        a, q = start.copy(), np.zeros_like(start)
        for k in range(len(a)):
            q[k] = a[k] / np.sqrt(a[k] @ a[k])
            for j in range(k + 1, len(a)):
                a[j] -= (q[k] @ a[j]) * q[k]
        return q

    def loops(start):
        a, (n, m) = start.copy(), start.shape
        for k in range(n):
            size = 0.0
            for i in range(m):
                size += a[k, i] * a[k, i]
            for i in range(m):
                a[k, i] /= np.sqrt(size)
            for j in prange(k + 1, n):
                along = 0.0
                for i in range(m):
                    along += a[k, i] * a[j, i]
                for i in range(m):
                    a[j, i] -= along * a[k, i]
        return a

    def jax(start):
        def step(k, a):
            q = a[k] / jnp.sqrt(a[k] @ a[k])
            along = jnp.where(jnp.arange(len(a)) > k, a @ q, 0)
            return (a - jnp.outer(along, q)).at[k].set(q)

        return fori_loop(0, len(start), step, start)


class forward_substitution:
    def numpy(lower, b):
        x = np.zeros_like(b)
        for i in range(len(b)):
            x[i] = (b[i] - lower[i, :i] @ x[:i]) / (lower[i, i] + len(b))
        return x

    def loops(lower, b):
        x = np.zeros_like(b)
        for i in range(len(b)):
            known = 0.0
            for j in prange(i):
                known += lower[i, j] * x[j]
            x[i] = (b[i] - known) / (lower[i, i] + len(b))
        return x

    def jax(lower, b):
        def step(i, x):
            return x.at[i].set((b[i] - lower[i] @ x) / (lower[i, i] + len(b)))

        return fori_loop(0, len(b), step, jnp.zeros_like(b))


class rank_two_update:
    def numpy(a, v, xp=np):
        a = a + xp.outer(v[0], v[1]) + xp.outer(v[2], v[3])
        x = 1.2 * (v[4] @ a) + v[5]
        return 1.5 * (a @ x)

    def loops(a, v):
        n, b = len(a), np.empty_like(a)
        for j in prange(n):
            for i in range(n):
                b[j, i] = a[j, i] + v[0, j] * v[1, i] + v[2, j] * v[3, i]
        return 1.5 * (b @ (1.2 * (v[4] @ b) + v[5]))


class covariance:
    def numpy(x, xp=np):
        centred = x - x.mean(axis=0)
        return centred.T @ centred / (len(x) - 1)

    def loops(x):
        (n, m), centred = x.shape, np.empty_like(x)
        mean = np.zeros(m)
        for j in range(n):
            for i in range(m):
                mean[i] += x[j, i] / n
        for j in prange(n):
            for i in range(m):
                centred[j, i] = x[j, i] - mean[i]
        return centred.T @ centred / (n - 1)


class lu_loops:
    def numpy(start):
        a, n = start.copy(), len(start)
        for k in range(n):
            a[k, k] += n
            for i in range(k + 1, n):
                a[k, i] /= a[k, k]
            for j in range(k + 1, n):
                for i in range(k + 1, n):
                    a[j, i] -= a[k, i] * a[j, k]
        return a

    loops = numpy

    def jax(start):
        n = len(start)

        def step(k, a):
            later = jnp.arange(n) > k
            a = a.at[k, k].add(n)
            factors = jnp.where(later, a[k] / a[k, k], 0)
            a = a - jnp.outer(jnp.where(later, a[:, k], 0), factors)
            return a.at[k].set(jnp.where(later, factors, a[k]))

        return fori_loop(0, n, step, start)


class back_substitution:
    def numpy(upper, b):
        x = b.copy()
        for j in range(len(b) - 1, -1, -1):
            x[j] /= upper[j, j] + len(b)
            x[:j] -= x[j] * upper[j, :j]
        return x

    def loops(upper, b):
        x = b.copy()
        for j in range(len(b) - 1, -1, -1):
            x[j] = known = x[j] / (upper[j, j] + len(b))
            for i in prange(j):
                x[i] -= known * upper[j, i]
        return x

    def jax(upper, b):
        def step(k, x):
            j = len(b) - 1 - k
            known = x[j] / (upper[j, j] + len(b))
            return jnp.where(jnp.arange(len(b)) < j, x - known * upper[j], x).at[j].set(known)

        return fori_loop(0, len(b), step, b)


class cholesky_slices:
    def numpy(a):
        u, n = np.zeros_like(a), len(a)
        for j in range(n):
            for i in range(j):
                u[j, i] = (a[j, i] - u[i, :i] @ u[j, :i]) / u[i, i]
            u[j, j] = np.sqrt(a[j, j] + n - u[j, :j] @ u[j, :j])
        return u

    def loops(a):
        u, n = np.zeros_like(a), len(a)
        for j in range(n):
            for i in range(j + 1):
                rest = a[j, i]
                for k in range(i):
                    rest -= u[i, k] * u[j, k]
                u[j, i] = rest / u[i, i] if i < j else np.sqrt(rest + n)
        return u

    def jax(a):
        n = len(a)

        def step(i, u):
            rest = a[:, i] - u @ u[i]
            pivot = jnp.sqrt(rest[i] + n)
            return u.at[:, i].set(jnp.where(jnp.arange(n) > i, rest / pivot, 0).at[i].set(pivot))

        return fori_loop(0, n, step, jnp.zeros_like(a))


class conjugate_gradient:
    def numpy(noise, b):
        a = noise + noise.T + 25 * np.eye(len(b))
        x, r = np.zeros_like(b), b.copy()
        p, size = r.copy(), r @ r
        for _ in range(40):
            ap = a @ p
            step = size / (p @ ap)
            x = x + step * p
            r = r - step * ap
            next_size = r @ r
            p = r + next_size / size * p
            size = next_size
        return x

    loops = numpy

    def jax(noise, b):
        a = noise + noise.T + 25 * jnp.eye(len(b))

        def step(_, state):
            x, r, p, size = state
            ap = a @ p
            length = size / (p @ ap)
            r = r - length * ap
            return x + length * p, r, r + r @ r / size * p, r @ r

        return fori_loop(0, 40, step, (jnp.zeros_like(b), b, b, b @ b))[0]
