# For the tests of shards on this machine, which set RUN: each begins with that run's unbroken result.
# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests use driver

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    task 300
    nn-train-dist "${RUN[@]}" --valid data.nnt --log unbroken.tsv first.nnt data.nnt >unbroken.nnt
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" && cp "$BATS_FILE_TMPDIR"/*.{nnt,tsv} . && mkdir tmp
    export TMPDIR=$PWD/tmp
}

teardown() {
    hung_is_gone || kill -KILL "$(readlink hung)"
}

dist() {
    nn-train-dist "${RUN[@]}" --trainer "$PWD/trainer" "$@" first.nnt data.nnt
}

# Leaves a run in the background, as $driver, once ./trainer has hung.
start_until_hung() {
    nn-train-dist "${RUN[@]}" --trainer "$PWD/trainer" "$@" first.nnt data.nnt 3>&- &
    driver=$!
    eventually test -L hung
}
