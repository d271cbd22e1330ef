"""The rows of the two tables: their inputs and targets.

To add a row, list it here, then write a function of the same name in rows.lua and another in
cpu_peers.py or gpu_peers.py. Whole programs are in whole/, and the six that are written as kernels
in programs.lua, programs.py and programs.c.
"""

from dataclasses import dataclass, field
from pathlib import Path

from inputs import Input

PEERS = "peers"
COMPILED = "Perilune, compiled"
FIRST_CALL = "Perilune, first call"
OPENMP = "C, OpenMP"


@dataclass
class Row:
    """`targets` maps a rival to the least ratio of its time to Perilune's, or to None to show the
    ratio unjudged. A rival is one side by name, or PEERS for the fastest of those not named.
    """

    name: str
    targets: dict[str, float | None]
    inputs: list[Input] = field(default_factory=list)
    work: str = ""  # the name of the row's functions, where that is not the row's own
    variants: tuple[str, ...] = ()  # functions in rows.lua that compete as rivals
    batch: int | None = None  # the most calls to time together
    latency: bool = False  # the row's function is in latency.py
    mpi: bool = False  # or in ranks.lua
    loading: bool = False  # the row is loading.py's
    title: str = ""  # in the table, if not its name
    layout: str = "rows"  # the table that shows it: see report.py
    peers: str = "cpu_peers"  # the module of its CPU peers
    # Clocks ramp up slowly, and Perilune compiles a kernel only after interpreting it for a while.
    warm_up: float = 0.8
    tolerance: float = 1e-10  # of the checksum, relative

    def __post_init__(self):
        self.title = self.title or self.name
        self.work = self.work or self.name


def f32(*shape):
    return [Input("f32", shape)]


def i32(*shape):
    return [Input("i32", shape)]


def random(dtype, *shape):
    return [Input(dtype, shape, random=True)]


def program(name, inputs):
    """The peers round differently, which the steps of a program magnify."""
    return Row(name, {"Numba": 1, OPENMP: 1 / 1.25}, inputs, tolerance=1e-6)


def whole(name, dtype, shapes, title):
    sizes = [tuple(map(int, shape.split("x"))) for shape in shapes.split()]
    return Row(
        name,
        {},
        [Input(dtype, shape, random=True) for shape in sizes],
        title=title,
        layout="whole",
        peers="whole",
        warm_up=0.2,
        tolerance=1e-4 if dtype == "f32" else 1e-8,
    )


def everyday(name, inputs):
    return Row(name, {PEERS: 1}, inputs, peers="everyday", tolerance=1e-8)


def numerics(name, target, inputs, work=""):
    return Row(name, {PEERS: target}, inputs, work=work, peers="numerics", tolerance=1e-7)


def read_sets(path):
    sets = {}
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            current = sets[line.strip("[]")] = []
        elif line and not line.startswith("#"):
            current.append(whole(*(cell.strip() for cell in line.split("|"))))
    return sets


WHOLE_SETS = read_sets(Path(__file__).parent / "whole" / "list.txt")
WHOLE = [row for group in WHOLE_SETS.values() for row in group]

PLAIN = [
    Row(name, {}, title=title, layout="plain", peers="plain", warm_up=0.1)
    for name, title in {
        "nbody_records": "n-body on records",
        "spectral_norm": "spectral norm",
        "fannkuch": "fannkuch",
        "sieve": "sieve of Eratosthenes",
        "queens": "ten queens",
        "heap_sort": "heap sort",
        "table_product": "product of tables of rows",
        "table_fft": "FFT",
        "over_relaxation": "successive over-relaxation",
        "table_lu": "LU with pivoting",
        "monte_carlo": "Monte Carlo integral",
        "ray_tracer": "ray tracer with a vector class",
    }.items()
]

LARGE = 10**7
HUGE = 2**28
HALO = 3 * [Input("f64", (72, 72, 72))]
ORDERED = Row("ordered_reduce", {"commutative": 1 / 1.2}, f32(LARGE), variants=("commutative",))
PARTICLES = Row(
    "particles", {"particles_in_c": 1 / 1.2}, 2 * random("f32", 10**6), variants=("particles_in_c",)
)
TRIPLETS = 2 * random("i32", 4 * 10**6) + [Input("f64", (4 * 10**6,))]
MATVEC = TRIPLETS + [Input("f64", (200_000,))]
SORT_RIVALS = {PEERS: None, "CUB": 0.8}

