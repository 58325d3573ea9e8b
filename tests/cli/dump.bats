#!/usr/bin/env bats
# nn-dump: text, NumPy arrays, Kaldi archives and pictures.
# shellcheck disable=SC2154 # bats sets stderr

load common

@test "tsv: every type reads back to the same bits" {
    numpy <<'EOF'
import subprocess
random = np.random.default_rng(1)
for name, kind in ("u8", "u1"), ("i32", "i4"), ("f16", "f2"), ("f32", "f4"), ("f64", "f8"):
    x = np.frombuffer(random.bytes(8000), kind)
    x = x[np.isfinite(x)][:900].reshape(-1, 3)
    np.save("x.npy", x)
    subprocess.run(f"nn-prep npy --dtype {name} x.npy | nn-dump -o x.tsv", shell=True, check=True)
    assert np.loadtxt("x.tsv", delimiter="\t").astype(kind).tobytes() == x.tobytes(), name
EOF
}

@test "tsv: a class's name stays one field" {
    printf 'a,b\n1,"x\ty\nz"\n' | nn-prep table --label b | nn-dump --labels >out
    [ "$(cat out)" = 'x\ty\nz'$'\t1' ]
    refuses 'has no labels or targets' nn-dump --labels <(echo 1,2 | nn-prep table)
}

@test "npy: streams of different types and classes make one array" {
    printf 'a,b,c\n1,2,x\n3,4,y\n' | nn-prep table --label c --dtype u8 >1.nnt
    printf 'a,b,c\n0.5,6,y\n7,8,zed\n' | nn-prep table --label c >2.nnt
    numpy <<'EOF'
from samples import array
rows = array("cat 1.nnt 2.nnt")
assert rows.dtype == "f4" and rows.tolist() == [[1, 2], [3, 4], [0.5, 6], [7, 8]]
assert np.load("array.npy", mmap_mode="r").offset % 64 == 0
assert array("cat 1.nnt 2.nnt", "--labels").tolist() == ["x", "y", "y", "zed"]
EOF
}

@test "kaldi: an archive and its alignments come back as the same data" {
    numpy <<'EOF'
from samples import noise, save, wav
wav("set/long.wav", noise(2000000)), wav("set/short.wav", noise(400))
save("labels", b"long" + b" 3" * 12498 + b"\nshort 0\n")
EOF
    nn-prep audio set | tee audio.nnt | nn-dump --format kaldi >feats.ark
    cmp <(head -c 20 feats.ark) <(printf 'long \0BFM \4\322\60\0\0\4\27\0\0\0')
    nn-prep kaldi --like audio.nnt feats.ark | cmp - audio.nnt
    nn-prep kaldi feats.ark labels | nn-dump --format kaldi --labels | cmp - labels
}

@test "kaldi: single rows are numbered, and blanks in names are replaced aloud" {
    printf '1,2\n3,4\n' | nn-prep table --label 2 | nn-dump --format kaldi --labels >out
    [ "$(xargs <out)" = '1 2 2 4' ]
    printf 'a,b,c\nx y,1,2\n' | nn-prep table --id a --label c >named.nnt
    run -0 --separate-stderr nn-dump --format kaldi --labels named.nnt
    [[ $output == 'x_y 2' && $stderr == *"warning: "*"'x y'"* ]]
}

@test "png: a contact sheet holds the images as they are" {
    numpy <<'EOF'
from samples import array
images = np.random.default_rng(1).integers(0, 256, (7, 4, 6, 3), "u1")
np.save("x.npy", images)
draw = "nn-prep npy x.npy | nn-dump --format png {} | nn-prep image"
[sheet] = array(draw.format("--count 5"))
assert sheet.shape == (10, 22, 3)
for i in range(5):
    assert (sheet[i // 3 * 6 :, i % 3 * 8 :][:4, :6] == images[i]).all()
assert (array(draw.format("--item 7")) == images[6:]).all()
EOF
}

@test "png: a spectrogram has time to the right, and the first bin at the bottom" {
    printf 'u [\n-1 0\n1 2\n3 4 ]\nv [ 9 7 ]\n' | nn-prep kaldi >data.nnt
    draw() { nn-dump --format png "$@" data.nnt | nn-prep image --gray | nn-dump | xargs; }
    [ "$(draw)" = '51 153 255 0 102 204' ]
    [ "$(draw --item v)" = '0 255' ]
    refuses "has no item 'w'" nn-dump --format png --item w data.nnt
    refuses 'neither images nor' nn-dump --format png <(echo 1,2 | nn-prep table)
}

@test "no format passes a cut stream for a whole one" {
    printf 'u [ 1 2 ]\nv [ 3 4 ]\n' | nn-prep kaldi | head -c -1 >cut.nnt
    for format in tsv npy png kaldi; do
        refuses 'cut.nnt: cut short' nn-dump --format $format -o out cut.nnt
        [ ! -e out ]
    done
}
