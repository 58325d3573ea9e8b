#!/usr/bin/env bats
# share/recipes/hat: networks ranked without labels, beside their true errors.

load common

@test "a network with noise of its own comes last, and the true errors are those of nn-eval" {
    numpy <<'EOF'
rng = np.random.default_rng(1)
for name in "train", "test":
    labels = rng.integers(0, 3, 3000)
    np.save(f"{name}.npy", rng.normal(size=(3000, 8)) + 2 * np.eye(8)[labels])
    np.save(f"{name}-labels.npy", np.array(["shoe", "bag", "coat"])[labels])
EOF
    for name in train test; do nn-prep npy -o $name.nnt $name.npy $name-labels.npy; done
    nn-prep npy -o new.nnt test.npy
    MAKEFLAGS='' make -s -f "$ROOT/share/recipes/hat/Makefile" TRAIN=train.nnt TEST=test.nnt \
        NEW=new.nnt TRAINER=nn-train-cpu TRAINING='--batch 16 --epochs 5 --threads 1' \
        rash_TRAINING='--rate 0.05 --schedule constant' >ranking
    [ "$(head -n 1 ranking | xargs)" = 'network hat_variance squared_error error_rate' ]
    [ "$(tail -n 1 ranking | cut -f 1)" = rash ]
    [ "$(sort -g -k 3 ranking | tail -n 1 | cut -f 1)" = rash ]
    accuracy=$(nn-eval work/calm.model test.nnt | value accuracy)
    numpy "$accuracy" <<'EOF'
from hat import *
from samples import array
names, *columns = zip(*[line.split() for line in open("ranking")][1:])
hat, squared, rate = np.array(columns, float)
posteriors = [array(f"nn-predict work/{name}.model new.nnt").astype(float) for name in names]
truth = np.load("test-labels.npy")[:, None] == ["bag", "coat", "shoe"]
assert np.allclose(hat, solve(posteriors, variance), atol=1e-5)
assert np.allclose(squared, [np.mean((each - truth) ** 2) for each in posteriors], atol=1e-5)
assert abs(rate[names.index("calm")] + float(sys.argv[1]) - 1) < 1e-4
EOF
}
