"""PyTorch's side of the rows for the sentence encoder, with its own fused attention and norm."""

import math

import torch

from sides import Call

WIDTH, WIDE, LAYERS, HEADS, WORDS, LENGTH = 384, 1536, 6, 12, 1000, 32


def sides(row, arrays):
    return {"PyTorch": Call(encoder(torch.from_numpy(arrays[0]), int(row.name.split("_")[1])))}


def encoder(pool, count):
    F = torch.nn.functional

    def take(middle, *shape):
        nonlocal pool
        part, pool = pool[: math.prod(shape)], pool[math.prod(shape) :]
        return ((part - 0.5) * 0.1 + middle).reshape(shape[::-1]).t().contiguous()

    def linear(rows, columns):
        weight, bias = take(0, rows, columns), take(0, rows)
        return lambda x: F.linear(x, weight, bias)

    def norm():
        gain, bias = take(1, WIDTH), take(0, WIDTH)
        return lambda x: F.layer_norm(x, (WIDTH,), gain, bias, 1e-12)

    def layer():
        *projections, merge = (linear(WIDTH, WIDTH) for _ in range(4))
        first_norm, widen, narrow, last_norm = norm(), linear(WIDE, WIDTH), linear(WIDTH, WIDE), norm()

        def run(x, mask):
            heads = (f(x).view(count, LENGTH, HEADS, -1).transpose(1, 2) for f in projections)
            seen = F.scaled_dot_product_attention(*heads, mask)
            x = first_norm(x + merge(seen.transpose(1, 2).reshape(x.shape)))
            return last_norm(x + narrow(F.gelu(widen(x))))

        return run

    words, places, kinds = take(0, WORDS, WIDTH), take(0, LENGTH, WIDTH), take(0, 2, WIDTH)
    first_norm, layers = norm(), [layer() for _ in range(LAYERS)]
    tokens = (torch.arange(1, count * LENGTH + 1) + LENGTH).view(count, LENGTH) * 37 % WORDS

    @torch.inference_mode()
    def encode():
        present = tokens >= 0
        x = first_norm(words[tokens] + places + kinds[0])
        for run in layers:
            x = run(x, present[:, None, None, :])
        return F.normalize((x * present[..., None]).sum(1)).abs()

    return encode