PROGRAMS = [
    program("heat", random("f64", 2048, 2048)),
    program("mandelbrot", []),
    program("nbody", random("f64", 4096, 3) + random("f64", 4096)),
    program("black_scholes", 3 * random("f64", LARGE)),
    program("kmeans", random("f64", 10**6, 8)),
    program("cg", random("f64", 1000, 1000)),
]

EVERYDAY = [
    everyday("convolve_3x3", random("f64", 2048, 2048) + random("f64", 3, 3)),
    everyday("convolve_65x65", random("f64", 2048, 2048) + random("f64", 65, 65)),
    everyday("moving_mean", random("f64", LARGE)),
    everyday("groupby_mean", random("i32", LARGE) + random("f64", LARGE)),
    everyday("interp", random("f64", LARGE) + 2 * random("f64", 1000)),
    everyday("isin", random("i32", LARGE) + random("i32", 10**4)),
    everyday("cov", random("f64", 10**5, 100)),
    everyday("softmax_dims1", random("f64", 1000, 10000)),
    everyday("nanmean", random("f64", LARGE)),
    everyday("median", random("f64", LARGE)),
]

SQUARE = random("f64", 1000, 1000)
TINY = random("f64", 4, 4, 10**5)
NUMERICS = [
    numerics("solve", 0.95, SQUARE + random("f64", 1000)),
    *(numerics(name, 0.95, SQUARE) for name in ("cholesky", "qr", "eigh", "svd")),
    numerics("sparse_solve", 0.95, random("f64", 300, 300)),
    numerics("sparse_product", 0.95, 2 * random("i32", 10**6) + random("f64", 10**6)),
    numerics("matmul_4x4", 3, 2 * TINY),
    numerics("solve_4x4", 3, TINY + random("f64", 4, 1, 10**5)),
    numerics("inv_4x4", 3, TINY),
    numerics("fft_2p20", 1, 2 * random("f64", 2**20), work="fft"),
    numerics("fft_prime", 1, 2 * random("f64", 10**6 + 3), work="fft"),
    numerics("rfft_2048x2048", 1, random("f64", 2048, 2048), work="rfft"),
    numerics("fft_lines", 1, 2 * random("f64", 256, 10**4)),
]

FORMATS = "csv csv_gz npy npy_fortran npz npz_deflate safetensors h5 h5_chunks nc wav flac jpg png".split()
LOADING = [Row(f"{name}_load", {PEERS: 1}, batch=1, loading=True, warm_up=0) for name in FORMATS]

ENCODER = [
    Row(f"encoder_{texts}", {PEERS: 1}, random("f32", 12 * 10**6), peers="encoder", tolerance=1e-5) for texts in (1, 16)
]

IDIOMS = [
    # Each side draws its own random numbers, so the pictures differ by their noise.
    Row(
        "path_tracer",
        {"Numba": 1, "plain Lua": 30},
        variants=("plain Lua",),
        peers="idioms",
        tolerance=0.05,
    ),
    Row(
        "abstraction",
        {"scalars": 1 / 1.1},
        2 * random("f64", 10**5),
        variants=("scalars",),
        peers="idioms",
    ),
]

ROWS = [
    Row("lazy_sin_1e8", {PEERS: 2.5}),
    Row("sum_f32", {PEERS: 1}, f32(LARGE)),
    Row("fused_expr", {PEERS: 2.5}, 3 * f32(LARGE)),
    Row("halo_dot", {PEERS: 1}, HALO),
    Row("tiny_op", {PEERS: 1.5}, [Input("f64", (100,))]),
    Row("sum_dims1", {PEERS: 1}, f32(1000, 10000)),
    Row("sum_dims2", {PEERS: 1.2}, f32(1000, 10000)),
    Row("sum_small_dims2", {PEERS: 1.5}, f32(1000, 10), work="sum_dims2"),
    Row("sum_i32_short", {PEERS: 1}, i32(10, 100000), work="sum_dims1"),
    Row("sum_i32_long", {PEERS: 3}, i32(10, 100000), work="sum_dims2"),
    Row("cumsum_f32", {PEERS: 5}, f32(LARGE)),
    Row("findall", {PEERS: 2}, f32(LARGE)),
    Row("mask", {PEERS: 4}, f32(LARGE)),
    Row("sort_i32", {PEERS: 1.5}, random("i32", LARGE)),
    Row("sort_f32", {PEERS: 1.5}, random("f32", LARGE)),
    Row("sortperm_f32", {PEERS: 10}, random("f32", LARGE)),
    Row("csr_add", {PEERS: 2.5}, MATVEC + TRIPLETS),
    Row("csr_matvec", {PEERS: 1.7}, MATVEC),
    ORDERED,
    PARTICLES,
    Row("mpi_sin_1e8", {"one rank": 1.8}, batch=1, mpi=True),
    Row("mpi_sort_f32", {"one rank": 1.4}, random("f32", LARGE), batch=1, mpi=True),
    *PROGRAMS,
    *EVERYDAY,
    *NUMERICS,
    *IDIOMS,
    Row("first_small", {PEERS: 100}, batch=1, latency=True),
    Row("first_large", {PEERS: 2}, batch=1, latency=True),
    Row("first_process", {PEERS: 20}, batch=1, latency=True),
    Row("start_up", {PEERS: None, "20 ms limit": 1}, batch=1, latency=True),
    *LOADING,
    *ENCODER,
]

