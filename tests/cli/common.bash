# Loaded by every bats file: the tools on PATH, a fresh folder for each test, and assertions.
# shellcheck shell=bash disable=SC2154 # bats sets status, output, stderr and stderr_lines

bats_require_minimum_version 1.5.0

ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
SHARED=$ROOT/../shared
PATH=${NNPIPE_BIN:-$ROOT/bin}:$PATH
# Debian's python3-numpy serves the system's Python, which need not be the first on PATH.
PYTHON=${NNPIPE_PYTHON:-/usr/bin/python3}
export ROOT SHARED PYTHON
export PYTHONPATH=$ROOT/tests/cli PYTHONDONTWRITEBYTECODE=1

# shellcheck source=tests/holds.sh
. "$ROOT/tests/holds.sh"

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
}

# need PATH: skips the test where reference data is absent.
need() {
    [ -e "$1" ] || skip "needs ${1#"$ROOT"/}"
}

# numpy: runs the Python on standard input, with numpy as np and our own reader as nnt.
numpy() {
    { echo 'import sys, numpy as np, nnt'; cat; } | "$PYTHON" - "$@"
}

# value KEY: the value of a key<tab>value line on standard input. Fails where there is none.
value() {
    awk -F '\t' -v key="$1" '$1 == key { print $2; found = 1 } END { exit !found }'
}

# fails STATUS PATTERN COMMAND...: exits with STATUS, and says one line that matches the glob.
fails() {
    local expected=$1 pattern=$2
    shift 2
    run --separate-stderr "$@"
    # shellcheck disable=SC2053 # the pattern is a glob
    if [[ $status != "$expected" || ${#stderr_lines[@]} != 1 || $stderr != nn-*:\ *$pattern* ]]; then
        printf 'expected status %s and "%s"\ngot status %s and "%s"\n' \
            "$expected" "$pattern" "$status" "$stderr"
        return 1
    fi
}

# refuses PATTERN COMMAND...: bad input, which is status 1.
refuses() {
    fails 1 "$@"
}
