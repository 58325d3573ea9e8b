#!/usr/bin/env bats
# nn-init: what a first model holds, and what cannot be one.

# shellcheck disable=SC2154 # bats sets stderr

load training

@test "a model holds the data's moments and class counts, and He's weights" {
    nn-init --data train.nnt norm dense:500 batchnorm relu dense softmax >model.nnt
    numpy <<'EOF'
((meta, model),) = nnt.read("model.nnt")
x, y = np.load("train-x.npy").astype(float), np.load("train-y.npy")
assert meta["layers"] == "norm dense:500 batchnorm relu dense:3 softmax"
np.testing.assert_allclose(model["1.mean"], x.mean(0))
np.testing.assert_allclose(model["1.scale"], x.std(0))
assert (model["class_rows"] == np.bincount(y)).all()
assert model["2.weight"].shape == (500, 6) and model["5.weight"].shape == (3, 500)
np.testing.assert_allclose(model["2.weight"].std(), (2 / 6) ** 0.5, rtol=0.05)
np.testing.assert_allclose(model["5.weight"].std(), 0.1 * (2 / 500) ** 0.5, rtol=0.05)
assert (model["3.weight"] == 1).all() and (model["3.variance"] == 1).all()
assert not model["2.bias"].any() and not model["3.mean"].any()
EOF
}

@test "norm is fitted for each channel of an image, after gray; a constant gets scale 1" {
    numpy <<'EOF'
x = np.random.default_rng(1).integers(256, size=(20, 5, 4, 3), dtype="u1")
x[..., 2] = 9
np.save("x.npy", x), np.save("y.npy", np.arange(20) % 2)
EOF
    nn-prep npy x.npy y.npy >images.nnt
    nn-init --data images.nnt norm dense softmax >colour.nnt
    nn-init --data images.nnt gray norm dense softmax >gray.nnt
    numpy <<'EOF'
((_, colour),), ((_, gray),) = nnt.read("colour.nnt"), nnt.read("gray.nnt")
x = np.load("x.npy").reshape(-1, 3)
np.testing.assert_allclose(colour["1.mean"], x.mean(0))
np.testing.assert_allclose(colour["1.scale"], [*x.std(0)[:2], 1])
np.testing.assert_allclose(gray["2.scale"], (x @ [0.299, 0.587, 0.114]).std())
assert gray["3.weight"].shape == (2, 20)
EOF
}

@test "named classes are in byte order, and numbered ones are their own columns" {
    printf 'x,y\n1,b\n2,B\n3,10\n4,9\n' | nn-prep table --label y | nn-init dense softmax >named.nnt
    [ "$(nn-info --classes named.nnt | value class | xargs)" = '10 9 B b' ]
    numpy <<<'np.save("x.npy", np.eye(2)), np.save("y.npy", np.array([11, 2]))'
    nn-prep npy x.npy y.npy | nn-init dense softmax >numbered.nnt
    [ "$(nn-info --classes numbered.nnt | value class | xargs)" = "$(seq 0 11 | xargs)" ]
}

@test "the seed decides the bytes, however the layers and the data are given" {
    nn-init 'norm dense:16' relu dense:3 softmax <train.nnt | cmp - first.nnt
    nn-init --data train.nnt --seed 2 norm dense:16 relu dense softmax >other.nnt
    run ! same_weights first.nnt other.nnt
}

@test "a layer that is misspelt or out of range is a usage error" {
    fails 2 'dens:3: no such layer' nn-init --data train.nnt dens:3
    fails 2 'conv:8: write it as conv:N:K' nn-init --data train.nnt conv:8
    fails 2 'dense:0: N must be*from 1' nn-init --data train.nnt dense:0
    fails 2 'dropout:1: write it as' nn-init --data train.nnt dropout:1 dense
    fails 2 'relu:2: write it as relu alone' nn-init --data train.nnt relu:2
}

@test "a shape error names the layer and the shapes" {
    numpy <<<'np.save("x.npy", np.ones((2, 7, 5, 2))), np.save("y.npy", np.arange(2))'
    nn-prep npy x.npy y.npy >images.nnt
    refuses 'layer 3, maxpool:3: needs at least 3x3*3x2x4' \
        nn-init --data images.nnt conv:4:3 maxpool:2 maxpool:3 dense
    refuses 'layer 2, conv:4:3: needs an image*vector of 9' nn-init --data images.nnt dense:9 conv:4:3
    refuses 'layer 1, gray: needs 1 or 3 channels*7x5x2' nn-init --data images.nnt gray dense
    refuses 'gives 5 values, but the data has 3 classes' nn-init --data train.nnt dense:5 softmax
    refuses 'layer 2, norm: is an input layer' nn-init --data train.nnt dense:5 norm dense
    refuses 'layer 1, splice:2: needs sequences' nn-init --data train.nnt splice:2 dense
    refuses 'layer 2, softmax: must be the last' nn-init --data train.nnt dense softmax dense
    refuses 'past the limit of 1073741824 weights' nn-init --data train.nnt dense:99999 dense:99999 dense
}

@test "data that cannot be learnt by these layers is refused" {
    printf 'x,y\n1,300\n2,500\n' | nn-prep table --target y >prices.nnt
    refuses 'softmax: needs class labels' nn-init --data prices.nnt dense softmax
    refuses 'runs from 300 to 500*sigmoid cannot reach' nn-init --data prices.nnt dense sigmoid
    refuses 'no labels or targets' nn-init --data <(nn-prep npy train-x.npy) dense
    refuses 'at least two classes' nn-init --data <(printf 'x,y\n1,a\n' | nn-prep table --label y) dense softmax
    refuses 'first.nnt: holds a model, not data' nn-init --data first.nnt dense
}

@test "a column that outliers flatten draws a warning, and a long tail or a rare value none" {
    seq 3000 | awk 'BEGIN { print "tail,rare,flag,y" }
        { print exp($1 % 97 / 9) "," ($1 == 7) "," ($1 % 1400 ? $1 % 2 : 99999) "," $1 % 2 }' >table.csv
    nn-prep table --label y table.csv >coded.nnt
    for command in 'nn-init --data coded.nnt norm dense softmax' 'nn-prep norm coded.nnt'; do
        # shellcheck disable=SC2086 # a command and its arguments
        run -0 --separate-stderr $command -o out.nnt
        [[ $stderr == *'warning: coded.nnt: outliers such as 99999'*'column 3 (flag)'*normalised\;* ]]
    done
    nn-prep table --label y --ignore flag table.csv | nn-init norm dense softmax -o out.nnt 2>errors
    [ ! -s errors ]
}
