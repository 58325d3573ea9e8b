#!/usr/bin/env bats
# From pictures to a model: whiten, Muon, views and auto.

load common

# images NAME KIND [ROWS] [SHAPE]: two classes of waves in noise. A mirror swaps those of `slants`.
images() {
    numpy "$2" "${3:-200}" "${4:-12,12,3}" <<'EOF'
random, rows, shape = np.random.default_rng(1), int(sys.argv[2]), eval(sys.argv[3])
labels = random.permutation(rows) % 2
y, x = np.indices(shape[:2])
patterns = np.array([x, y] if sys.argv[1] == "bars" else [x + y, x - y])[labels]
waves = np.sin(patterns + random.uniform(0, 7, (rows, 1, 1)))[..., None]
noise = random.normal(size=(rows, *shape)).cumsum(3)
np.save("x.npy", (128 + 30 * waves + 15 * noise).clip(0, 255).astype("u1")), np.save("y.npy", labels)
EOF
    nn-prep npy x.npy y.npy >"$1"
}

@test "whiten gives patches no mean and a covariance of one, and training leaves it alone" {
    images data.nnt bars
    for stem in 'norm whiten' whiten:3:stride=2 'gray norm whiten:4'; do
        nn-init --data data.nnt "$stem" gelu dense softmax >first.nnt
        for optimizer in adamw muon; do
            nn-train-cpu --optimizer $optimizer --epochs 1 --decay 1 first.nnt data.nnt >$optimizer.nnt
        done
        numpy <<'EOF'
from networks import forward
(meta, first), (_, adamw), (_, muon) = (next(nnt.read(f"{n}.nnt")) for n in ("first", "adamw", "muon"))
stem = meta["layers"].split()[:-3]
name, last = f"{len(stem)}.weight", f"{len(stem) + 2}.weight"
size = len(first[name]) // 2
outputs = forward({"layers": " ".join(stem)}, first, np.load("x.npy")).reshape(-1, 2, size)
np.testing.assert_allclose(outputs[:, 1], -outputs[:, 0])
np.testing.assert_allclose(outputs[:, 0].mean(0), 0, atol=0.1)
np.testing.assert_allclose(np.cov(outputs[:, 0].T), np.eye(size), atol=0.12)
for trained in adamw, muon:
    assert (trained[name] == first[name]).all() and (trained[last] != first[last]).any()
EOF
    done
}

@test "Muon moves hidden matrices along their orthogonalised gradient, and the last as AdamW does" {
    images data.nnt bars 50 4,4,1
    nn-init --data data.nnt norm conv:3:3 batchnorm tanh dense:70 tanh dense:9 tanh dense softmax >first.nnt
    set -- --epochs 1 --precision fp32 first.nnt data.nnt
    nn-train-cpu --optimizer sgd --rate 1 "$@" -o sgd.nnt
    nn-train-cpu --optimizer muon --rate 0.1 --decay 0.5 --threads 3 "$@" -o muon.nnt
    numpy <<'EOF'
first, sgd, muon = (next(nnt.read(f"{name}.nnt"))[1] for name in ("first", "sgd", "muon"))
for name in "2.weight", "5.weight", "7.weight":
    weights = first[name].reshape(len(first[name]), -1).astype(float)
    u, sizes, v = np.linalg.svd(weights - sgd[name].reshape(weights.shape), full_matrices=False)
    sizes /= np.linalg.norm(sizes)
    for _ in range(3):
        sizes = 3.4445 * sizes - 4.775 * sizes**3 + 2.0315 * sizes**5
    rows, columns = weights.shape
    kept = rows**0.5 / np.linalg.norm(weights) if name == "2.weight" else 1 - 0.1 * 0.5
    expected = kept * weights - 0.1 * max(1, rows / columns) ** 0.5 * (u * sizes) @ v
    np.testing.assert_allclose(muon[name].reshape(weights.shape), expected, atol=2e-4)
moves = first["9.bias"] - muon["9.bias"]
np.testing.assert_allclose(moves, 0.002 * np.sign(first["9.bias"] - sgd["9.bias"]), 1e-3)
EOF
}

@test "views are the mean over mirror images and shifts" {
    images data.nnt slants 20 9,7,3
    nn-init --data data.nnt norm conv:4:3 relu dense softmax | nn-train-cpu - data.nnt >model.nnt
    numpy <<'EOF'
from networks import figures, forward, predicted
meta, tensors = next(nnt.read("model.nnt"))
x, labels, views = np.load("x.npy"), np.load("y.npy"), []
for down, right in (0, 0), (1, 1), (-1, -1), (1, -1), (-1, 1):
    for image in x, x[:, :, ::-1]:
        edged = np.pad(image, [(0, 0), (1, 1), (1, 1), (0, 0)], "edge")
        views.append(forward(meta, tensors, edged[:, 1 - down : 10 - down, 1 - right : 8 - right]))
for count in 1, 2, 5, 10:
    mean = np.mean(views[:count], 0)
    np.testing.assert_allclose(predicted(f"nn-predict --views {count} model.nnt data.nnt"), mean, 1e-4)
    loss = figures(f"nn-eval --views {count} model.nnt data.nnt")["loss"]
    np.testing.assert_allclose(loss, -np.log(mean[range(20), labels]).mean(), 1e-4)
EOF
}

