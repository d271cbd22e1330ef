# shellcheck shell=sh disable=SC2034,SC2086,SC2154 # it shares variables with scripts/check/run
# The long checks, for `make long-checks`. Each installs what it needs.

long="analyzer prototypes size leaks threads fuzzers peers install flock mpi nvrtc sass oclgrind"
long="$long intel rusticl aarch64"

check_analyzer() {
    scripts/setup clang-tidy
    tidy '-*,clang-analyzer-*,'"$(sed -n 's/^ *\(-clang-analyzer.*\)/\1/p' .clang-tidy | tr -d '\n')"
}

check_prototypes() {
    cc $language $strict -fsyntax-only spec/prototypes/opencl.c
    scripts/setup zlib1g-dev libjansson-dev libsndfile1-dev
    # shellcheck disable=SC2046
    cc $language $strict -fsyntax-only $(pkg-config --cflags hdf5) spec/prototypes/files.c
    need_cuda
    cc $language $strict -fsyntax-only -isystem "$cuda/include" spec/prototypes/cuda.c
}

check_size() {
    strict_make $build/perilune.so
    strip -o $build/stripped.so $build/perilune.so
    bytes=$(wc -c <$build/stripped.so)
    echo "the stripped module has $bytes bytes"
    [ "$bytes" -lt 2500000 ]
}

# A sanitizer that finds anything sets the exit status.
run_guest() {
    for jit in never always; do
        PERILUNE_DEVICE=cpu PERILUNE_JIT=$jit PERILUNE_CACHE_DIR=$PWD/$build/cache/perilune "$@"
    done
}

check_leaks() {
    asan_make $build/asan/hosts/guest
    run_guest env ASAN_OPTIONS=detect_leaks=1 $build/asan/hosts/guest cycles 1000
}

# ThreadSanitizer cannot see the loader's own lock, nor start where addresses are randomised over
# too many bits.
check_threads() {
    make -s BUILD=$build/tsan CFLAGS='-O1 -g -fsanitize=thread' $build/tsan/hosts/guest
    echo 'called_from_lib:ld-linux' >$build/tsan/loader.supp
    export TSAN_OPTIONS="suppressions=$PWD/$build/tsan/loader.supp"
    run_guest setarch --addr-no-randomize $build/tsan/hosts/guest threads
}

check_fuzzers() {
    scripts/setup clang libclang-rt-dev
    strict_make $build/libfuzzer/fuzzer
    for parser in bytecode npy mtx table safetensors media; do
        rm -rf "$build/libfuzzer/${parser:?}"
        scripts/fuzz-parser $build/libfuzzer $parser -seed=1 -runs=1000
    done
}

check_peers() {
    strict_make $build/perilune.so
    python3 -m venv $build/peers
    $build/peers/bin/pip install --quiet --disable-pip-version-check -r spec/peers/requirements.txt
    PERILUNE_DEVICE=cpu PERILUNE_JIT=never LUA_CPATH_5_4="$PWD/$build/?.so" \
        $build/peers/bin/python -B spec/peers/files.py
}

check_install() {
    scripts/setup luarocks git zip cmake
    scripts/check/install
}

# The example host, with its bundle linked in, must fly as it does when it is interpreted.
check_flock() {
    strict_make $build/hosts/flock_bundled
    PERILUNE_JIT=never $build/hosts/flock examples/flock.lua 125 >$build/flock.interpreted
    $build/hosts/flock_bundled examples/flock.lua 125 >$build/flock.bundled 2>&1
    for way in interpreted bundled; do sed 's/[0-9.]* ms//' $build/flock.$way >$build/flock.$way.same; done
    diff $build/flock.interpreted.same $build/flock.bundled.same
}

check_mpi() {
    scripts/setup libopenmpi-dev openmpi-bin
    strict_make all $build/mock.so
    export PERILUNE_BUILD=$build
    PERILUNE_SPEC_RANKS=1,2,3,5 PERILUNE_SPEC_SETTINGS=never scripts/test spec/mpi_spec.lua --filter=ranks$
    for setting in always opencl; do
        PERILUNE_SPEC_RANKS=2 PERILUNE_SPEC_SETTINGS=$setting scripts/test spec/mpi_spec.lua --filter=ranks$
    done
}

build_nvrtc() {
    need_cuda
    cc $language $strict -isystem "$cuda/include" scripts/check/nvrtc.c -o $build/nvrtc \
        -L"$cuda/lib64" -Wl,-rpath,"$cuda/lib64" -lnvrtc
}

check_nvrtc() {
    build_nvrtc
    [ -d $build/cuda ] || (PERILUNE_SPEC_SETTINGS=cuda check_specs)
    count=$(find $build/cuda -name '*.cu' | wc -l)
    [ "$count" -gt 0 ] || skip "the specs ran on a card, which has compiled them"
    find $build/cuda -name '*.cu' -print0 | xargs -0 -P "$(nproc)" -n 32 $build/nvrtc
    echo "NVRTC compiled $count kernels"
}

