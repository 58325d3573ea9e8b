#!/usr/bin/env bats
# nn-prep idx, npy and kaldi: arrays and archives from other programs.
# shellcheck disable=SC2154 # bats sets stderr

load common

write_idx() {
    printf '\0\0\10\3\0\0\0\2\0\0\0\2\0\0\0\3\1\2\3\4\5\6\7\10\11\12\13\377' >images
    printf '\0\0\10\1\0\0\0\2\11\0' >labels
}

@test "idx: plain, gzip and piped files give the same images and labels" {
    write_idx
    nn-prep idx images labels >plain.nnt
    [ "$(nn-dump --labels plain.nnt | xargs)" = '9 1 2 3 4 5 6 0 7 8 9 10 11 255' ]
    nn-info plain.nnt >facts
    [ "$(value type <facts) $(value shape <facts) $(value answers <facts)" = 'u8 2x3x1 numbers' ]
    gzip -k labels
    gzip <images | nn-prep idx - labels.gz | cmp - plain.nnt
    [ "$(printf '\0\0\13\1\0\0\0\2\377\376\1\0' | nn-prep idx | nn-dump | xargs)" = '-2 256' ]
}

@test "idx: files that are cut, swapped or mismatched are refused" {
    write_idx
    refuses 'cut short' nn-prep idx -o out <(head -c -1 images) labels
    refuses 'gzip data is cut short' nn-prep idx -o out <(gzip <images | head -c -4) labels
    refuses 'holds more than its header says' nn-prep idx -o out <(cat images images)
    refuses 'images: has 6 values a row, but a label is one' nn-prep idx labels images
    refuses 'has 1 rows, but images has 2' nn-prep idx images <(printf '\0\0\10\1\0\0\0\1\1')
    refuses 'is not an IDX file' nn-prep idx <(echo words)
    refuses 'past the limit' nn-prep idx <(printf '\0\0\10\3\0\0\0\1\377\377\377\377\377\377\377\377')
    [ ! -e out ]
}

@test "idx: Fashion-MNIST's test set has a thousand images of each class" {
    folder=/usr/share/datasets/fashion-mnist
    need $folder
    nn-prep idx $folder/t10k-{images,labels}-* | nn-info --classes >facts
    [ "$(value shape <facts) $(grep -c $'^class\t[0-9]\t1000$' facts)" = '28x28x1 10' ]
}

@test "npy: the common types, in either byte order and either order of axes" {
    numpy <<'EOF'
from samples import array
values = np.random.default_rng(1).integers(-100, 100, (5, 2, 3, 4))
for kind in "? u1 i1 <i2 >u2 >i4 <u4 <i8 >i8 <u8 <f2 >f2 <f4 >f4 <f8 >f8".split():
    expected = (abs(values) if "u" in kind else values / (4 if "f" in kind else 1)).astype(kind)
    for order in "CF":
        np.save("x.npy", expected.copy(order))
        assert (array("nn-prep npy x.npy") == expected).all(), (kind, order)
wide = np.random.default_rng(2).normal(size=(3000, 50))
with open("x.npy", "wb") as file:
    np.lib.format.write_array(file, wide.copy("F"), version=(2, 0))
assert (array("cat x.npy | nn-prep npy --dtype f64") == wide).all()
assert array("nn-prep npy x.npy").dtype == "f4"
EOF
}

@test "npy: whole numbers and text are labels, and reals are targets" {
    numpy <<'EOF'
from samples import array
np.save("x.npy", np.arange(3))
for answers, options, expected in [
    (np.array([4, 0, 2]), "", np.array([4, 0, 2], "i4")),
    (np.array([[4.0], [0], [2]]), "--answers labels", np.array([4, 0, 2], "i4")),
    (np.array(["été", "猫🐈", "a"]), "", np.array(["été", "猫🐈", "a"], "U7")),
    (np.array([b"no", b"yes", b"no"]), "", np.array(["no", "yes", "no"])),
    (np.array([0.1, 2, 3]), "", np.array([[0.1], [2], [3]])),
    (np.eye(3, 2, dtype=int), "--answers targets", np.eye(3, 2)),
]:
    np.save("y.npy", answers)
    ours = array(f"nn-prep npy {options} x.npy y.npy", "--labels")
    assert ours.dtype == expected.dtype and np.array_equal(ours, expected), ours
EOF
}

@test "npy: what is no array of finite numbers is refused" {
    numpy <<'EOF'
np.save("x", [[1, 2], [3, 4]]), np.save("nan", [[1, 2], [3, np.nan]]), np.save("minus", [1, -1])
np.save("objects", np.array([{}, {}])), np.save("complex", [1j]), np.save("none", np.zeros((0, 3)))
np.save("fields", np.zeros(2, "f4,f4")), np.savez("both", x=[1]), np.save("deep", np.ones([1] * 5))
EOF
    refuses 'nan.npy: row 2: value 2 is NaN' nn-prep npy -o out nan.npy
    [ "$(nn-prep npy --missing keep nan.npy | nn-dump | grep -c nan)" = 1 ]
    numpy <<<'np.save("inf.npy", [[np.nan, 1, np.inf]])'
    refuses 'inf.npy: row 1: value 3' nn-prep npy --missing keep -o out inf.npy
    refuses 'minus.npy: row 2: the label -1 *--answers targets' nn-prep npy -o out x.npy minus.npy
    refuses "'|O' is not supported" nn-prep npy objects.npy
    refuses "'<c16' is not supported" nn-prep npy complex.npy
    refuses 'holds no values' nn-prep npy none.npy
    refuses 'named fields' nn-prep npy fields.npy
    refuses '.npz archive' nn-prep npy both.npz
    refuses 'more than 4 axes' nn-prep npy deep.npy
}

