"""The rows that load a file, which the peer has written and the system has in its cache.

Each sample is a new process, which reports its time and how far its peak memory rose. It first
loads a small file of the kind, so that importing a library is not timed. Run as a program, this is
the peer's side; loading.lua is Perilune's.
"""

import gzip
import io
import re
import sys
import time
from functools import partial
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import safetensors.numpy
import soundfile
from PIL import Image

from inputs import Answer
from sides import PERILUNE, Child, Side, start_lua

MOST_MEMORY = 1.2  # times the array's own
SMALL = 100  # the small file has this share of the rows


class Load(Side):
    def __init__(self, start, judged=False):
        self.start = start
        self.judged = judged

    def sample(self):
        child = self.start()
        size, checksum, seconds, memory = map(float, child.reply())
        child.close()
        self.remark = f"peak {memory:.2f} x the array"
        if self.judged and memory >= MOST_MEMORY:
            self.objection = "too much memory"
        return Answer(int(size), checksum), seconds

    def answer(self):
        return self.sample()[0]

    def time(self, calls):
        return sum(self.sample()[1] for _ in range(calls))


def noise(rows, columns, dtype="f4"):
    return np.random.default_rng(1).standard_normal((rows, columns)).astype(dtype)


def matrix(share):
    """Rounded, so that it compresses."""
    return (noise(4000 // share, 5000) * 16).round()


def write_table(path, share):
    """1e6 x 10 numbers. Formatting is slow, so a part is repeated."""
    part = io.BytesIO()
    np.savetxt(part, noise(10**5 // share, 10, "f8"), delimiter=",")
    path.write_bytes(gzip.compress(part.getvalue(), 1) * 2 if path.suffix == ".gz" else part.getvalue() * 10)


def write_hdf5(path, share, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=matrix(share), **options)


def write_netcdf(path, share):
    x = matrix(share)
    with netCDF4.Dataset(path, "w") as file:
        dimensions = [file.createDimension(name, size) for name, size in zip("ij", x.shape)]
        file.createVariable("x", "f4", dimensions, fill_value=0)[:] = x


def write_sound(path, share):
    soundfile.write(path, noise(5 * 10**6 // share, 2) / 8, 44100)


def write_image(path, share):
    coarse = (noise(300 // share, 1200) * 40 + 128).clip(0, 255).astype("u1").reshape(-1, 400, 3)
    Image.fromarray(coarse).resize((4000, 3000 // share)).save(path, compress_level=1)


def read_table(path):
    return np.loadtxt(path, delimiter=",")


NPZ = "NumPy", lambda path: np.load(path)["x"]
HDF5 = "h5py", lambda path: h5py.File(path)["x"][...]
SOUND = "soundfile", lambda path: soundfile.read(path, dtype="float32")[0]
IMAGE = "Pillow", lambda path: np.asarray(Image.open(path))

# An extension, a writer, a peer and its reader.
FORMATS = {
    "csv": (".csv", write_table, "NumPy", read_table),
    "csv_gz": (".csv.gz", write_table, "NumPy", read_table),
    "npy": (".npy", lambda path, share: np.save(path, matrix(share)), "NumPy", np.load),
    "npy_fortran": (".npy", lambda path, share: np.save(path, matrix(share).T), "NumPy", np.load),
    "npz": (".npz", lambda path, share: np.savez(path, x=matrix(share)), *NPZ),
    "npz_deflate": (".npz", lambda path, share: np.savez_compressed(path, x=matrix(2 * share)), *NPZ),
    "safetensors": (
        ".safetensors",
        lambda path, share: safetensors.numpy.save_file({"x": matrix(share)}, path),
        "safetensors",
        lambda path: safetensors.numpy.load_file(path)["x"],
    ),
    "h5": (".h5", write_hdf5, *HDF5),
    "h5_chunks": (".h5", partial(write_hdf5, compression=1, shuffle=True), *HDF5),
    "nc": (".nc", write_netcdf, "netCDF4", lambda path: netCDF4.Dataset(path)["x"][:].filled(np.nan)),
    "wav": (".wav", write_sound, *SOUND),
    "flac": (".flac", write_sound, *SOUND),
    "jpg": (".jpg", write_image, *IMAGE),
    "png": (".png", write_image, *IMAGE),
}


def sides(row, folder, with_peers):
    name = row.name.removesuffix("_load")
    extension, write, peer, _ = FORMATS[name]
    paths = folder / f"large{extension}", folder / f"small{extension}"
    for path, share in zip(paths, (1, SMALL)):
        write(path, share)
    found = {peer: Load(partial(Child, [sys.executable, __file__, name, *paths]))} if with_peers else {}
    settings = {"PERILUNE_DEVICE": "cpu", "PERILUNE_CACHE_DIR": folder / "kernels"}
    return found | {PERILUNE: Load(partial(start_lua, "loading.lua", *paths, **settings), judged=True)}


def kibibytes(field):
    return int(re.search(field + r":\s*(\d+)", Path("/proc/self/status").read_text())[1])


def main():
    read = FORMATS[sys.argv[1]][-1]
    read(sys.argv[3])
    before, start = kibibytes("VmRSS"), time.perf_counter()
    x = read(sys.argv[2])
    seconds, peak = time.perf_counter() - start, kibibytes("VmHWM")
    print(*Answer.of(np.nan_to_num(x.T)), seconds, (peak - before) * 1024 / x.nbytes, flush=True)


if __name__ == "__main__":
    main()
