"""Stencils, simulations and image filters."""

import jax.numpy as jnp
import numpy as np
from jax.lax import fori_loop, scan
from numba import prange


class jacobi_1d:
    def numpy(start):
        a, b = start.copy(), start.copy()
        for _ in range(400):
            b[1:-1] = (a[:-2] + a[1:-1] + a[2:]) / 3
            a[1:-1] = (b[:-2] + b[1:-1] + b[2:]) / 3
        return a

    def loops(start):
        a, b = start.copy(), start.copy()
        for _ in range(800):
            for i in prange(1, len(a) - 1):
                b[i] = (a[i - 1] + a[i] + a[i + 1]) / 3
            a, b = b, a
        return a

    def jax(start):
        return fori_loop(0, 800, lambda _, a: a.at[1:-1].set((a[:-2] + a[1:-1] + a[2:]) / 3), start)


class pressure_solver:
    def numpy(source):
        p, h = np.zeros_like(source), 0.05
        for _ in range(500):
            old = p.copy()
            around = old[1:-1, 2:] + old[1:-1, :-2] + old[2:, 1:-1] + old[:-2, 1:-1]
            p[1:-1, 1:-1] = (around - h * h * source[1:-1, 1:-1]) / 4
            p[:, -1] = p[:, -2]
            p[0, :] = p[1, :]
            p[:, 0] = p[:, 1]
            p[-1, :] = 0
        return p

    def loops(source):
        p, h, n = np.zeros_like(source), 0.05, len(source)
        for _ in range(500):
            old = p.copy()
            for j in prange(1, n - 1):
                for i in range(1, n - 1):
                    around = old[j, i + 1] + old[j, i - 1] + old[j + 1, i] + old[j - 1, i]
                    p[j, i] = (around - h * h * source[j, i]) / 4
                p[j, -1], p[j, 0] = p[j, -2], p[j, 1]
            for i in range(n):
                p[0, i] = p[1, i]
        return p

    def jax(source):
        def step(_, p):
            around = p[1:-1, 2:] + p[1:-1, :-2] + p[2:, 1:-1] + p[:-2, 1:-1]
            inside = (around - 0.05 * 0.05 * source[1:-1, 1:-1]) / 4
            return jnp.pad(inside, 1, mode="edge").at[-1].set(0)

        return fori_loop(0, 500, step, jnp.zeros_like(source))


class diffusion_stages:
    def numpy(u, weight, xp=np):
        lap = 4 * u[:, 1:-1, 1:-1] - (
            u[:, 1:-1, 2:] + u[:, 1:-1, :-2] + u[:, 2:, 1:-1] + u[:, :-2, 1:-1]
        )
        fx = lap[:, 1:-1, 1:] - lap[:, 1:-1, :-1]
        fx = xp.where(fx * (u[:, 2:-2, 2:-1] - u[:, 2:-2, 1:-2]) > 0, 0, fx)
        fy = lap[:, 1:, 1:-1] - lap[:, :-1, 1:-1]
        fy = xp.where(fy * (u[:, 2:-1, 2:-2] - u[:, 1:-2, 2:-2]) > 0, 0, fy)
        change = fx[:, :, 1:] - fx[:, :, :-1] + fy[:, 1:] - fy[:, :-1]
        return u[:, 2:-2, 2:-2] - weight * change

    def loops(u, weight):
        out, n = np.empty_like(weight), u.shape[1]
        for k in prange(len(u)):
            v, lap, fx, fy = u[k], np.empty((n, n)), np.empty((n, n)), np.empty((n, n))
            for j in range(1, n - 1):
                for i in range(1, n - 1):
                    around = v[j, i + 1] + v[j, i - 1] + v[j + 1, i] + v[j - 1, i]
                    lap[j, i] = 4 * v[j, i] - around
            for j in range(1, n - 2):
                for i in range(1, n - 2):
                    x, y = lap[j, i + 1] - lap[j, i], lap[j + 1, i] - lap[j, i]
                    fx[j, i] = 0 if x * (v[j, i + 1] - v[j, i]) > 0 else x
                    fy[j, i] = 0 if y * (v[j + 1, i] - v[j, i]) > 0 else y
            for j in range(2, n - 2):
                for i in range(2, n - 2):
                    change = fx[j, i] - fx[j, i - 1] + fy[j, i] - fy[j - 1, i]
                    out[k, j - 2, i - 2] = v[j, i] - weight[k, j - 2, i - 2] * change
        return out


