#!/usr/bin/env bats
# nn-evolve on the first OpenCL device, which without a GPU is PoCL. Each function costs a
# compilation, so this is a sample of tests/gpu/evolve.

load common

setup_file() {
    # An empty cache, so that the embedded source is really compiled.
    export POCL_CACHE_DIR=$BATS_FILE_TMPDIR/cache
    # PoCL and its compiler keep memory to the end. Leaks from anywhere else are still reported.
    printf 'leak:%s\n' libpocl libLLVM libclang-cpp >"$BATS_FILE_TMPDIR/leaks"
    export LSAN_OPTIONS=suppressions=$BATS_FILE_TMPDIR/leaks:print_suppressions=0
}

# passes TEST [FOLDER]: one of those for a GPU.
passes() {
    run -0 "$ROOT/tests/gpu/evolve" "${2:-}" "$1"
    [ "${lines[-1]}" = "ok - $1" ]
}

@test "a composition has the organisers' values" {
    need "$SHARED/cec2013"
    DIMENSIONS=30 FUNCTIONS=28 passes gives_the_reference_values "$SHARED/cec2013"
}

@test "each algorithm takes the CPU's path" {
    passes follows_the_cpu_on_the_sphere
    passes follows_the_cpu_across_several_launches
}

@test "a device with small work-groups gives the same result" {
    set -- nn-evolve --cec2013 1 --dim 30 --evaluations 500
    POCL_MAX_WORK_GROUP_SIZE=8 "$@" --device opencl >small
    "$@" | cmp - small
}

@test "a user's kernel is minimised, or its errors shown" {
    passes minimises_a_users_kernel
    passes shows_the_compilers_log
}

@test "a kernel is maximised, and one with no finite value is refused" {
    printf '\xef\xbb\xbfdouble objective(const double *x) { return sqrt(x[0]); } // no newline' >'a "b".cl'
    set -- nn-evolve --kernel 'a "b".cl' --maximize
    [ "$("$@" --param x=-9:9:int | tail -n 1)" = $'1\t3\t10000\t9' ]
    refuses 'run 1: no evaluation gave a finite value' "$@" --param x=-9:-1
    refuses 'absent.cl: No such file' nn-evolve --kernel absent.cl --param x=0:1
    refuses 'does not define double objective' nn-evolve --kernel /dev/null --param x=0:1
}

@test "devices are listed and chosen, and their absence is one line" {
    nn-evolve --list-devices >devices
    [ "$(head -n 1 devices)" = $'device\ttype\tname\tplatform' ]
    [ "$(sed -n 2p devices | cut -f 1)" = 0 ]
    set -- nn-evolve --cec2013 1 --dim 2
    refuses 'no OpenCL device 99' "$@" --opencl-device 99
    mkdir none
    OCL_ICD_VENDORS=$PWD/none refuses 'no OpenCL driver' "$@" --device opencl
    OCL_ICD_VENDORS=$PWD/none "$@" --device cpu
}
