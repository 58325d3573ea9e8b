#!/usr/bin/env bats
# The tests' own assertions and runner must be able to fail.

load common

@test "holds takes numbers in any notation, and no word" {
    holds '1e-3 < 2.5E+1 && log(2) < 1. && sqrt(4) == 2'
    for word in nan -nan inf NA NaN None ''; do
        run ! holds "$word < 1"
    done
    run ! holds '1 > 2'
}

@test "the runner counts a failure, a crash and a skip among files that run at once" {
    printf '#!/bin/sh\necho ok 1; echo "ok 2 # skip why"\n' >good
    printf '#!/bin/sh\necho not ok 1; exit 1\n' >bad
    printf '#!/bin/sh\necho ok 1; kill -9 $$\n' >crashes
    chmod +x good bad crashes
    JOBS=3 run -1 sh "$ROOT/tests/run" ./good ./bad ./crashes
    [ "${lines[-1]}" = '2 passed, 2 failed, 1 skipped' ]
}
