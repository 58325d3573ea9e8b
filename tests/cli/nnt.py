"""A reader of .nnt files, written from nnt(5) alone."""

import struct
import zlib
from pathlib import Path

import numpy as np

TYPES = ["u1", "<i4", "<f2", "<f4", "<f8"]


def read(path):
    """Yields (metadata, {record name: array}) for each stream in the file."""
    data, at, parts = Path(path).read_bytes(), 0, None
    while at < len(data):
        magic, version, kind, rank, name, *axes, _, crc = struct.unpack_from(
            "<4sHBB32s6I", data, at
        )
        assert magic == b"\x89NNT" and version in (1, 2)
        array = np.ndarray(axes[:rank], TYPES[kind], data, at + 64)
        end = at + 64 + (array.nbytes + 63) // 64 * 64
        assert zlib.crc32(data[at : at + 60] + data[at + 64 : end]) == crc
        name, at = name.rstrip(b"\0").decode(), end
        assert (name == "begin") == (parts is None)
        if name == "begin":
            lines = array.tobytes().decode().split("\n")[:-1]
            meta, parts = dict(line.split("=", 1) for line in lines), {}
        elif name == "end":
            yield meta, {name: np.concatenate(arrays) for name, arrays in parts.items()}
            parts = None
        else:
            parts.setdefault(name, []).append(array)
    assert parts is None, "the stream has no end"


def names(record):
    """The strings in a list of names."""
    return record.tobytes().decode().split("\0")[:-1]


def change(records, bits):
    """The weights' change in an update or a merge, in whole blocks of 256."""
    scales, shifts = records["scales"], np.arange(0, 8, bits).reshape(-1, 1)
    codes = records["codes"].reshape(-1, 1, 32 * bits) >> shifts & 2**bits - 1
    blocks, used = np.zeros((len(scales), 256)), scales > 0
    blocks[used] = (codes.reshape(-1, 256) - 2 ** (bits - 1)) * scales[used, None]
    return blocks.ravel()


def code(category):
    """The value that stands for a category in a typed row."""
    value = 0xCBF29CE484222325
    for byte in category.encode():
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return value % 2**52
