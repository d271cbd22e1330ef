"""The path tracer of examples/ in parallel Numba, as one writes it there for speed: a table of
spheres with a code for each material, tuples for vectors, and a loop in place of recursion.
"""

import math
from random import random

import numba
import numpy as np

from sides import Call

WIDTH, SAMPLES, BOUNCES = 200, 4, 12
MATTE, TILES, METAL, GLASS, LAMP = range(5)

# Centre, radius, material, colour, and the blur or the refractive index.
SPHERES = np.array([
    [0, -1000, 0, 1000, TILES, 0.75, 0.72, 0.68, 0],
    [-15, 16, -5, 10, LAMP, 5, 4, 2.8, 0],
    [-2.2, 1, 0.6, 1, MATTE, 0.8, 0.16, 0.1, 0],
    [0, 1, 0, 1, GLASS, 0.97, 0.99, 1, 1.5],
    [2.2, 1, 0.6, 1, METAL, 0.9, 0.9, 0.92, 0],
    [-2.7, 0.35, -1.5, 0.35, METAL, 0.95, 0.7, 0.3, 0.15],
    [-1.1, 0.3, -2.1, 0.3, MATTE, 0.1, 0.3, 0.75, 0],
    [1.1, 0.3, -2.2, 0.3, GLASS, 0.55, 0.95, 0.7, 1.5],
    [2.6, 0.35, -1.4, 0.35, MATTE, 0.9, 0.65, 0.1, 0],
])  # fmt: skip

serial = numba.njit(fastmath=True)


@serial
def moved(a, b, s):
    return a[0] + b[0] * s, a[1] + b[1] * s, a[2] + b[2] * s


@serial
def scaled(a, s):
    return a[0] * s, a[1] * s, a[2] * s


@serial
def dot(a, b):
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@serial
def unit(a):
    return scaled(a, 1 / math.sqrt(dot(a, a)))


@serial
def reflected(ray, normal):
    return moved(ray, normal, -2 * dot(ray, normal))


@serial
def random_direction():
    while True:
        v = 2 * random() - 1, 2 * random() - 1, 2 * random() - 1
        if dot(v, v) < 1:
            return unit(v)


@serial
def through_glass(ray, normal, index):
    cos, ratio = -dot(ray, normal), 1 / index
    if cos < 0:
        cos, ratio, normal = -cos, index, scaled(normal, -1.0)
    across = 1 - ratio**2 * (1 - cos**2)
    head_on = ((1 - ratio) / (1 + ratio)) ** 2
    if across < 0 or random() < head_on + (1 - head_on) * (1 - cos) ** 5:
        return reflected(ray, normal)
    return moved(scaled(ray, ratio), normal, ratio * cos - math.sqrt(across))


@serial
def nearest_hit(spheres, start, ray):
    nearest, distance = -1, 1e300
    for k in range(len(spheres)):
        offset = moved((spheres[k, 0], spheres[k, 1], spheres[k, 2]), start, -1.0)
        along = dot(offset, ray)
        square = along**2 - dot(offset, offset) + spheres[k, 3] ** 2
        if square >= 0:
            half = math.sqrt(square)
            t = along - half if along - half > 1e-4 else along + half
            if 1e-4 < t < distance:
                nearest, distance = k, t
    return nearest, distance


@serial
def brightness(spheres, point, ray):
    share = 1.0, 1.0, 1.0
    for bounces in range(BOUNCES, -1, -1):
        k, distance = nearest_hit(spheres, point, ray)
        if k < 0:
            return dot(share, moved((0.75, 0.62, 0.58), (0.72, 0.5, 0.2), -math.sqrt(abs(ray[1]))))
        if bounces == 0:
            break
        point, material = moved(point, ray, distance), spheres[k, 4]
        colour = spheres[k, 5], spheres[k, 6], spheres[k, 7]
        if material == LAMP:
            return dot(share, colour)
        if material == TILES and (math.floor(point[0]) + math.floor(point[2])) % 2:
            colour = 0.2, 0.22, 0.27
        normal = unit(moved(point, (spheres[k, 0], spheres[k, 1], spheres[k, 2]), -1.0))
        if material == GLASS:
            ray = unit(through_glass(ray, normal, spheres[k, 8]))
        elif material == METAL:
            ray = unit(moved(reflected(ray, normal), random_direction(), spheres[k, 8]))
        else:
            ray = unit(moved(normal, random_direction(), 1.0))
        share = share[0] * colour[0], share[1] * colour[1], share[2] * colour[2]
    return 0.0


@numba.njit(parallel=True, fastmath=True)
def trace(spheres):
    picture = np.zeros((WIDTH, WIDTH // 2))
    for column in numba.prange(WIDTH):
        for row in range(WIDTH // 2):
            for _ in range(SAMPLES):
                right, up = (column + random()) / WIDTH - 0.5, 0.25 - (row + random()) / WIDTH
                ray = unit((right - 0.04, up - 0.185, 0.95))
                picture[column, row] += brightness(spheres, (0.3, 2.2, -8.0), ray)
    return picture


def sides(row, _arrays):
    return {"Numba": Call(lambda: trace(SPHERES))} if row.name == "path_tracer" else {}
