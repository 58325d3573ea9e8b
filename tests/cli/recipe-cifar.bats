#!/usr/bin/env bats
# share/recipes/cifar, with its own training but a narrow network, on pictures of two colours.

load common

recipe() {
    MAKEFLAGS='' make -s -f "$ROOT/share/recipes/cifar/Makefile" TRAINER=nn-train-cpu \
        LAYERS='norm whiten gelu conv:8:3 batchnorm gelu avgpool dense softmax' "$@"
}

@test "it averages its seeds, and tries settings without the test set" {
    numpy <<'EOF'
from samples import png
random = np.random.default_rng(1)
for i in range(80):
    pixels = random.integers(0, 100, (8, 8, 3)) + np.roll([150, 0, 0], i % 2)
    png(f"my set/{'train' if i < 60 else 'test'}/{'ab'[i % 2]}/{i}.png", pixels)
EOF
    recipe DATA='my set' try | value accuracy
    [ ! -e work/test.nnt ]
    [ "$(recipe DATA='my set' SEEDS='1 2' seeds | xargs)" = 'accuracy 1 accuracy 1 mean 1' ]
    run ! cmp work/model-1.nnt work/model-2.nnt
}
