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