@test "predictions are in fp32, unless bf16 is asked for" {
    images data.nnt slants 20 9,7,3
    nn-init --data data.nnt norm conv:4:3 relu dense softmax | nn-train-cpu - data.nnt >model.nnt
    numpy <<'EOF'
from networks import figures, predicted
usual, exact, rounded = (predicted(f"nn-predict {words} model.nnt data.nnt")
                         for words in ("", "--precision fp32", "--precision bf16"))
assert (usual == exact).all() and (usual != rounded).any()
np.testing.assert_allclose(rounded, exact, atol=0.01)
loss = figures("nn-eval --precision bf16 model.nnt data.nnt")["loss"]
np.testing.assert_allclose(loss, -np.log(rounded[range(20), np.load("y.npy")]).mean(), 1e-5)
EOF
}

@test "auto mirrors only the classes that a mirror leaves alone, and warns of views of the others" {
    images bars.nnt bars
    images slants.nnt slants
    nn-init --data bars.nnt auto | nn-info | value training | grep -q -e '--mirror alternate'
    nn-init --data slants.nnt auto >model.nnt
    [[ $(nn-info model.nnt | value training) != *mirror* ]]
    nn-eval --views 2 model.nnt slants.nnt 2>&1 | grep 'warning: .*mirror'
}

@test "auto learns images, in words that could be typed, alone and in shards" {
    images data.nnt slants 64 6,6,1
    nn-init --data data.nnt auto >first.nnt
    nn-train-cpu --epochs 6 first.nnt data.nnt | tee auto.nnt | nn-eval --min accuracy=0.95 - data.nnt
    # shellcheck disable=SC2046 # a list of options
    nn-init --data data.nnt "$(nn-info first.nnt | value layers)" |
        nn-train-cpu $(nn-info first.nnt | value training) --epochs 6 - data.nnt >typed.nnt
    [ "$(nn-info auto.nnt | value hash)" = "$(nn-info typed.nnt | value hash)" ]
    nn-train-dist --shards 2 --epochs 8 first.nnt data.nnt | nn-eval --min accuracy=0.95 - data.nnt
}

@test "auto has layers for any shape of image, and for targets" {
    for shape in 1,1,1 2,9,3 5,40,70 28,28,1 64,48,3 224,224,3 300,500,1; do
        images data.nnt bars 3 $shape
        nn-init --data data.nnt auto | nn-eval - data.nnt | value loss
    done
    numpy <<<'np.save("y.npy", np.arange(3.0)[:, None] + 0.5)'
    nn-prep npy x.npy y.npy | nn-init auto | nn-info | value training >options
    run ! grep -E 'shift|mirror|crop|erase|smoothing' options
}

@test "another optimiser does not inherit the model's rate" {
    images data.nnt bars 8 4,4,1
    nn-init --data data.nnt auto >first.nnt
    nn-train-cpu --optimizer adamw --epochs 1 --log log -o model.nnt first.nnt data.nnt
    [ "$(tail -n 1 log | cut -f 2)" = 0.001 ]
}

@test "a run with Muon and every augmentation resumes to the same bytes" {
    images data.nnt bars
    nn-init --data data.nnt norm whiten relu conv:16:3 batchnorm relu avgpool dense softmax >first.nnt
    set -- nn-train-cpu --optimizer muon --mirror alternate --crop 0.3 --erase 3 --shift 1 \
        --schedule linear --batch 16 --epochs 30 first.nnt data.nnt
    "$@" -o whole.nnt
    "$@" --checkpoint saved -o broken.nnt 3>&- &
    while kill -0 $! && [ ! -e saved ]; do sleep 0.002; done
    kill -9 $!
    wait $! || [ $? = 137 ]
    refuses "'--erase' is 2 here, but 3" "$@" --erase 2 --checkpoint saved -o broken.nnt
    "$@" --checkpoint saved -o broken.nnt
    cmp whole.nnt broken.nnt
}

@test "what is only for images is refused for others" {
    images data.nnt bars 10 1,1,1
    refuses 'nothing to train' nn-init --data data.nnt whiten:1 softmax
    images data.nnt bars 10
    refuses 'layer 2, whiten: must come first' nn-init --data data.nnt relu whiten dense
    refuses '300 values, past the limit of 256' nn-init --data data.nnt whiten:10 dense
    fails 2 'write it as conv' nn-init --data data.nnt conv:3:3=1 dense
    nn-init --data data.nnt dense softmax >model.nnt
    refuses '--erase 12 could hide the whole' nn-train-cpu --erase 12 model.nnt data.nnt
    numpy <<<'np.save("x.npy", np.ones((10, 3)))'
    nn-prep npy x.npy y.npy >rows.nnt
    refuses 'needs a data set of images' nn-init --data rows.nnt whiten:1 dense
    nn-init --data rows.nnt dense softmax >model.nnt
    refuses '--views needs a model of images' nn-predict --views 2 model.nnt rows.nnt
    refuses '--crop and --erase need a model of images' nn-train-cpu --crop 0.1 model.nnt rows.nnt
}
