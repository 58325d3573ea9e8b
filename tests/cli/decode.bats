#!/usr/bin/env bats
# nn-decode: the search, its times, and its score.
# shellcheck disable=SC2154 # bats sets stderr

load common

# say FILE HEARD [LABELS]: one item, whose frames each plainly sound like one state.
say() {
    numpy "$@" <<'EOF'
from networks import *
states = ["a_1", "a_2", "b_1", "b_2", "sil_x_1", "sil_x_2"]
settings = "answer.states=2\nfeature.sample-rate=22050\nfeature.frame-shift=10\n"
make_mirror("model.nnt", states, settings)
heard, *labels = (words.split() for words in sys.argv[2:])
rows = 50 * np.eye(6)[[states.index(state) for state in heard]]
save(sys.argv[1], data(rows, labels[0] if labels else None, [len(rows)], settings=settings))
EOF
}

@test "the path is the best of all, with and without a bigram" {
    numpy <<'EOF'
from networks import *
from functools import cache
random = np.random.default_rng(3)
# Byte order is not the order of these states.
chains = {"a": ["a_1", "a_2", "a_10"], "a_1": ["a_1_1", "a_1_2"], "b": ["b_2"], "c": ["c_1", "c_3"]}
states, settings = sorted(sum(chains.values(), [])), "answer.states=10\n"
counts = [3, 1, 4, 1, 5, 9, 2, 6]
make_mirror("model.nnt", states, settings, counts)
rows = 3 * random.normal(size=(30, 14, 8))
save("data.nnt", data(rows.reshape(-1, 8), None, [14] * 30, chunk=9, settings=settings))

strings = [["a", "b", "c"], ["a", "c", "c", "b"], ["c", "a_1", "a"]] * 3
labels = [sum((chains[phone] for phone in string), []) for string in strings]
frames, lengths = sum(labels, []), list(map(len, labels))
save("text.nnt", data(np.zeros((len(frames), 1)), frames, lengths, settings=settings))
places = [*chains, None]
pairs = np.zeros((5, 5))
for string in strings:
    for first, second in zip([None, *string], [*string, None]):
        pairs[places.index(first), places.index(second)] += 1
kinds = (pairs > 0).sum(1, keepdims=True)
singles = (pairs.sum(0) + 1) / (pairs.sum() + 5)
bigram = np.log((pairs + kinds * singles) / (pairs.sum(1, keepdims=True) + kinds))

def search(scores, penalty, weight):
    def enter(time, before):
        return [
            add(weight * bigram[before, phone] - penalty, [places[phone]], best(time, phone, 0))
            for phone in range(4)
        ]
    def add(score, phones, rest):
        return score + rest[0], phones + rest[1]
    @cache
    def best(time, phone, state):
        chain = chains[places[phone]]
        last = state == len(chain) - 1
        if time == len(scores) - 1:
            ways = [(weight * bigram[phone, 4] if last else -np.inf, [])]
        else:
            onward = enter(time + 1, phone) if last else [best(time + 1, phone, state + 1)]
            ways = [best(time + 1, phone, state), *onward]
        return add(scores[time, states.index(chain[state])], [], max(ways))
    return " ".join(max(enter(0, 4))[1])

for penalty, prior, weight in (0.5, 1, 0), (4, 0.3, 0), (-1, 0, 0), (0.5, 1, 1), (-2, 1, 2.5):
    options = f"--penalty {penalty} --prior-weight {prior}"
    options += f" --bigram text.nnt --bigram-weight {weight}" if weight else ""
    scores = rows - prior * np.log(np.divide(counts, sum(counts)))
    wanted = [search(item, penalty, weight) for item in scores]
    got = shell(f"nn-decode {options} model.nnt data.nnt").splitlines()
    assert got == [f"{item}\t{phones}" for item, phones in enumerate(wanted, 1)], options
EOF
}

@test "--times follows the frames' true spacing, and --ignore leaves a gap" {
    say data.nnt "$(yes sil_x_1 | head -n 999 | xargs) sil_x_2 a_1 a_2 a_2 a_1 a_2"
    nn-decode --times model.nnt data.nnt | tr '\t' ' ' >out
    diff - out <<'EOF'
1 0.000 9.977 sil_x
1 9.977 10.007 a
1 10.007 10.027 a
EOF
    nn-decode --times --frame-shift 1 --ignore sil_x model.nnt data.nnt >out
    [ "$(xargs <out)" = '1 1.000 1.003 a 1 1.003 1.005 a' ]
    fails 2 "no phone 'sil'" nn-decode --ignore sil model.nnt data.nnt
}

@test "--score counts the fewest edits" {
    a='a_1 a_2' b='b_1 b_2' silence='sil_x_1 sil_x_2'
    say changed.nnt "$a $b $a" "$a $a $a"
    say dropped.nnt "a_1 a_1 $a $b" "$a $silence $b"
    say added.nnt "$b $silence $b $a" "$b b_2 b_2 b_2 b_2 $a"
    nn-decode --score model.nnt changed.nnt dropped.nnt added.nnt >out
    [ "$(xargs <out)" = 'phone_error_rate 0.5 phones 8 substitutions 1 deletions 1 insertions 2' ]
    nn-decode --score --ignore sil_x model.nnt dropped.nnt added.nnt >out
    [ "$(value phone_error_rate <out)" = 0.25 ]

    say strange.nnt "$a $b" "$a z_1 z_2"
    run -0 --separate-stderr nn-decode --score model.nnt strange.nnt
    [[ $(value phone_error_rate <<<"$output") == 0.5 && $stderr == *warning*"'z'" ]]
}

@test "an item too short for any phone still gets one" {
    say data.nnt b_1
    [ "$(nn-decode model.nnt data.nnt)" = $'1\tb' ]
}

@test "classes that were not cut into states are phones as they stand" {
    numpy <<'EOF'
from networks import *
make_mirror("model.nnt", ["a_1", "a_2"])
save("data.nnt", data(50 * np.eye(2)[[1, 1, 0, 1]], None, [4]))
save("rows.nnt", data(np.eye(2)))
EOF
    [ "$(nn-decode model.nnt data.nnt)" = $'1\ta_2 a_1 a_2' ]
    fails 2 'needs --frame-shift' nn-decode --times model.nnt data.nnt
    refuses 'rows.nnt: each row stands alone' nn-decode model.nnt rows.nnt
    refuses 'data.nnt: rows have no labels' nn-decode --score model.nnt data.nnt
    refuses 'data.nnt: rows have no labels' nn-decode --bigram data.nnt model.nnt data.nnt
    head -c -1 mirror-data.nnt >cut.nnt
    refuses 'cut short' nn-decode --score model.nnt cut.nnt
    [ -z "$output" ]
}
