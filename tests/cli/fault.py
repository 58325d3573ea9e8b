"""Passes a worker's output on, until its update of one round: fault.py ROUND kill|stop|damage.

The worker is this program's parent. One that is stopped is noted in ./hung.
"""

import math
import os
import signal
import struct
import sys

SIZES = [1, 4, 2, 4, 8]
wanted, action = f"kind=update\nround={sys.argv[1]}\n".encode(), sys.argv[2]
worker, source, sink = os.getppid(), sys.stdin.buffer, sys.stdout.buffer
while header := source.read(64):
    kind, rank, name, *axes = struct.unpack_from("<6xBB32s4I", header)
    size = math.prod(axes[:rank]) * SIZES[kind]
    payload = source.read(-(-size // 64) * 64)
    if name.startswith(b"begin") and payload.startswith(wanted):
        if action != "damage":
            os.kill(worker, signal.SIGKILL if action == "kill" else signal.SIGSTOP)
            if action == "stop":
                os.symlink(str(worker), "hung")
            source.read()
            break
        wanted = b""
    elif name.startswith(b"codes") and not wanted:
        payload = bytes([payload[0] ^ 1]) + payload[1:]
    sink.write(header + payload)
    sink.flush()
