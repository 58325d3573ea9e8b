#!/usr/bin/env bats
# Models that are graphs. predict.bats and export.bats run each kind of layer against numpy.

load common

BLOCKS='norm conv:4:3 batchnorm relu repeat:2 residual conv:4:3 batchnorm relu end end
    residual conv:8:3:stride=2 batchnorm shortcut conv:8:1:stride=2 end relu avgpool dense softmax'

# Stripes that run one way or the other, in noise.
setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    numpy <<'EOF'
random = np.random.default_rng(1)
labels = random.integers(2, size=400)
stripes = 2 * (np.indices((9, 7))[labels] % 2)
np.save("x.npy", (stripes + random.normal(size=stripes.shape))[..., None]), np.save("y.npy", labels)
EOF
    nn-prep npy x.npy y.npy >data.nnt
}

init() {
    nn-init --data data.nnt "$@"
}

@test "a residual network learns, alone and in shards" {
    init "$BLOCKS" >first.nnt
    for trainer in nn-train-cpu 'nn-train-dist --shards 2 --rounds 4'; do
        $trainer --epochs 8 --batch 20 --rate 0.01 first.nnt data.nnt |
            nn-eval --min accuracy=0.95 - data.nnt
    done
}

@test "merging pools the statistics of every batchnorm in a graph" {
    init "$BLOCKS" >first.nnt
    nn-split --shards 2 --prefix shard data.nnt
    for shard in 0 1; do nn-train-cpu --epochs 1 --batch 20 -o $shard.nnt first.nnt shard$shard.nnt; done
    nn-merge 0.nnt 1.nnt >merged.nnt
    numpy <<'EOF'
a, b, merged = (next(nnt.read(f"{name}.nnt"))[1] for name in ("0", "1", "merged"))
assert sum("variance" in name for name in merged) == 4
for name in (name for name in merged if name[0].isdigit()):
    mean = name.replace("variance", "mean")
    between = ((a[mean] - b[mean]) / 2) ** 2 * (mean != name)
    np.testing.assert_allclose(merged[name], (a[name] + b[name]) / 2 + between, 1e-4, 1e-6)
EOF
}

@test "forty blocks without batchnorm begin at even odds, and learn" {
    init norm dense:16 repeat:40 residual dense:16 relu dense:16 end end dense softmax >deep.nnt
    holds "$(nn-eval deep.nnt data.nnt | value loss) < 0.8"
    nn-train-cpu --epochs 5 --batch 20 deep.nnt data.nnt | nn-eval --min accuracy=0.95 - data.nnt
}

@test "repeats and options at their defaults leave a plain chain, byte for byte" {
    init conv:2:3 relu conv:2:3 relu maxpool:2 dense softmax >plain.nnt
    init repeat:1 repeat:2 conv:2:3:pad=1:stride=1 relu end end maxpool:2:stride=2:pad=0 dense softmax |
        cmp - plain.nnt
}

@test "nn-info has a line for each layer, whose weights add up" {
    init "$BLOCKS" | nn-info >out
    [ "$(value table <out | xargs)" = 'place layer input output weights' ]
    [ "$(value layer <out | sed -n '16p; 18p; 22p' | xargs)" = \
        '16 conv:8:3:stride=2 9x7x4 5x4x8 296 18 shortcut 9x7x4 9x7x4 0 22 avgpool 5x4x8 1x1x8 0' ]
    [ "$(value layer <out | awk '{ sum += $5 } END { print sum }')" = "$(value weights <out)" ]
}

@test "paths of different shapes are refused, with the places and both shapes" {
    refuses 'layer 4, end: the residual at layer 2 gives 9x7x5, but its input is 9x7x4' \
        init conv:4:3 residual conv:5:3 end dense
    refuses 'layer 5, end: the residual at layer 1 gives 5x4x2, but its shortcut is 4x3x2' \
        init residual conv:2:3:stride=2 shortcut conv:2:2:stride=2:pad=0 end dense
    refuses 'layer 1, conv:2:11:pad=1: needs at least 9x9 pixels*9x7x1' init conv:2:11:pad=1 dense
    refuses 'layer 2, norm: is an input layer' init residual norm end dense
    refuses 'layer 3, softmax: must be the last' init dense residual softmax end
}

@test "blocks that do not close, and options that do not fit, are usage errors" {
    fails 2 'layer 2, residual: is left open' init relu residual residual relu end dense
    fails 2 'layer 1, repeat:2: is left open' init repeat:2 dense
    fails 2 'layer 2, end: has no residual or repeat' init dense end
    fails 2 'layer 2, end: the residual before it has no layers' init residual end dense
    fails 2 'layer 3, shortcut: belongs once' init residual repeat:2 relu shortcut end end dense
    fails 2 'layer 4, shortcut: belongs once' init residual relu shortcut shortcut end dense
    fails 2 'S must be a whole number from 1' init conv:2:3:stride=0 dense
    fails 2 'write it as avgpool' init avgpool:2:pad=1 dense
    fails 2 'write it as conv' init conv:2:3:pad=1:pad=1 dense
    fails 2 'at most half of N' init maxpool:2:pad=2 dense
    fails 2 'takes the whole image' init maxpool:stride=2 dense
}

@test "nesting and repeats are bounded, at once" {
    fails 2 'nested at most 16 deep' init "$(printf 'residual %.0s' {1..17})"
    fails 2 'N must be a whole number from 1 to 1024' init repeat:1025 relu end dense
    fails 2 'more than 1024 layers' init "$(printf 'repeat:1000 %.0s' {1..9}) relu end end end"
}