class life:
    def step(cells, xp):
        rows = cells + xp.roll(cells, 1, 1) + xp.roll(cells, -1, 1)
        around = rows + xp.roll(rows, 1, 0) + xp.roll(rows, -1, 0) - cells
        return ((around == 3) | ((around == 2) & (cells == 1))).astype(np.uint8)

    def numpy(noise):
        cells = (noise < 0.3).astype(np.uint8)
        for _ in range(20):
            cells = life.step(cells, np)
        return cells

    def loops(noise):
        n = len(noise)
        a, b = np.empty((n + 2, n + 2), np.uint8), np.empty((n + 2, n + 2), np.uint8)
        a[1:-1, 1:-1] = noise < 0.3
        for _ in range(20):
            for k in range(1, n + 1):
                a[k, 0], a[k, n + 1] = a[k, n], a[k, 1]
            for k in range(n + 2):
                a[0, k], a[n + 1, k] = a[n, k], a[1, k]
            for j in prange(1, n + 1):
                p, q, r, out = a[j - 1], a[j], a[j + 1], b[j, 1:]
                for i in range(n):
                    sides = p[i] + p[i + 1] + p[i + 2] + r[i] + r[i + 1] + r[i + 2]
                    out[i] = np.uint8(sides + q[i] + q[i + 2]) | q[i + 1] == 3
            a, b = b, a
        return a[1:-1, 1:-1].copy()

    def jax(noise):
        return fori_loop(0, 20, lambda _, c: life.step(c, jnp), (noise < 0.3).astype(np.uint8))


class edges:
    def numpy(image, xp=np):
        down = image[:-2] + 2 * image[1:-1] + image[2:]
        across = image[:, :-2] + 2 * image[:, 1:-1] + image[:, 2:]
        gx, gy = down[:, 2:] - down[:, :-2], across[2:] - across[:-2]
        size = xp.sqrt(gx * gx + gy * gy)
        return size / size.max()

    def loops(image):
        m, n = image.shape
        size, two = np.empty((m - 2, n - 2), np.float32), np.float32(2)
        most = np.empty(m - 2, np.float32)
        for j in prange(m - 2):
            p, q, r = image[j], image[j + 1], image[j + 2]
            for i in range(n - 2):
                gx = p[i + 2] - p[i] + two * (q[i + 2] - q[i]) + r[i + 2] - r[i]
                gy = r[i] - p[i] + two * (r[i + 1] - p[i + 1]) + r[i + 2] - p[i + 2]
                size[j, i] = np.sqrt(gx * gx + gy * gy)
            most[j] = size[j].max()
        size /= most.max()
        return size


class gauss_seidel:
    def numpy(start):
        a, n = start.copy(), len(start)
        for _ in range(10):
            for j in range(1, n - 1):
                for i in range(1, n - 1):
                    a[j, i] = (a[j, i - 1] + a[j, i + 1] + a[j - 1, i] + a[j + 1, i]) / 4
        return a

    loops = numpy

    def jax(start):
        def point(left, others):
            return 2 * ((left + others) / 4,)

        def line(j, a):
            others = a[j, 2:] + a[j - 1, 1:-1] + a[j + 1, 1:-1]
            return a.at[j, 1:-1].set(scan(point, a[j, 0], others)[1])

        return fori_loop(0, 10, lambda _, a: fori_loop(1, len(a) - 1, line, a), start)


