#!/usr/bin/env bats
# nn-prep image: every kind of PNG, JPEG, resizing, folders, and what is refused.
# shellcheck disable=SC2154 # bats sets stderr and stderr_lines

load common

@test "1 to 16 bits, interlaced or not, are scaled to 0..255" {
    numpy <<'EOF'
from samples import array, png
for depth, channels in (1, 1), (2, 1), (4, 1), (8, 1), (16, 1), (8, 3), (16, 3):
    top = 2**depth - 1
    pixels = np.random.default_rng(depth).integers(0, top + 1, (9, 11, channels))
    png("plain.png", pixels, depth), png("woven.png", pixels, depth, interlaced=True)
    expected = np.broadcast_to(pixels * 255 / top, (2, 9, 11, 3))
    ours = array("nn-prep image plain.png woven.png")
    assert ours.dtype == "u1" and (ours == expected.round()).all()
    np.testing.assert_allclose(array("nn-prep image --dtype f32 plain.png woven.png"), expected, 1e-6)
EOF
}

@test "all of PngSuite is read, and each interlaced image equals its twin" {
    need "$SHARED/files/png"
    ln -s "$SHARED/files/png" suite
    [ "$(nn-prep image --size 32x32 suite | nn-info | value rows)" = 161 ]
    nn-prep image --dtype f32 suite/basi* | nn-dump >woven
    nn-prep image --dtype f32 suite/basn* | nn-dump | cmp - woven
    [ "$(sort -u woven | wc -l)" = 15 ]
}

@test "--gray weighs the stored values, whatever the gamma" {
    numpy <<'EOF'
from samples import array, png
pixels = np.random.default_rng(1).integers(0, 256, (5, 7, 3))
png("a.png", pixels), png("b.png", pixels, gAMA=(250000).to_bytes(4, "big"))
for ours in array("nn-prep image --gray --dtype f32 a.png b.png"):
    np.testing.assert_allclose(ours[..., 0], pixels @ [0.299, 0.587, 0.114], 1e-6)
png("gray.png", [range(256)])
assert array("nn-prep image --gray gray.png").ravel().tolist() == list(range(256))
EOF
}

@test "alpha and tRNS are laid over white, and hidden colours have no effect" {
    numpy <<'EOF'
from samples import array, png
png("rgba.png", [[[9, 200, 7, 0], [0, 100, 255, 51], [1, 2, 3, 255]]], bKGD=bytes(6))
png("palette.png", [[0, 1, 2]], 2, PLTE=[70, 0, 9, 0, 100, 255, 1, 2, 3], tRNS=[0, 51])
png("keyed.png", [[[5, 6, 7], [204, 224, 255], [1, 2, 3]]], tRNS=[0, 5, 0, 6, 0, 7])
files = "rgba.png palette.png keyed.png"
assert (array("nn-prep image " + files) == [[255] * 3, [204, 224, 255], [1, 2, 3]]).all()
assert (array("nn-prep image --size 1x1 " + files) == [153, 160, 171]).all()
png("gray-alpha.png", [[[0, 0], [0, 65535]]], 16), png("gray-keyed.png", [[2, 0]], 2, tRNS=[0, 2])
assert array("nn-prep image --gray gray-*.png").ravel().tolist() == [255, 0, 255, 0]
EOF
}

@test "gray and colour, PNG and JPEG, take one shape" {
    numpy <<'EOF'
from samples import array, jpeg, png
png("set/a.png", np.full((8, 8), 40)), png("set/b.png", np.full((8, 8, 3), [1, 2, 3]))
jpeg("set/c.jpg", [[90]]), jpeg("set/d.jpeg", [[[100, 128, 178]]])
jpeg("set/e.png", [[[255, 100, 0, 51]]])
colours = [[40] * 3, [1, 2, 3], [90] * 3, [170, 64, 100], [51, 20, 0]]
ours = array("nn-prep image set")
assert ours.shape == (5, 8, 8, 3) and (ours == np.reshape(colours, (5, 1, 1, 3))).all()
EOF
}

@test "a photograph is turned as its Exif segment says" {
    numpy <<'EOF'
from samples import array, jpeg
stored = np.array([[10, 20, 30], [40, 50, 60]])
shown = [stored, stored[:, ::-1], stored[::-1, ::-1], stored[::-1], stored.T,
         np.rot90(stored, -1), stored[::-1, ::-1].T, np.rot90(stored)]
for orientation, expected in enumerate(shown, 1):
    jpeg("a.jpg", stored, orientation, "<>"[orientation % 2])
    assert (array("nn-prep image --gray a.jpg")[0, ::8, ::8, 0] == expected).all()
    height, width = expected.shape
    assert (array(f"nn-prep image --gray --size {width}x{height} a.jpg")[0, ..., 0] == expected).all()
EOF
}