# Not every toolkit has the disassembler, which NVIDIA also publishes on PyPI.
check_sass() {
    build_nvrtc
    PATH=$PATH:$cuda/bin:$(echo "$PWD"/build/tools/python/lib/*/site-packages/nvidia/*/bin)
    if ! command -v nvdisasm >/dev/null; then
        python3 -m venv build/tools/python
        build/tools/python/bin/pip install --quiet nvidia-cuda-nvdisasm
        PATH=$PATH:$(echo "$PWD"/build/tools/python/lib/*/site-packages/nvidia/*/bin)
    fi
    strict_make $build/perilune.so $build/mock.so
    mkdir -p $build/sass
    MOCK_SOURCES=$build/sass PERILUNE_CACHE_DIR='' PERILUNE_DEVICE=cuda LUA_CPATH_5_4="$build/?.so" \
        PERILUNE_CUDA_LIBRARY=$build/mock.so PERILUNE_NVRTC_LIBRARY=$build/mock.so \
        lua5.4 scripts/check/sass.lua $build/nvrtc $build/sass
}

# Oclgrind exits with 0 whatever it finds, so its log is the verdict.
silent_on_oclgrind() {
    rm -f "$OCLGRIND_LOG"
    PERILUNE_BUILD=$build PERILUNE_SPEC_SETTINGS=opencl scripts/test "$@"
    [ -f "$OCLGRIND_LOG" ] || { echo "no spec ran on Oclgrind" && false; }
    [ ! -s "$OCLGRIND_LOG" ] || { head -n 100 "$OCLGRIND_LOG" && false; }
}

# Its check for unset memory cannot run what -O2 makes of a division. It also takes the rest of a
# buffer to be unset once the host has written a part, so it gets specs that upload nothing.
check_oclgrind() {
    export OCL_ICD_VENDORS=/usr/lib/oclgrind/liboclgrind-rt-icd.so
    [ -f $OCL_ICD_VENDORS ] || skip "there is no Oclgrind"
    strict_make $build/perilune.so $build/host.so
    export OCLGRIND_DATA_RACES=1 OCLGRIND_BUILD_OPTIONS=-O1 OCLGRIND_LOG="$PWD/$build/oclgrind.log"
    rm -f "$OCLGRIND_LOG"
    PERILUNE_CACHE_DIR=$PWD/$build/cache/perilune LUA_CPATH_5_4="$build/?.so" \
        lua5.4 scripts/check/race.lua
    grep -q 'data race' "$OCLGRIND_LOG" || { echo "Oclgrind missed the planted race" && false; }
    silent_on_oclgrind --tags=small
    export OCLGRIND_UNINITIALIZED=1
    silent_on_oclgrind spec/block_spec.lua
}

# What any OpenCL device can run, even one with no f64. `perilune check` fails if there is no device.
check_opencl_driver() {
    strict_make $build/perilune.so $build/perilune
    PERILUNE_CACHE_DIR=$PWD/$build/cache/perilune $build/perilune --device opencl check
    PERILUNE_BUILD=$build PERILUNE_SPEC_SETTINGS=opencl scripts/test spec/pipeline_spec.lua
}

# Intel's runtime for CPUs is not in Debian.
check_intel() {
    command -v micromamba >/dev/null || skip "there is no micromamba, to install Intel's runtime"
    runtime=$PWD/build/tools/intel
    [ -d "$runtime" ] || micromamba create --quiet --yes --prefix "$runtime" -c conda-forge intel-opencl-rt
    export OCL_ICD_VENDORS="$runtime/etc/OpenCL/vendors"
    check_opencl_driver
    PERILUNE_SPEC_SETTINGS=opencl strict_make test SPECS=--tags=opencl
}

# Mesa's driver, on its software device.
check_rusticl() {
    scripts/setup mesa-opencl-icd
    export OCL_ICD_VENDORS=libRusticlOpenCL.so.1 RUSTICL_ENABLE=llvmpipe
    check_opencl_driver
}

# The specs that are left out start programs of the build, which only qemu could run, or are timed.
check_aarch64() {
    scripts/check/aarch64 $build/aarch64
    specs=$(printf '%s\n' spec/*_spec.lua |
        grep -vE '/(driver|examples|docs|fault|guest|interrupt|limits|mpi|program|prompt)_spec')
    LUA=$PWD/$build/aarch64/lua PERILUNE_BUILD=$build/aarch64 PERILUNE_SPEC_INSTRUMENTED=1 \
        PERILUNE_SPEC_SETTINGS=never,always scripts/test $specs
}
