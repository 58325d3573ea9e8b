# shellcheck shell=sh
# What the shell tests here share. They speak TAP, and need neither bats nor nn-prep. A test is a
# function of the script that has an underscore in its name; it runs in a folder of the script's.

# shellcheck source=tests/holds.sh
. "$(dirname "$0")/../holds.sh"

tests=$(sed -n 's/^\([a-z]*_[a-z0-9_]*\)() {$/\1/p' "$0")
work=$(mktemp -d) && cd "$work" || exit
trap 'rm -rf "$work"' EXIT
SKIPPED=77

skip() {
    echo "$1"
    exit $SKIPPED
}

# close TOLERANCE: pairs of numbers on standard input, each with a tolerance of its own or this one.
close() {
    awk -v usual="$1" '
        function size(x) { return x < 0 ? -x : x }
        NF < 2 || ($1 $2) ~ /[nN]/ || !(size($1 - $2) <= (NF > 2 ? $3 : usual) * (size($2) > 1 ? size($2) : 1)) {
            print "differ:", $0
            failed = 1
        }
        END { exit failed || !NR }'
}

# fails STATUS PATTERN COMMAND...: with one line on standard error.
fails() {
    expected=$1 pattern=$2 status=0
    shift 2
    "$@" 2>error >/dev/null || status=$?
    cat error
    [ "$status" = "$expected" ] && [ "$(wc -l <error)" = 1 ] && grep -q "$pattern" error
}

# run_tests [TEST]
run_tests() {
    for test in ${1:-$tests}; do
        (
            set -e
            "$test"
        ) >output 2>&1
        case $? in
        0) echo "ok - $test" ;;
        "$SKIPPED") echo "ok - $test # skip $(tail -n 1 output)" ;;
        *)
            echo "not ok - $test"
            tail -n 30 output | sed 's/^/# /'
            ;;
        esac
    done
}