@test "npy: --like lets rows that went out to numpy come back" {
    printf 'a,b\n1,x\n2,y\n' | nn-prep table >table.nnt
    nn-dump --format npy table.nnt >rows.npy
    refuses "'column.1' is absent" nn-dump -o out table.nnt <(nn-prep npy rows.npy)
    [ "$(nn-dump table.nnt <(nn-prep npy --like table.nnt rows.npy) | wc -l)" = 4 ]
}

@test "kaldi: Kaldi's own plain and compressed archives" {
    need "$SHARED/files/kaldi/fbank40.ark"
    cp "$SHARED"/files/kaldi/fbank40* .
    nn-prep kaldi fbank40.ark | nn-dump --format kaldi | cmp - fbank40.ark
    numpy <<'EOF'
from samples import array
expected = np.loadtxt("fbank40.tsv")
assert abs(array("nn-prep kaldi fbank40.ark") - expected).max() < 1e-5
error = abs(array("nn-prep kaldi fbank40-compressed.ark") - expected)
assert (error <= np.ptp(expected, 0) / 126).all()
EOF
}

@test "kaldi: text, binary and compressed matrices, with alignments in any order" {
    numpy <<'EOF'
from struct import pack
from samples import save
sizes, span = pack("<bibi", 4, 2, 4, 2), pack("<ffii", 1, 65535, 2, 2)
save("feats.ark", b"".join([
    b"text  [\r\n  1 2.5\n  3 4 ]\n",
    b"float \0BFM " + sizes + pack("<4f", 1, 2.5, 3, 4),
    b"double \0BDM " + sizes + pack("<4d", 1, 2.5, 3, 4),
    b"vector \0BFV " + pack("<bi2f", 4, 2, 5, 6),
    b"two \0BCM2 " + span + pack("<4H", 0, 1, 2, 65535),
    b"one \0BCM3 " + span + bytes([0, 1, 2, 255]),
    b"lines \0BCM " + span + pack("<8H", 0, 128, 256, 886, 7, 8, 9, 10) + bytes([32, 193, 128, 255]),
]))
save("labels.ark", b"lines 1 0\none 2 2 \nspare 9\ntwo 3 3\nvector 4\ndouble 5 5\nfloat 6 6\n"
     + b"text \0B" + pack("<bibibi", 4, 2, 4, 7, 4, 300))
EOF
    nn-prep kaldi feats.ark labels.ark | nn-dump --labels | tr '\t\n' ' |' >rows
    [ "$(cat rows)" = '7 1 2.5|300 3 4|6 1 2.5|6 3 4|5 1 2.5|5 3 4|4 5 6|3 1 2|3 3 65536|2 1 258|2 515 65536|1 65 9.5|0 267 11|' ]
}

@test "kaldi: utterances that do not fit are refused, or skipped and counted" {
    printf 'u [\n1 2\n3 4 ]\nv [ 5 6 ]\nw [ 7 8 ]\n' >feats
    printf 'u 0\nw 1\n' >labels
    refuses 'feats: u: has 2 frames, but 1 labels in labels' nn-prep kaldi feats labels
    run -0 --separate-stderr nn-prep kaldi --skip-bad -o out feats labels
    [[ $stderr == *'v: skipped: has no alignment'*'skipped 2 of 3'* ]]
    [ "$(nn-dump --labels out | xargs)" = '1 7 8' ]
    refuses 'v: has 1 values a frame' nn-prep kaldi -o out <(printf 'u [ 1 2 ]\nv [ 3 ]\n')
    refuses 'u: cut short' nn-prep kaldi <(printf 'u [\n1 2\n')
    refuses 'u: cut short' nn-prep kaldi <(printf 'u \0BFM \4\377\377\377\177\4\377\377\0\0')
    refuses 'copy-feats scp:' nn-prep kaldi <(echo 'u feats.ark:12')
    refuses 'u: appears twice' nn-prep kaldi feats <(printf 'u 0 0\nu 1 1\n')
}

@test "kaldi: each utterance goes down a pipe that stays open" {
    printf 'u [\n1 2\n3 4 ]\n' >text
    nn-prep kaldi text | nn-dump --format kaldi >binary
    gzip <binary >packed
    mkfifo in out
    nn-prep kaldi <in | nn-dump --format kaldi >out 3>&- &
    exec {to}>in {from}<out
    for item in text binary text; do
        cat $item >&"$to"
        timeout 20 head -c "$(wc -c <binary)" <&"$from" | cmp - binary
    done
    exec {to}>&-
    wait $!
    cat packed packed | nn-prep kaldi | nn-dump --format kaldi | cmp - <(cat binary binary)
}
