# SPDX-License-Identifier: GPL-2.0
"""A thread on each CPU packs and unpacks shared data; zlib releases the interpreter lock."""

import os
import threading
import zlib

DATA = bytes(range(256)) * 8192
CPUS = sorted(os.sched_getaffinity(0))[:16]
sums: list[int] = []


def work(cpu: int) -> None:
    os.sched_setaffinity(0, {cpu})
    sums.extend(zlib.crc32(zlib.decompress(zlib.compress(DATA, 1))) for _ in range(3))


threads = [threading.Thread(target=work, args=(cpu,)) for cpu in CPUS]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print("agreed" if sums == [zlib.crc32(DATA)] * 3 * len(CPUS) else f"disagreed: {sums}")
