"""Small files in other programs' formats, written from their specifications, for tests to read."""

import os
import struct
import subprocess
import wave
import zlib

import numpy as np


def save(path, data):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "wb") as file:
        file.write(data)


def array(command, *options):
    """What a shell command writes, as nn-dump gives it to numpy."""
    pipeline = f"{command} | nn-dump --format npy -o array.npy {' '.join(options)}"
    subprocess.run(["bash", "-o", "pipefail", "-c", pipeline], check=True)
    return np.load("array.npy")


def noise(count, seed=0):
    return np.random.default_rng(seed).integers(-8000, 8000, count)


def wav(path, samples, rate=16000):
    """16-bit. `samples` is frames, or frames by channels."""
    samples = np.asarray(samples).astype("<i2")
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with wave.open(path, "wb") as file:
        file.setparams((samples.shape[1] if samples.ndim > 1 else 1, 2, rate, 0, "NONE", ""))
        file.writeframes(samples.tobytes())


def rf64(path, wav_path, stated=True):
    """The same sound as a file from wav(). A writer to a pipe leaves the sizes unstated."""
    with open(wav_path, "rb") as file:
        plain = file.read()
    size, unknown = len(plain) - 44, b"\xff" * 4
    sizes = struct.pack("<QQQI", size + 72, size, size // 2, 0) if stated else bytes(28)
    head = b"RF64" + unknown + b"WAVEds64\x1c\0\0\0" + sizes
    save(path, head + plain[12:40] + unknown + plain[44:])


def id3(size):
    """An ID3v2 tag with a body of this size."""
    return b"ID3\3\0\0" + bytes(size >> shift & 127 for shift in (21, 14, 7, 0)) + b"x" * size


def textgrid(path, tiers, short=False):
    """One second long. `tiers` maps names to lists of (start, end, text) or of (time, text)."""
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', ""]

    def put(title, **fields):
        lines.extend([] if short else [title])
        for key, value in fields.items():
            text = '"' + value.replace('"', '""') + '"' if isinstance(value, str) else str(value)
            lines.append(text if short else f"    {key} = {text} ")

    put("", xmin=0, xmax=1)
    lines.append("<exists>" if short else "tiers? <exists>")
    put("", size=len(tiers))
    for number, (name, entries) in enumerate(tiers.items(), 1):
        points = len(entries[0]) == 2
        kind = {"class": "TextTier" if points else "IntervalTier"}
        put(f"item [{number}]:", **kind, name=name, xmin=0, xmax=1, size=len(entries))
        keys = ["number", "mark"] if points else ["xmin", "xmax", "text"]
        for place, entry in enumerate(entries, 1):
            put(f"{'points' if points else 'intervals'} [{place}]:", **dict(zip(keys, entry)))
    save(path, "".join(line + "\n" for line in lines).encode())


def fbank(samples, rate=16000, bins=23, length=400, shift=160, low=20, high=None):
    """Kaldi's definition, in double precision."""
    frames = np.lib.stride_tricks.sliding_window_view(np.asarray(samples, float), length)[::shift]
    frames = frames - frames.mean(1, keepdims=True)
    frames = frames - 0.97 * np.hstack([frames[:, :1], frames[:, :-1]])
    size = 1 << (length - 1).bit_length()
    power = abs(np.fft.rfft(frames * np.hanning(length) ** 0.85, size))[:, :-1] ** 2
    lines = np.log1p(np.arange(size // 2) * rate / size / 700)
    edges = np.linspace(np.log1p(low / 700), np.log1p((high or rate / 2) / 700), bins + 2)
    weights = np.maximum(0, 1 - abs(lines[:, None] - edges[1:-1]) / (edges[1] - edges[0]))
    return np.log(np.maximum(power @ weights, np.finfo("f4").eps))


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


ADAM7 = [
    (0, 0, 8, 8),
    (0, 4, 8, 8),
    (4, 0, 8, 4),
    (0, 2, 4, 4),
    (2, 0, 4, 2),
    (0, 1, 2, 2),
    (1, 0, 2, 1),
]


def png(path, pixels, depth=8, interlaced=False, size=None, **chunks):
    """`pixels` is height by width, or by 1 to 4 channels too. With a PLTE chunk they are places."""
    pixels = np.atleast_3d(np.asarray(pixels))
    height, width, channels = pixels.shape
    colour = 3 if "PLTE" in chunks else [0, 4, 2, 6][channels - 1]
    data = b""
    for top, left, down, across in ADAM7 if interlaced else [(0, 0, 1, 1)]:
        for line in pixels[top::down, left::across] if left < width else []:
            bits = line.reshape(-1, 1) >> np.arange(depth)[::-1] & 1
            data += b"\0" + np.packbits(bits).tobytes()
    header = struct.pack(">IIBBBBB", *(size or (width, height)), depth, colour, 0, 0, interlaced)
    parts = {"IHDR": header, **chunks, "IDAT": zlib.compress(data), "IEND": b""}
    body = b"".join(png_chunk(kind.encode(), bytes(part)) for kind, part in parts.items())
    save(path, b"\x89PNG\r\n\x1a\n" + body)


def jpeg(path, blocks, orientation=None, order=">"):
    """Flat 8x8 blocks, which JPEG holds exactly. Their components are gray, YCbCr or CMYK."""

    def segment(marker, data):
        return struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data

    blocks = np.atleast_3d(np.asarray(blocks))
    down, across, components = blocks.shape
    head = b"\xff\xd8"
    if orientation:
        tiff = struct.pack(order + "HIHHHIHHI", 42, 8, 1, 0x112, 3, 1, orientation, 0, 0)
        head += segment(0xE1, b"Exif\0\0" + (b"MM" if order == ">" else b"II") + tiff)
    numbers = range(1, components + 1)
    frame = struct.pack(">BHHB", 8, 8 * down, 8 * across, components)
    head += segment(0xDB, bytes([0] + [8] * 64))
    head += segment(0xC0, frame + b"".join(bytes([n, 0x11, 0]) for n in numbers))
    # A difference's size is its own 4-bit code; the one AC code, a 0 bit, ends the block.
    head += segment(0xC4, bytes([0x00, 0, 0, 0, 12] + [0] * 12 + list(range(12))))
    head += segment(0xC4, bytes([0x10, 1] + [0] * 15 + [0]))
    head += segment(0xDA, bytes([components, *(b for n in numbers for b in (n, 0)), 0, 63, 0]))
    bits = ""
    for step in np.diff(blocks.reshape(-1, components), axis=0, prepend=128).ravel().tolist():
        size = abs(step).bit_length()
        bits += f"{size:04b}" + f"{step if step > 0 else step - 1 + 2**size:0{size}b}"[:size] + "0"
    bits += "1" * (-len(bits) % 8)
    data = int(bits, 2).to_bytes(len(bits) // 8, "big").replace(b"\xff", b"\xff\0")
    save(path, head + data + b"\xff\xd9")


def records(path):
    """A .nnt file, cut into its records."""
    with open(path, "rb") as file:
        data, found = file.read(), []
    while data:
        kind, rank, *axes = struct.unpack_from("<BB32x4I", data, 6)
        size = 64 + (int(np.prod(axes[:rank])) * [1, 4, 2, 4, 8][kind] + 63) // 64 * 64
        found.append(data[:size])
        data = data[size:]
    return found


def record(name, kind, axes, payload=b"", version=1):
    """One .nnt record, with sound checksums whatever it claims."""
    padded = list(axes) + [0] * (4 - len(axes))
    head = struct.pack("<4sHBB32s4I", b"\x89NNT", version, kind, len(axes), name.encode(), *padded)
    head += struct.pack("<I", zlib.crc32(head))
    payload += bytes(-len(payload) % 64)
    return head + struct.pack("<I", zlib.crc32(head + payload)) + payload


def stream(*parts):
    """Records, and then the end record that they need, given the counts in the last part."""
    *parts, counts = parts
    chain = zlib.crc32(b"".join(part[60:64] for part in parts))
    text = f"records={len(parts)}\nchain={chain}\n{counts}".encode()
    return b"".join(parts) + record("end", 0, [len(text)], text)
