# Loaded by the tests of nn-init and the trainers: small data sets, made once for a file.
# shellcheck shell=bash

load common

setup_file() {
    export DATA=$BATS_FILE_TMPDIR
    cd "$DATA" || return
    numpy <<'EOF'
random = np.random.default_rng(1)
centres = random.normal(size=(3, 6))
for name, rows in ("train", 600), ("test", 300):
    labels = np.sort(random.integers(3, size=rows))
    np.save(f"{name}-x.npy", (centres[labels] + random.normal(size=(rows, 6))).astype("f4"))
    np.save(f"{name}-y.npy", labels)
EOF
    nn-prep npy train-x.npy train-y.npy >train.nnt
    nn-prep npy test-x.npy test-y.npy >test.nnt
    nn-init --data train.nnt norm dense:16 relu dense softmax >first.nnt
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" && cp "$DATA"/* .
}

# column NAME LOG: one figure for each epoch.
column() {
    awk -F '\t' -v name="$1" 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) at = i; next }
        { print $at }' "$2"
}

# score KEY MODEL [DATA]
score() {
    nn-eval "$2" "${3:-test.nnt}" | value "$1"
}

# same_weights MODEL MODEL: whatever their lineage.
same_weights() {
    [ "$(nn-info "$1" | value hash)" = "$(nn-info "$2" | value hash)" ]
}

# outlive COMMAND...: starts the command, and returns once it has written a new checkpoint.
outlive() {
    local before
    before=$(cksum saved 2>&1) || true
    "$@" 3>&- &
    while kill -0 $! 2>/dev/null && [ "$(cksum saved 2>&1)" = "$before" ]; do sleep 0.002; done
}

# stop SIGNAL: ends that command, whose status must show the signal.
stop() {
    local status=0
    kill -s "$1" $!
    wait $! || status=$?
    [ "$(kill -l $status)" = "$1" ]
}
