# shellcheck shell=sh disable=SC2034,SC2086,SC2154 # it shares variables with scripts/check/run
# The checks of CI.

linters="format layers declarations luacheck types shell tidy"
quick="$linters instrumented specs sanitizers"

# The skeletons in kernels/cpu and kernels/gpu use macros as statements, which clang-format mangles.
check_format() { c_files src kernels/prelude spec scripts examples | xargs clang-format --dry-run --Werror; }

check_layers() { c_files src kernels | xargs lua5.4 scripts/check/layers.lua; }

# The numerical libraries are declared by hand, so that building needs none of their headers.
check_declarations() {
    scripts/setup liblapacke-dev libfftw3-dev libsuperlu-dev
    for library in lapacke fftw superlu; do
        cc $language $strict -fsyntax-only spec/prototypes/$library.c
    done
}

check_luacheck() { luacheck --quiet --no-color . .busted; }
check_shell() { grep -rlE '^#(!/bin/sh| shellcheck shell)' scripts .ci | xargs shellcheck -x; }

check_types() {
    command -v lua-language-server >/dev/null || skip "there is no lua-language-server"
    lua-language-server --check=. --checklevel=Warning --logpath="$PWD/$build/types" \
        --metapath="$PWD/$build/types/meta" >$build/types.log || { cat $build/types.log && false; }
}

# The path-sensitive analyzer takes most of clang-tidy's time, and is a long check.
check_tidy() { tidy '-clang-analyzer-*'; }

# The cache starts empty, so that every kernel is compiled and the mock driver sees its text.
check_specs() {
    rm -rf $build/cache $build/cuda
    mkdir $build/cuda
    MOCK_SOURCES=$PWD/$build/cuda strict_make test
}

# MPI, which leaks, is left out.
check_instrumented() {
    asan_make MPI_LIBRARIES= all hosts $build/asan/mock.so $build/asan/alarm.so \
        $build/asan/terminal.so $build/asan/faults.so
}

# The loader's --preload, unlike LD_PRELOAD, does not reach the compilers that kernels start. But
# the loader's own memory then looks like a leak. libedit never frees the name of a key's function,
# which it copies with wcsdup. Kernels are not instrumented, so those that
# `specs` compiled serve again.
check_sanitizers() {
    lua=$PWD/$build/asan/lua
    check_instrumented
    mkdir -p $build/cache
    ln -sfn ../cache $build/asan/cache
    printf '#!/bin/sh\nexec ld.so --preload %s %s "$@"\n' \
        "$(cc -print-file-name=libasan.so)" "$(command -v lua5.4)" >"$lua"
    chmod +x "$lua"
    printf 'leak:%s\n' ld.so wcsdup >$build/asan/loader.supp
    export LSAN_OPTIONS="suppressions=$PWD/$build/asan/loader.supp:print_suppressions=0"
    # GCC 12's leak checker may misjudge a loaded library's thread-local block, and crash in it.
    export ASAN_OPTIONS=allocator_may_return_null=1:intercept_tls_get_addr=0
    export UBSAN_OPTIONS=print_stacktrace=1
    export PERILUNE_SPEC_INSTRUMENTED=1
    LUA=$lua PERILUNE_BUILD=$build/asan PERILUNE_SPEC_SETTINGS=never,always scripts/test
}