class heat_3d:
    def inside(u):
        centre = u[1:-1, 1:-1, 1:-1]
        return (
            centre
            + 0.1 * (u[1:-1, 1:-1, 2:] - 2 * centre + u[1:-1, 1:-1, :-2])
            + 0.1 * (u[1:-1, 2:, 1:-1] - 2 * centre + u[1:-1, :-2, 1:-1])
            + 0.1 * (u[2:, 1:-1, 1:-1] - 2 * centre + u[:-2, 1:-1, 1:-1])
        )

    def numpy(start):
        u = start.copy()
        for _ in range(20):
            u[1:-1, 1:-1, 1:-1] = heat_3d.inside(u)
        return u

    def loops(start):
        u, v, n = start.copy(), start.copy(), len(start)
        for _ in range(20):
            for k in prange(1, n - 1):
                for j in range(1, n - 1):
                    for i in range(1, n - 1):
                        around = u[k, j, i + 1] + u[k, j, i - 1] + u[k, j + 1, i] + u[k, j - 1, i]
                        around += u[k + 1, j, i] + u[k - 1, j, i]
                        v[k, j, i] = u[k, j, i] + 0.1 * (around - 6 * u[k, j, i])
            u, v = v, u
        return u

    def jax(start):
        return fori_loop(0, 20, lambda _, u: u.at[1:-1, 1:-1, 1:-1].set(heat_3d.inside(u)), start)


class maxwell_2d:
    def numpy(start):
        ex, ey, hz = np.zeros_like(start), np.zeros_like(start), start.copy()
        for t in range(1, 51):
            ey[0] = np.sin(t)
            ey[1:] -= 0.5 * (hz[1:] - hz[:-1])
            ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
            hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])
        return hz

    def loops(start):
        ex, ey, hz = np.zeros_like(start), np.zeros_like(start), start.copy()
        n, m = start.shape
        for t in range(1, 51):
            for i in range(m):
                ey[0, i] = np.sin(t)
            for j in prange(n):
                for i in range(m if j > 0 else 0):
                    ey[j, i] -= 0.5 * (hz[j, i] - hz[j - 1, i])
                for i in range(m - 1):
                    ex[j, i + 1] -= 0.5 * (hz[j, i + 1] - hz[j, i])
            for j in prange(n - 1):
                for i in range(m - 1):
                    hz[j, i] -= 0.7 * (ex[j, i + 1] - ex[j, i] + ey[j + 1, i] - ey[j, i])
        return hz

    def jax(start):
        def step(t, fields):
            ex, ey, hz = fields
            ey = ey.at[0].set(jnp.sin(t)).at[1:].add(-0.5 * (hz[1:] - hz[:-1]))
            ex = ex.at[:, 1:].add(-0.5 * (hz[:, 1:] - hz[:, :-1]))
            curl = ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
            return ex, ey, hz.at[:-1, :-1].add(-0.7 * curl)

        return fori_loop(1, 51, step, (jnp.zeros_like(start), jnp.zeros_like(start), start))[2]


class gravity:
    def numpy(start, mass, xp=np):
        x, v = start, xp.zeros_like(start)
        for _ in range(5):
            d = x[None] - x[:, None]
            pull = ((d * d).sum(axis=2) + 0.01) ** -1.5 * mass
            v = v + 1e-3 * (d * pull[:, :, None]).sum(axis=1)
            x = x + 1e-3 * v
        return x

    def loops(start, mass):
        x, v = start.copy(), np.zeros_like(start)
        for _ in range(5):
            for j in prange(len(x)):
                ax = ay = az = 0.0
                for i in range(len(x)):
                    dx, dy, dz = x[i, 0] - x[j, 0], x[i, 1] - x[j, 1], x[i, 2] - x[j, 2]
                    square = dx * dx + dy * dy + dz * dz + 0.01
                    pull = mass[i] / (square * np.sqrt(square))
                    ax, ay, az = ax + dx * pull, ay + dy * pull, az + dz * pull
                v[j, 0] += 1e-3 * ax
                v[j, 1] += 1e-3 * ay
                v[j, 2] += 1e-3 * az
            x += 1e-3 * v
        return x


