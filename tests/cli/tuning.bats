#!/usr/bin/env bats
# Starting from a trained model: nn-init --from, --freeze, and nn-predict --layer.
# shellcheck disable=SC2154 # bats sets stderr

load training

BODY='norm conv:6:3 batchnorm relu residual conv:6:3 batchnorm end relu avgpool'

# pictures FILE CLASS...: twenty of each, with a colour for each class.
pictures() {
    numpy "$@" <<'END'
from networks import data, save
labels = sys.argv[2:] * 20
colours = np.array([np.random.default_rng(ord(label)).uniform(size=3) for label in labels])
rows = colours[:, None, None] + np.random.default_rng(1).normal(0, 0.1, (len(labels), 5, 6, 3))
save(sys.argv[1], data(rows, labels))
END
}

pretrain() {
    pictures old.nnt b d f
    nn-init --data old.nnt "$BODY" dense softmax |
        nn-train-cpu --batch 10 --rate 0.02 -o trained.nnt - old.nnt
}

# changed MODEL MODEL: the places of the layers whose records differ.
changed() {
    numpy "$@" <<'END'
one, other = (next(nnt.read(path))[1] for path in sys.argv[1:])
names = (name for name in one if name[0].isdigit() and not np.array_equal(one[name], other.get(name)))
print(*sorted({int(name.split(".")[0]) for name in names}))
END
}

@test "--drop puts new layers on a trained body, and brings options that suit it" {
    pretrain
    pictures new.nnt p q
    refuses 'shares no class with the model; --drop' nn-init --from trained.nnt --data new.nnt
    nn-init --from trained.nnt --data new.nnt --drop 2 dense softmax >first.nnt
    [ "$(changed trained.nnt first.nnt)" = 11 ]
    [ "$(nn-info --classes first.nnt | value class | xargs)" = 'p q' ]
    [[ $(nn-info first.nnt | value training) == *--warmup* ]]
    nn-train-cpu -o model.nnt first.nnt new.nnt
    [ "$(score accuracy model.nnt new.nnt)" = 1 ]
    refuses 'rows have the shape 6 here' nn-init --from trained.nnt --data train.nnt --drop 2 dense softmax
    fails 2 'layers need --drop' nn-init --from trained.nnt --data new.nnt dense softmax
    fails 2 'leave none' nn-init --from trained.nnt --data new.nnt --drop 12 dense softmax
    fails 2 '--drop needs --from' nn-init --data new.nnt --drop 2 dense softmax
}

@test "new classes are added, the old ones predict as before, and training learns them all" {
    pretrain
    pictures more.nnt a d e
    nn-init --from trained.nnt --data more.nnt >grown.nnt
    [ "$(nn-info --classes grown.nnt | grep '^class\b' | cut -f 2,3 | xargs)" = 'a 20 b 20 d 20 e 20 f 20' ]
    numpy <<'END'
from networks import predicted
before, after = (predicted(f"nn-predict {name}.nnt old.nnt more.nnt") for name in ("trained", "grown"))
kept = after[:, [1, 2, 4]]
assert np.allclose(kept / kept.sum(1, keepdims=True), before, atol=1e-5) and kept.sum(1).min() > 0.98
END
    nn-train-cpu --rate 0.01 -o model.nnt grown.nnt old.nnt more.nnt
    [ "$(nn-eval model.nnt old.nnt more.nnt | value accuracy)" = 1 ]
    same_weights trained.nnt <(nn-init --from trained.nnt --data old.nnt)
}

@test "a released model grows too" {
    old=$ROOT/tests/data/version1
    numpy "$old" <<'END'
from networks import data, predicted, save, shell
meta, tensors = next(nnt.read(f"{sys.argv[1]}/data.nnt"))
settings = "".join(f"{key}={value}\n" for key, value in meta.items() if "." in key)
rows, known = tensors["rows"][:2], nnt.names(next(nnt.read(f"{sys.argv[1]}/model.nnt"))[1]["classes"])
save("more.nnt", data(rows, [known[0], "~"], [2] if meta["item"] == "sequence" else None, settings=settings))
shell(f"nn-init --from '{sys.argv[1]}/model.nnt' --data more.nnt >grown.nnt")
before, after = (predicted(f"nn-predict '{name}.nnt' more.nnt") for name in (f"{sys.argv[1]}/model", "grown"))
assert after.shape[1] == len(known) + 1 and np.allclose(after[:, :-1], before, atol=0.01)
END
}

