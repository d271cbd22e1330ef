"""Neural layers and optimisers."""

import jax.numpy as jnp
import numpy as np
from jax import lax
from numba import prange


class softmax:
    def numpy(x, xp=np):
        e = xp.exp(x - x.max(axis=-1, keepdims=True))
        return e / e.sum(axis=-1, keepdims=True)

    def loops(x):
        out = np.empty_like(x)
        for j in prange(len(x)):
            most, total = x[j].max(), np.float32(0)
            for i in range(x.shape[1]):
                out[j, i] = np.exp(x[j, i] - most)
                total += out[j, i]
            for i in range(x.shape[1]):
                out[j, i] /= total
        return out


class layer_norm:
    def numpy(x, gain, bias, xp=np):
        centred = x - x.mean(axis=-1, keepdims=True)
        variance = (centred * centred).mean(axis=-1, keepdims=True)
        return centred / xp.sqrt(variance + 1e-5) * gain + bias

    def loops(x, gain, bias):
        out, n = np.empty_like(x), x.shape[1]
        for j in prange(len(x)):
            mean = spread = np.float32(0)
            for i in range(n):
                mean += x[j, i]
            mean /= np.float32(n)
            for i in range(n):
                spread += (x[j, i] - mean) * (x[j, i] - mean)
            scale = np.float32(1 / np.sqrt(spread / n + 1e-5))
            for i in range(n):
                out[j, i] = (x[j, i] - mean) * scale * gain[i] + bias[i]
        return out


class convolution_layer:
    def numpy(x, w):
        side = x.shape[1] - 2
        out = np.zeros((len(w), side, side), np.float32)
        for c in range(len(x)):
            for b in range(3):
                for a in range(3):
                    out += w[:, c, b, a, None, None] * x[c, b : b + side, a : a + side]
        return np.maximum(out - 18, 0)

    def loops(x, w):
        side = x.shape[1] - 2
        out = np.zeros((len(w), side, side), np.float32)
        for f in prange(len(w)):
            for j in range(side):
                line = out[f, j]
                for c in range(len(x)):
                    for b in range(3):
                        for a in range(3):
                            weight, seen = w[f, c, b, a], x[c, j + b, a:]
                            for i in range(side):
                                line[i] += weight * seen[i]
                for i in range(side):
                    line[i] = max(line[i] - np.float32(18), np.float32(0))
        return out

    def jax(x, w):
        return jnp.maximum(lax.conv(x[None], w, (1, 1), "VALID")[0] - 18, 0)


class adam:
    def step(t, state, target, xp):
        x, m, v = state
        gradient = 4 * (x - target) * (x - target) * (x - target) + 0.1 * x
        m = 0.9 * m + 0.1 * gradient
        v = 0.999 * v + 0.001 * gradient * gradient
        return x - 0.01 * (m / (1 - 0.9**t)) / (xp.sqrt(v / (1 - 0.999**t)) + 1e-8), m, v

    def numpy(target):
        state = 3 * (np.zeros_like(target),)
        for t in range(1, 51):
            state = adam.step(t, state, target, np)
        return state[0]

    def loops(target):
        x, m, v = np.zeros_like(target), np.zeros_like(target), np.zeros_like(target)
        for t in range(1, 51):
            first, second = 1 - 0.9**t, 1 - 0.999**t
            for i in prange(len(x)):
                gradient = 4 * (x[i] - target[i]) ** 3 + 0.1 * x[i]
                m[i] = 0.9 * m[i] + 0.1 * gradient
                v[i] = 0.999 * v[i] + 0.001 * gradient * gradient
                x[i] -= 0.01 * (m[i] / first) / (np.sqrt(v[i] / second) + 1e-8)
        return x

    def jax(target):
        start = 3 * (jnp.zeros_like(target),)
        return lax.fori_loop(1, 51, lambda t, state: adam.step(t, state, target, jnp), start)[0]


class perceptron:
    def numpy(x, first, second, third, xp=np):
        hidden = xp.maximum(x @ (first - 0.5) + 0.1, 0)
        hidden = xp.maximum(hidden @ (second - 0.5) / 16 + 0.1, 0)
        return 1 / (1 + xp.exp(-(hidden @ (third - 0.5)) / 16))

    def loops(x, first, second, third):
        half, bias, zero, scale = np.float32(0.5), np.float32(0.1), np.float32(0), np.float32(16)
        hidden = np.maximum(x @ (first - half) + bias, zero)
        hidden = np.maximum(hidden @ (second - half) / scale + bias, zero)
        return 1 / (1 + np.exp(-(hidden @ (third - half)) / scale))


class attention:
    def numpy(q, k, v):
        out = np.zeros_like(q)
        for head in range(len(q)):
            out[head] = softmax.numpy(q[head] @ k[head].T / 8) @ v[head]
        return out

    def loops(q, k, v):
        out = np.empty_like(q)
        for head in range(len(q)):
            scores = q[head] @ k[head].T
            for j in prange(len(scores)):
                line, total = scores[j], np.float32(0)
                most = line.max()
                for i in range(len(line)):
                    line[i] = np.exp((line[i] - most) / np.float32(8))
                    total += line[i]
                for i in range(len(line)):
                    line[i] /= total
            out[head] = scores @ v[head]
        return out

    def jax(q, k, v):
        return softmax.numpy(q @ k.swapaxes(1, 2) / 8, jnp) @ v


class norm_and_pool:
    def numpy(x, xp=np):
        each_channel = {"axis": (0, 2, 3), "keepdims": True}
        y = (x - x.mean(**each_channel)) / xp.sqrt(x.var(**each_channel) + 1e-5)
        y = 0.5 * y * (1 + xp.tanh(0.7978846 * (y + 0.044715 * y * y * y)))
        half = x.shape[3] // 2
        return y.reshape(*x.shape[:2], half, 2, half, 2).max(axis=(3, 5))

    def loops(x):
        images, channels, side, _ = x.shape
        out = np.full((images, channels, side // 2, side // 2), -np.inf, np.float32)
        for c in prange(channels):
            total = squares = 0.0
            for n in range(images):
                for v in x[n, c].ravel():
                    total, squares = total + v, squares + v * v
            mean = total / (images * side * side)
            scale = 1 / np.sqrt(squares / (images * side * side) - mean * mean + 1e-5)
            for n in range(images):
                for j in range(side):
                    for i in range(side):
                        y = np.float32((x[n, c, j, i] - mean) * scale)
                        y *= 0.5 + 0.5 * np.tanh(np.float32(0.7978846 * (y + 0.044715 * y**3)))
                        out[n, c, j // 2, i // 2] = max(out[n, c, j // 2, i // 2], y)
        return out


class logistic_regression:
    def numpy(x, noise):
        labels, w = x[:, 0] + noise > 1, np.zeros(x.shape[1])
        for _ in range(30):
            chance = 1 / (1 + np.exp(-(x @ w)))
            w = w - 0.3 * ((chance - labels) @ x) / len(labels)
        return w

    loops = numpy

    def jax(x, noise):
        labels = x[:, 0] + noise > 1

        def step(_, w):
            return w - 0.3 * ((1 / (1 + jnp.exp(-(x @ w))) - labels) @ x) / len(labels)

        return lax.fori_loop(0, 30, step, jnp.zeros(x.shape[1]))