@test "a JPEG with unused fields zeroed, or with padding, gives the same pixels" {
    numpy <<'EOF'
from samples import array, jpeg, save
jpeg("a.jpg", np.random.default_rng(4).integers(0, 256, (4, 4, 3)))
data = open("a.jpg", "rb").read()
scan = data.index(b"\xff\xda")
save("set/zeroed.jpg", data[: scan + 11] + bytes(3) + data[scan + 14 :])
save("set/before.jpg", data[:scan] + b"\0\0\1\2" + data[scan:])
save("set/first.jpg", data[:2] + bytes(3) + data[2:])
save("set/after.jpg", data[:-2] + bytes(99) + data[-2:])
save("astray.jpg", data[:-2] + b"unread" * 9 + data[-2:])
ours = array("nn-prep image set")
assert len(ours) == 4 and (ours == array("nn-prep image a.jpg")).all()
EOF
    refuses 'astray.jpg: a damaged*extraneous bytes' nn-prep image astray.jpg
}

@test "WebP is read under any name, over white, and turned as its Exif chunk says" {
    numpy <<'EOF'
from samples import array, png, save
png("a.png", np.random.default_rng(5).integers(0, 256, (6, 9, 4)))
png("flat.png", np.full((6, 9, 3), [200, 90, 30]))
save("exif", b"II*\0\10\0\0\0\1\0\22\1\3\0\1\0\0\0\6\0\0\0\0\0\0\0")
plain = array("nn-prep image a.png")
assert (array("cwebp -quiet -lossless a.png -o a.jpg && nn-prep image a.jpg") == plain).all()
lossy = array("cwebp -quiet -q 95 flat.png -o - | nn-prep image")
np.testing.assert_allclose(lossy, np.full((1, 6, 9, 3), [200, 90, 30]), atol=3)
turned = array("webpmux -set exif exif a.jpg -o b.webp && nn-prep image b.webp")
assert (turned[0] == np.rot90(plain[0], -1)).all()
EOF
    refuses 'a damaged WebP: cut short' nn-prep image <(head -c -20 a.jpg)
    img2webp a.png flat.png -o moving.webp
    refuses 'moving.webp: is an animated WebP' nn-prep image moving.webp
}

@test "other formats are refused by their names" {
    for pair in 'BMP:BM6\0' 'TIFF:II*\0' 'TIFF:MM\0*' 'PGM:P5\n1 1\n255\n0' \
        'HEIC:\0\0\0\030ftypheic' 'AVIF:\0\0\0\030ftypavif' 'not PNG, JPEG or WebP:RIFF'; do
        printf %b "${pair#*:}" >a.jpg
        refuses "a.jpg: is ${pair%%:*}" nn-prep image a.jpg
    done
}

@test "sizes that differ are refused, and --size averages" {
    numpy <<'EOF'
from samples import array, png
png("board.png", np.indices((8, 8)).sum(0) % 2 * 200)
assert (array("nn-prep image --size 4x2 board.png") == np.full((1, 2, 4, 3), 100)).all()
pixels = np.random.default_rng(2).integers(0, 256, (7, 10, 3))
png("odd.png", pixels)
for width, height in (3, 5), (10, 2), (13, 9):
    fine = pixels.repeat(height, 0).repeat(width, 1).reshape(height, 7, width, 10, 3)
    ours = array(f"nn-prep image --dtype f32 --size {width}x{height} odd.png")
    np.testing.assert_allclose(ours[0], fine.mean((1, 3)), 1e-6)
EOF
    refuses 'odd.png: is 10x7, but board.png is 8x8; --size' nn-prep image -o out board.png odd.png
    fails 2 "--size: '64' is not WxH" nn-prep image --size 64 odd.png
}

@test "a folder is read in byte order, without its stray files, in any locale" {
    numpy <<'EOF'
from samples import png, save
for shade, name in enumerate(["Zoo/x.png", "a cat/B.PNG", "a cat/a b.png", "a cat/é.Png", "été/x.png"]):
    png("set/" + name, [[shade]])
for name in ".DS_Store", "Zoo/Thumbs.db", "Zoo/._x.png", ".ipynb_checkpoints/x.png", "notes.txt":
    save("set/" + name, b"stray")
EOF
    LC_ALL=de_DE.UTF-8 nn-prep image --gray set >set.nnt
    nn-dump --labels set.nnt | cmp - <(printf 'Zoo\t0\na cat\t1\na cat\t2\na cat\t3\nété\t4\n')
    nn-prep image --gray --threads 1 "$PWD/set/" | cmp - set.nnt
    cp set/Zoo/x.png set/loose.png
    refuses 'set/loose.png: has no label' nn-prep image set
    mkdir empty
    refuses 'empty: holds no file' nn-prep image empty
}