@test "new categories of a typed table begin as the unknown ones were, and are then learnt" {
    rows() { echo town,size,price && for i in {1..40}; do for town; do echo "${town%=*},$i,$((${town#*=} + i))"; done; done; }
    rows ash=0 elm=100 oak=200 | nn-prep table --typed --target price >old.nnt
    nn-init --data old.nnt members:2 embed dense:16 relu dense |
        nn-train-cpu --batch 16 --epochs 30 --rate 0.003 -o trained.nnt - old.nnt
    rows elm=100 fir=400 yew=-100 | nn-prep table --typed --target price >more.nnt
    nn-init --from trained.nnt --data more.nnt >grown.nnt
    cmp <(nn-predict --labels trained.nnt old.nnt more.nnt) <(nn-predict --labels grown.nnt old.nnt more.nnt)
    nn-train-cpu -o model.nnt grown.nnt old.nnt more.nnt
    holds "$(score rmse trained.nnt more.nnt) > 150 && $(score rmse model.nnt more.nnt) < 30"
    run -0 --separate-stderr nn-prep table --like model.nnt -o out.nnt <(rows ash=0 fir=0)
    [ -z "$stderr" ]
}

@test "frozen layers keep their weights and statistics, wherever they lie, with any optimiser" {
    pretrain
    for options in '' '--optimizer muon --clip 1 --shift 1' '--optimizer sgd --decay 0.1 --threads 3'; do
        for each in 'body 11' '1-4 6 7 11' '3-7 2 11' '11 2 3 6 7'; do
            # shellcheck disable=SC2086 # a list of words
            nn-train-cpu $options --epochs 1 --freeze "${each%% *}" -o model.nnt trained.nnt old.nnt
            [ "$(changed trained.nnt model.nnt)" = "${each#* }" ]
        done
    done
    nn-train-dist --shards 2 --epochs 1 --freeze body -o model.nnt trained.nnt old.nnt
    [ "$(changed trained.nnt model.nnt)" = 11 ]
    fails 2 '--freeze: leaves nothing to train' nn-train-cpu --freeze 1-12 trained.nnt old.nnt
    fails 2 'neither body nor places from 1 to 12' nn-train-cpu --freeze 3-13 trained.nnt old.nnt
}

@test "a frozen body gives what training on its embeddings would, also when killed, and in little memory" {
    pretrain
    nn-predict --layer body trained.nnt old.nnt >embeddings.nnt
    [ "$(nn-info embeddings.nnt | value shape)" = 6 ]
    nn-init --data embeddings.nnt dense softmax >head.nnt
    numpy <<'END'
from networks import *
meta, tensors = next(nnt.read("trained.nnt"))
set_weights("head.nnt", lambda name, _: tensors[f"1{name}"])
rows = next(nnt.read("old.nnt"))[1]["rows"]
for place in 4, 7, 10:
    wanted = forward({"layers": " ".join(meta["layers"].split()[:place])}, tensors, rows)
    got = predicted(f"nn-predict --layer {place} trained.nnt old.nnt")
    assert np.allclose(got.reshape(wanted.shape), wanted, atol=1e-4), place
END
    options=(--epochs 60 --batch 8 --rate 0.001 --decay 0 --precision fp32 --memory 2K)
    nn-train-cpu "${options[@]}" --valid embeddings.nnt --log wanted -o head.nnt head.nnt embeddings.nnt
    frozen=(nn-train-cpu "${options[@]}" --freeze body --valid old.nnt --log got --checkpoint saved -o model.nnt)
    outlive "${frozen[@]}" trained.nnt old.nnt
    stop KILL
    "${frozen[@]}" trained.nnt old.nnt
    holds "$(column valid_loss got | tail -n 1) / $(column valid_loss wanted | tail -n 1) > 0.9999"
    holds "$(score loss model.nnt old.nnt) / $(score loss head.nnt embeddings.nnt) < 1.0001"
    refuses 'layer 5, residual, has no outputs' nn-predict --layer 5 -o out.nnt trained.nnt old.nnt
}
