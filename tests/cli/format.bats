#!/usr/bin/env bats
# The stream format as the tools meet it: damage, concatenation, and where output cannot go.
# tests/unit/test-format.c cuts at every byte and flips every bit.

load common

small() {
    printf 'id,a,b,class\nr1,1,2,x\nr2,3,4,y\n' | nn-prep table --id id --label class
}

large() {
    numpy <<<'np.save("x.npy", np.arange(900000).reshape(-1, 3))'
    nn-prep npy -o large.nnt x.npy
}

@test "a reader written from the manual reads what the tools write" {
    small >table.nnt
    printf 'u [\n1\n2 ]\nv [ 3 ]\n' >frames.txt
    nn-prep kaldi --dtype f16 frames.txt >frames.nnt
    large
    cat table.nnt frames.nnt large.nnt >all.nnt
    numpy <<'EOF'
(meta, table), (sequence, frames), (_, large) = nnt.read("all.nnt")
assert (meta["kind"], meta["shape"], meta["answers"]) == ("data", "2", "classes")
assert table["rows"].tolist() == [[1, 2], [3, 4]] and table["labels"].tolist() == [0, 1]
assert table["classes"].tobytes() == b"x\0y\0" and table["names"].tobytes() == b"r1\0r2\0"
assert sequence["item"] == "sequence" and frames["ends"].tolist() == [2, 3]
assert frames["rows"].dtype == "f2" and (large["rows"] == np.load("x.npy")).all()
EOF
}

@test "the tools read a stream written from the manual, past keys and records they do not know" {
    numpy <<'EOF'
from samples import record, save, stream
text = b"kind=data\ntype=i32\nshape=2\nitem=row\nanswers=none\nfuture=yes\n"
save("ours.nnt", stream(record("begin", 0, [len(text)], text), record("future", 4, [1], bytes(8)),
                        record("rows", 1, [1, 2], np.int32([-1, 7]).tobytes()), "rows=1\nitems=1\n"))
EOF
    [ "$(nn-dump ours.nnt | xargs)" = '-1 7' ]
}

@test "a stream that is cut, empty, damaged or foreign is refused, saying which" {
    small >whole.nnt
    size=$(wc -c <whole.nnt)
    for length in 1 63 64 100 $((size - 128)) $((size - 1)); do
        head -c "$length" whole.nnt >cut.nnt
        refuses "cut.nnt: cut short at byte $length" nn-info cut.nnt
        refuses 'cut short' nn-info <(cat cut.nnt)
    done
    refuses 'standard input: empty' nn-info </dev/null
    refuses 'not an nnpipe tensor stream' nn-info <(echo a,b,c)
    numpy <<'EOF'
from samples import record, records, save
data = bytearray(open("whole.nnt", "rb").read())
data[-190] ^= 16
save("flipped.nnt", data)
parts = records("whole.nnt")
save("unended.nnt", b"".join(parts[:-1] + parts))
save("gap.nnt", b"".join(parts[:2] + parts[3:]))
save("later.nnt", record("begin", 0, [0], version=3))
EOF
    refuses 'flipped.nnt: damaged at byte' nn-info flipped.nnt
    refuses 'a stream begins before the last has ended' nn-info unended.nnt
    refuses 'missing or out of order' nn-info gap.nnt
    refuses 'format version 3' nn-info later.nnt
}

@test "a header that claims a huge size is refused before anything is allocated" {
    numpy <<'EOF'
from samples import record, save
save("huge.nnt", record("begin", 4, [2**32 - 1] * 4))
text = b"kind=data\ntype=u8\nshape=99999x99999\nitem=row\nanswers=none\n"
save("wide.nnt", record("begin", 0, [len(text)], text))
EOF
    refuses 'past the limit of 256 MiB' nn-info huge.nnt
    refuses 'past the limit of 256 MiB' nn-info <(cat huge.nnt)
    refuses 'may hold 1 to 16777216 values' nn-info wide.nnt
}

@test "streams joined by cat are one data set, with classes matched by name" {
    small >1.nnt
    printf 'a,b,class\n5,6,z\n7,8,x\n' | nn-prep table --label class --dtype u8 >2.nnt
    [ "$(cat 1.nnt 2.nnt | nn-dump --labels | xargs)" = 'x 1 2 y 3 4 z 5 6 x 7 8' ]
    cat 1.nnt 2.nnt | nn-info --classes >facts
    [ "$(value rows <facts) $(value streams <facts)" = '4 2' ]
    [ "$(grep $'^class\t' facts | xargs)" = 'class x 2 class y 1 class z 1' ]
    printf 'b,a,class\n5,6,z\n' | nn-prep table --label class >other.nnt
    refuses "'column.1' is b here, but a" nn-info <(cat 1.nnt other.nnt)
}

@test "a producer that fails leaves a stream that its reader refuses" {
    numpy <<<'np.save("x.npy", np.append(np.ones(900000), np.nan))'
    nn-prep npy x.npy >partial.nnt 2>/dev/null || true
    holds "$(wc -c <partial.nnt) > 1e6"
    refuses 'cut short' nn-info partial.nnt
}

@test "a full disk is exit 1 with the cause, and the earlier file is untouched" {
    large
    refuses 'No space left on device' bash -c 'nn-prep npy x.npy >/dev/full'
    refuses 'No space left on device' nn-prep table -o /dev/full <(echo 1,2)
    for format in tsv npy kaldi; do
        refuses 'No space left on device' nn-dump --format $format -o /dev/full large.nnt
    done
    mkdir folder
    echo earlier >folder/out
    refuses 'folder/out: File too large' bash -c 'ulimit -f 100; nn-prep npy -o folder/out x.npy'
    [ "$(ls -A folder) $(cat folder/out)" = 'out earlier' ]
}

@test "a reader that closes the pipe ends the writer quietly, by SIGPIPE" {
    large
    numpy <<'EOF'
import signal, subprocess
for command in ["nn-prep", "npy", "x.npy"], ["nn-dump", "large.nnt"]:
    writer = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    writer.stdout.read(1)
    writer.stdout.close()
    assert (writer.stderr.read(), writer.wait()) == (b"", -signal.SIGPIPE)
EOF
}

@test "a terminal gets progress, and no binary data" {
    large
    numpy <<'EOF'
import os, pty, subprocess
ours, terminal = pty.openpty()
refused = subprocess.run(["nn-prep", "npy", "x.npy"], stdout=terminal, stderr=subprocess.PIPE)
assert refused.returncode == 2 and b"terminal" in refused.stderr
subprocess.run(["nn-prep", "npy", "-o", "out", "x.npy"], stderr=terminal, check=True)
assert b"rows/s" in os.read(ours, 4096)
assert subprocess.run(["nn-prep", "npy", "-o", "out", "x.npy"], capture_output=True).stderr == b""
EOF
}

@test "every kind of nn-prep has help with an example, and an unknown one is a usage error" {
    for kind in audio image table idx npy kaldi norm; do
        nn-prep $kind --help | grep -A 1 '^Example:' | grep -F "nn-prep $kind"
        nn-prep --help | grep "^  $kind "
    done
    fails 2 'the first word must be' nn-prep video --size 3
    fails 2 'the first word must be' nn-prep
}