class escape_time:
    def step(state, cx, cy, xp):
        x, y, steps = state
        inside = x * x + y * y < 4
        x, y = xp.where(inside, x * x - y * y + cx, x), xp.where(inside, 2 * x * y + cy, y)
        return x, y, steps + inside

    def numpy(across, down):
        cx, cy = 3 * across - 2, 2 * down[:, None] - 1
        state = 3 * (np.zeros((len(down), len(across))),)
        for _ in range(40):
            state = escape_time.step(state, cx, cy, np)
        return state[2]

    def loops(across, down):
        steps = np.empty((len(down), len(across)))
        for j in prange(len(down)):
            for i in range(len(across)):
                x, y, count = 0.0, 0.0, 0
                while count < 40 and x * x + y * y < 4:
                    x, y = x * x - y * y + (3 * across[i] - 2), 2 * x * y + (2 * down[j] - 1)
                    count += 1
                steps[j, i] = count
        return steps

    def jax(across, down):
        cx, cy = 3 * across - 2, 2 * down[:, None] - 1
        start = 3 * (jnp.zeros((len(down), len(across))),)
        return fori_loop(0, 40, lambda _, state: escape_time.step(state, cx, cy, jnp), start)[2]


BELL = np.array([1, 6, 15, 20, 15, 6, 1], np.float32) / 64


class unsharp_mask:
    def numpy(image, xp=np):
        n, m = image.shape[0] - 6, image.shape[1] - 6
        along = xp.zeros((n + 6, m), np.float32)
        for k, weight in enumerate(BELL):
            along += weight * image[:, k : k + m]
        blurred = xp.zeros((n, m), np.float32)
        for k, weight in enumerate(BELL):
            blurred += weight * along[k : k + n]
        sharp = image[3:-3, 3:-3]
        return xp.clip(sharp + 1.5 * (sharp - blurred), 0, 1)

    def loops(image):
        n, m = image.shape[0] - 6, image.shape[1] - 6
        along, out = np.empty((n + 6, m), np.float32), np.empty((n, m), np.float32)
        zero, one = np.float32(0), np.float32(1)
        for j in prange(n + 6):
            for i in range(m):
                total = zero
                for k in range(7):
                    total += BELL[k] * image[j, i + k]
                along[j, i] = total
        for j in prange(n):
            for i in range(m):
                total, sharp = zero, image[j + 3, i + 3]
                for k in range(7):
                    total += BELL[k] * along[j + k, i]
                out[j, i] = min(max(sharp + np.float32(1.5) * (sharp - total), zero), one)
        return out


class equalise:
    def numpy(image):
        levels = (image * image * 255).astype(np.uint8)
        shares = np.bincount(levels.ravel(), minlength=256).cumsum() / image.size
        return (255 * shares).astype(np.uint8)[levels]

    def loops(image):
        flat, counts = image.ravel(), np.zeros(256, np.int64)
        levels = np.empty(len(flat), np.uint8)
        for i in prange(len(flat)):
            levels[i] = np.uint8(flat[i] * flat[i] * np.float32(255))
        for level in levels:
            counts[level] += 1
        table = (255 * (counts.cumsum() / len(flat))).astype(np.uint8)
        for i in prange(len(flat)):
            levels[i] = table[levels[i]]
        return levels

    def jax(image):
        levels = (image * image * 255).astype(np.uint8)
        shares = jnp.bincount(levels.ravel(), length=256).cumsum() / image.size
        return (255 * shares).astype(np.uint8)[levels]
