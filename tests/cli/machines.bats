#!/usr/bin/env bats
# Machines unlike this one: CPU quotas, few open files, and other builds of OpenBLAS.
# shellcheck disable=SC2016 # inner shells expand them

load training
load mounts

# cores_with GROUPS [FILE VALUE]...: with that for /proc/self/cgroup, and those in /sys/fs/cgroup.
cores_with() {
    printf '%b\n' "$1" >groups
    rm -rf tree && mkdir tree && shift
    while [ $# -gt 0 ]; do
        mkdir -p "$(dirname "tree/$1")" && echo "$2" >"tree/$1" && shift 2
    done
    unshare --map-root-user --mount sh -c 'mount --bind tree /sys/fs/cgroup &&
        mount --bind groups /proc/$$/cgroup && exec nn-train-cpu --probe' | value cores
}

@test "a CPU quota is found in either version of control groups, at any level" {
    need_mounts
    all=$(cores_with 0::/)
    [ "$all" -gt 1 ] || skip 'needs two cores'
    [ "$(cores_with 0::/ cpu.max '50000 100000')" = 1 ]
    [ "$(cores_with 0::/a.slice/b:c a.slice/b:c/cpu.max '100000 100000')" = 1 ]
    [ "$(cores_with 0::/a/b a/b/cpu.max 'max 100000' a/cpu.max '100000 100000')" = 1 ]
    [ "$(cores_with 0::/a a/cpu.max '150000 100000')" = 2 ]
    [ "$(cores_with 0::/a a/cpu.max 'max 100000' b/cpu.max '1000 100000')" = "$all" ]

    groups='3:cpuset:/b\n2:cpu,cpuacct:/a\n0::/'
    for folder in cpu/a cpu; do
        [ "$(cores_with "$groups" $folder/cpu.cfs_quota_us 100000 $folder/cpu.cfs_period_us 100000)" = 1 ]
    done
    [ "$(cores_with "$groups" cpu/a/cpu.cfs_quota_us -1 cpu/a/cpu.cfs_period_us 100000 \
        cpu/b/cpu.cfs_quota_us 1000 cpu/b/cpu.cfs_period_us 100000)" = "$all" ]
}

@test "nn-split writes more shards than the soft limit on open files" {
    (ulimit -S -n 32 && nn-split --shards 60 --prefix s train.nnt)
    [ "$(nn-info s59.nnt | value rows)" = 10 ]
}

@test "OpenBLAS gets no more callers than it has room for, each with one OpenMP thread" {
    [ -z "${NNPIPE_SANITIZE:-}" ] || skip 'sanitizers must be loaded first'
    cat >blas.c <<'END'
#include <stdatomic.h>
#include <unistd.h>
static _Thread_local int threads = 8;
static atomic_int inside;
void omp_set_num_threads(int count) { threads = count; }
char *openblas_get_config(void) { return "OpenBLAS USE_OPENMP MAX_THREADS=2"; }
void cblas_sgemm(void)
{
    if (++inside > 2 || threads != 1)
        _exit(9);
    (void)!write(2, "called\n", 7);
    usleep(20000);
    inside--;
}
END
    cc -shared -fPIC -o blas.so blas.c
    nn-init --data train.nnt dense:256 tanh dense softmax >wide.nnt
    LD_PRELOAD=$PWD/blas.so nn-eval --threads 6 wide.nnt train.nnt 2>calls
    holds "$(grep -c called calls) >= 6"
}

@test "where loops are compiled for each width of vector, all of them are" {
    nm "$(command -v nn-train-cpu)" | sed -n 's/.* \(.*\)\.avx2$/\1/p' | sort -u >cloned
    [ -s cloned ] || skip 'needs gcc on x86-64'
    sed -n 's/^VECTORISED .*[ *]\([a-z0-9_]*\)(.*/\1/p' "$ROOT"/kernels/network/cpu/*.c | sort -u >marked
    [ -s marked ]
    comm -23 marked cloned | diff /dev/null -
}