CPU = WHOLE + PLAIN + ROWS

# Names that stand for several rows.
GROUPS = {"whole": WHOLE, **WHOLE_SETS, "plain": PLAIN, "rows": ROWS, "everyday": EVERYDAY, "numerics": NUMERICS}
GROUPS |= {"loading": LOADING, "encoder": ENCODER, "idioms": IDIOMS}

# Geometric means: their rows, the rival and the target.
MEANS = {"programs": (PROGRAMS, "Numba", 1.5), "everyday": (EVERYDAY, PEERS, 2)}

GPU = [
    Row("lazy_sin_1e8", {PEERS: 1}),
    Row("fused_expr", {PEERS: 1}, 3 * f32(LARGE)),
    Row("fused_expr_2p28", {PEERS: 1, "device copy": 0.9}, 3 * f32(HUGE), work="fused_expr"),
    Row("halo_dot", {PEERS: 1}, HALO),
    Row("sum_dims1", {PEERS: 1}, f32(1000, 10000)),
    Row("sum_dims2", {PEERS: 1}, f32(1000, 10000)),
    Row("sum_small_dims2", {PEERS: 1}, f32(1000, 10), work="sum_dims2"),
    Row("sum_i32_short", {PEERS: 1}, i32(10, 100000), work="sum_dims1"),
    Row("sum_i32_long", {PEERS: 1}, i32(10, 100000), work="sum_dims2"),
    Row("csr_add", {PEERS: 0.9}, MATVEC + TRIPLETS),
    Row("csr_matvec", {PEERS: 0.9}, MATVEC),
    ORDERED,
    # A batch must fit the driver's queue, or a launch would wait for the device.
    Row("launch", {PEERS: None, "5 us limit": 1}, 2 * f32(1000), batch=500),
    # The rows with CUB come last, so that nvcc has time to build it.
    Row("sum_f32", {PEERS: 1, "CUB": None}, f32(LARGE)),
    Row("sum_f32_2p28", {PEERS: 1, "CUB": None, "device copy": 0.9}, f32(HUGE), work="sum_f32"),
    Row("findall", {PEERS: 1, "CUB": 0.85}, f32(LARGE)),
    Row("findall_2p28", {PEERS: 1, "CUB": 0.85}, f32(HUGE), work="findall"),
    Row("mask", {PEERS: 1, "CUB": 0.85}, f32(LARGE)),
    Row("mask_2p28", {PEERS: 1, "CUB": 0.85}, f32(HUGE), work="mask"),
    Row("cumsum_f32", {PEERS: 1, "CUB": 0.85}, f32(LARGE)),
    Row("cumsum_f32_2p28", {PEERS: 1, "CUB": 0.85}, f32(HUGE), work="cumsum_f32"),
    Row("sort_i32", SORT_RIVALS, random("i32", LARGE)),
    Row("sort_i32_2p28", SORT_RIVALS, random("i32", HUGE), work="sort_i32"),
    Row("sort_f32", SORT_RIVALS, random("f32", LARGE)),
    Row("sort_f32_2p28", SORT_RIVALS, random("f32", HUGE), work="sort_f32"),
    Row("sortperm_f32", SORT_RIVALS, random("f32", LARGE)),
    Row("sortperm_f32_2p28", SORT_RIVALS, random("f32", HUGE), work="sortperm_f32"),
]
