"""Every format against the Python library that people use for it, both ways.

Perilune converts between the format and .npy or .npz, and NumPy makes or reads that side.
"""

import gzip
import os
import subprocess
import tempfile
import unittest
import zipfile
from pathlib import Path

import h5py
import ml_dtypes
import netCDF4
import numpy as np
import safetensors.numpy
import scipy.io
import scipy.sparse
import soundfile
from PIL import Image, ImageOps

INTEGERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
NUMBERS = ["?", *INTEGERS, "f2", "f4", "f8", "c8", "c16"]
SHAPES = [(), (5,), (0, 3), (3, 4), (2, 3, 4, 5)]

# These take several blocks, cut along the first dimension and along later ones.
LARGE = [(700, 301), (3, 100003), (100003, 3), (2, 300, 401)]

STRUCT = [("z", "u1"), ("pos", ">f4", (2, 3)), ("größe", [("w", "f8"), ("ok", "?")]), ("c", "c8")]

rng = np.random.default_rng(1)


def sample(dtype, shape):
    dtype = np.dtype(dtype)
    x = np.zeros(shape, dtype)
    for name in dtype.names or ():
        x[name] = sample(dtype[name].base, shape + dtype[name].shape)
    if dtype.kind in "iu":
        return np.frombuffer(rng.bytes(x.nbytes), dtype).reshape(shape).copy()
    if not dtype.names:
        values = rng.standard_normal(shape)
        x[...] = values > 0 if dtype == bool else values * (1 + 2j if dtype.kind == "c" else 1)
    return x


def samples(dtypes):
    found = {f"{k}_{t}": sample(t, shape) for t in dtypes for k, shape in enumerate(SHAPES)}
    large = {f"large{k}_{t}": sample(t, shape) for k, shape in enumerate(LARGE) for t in ("u1", "f8")}
    return found | large