@test "damaged and unreadable images are refused, or skipped and counted" {
    numpy <<'EOF'
from samples import jpeg, png, save
pixels = np.random.default_rng(3).integers(0, 256, (16, 16))
png("set/good.png", pixels), jpeg("whole.jpg", pixels)
data = open("set/good.png", "rb").read()
save("set/cut.png", data[:-20]), save("set/cut.jpg", open("whole.jpg", "rb").read()[:-100])
save("set/flipped.png", data[:99] + bytes([data[99] ^ 1]) + data[100:])
save("set/empty.png", b""), save("set/other.gif", b"GIF89a")
EOF
    refuses 'cut.png: a damaged PNG: cut short' nn-prep image set/cut.png
    refuses 'flipped.png: a damaged PNG' nn-prep image set/flipped.png
    refuses 'cut.jpg: a damaged*JPEG' nn-prep image set/cut.jpg
    refuses 'empty.png: is empty' nn-prep image set/empty.png
    refuses 'other.gif: is GIF, which cannot be read' nn-prep image set/other.gif
    run -0 --separate-stderr nn-prep image --skip-bad -o out set
    [[ ${#stderr_lines[@]} == 6 && $stderr == *'skipped 5 of 6 files' ]]
    nn-dump out | cmp - <(nn-prep image <set/good.png | nn-dump)
}

@test "an image past the limits is refused by its header" {
    numpy <<'EOF'
from samples import png
png("vast.png", [[0]], size=(60000, 60000)), png("large.png", [[0]], size=(4000, 3000))
EOF
    refuses 'vast.png: is 60000x60000, past the limit' nn-prep image --size 8x8 vast.png
    refuses 'large.png: 4000x3000 is past the limit*--size' nn-prep image large.png
}

@test "--like gives the shape of data from any source" {
    numpy <<'EOF'
from samples import array, png
np.save("digits.npy", np.zeros((1, 2, 3), "u1"))
png("photo.png", np.full((20, 30, 3), [100, 0, 0]))
ours = array("nn-prep npy -o digits.nnt digits.npy && nn-prep image --like digits.nnt photo.png")
assert ours.shape == (1, 2, 3, 1) and (ours == 30).all()
EOF
    refuses 'shape 4x4x1 here, but 2x3x1' nn-prep image --like digits.nnt --size 4x4 photo.png
}

@test "memory does not grow with the number of images" {
    [ -z "$NNPIPE_SANITIZE" ] || skip "the sanitizers hold on to freed memory"
    numpy <<<'import samples; samples.jpeg("a.jpg", np.full((16, 16), 9))'
    awk 'BEGIN { for (i = 0; i < 2000; i++) print "a.jpg" }' >list
    command time -f %M -o peak nn-prep image --threads 2 --list list | wc -c >size
    holds "$(cat size) > 90e6 && $(cat peak) < 30000"
}

@test "--fit crops or pads about the middle, however a photograph is stored, and --like repeats it" {
    numpy <<'EOF'
from samples import array, jpeg, png
pixels = np.random.default_rng(1).integers(0, 256, (4, 9, 3))
png("wide.png", pixels), png("tall.png", pixels.transpose(1, 0, 2))
wide, tall = array("nn-prep image --size 4x4 --fit crop wide.png tall.png")
assert (wide == pixels[:, 2:6]).all() and (tall == wide.transpose(1, 0, 2)).all()
wide, tall = array("nn-prep image --size 9x9 --fit pad wide.png tall.png")
assert (wide == np.pad(pixels, [(2, 3), (0, 0), (0, 0)])).all() and (tall == wide.transpose(1, 0, 2)).all()
for orientation in range(1, 9):
    jpeg("a.jpg", np.arange(6).reshape(2, 3) * 40, orientation)
    png("upright.png", array("nn-prep image a.jpg")[0])
    for fit in "crop", "pad":
        stored, upright = array(f"nn-prep image --size 7x5 --fit {fit} --gray a.jpg upright.png")
        assert (stored == upright).all(), (orientation, fit)
EOF
    nn-prep image --size 4x4 --fit crop wide.png >cropped.nnt
    nn-prep image --like cropped.nnt wide.png | cmp - cropped.nnt
    refuses "'fit' is pad here, but crop" nn-prep image --like cropped.nnt --fit pad wide.png
    fails 2 '--fit needs --size' nn-prep image --fit crop wide.png
}