class Files(unittest.TestCase):
    def setUp(self):
        program = [os.environ.get("LUA", "lua5.4"), "-W", Path(__file__).resolve().parent / "server.lua"]
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.enterContext(tempfile.TemporaryDirectory()))
        self.warnings = Path("warnings")
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        log = self.enterContext(self.warnings.open("w"))
        self.lua = self.enterContext(subprocess.Popen(program, stderr=log, **pipes))

    def ask(self, expression):
        print(expression, file=self.lua.stdin, flush=True)
        reply = self.lua.stdout.readline()
        self.assertTrue(reply, self.warnings.read_text())
        return reply.strip()

    def convert(self, source, target, loading="", saving=""):
        return self.ask(f"convert('{source}', '{target}', {{{loading}}}, {{{saving}}})")

    def read(self, path, options="", as_="npy"):
        reply = self.convert(path, "out." + as_, options)
        self.assertNotIn("nil: ", reply)
        if as_ == "npy":
            return np.load("out.npy")
        with np.load("out.npz") as named:
            return dict(named)

    def write(self, x, path, loading="", saving=""):
        if isinstance(x, dict):
            np.savez("in.npz", **x)
        else:
            np.save("in.npy", x)
        source = "in.npz" if isinstance(x, dict) else "in.npy"
        self.assertNotIn("nil: ", self.convert(source, path, loading, saving))
        return path

    def same(self, want, got, name=""):
        names = want.keys() if isinstance(want, dict) else want.dtype.names
        if names is None:
            native = want.astype(want.dtype.newbyteorder("="))
            return np.testing.assert_array_equal(got, native, name, strict=True)
        self.assertEqual(set(names), set(got if isinstance(got, dict) else got.dtype.names))
        for key in names:
            self.same(want[key], got[key], key)

    def refused(self, path, options, *words):
        reply = self.convert(path, "out.npz", options)
        for word in ("nil: " + path, *words):
            self.assertIn(word, reply)

    def test_npy(self):
        odd = [(("title", "it's \\ \"a\"\n"), "i2"), ("日本", "f2", (2,))]
        for dtype in (STRUCT, np.dtype(STRUCT, align=True), odd, ">c16", ">f2"):
            for order in "CF":
                x = np.array(sample(dtype, (300, 70)), order=order)
                np.save("x.npy", x)
                self.same(x, self.read("x.npy"))

    def test_gzip(self):
        x = sample("f8", (3000, 20))
        with gzip.open("x.npy.gz", "wb") as file:
            np.save(file, x)
        np.savetxt("x.csv.gz", x, delimiter=",")
        with gzip.open("x.mtx.gz", "wb") as file:
            scipy.io.mmwrite(file, x)
        for kind in ("npy", "csv", "mtx"):
            self.same(x, self.read(f"x.{kind}.gz"))
        with gzip.open(self.write(x, "y.npy.gz")) as file:
            self.same(x, np.load(file))
        self.same(x, np.loadtxt(self.write(x, "y.tsv.gz")))
        self.same(x, scipy.io.mmread(self.write(x, "y.mtx.gz")))

    def test_complex_mtx(self):
        x = sample("c16", (4, 4)) + sample("f8", (4, 4))
        for kind, m in {"general": x, "hermitian": x + x.conj().T, "skew-symmetric": x - x.T}.items():
            for stored in (m, scipy.sparse.coo_array(m)):
                scipy.io.mmwrite("x.mtx", stored, symmetry=kind)
                self.same(m, self.read("x.mtx"))
                self.convert("x.mtx", "y.mtx")
                self.same(m, scipy.sparse.coo_array(scipy.io.mmread("y.mtx")).toarray())

    def test_npz(self):
        arrays = samples(NUMBERS) | {"a/../ü": sample(STRUCT, (3,))}
        for save in (np.savez, np.savez_compressed):
            save("x.npz", **arrays)
            self.same(arrays, self.read("x.npz", as_="npz"))

    def test_npz_with_a_zip64_directory(self):
        with zipfile.ZipFile("x.npz", "w") as archive:
            for k in range(1 << 16):
                archive.writestr(f"{k}/", "")
            with archive.open("x.npy", "w", force_zip64=True) as file:
                np.save(file, np.arange(3))
        self.same(np.arange(3), self.read("x.npz", "name = 'x'"))

    def test_npz_with_strings_and_pickles(self):
        np.savez("x.npz", x=np.arange(3), words=np.array(["a"]), things=np.array([{}]))
        self.same({"x": np.arange(3)}, self.read("x.npz", as_="npz"))
        self.assertRegex(self.warnings.read_text(), "'words' .string.*'things' .object")
        self.refused("x.npz", "name = 'things'", "pickled")

    def test_safetensors(self):
        arrays = samples(NUMBERS[:-1])
        safetensors.numpy.save_file(arrays, "x.safetensors", {"format": "pt"})
        for options in ("", "mmap = true"):
            self.same(arrays, self.read("x.safetensors", options, "npz"))
        self.same(arrays, safetensors.numpy.load_file(self.write(arrays, "y.safetensors")))

    def test_bf16(self):
        x = sample("f4", (3, 5)).astype(ml_dtypes.bfloat16)
        safetensors.numpy.save_file({"w": x}, "x.safetensors")
        self.same(x.astype("f4"), self.read("x.safetensors", "name = 'w', dtype = 'f32'"))
        self.convert("x.safetensors", "x.h5")
        with h5py.File("x.h5") as file:
            self.same(x.astype("f4"), file["w"].astype("f4")[...])
        self.convert("x.h5", "y.safetensors")
        self.assertEqual(x.tobytes(), safetensors.numpy.load_file("y.safetensors")["w"].tobytes())

    def test_hdf5(self):
        arrays = samples(NUMBERS) | {"run/2/ü": sample(np.dtype(STRUCT, align=True), (3, 2))}
        for order, libver in ((">", "earliest"), ("<", ("v110", "v110"))):
            with h5py.File("x.h5", "w", libver=libver, userblock_size=512) as file:
                for name, x in arrays.items():
                    file[name] = x.astype(x.dtype.newbyteorder(order))
            self.same(arrays, self.read("x.h5", as_="npz"))
        with h5py.File(self.write(arrays, "y.h5")) as file:
            self.same(arrays, {name: file[name][...] for name in arrays})

    def test_hdf5_in_chunks(self):
        x = sample("f4", (130, 70, 90))
        with h5py.File("x.h5", "w") as file:
            for k, chunks in enumerate([True, (130, 1, 7), (3, 70, 90), x.shape]):
                file.create_dataset(str(k), data=x, chunks=chunks, compression=1, shuffle=True, fletcher32=True)
            file.create_dataset("part", (4, 4), "i2", chunks=(2, 9), maxshape=(4, None), fillvalue=7)[0] = 1
            file.create_dataset("unset", (3,), "f8")
            file.create_dataset("lzf", data=np.zeros(999), compression="lzf")
        for k in range(4):
            self.same(x, self.read("x.h5", f"name = '/{k}'"))
        self.same(np.repeat([[1], [7], [7], [7]], 4, 1).astype("i2"), self.read("x.h5", "name = 'part'"))
        self.same(np.zeros(3), self.read("x.h5", "name = 'unset'"))
        self.refused("x.h5", "name = 'lzf'", "filter")

    def test_hdf5_opens_no_other_file(self):
        with h5py.File("other.h5", "w") as file:
            file["g/x"] = np.arange(3)
        Path("raw").write_bytes(bytes(8))
        with h5py.File("x.h5", "w") as file:
            file["g/x"] = np.arange(2)
            file["g/loop"] = file["g"]
            file["soft"] = h5py.SoftLink("/g/x")
            file["lost"] = h5py.SoftLink("/none")
            file["link"] = h5py.ExternalLink("other.h5", "/g")
            file["through"] = h5py.SoftLink("/link/x")
            file["text"] = "words"
            file["empty"] = h5py.Empty("f4")
            file.create_dataset("raw", (8,), "u1", external=[("raw", 0, 8)])
            layout = h5py.VirtualLayout((3,), "i8")
            layout[:] = h5py.VirtualSource("other.h5", "g/x", (3,))
            file.create_virtual_dataset("virtual", layout)
        self.same({"g/x": np.arange(2), "soft": np.arange(2)}, self.read("x.h5", as_="npz"))
        for name in ("link/x", "through", "raw", "virtual"):
            self.refused("x.h5", f"name = '{name}'", "other file")
        self.refused("x.h5", "name = 'text'", "string")
        self.refused("x.h5", "name = 'g'", "no array 'g' among", "'g/x'")

    def test_netcdf(self):
        with netCDF4.Dataset("x.nc", "w") as file:
            file.createDimension("time", None)
            file.createDimension("y", 3)
            file.createDimension("x", 4)
            file.createVariable("time", "i4", ("time",))[:] = [1, 2]
            file.createVariable("name", str, ("y",))
            file.createVariable("x", "u1", ("y", "x"))[:] = 255 - np.arange(12).reshape(3, 4)
            values = np.ma.masked_less(rng.uniform(0, 50, (2, 3, 4)), 10)
            for name, dtype, fill, attributes in [
                ("packed", "i2", -1, dict(scale_factor=np.float32(0.01), add_offset=np.float32(20))),
                ("wide", "i2", None, dict(scale_factor=0.01)),
                ("count", "i4", -9, {}),
                ("default", "f4", None, {}),
                ("missing", "f4", None, dict(missing_value=np.float32(1e20))),
                ("group/unsigned", "i1", -1, dict(_Unsigned="true", scale_factor=0.25)),
            ]:
                v = file.createVariable(name, dtype, ("time", "y", "x"), zlib=True, fill_value=fill)
                v.setncatts(attributes)
                v[:] = values
        got = self.read("x.nc", as_="npz")
        with netCDF4.Dataset("x.nc") as file:
            self.assertEqual(set(got), set(file.variables) - {"name"} | {"group/unsigned"})
            self.same(file["time"][:].data, got.pop("time"))
            self.same(file["x"][:].data, got.pop("x"))
            for name, x in got.items():
                want = file[name][:]
                self.same((want if want.dtype.kind == "f" else want.astype("f8")).filled(np.nan), x, name)
        with netCDF4.Dataset("odd.nc", "w") as file:
            file.createDimension("time", None)
            file.createDimension("y", 3)
            file.createVariable("full", "f4", ("time",))[:4] = 1
            file.createVariable("short", "i2", ("time", "y"))[:2] = [[1, 2, 3], [4, 5, 6]]
            file.createVariable("never", "f4", ("time",))
            file.createVariable("beside_fill", "i8", ("y",), fill_value=2**60)[:] = [2**60 + 1, 3, 5]
            file.createVariable("greatest", "u8", ("y",))[:] = np.array([2**64 - 1, 1, 5], "u8")
            file.createVariable("wide_gap", "i8", ("y",))[:2] = [7, 0]
            file.createVariable("bytes", "i1", ("y",))[:] = [-1, 2, 3]
            file["bytes"].setncattr_string("_Unsigned", "true")
        with netCDF4.Dataset("odd.nc") as file:
            for name, x in self.read("odd.nc", as_="npz").items():
                want = file[name][:]
                self.same(want.astype(x.dtype).filled(np.nan) if np.ma.is_masked(want) else want.data, x, name)
        netCDF4.Dataset("old.nc", "w", format="NETCDF3_CLASSIC").close()
        self.refused("old.nc", "", "nccopy")

    def test_sound(self):
        x = (np.sin(np.arange(90001)[:, None] * [0.01, 0.02, 0.05]) * 0.9).astype("f4")
        kinds = [("wav", "WAV", s) for s in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "ULAW")]
        kinds += [("wav", "WAVEX", "PCM_24"), ("wav", "RF64", "PCM_16"), ("flac", "FLAC", "PCM_24")]
        for extension, container, subtype in [*kinds, ("ogg", "OGG", "VORBIS"), ("ogg", "OGG", "OPUS")]:
            path = "x." + extension
            soundfile.write(path, x, 48000, subtype, format=container)
            self.assertEqual("48000", self.convert(path, "out.npy"))
            error = np.abs(np.load("out.npy") - soundfile.read(path, dtype="f4")[0]).max()
            self.assertLessEqual(error, 1e-3 if extension == "ogg" else 0)
        for path, depth, error in [("y.wav", "nil", 0), ("y.wav", 16, 2**-16), ("y.flac", "nil", 2**-24), ("y.ogg", "nil", 0.2)]:
            y, rate = soundfile.read(self.write(x, path, saving=f"rate = 44100, depth = {depth}"))
            self.assertEqual((x.shape, 44100), (y.shape, rate))
            self.assertLessEqual(np.abs(x - y).max(), error)

    def test_images(self):
        i, j = np.mgrid[:45, :70]
        x = np.dstack([i * 5, j * 3, i + j]).astype("u1")
        for mode, progressive, orientation in [("L", False, 1), *[("RGB", k % 2, k) for k in range(1, 9)]]:
            exif = Image.Exif()
            exif.endian = "<>"[orientation // 2 % 2]
            exif[0x112] = orientation
            Image.fromarray(x).convert(mode).save("x.jpg", progressive=progressive, exif=exif)
            with Image.open("x.jpg") as image:
                self.same(np.atleast_3d(ImageOps.exif_transpose(image)), self.read("x.jpg"))
        with Image.open(self.write(x, "y.jpeg", saving="quality = 98")) as image:
            self.assertLess(np.abs(np.array(image, int) - x).max(), 6)
        Image.fromarray(x).convert("CMYK").save("x.jpg")
        self.refused("x.jpg", "", "CMYK")
        deep = sample("u2", (700, 301))
        with Image.open(self.write(deep, "y.png")) as image:
            self.same(deep, np.array(image))
            image.save("x.png")
        self.same(deep[..., None], self.read("x.png"))


if __name__ == "__main__":
    unittest.main()
