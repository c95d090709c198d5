# SPDX-License-Identifier: GPL-2.0
"""A made-up machine for the tool that is linked with tests/mock.c."""

import mmap
import os
import re
import shutil

from ..support import HOSTILE, HUGE, ROOT, ToolTest, address_of, libc, touch

MODULE = "sys/kernel/numahome"
RELEASE = "6.12.1-test"
CPU_NODES = [0, 3, 27, 33]


class MockTest(ToolTest):
    """Node IDs have gaps, and the managed process is this one, under hostile names."""

    def setUp(self):
        super().setUp()
        self.root = self.directory / "root"
        self.environment.update(MOCK_ROOT=str(self.root), MOCK_PID=str(os.getpid()))
        self.pid = os.getpid()
        self.make_nodes()
        self.make_module()
        self.make_array()
        set_name = 15
        libc.prctl(set_name, HOSTILE)
        self.addCleanup(libc.prctl, set_name, b"python3")

    def put(self, name, contents):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(contents)
        path.chmod(0o644)
        return path

    def make_nodes(self):
        for state in "online", "has_memory":
            self.put(f"sys/devices/system/node/{state}", "0-1,3-9,27-33\n")
        self.put("sys/devices/system/node/has_cpu", ",".join(map(str, CPU_NODES)) + "\n")
        self.put("sys/devices/system/node/node0/cpulist", "0-4095\n")
        self.put("sys/kernel/mm/transparent_hugepage/enabled", "[always] madvise never\n")
        self.put("proc/sys/kernel/osrelease", f"{RELEASE}\n")

    def make_module(self):
        abi = (ROOT / "Documentation/ABI/testing/sysfs-kernel-numahome").read_text()
        for name in re.findall(rf"^What:\s+/{MODULE}/(\S+)", abi, re.MULTILINE):
            self.put(f"{MODULE}/{name}", "1\n").chmod(0o444 if "/" in name else 0o644)
        self.put(f"{MODULE}/features", "lookup replicas next-touch copies\n").chmod(0o444)
        self.put(f"{MODULE}/obstacle", "none\n").chmod(0o444)
        self.put(f"{MODULE}/node_ids", "0-33\n").chmod(0o444)
        for name in "attach", "detach", "pfn_to_node":
            (self.root / MODULE / name).unlink()
        self.put(f"{MODULE}/always_watch", "0\n")
        self.put(f"{MODULE}/scan_period_max_ms", "1000\n")
        self.put("dev/numahome", "")

    def unload_module(self):
        shutil.rmtree(self.root / MODULE)

    def make_array(self):
        length = (len(CPU_NODES) + 1) * HUGE
        with open(bytes(self.directory) + b"/" + HOSTILE, "w+b") as file:
            file.truncate(length)
            memory = self.enterContext(mmap.mmap(file.fileno(), length, flags=mmap.MAP_PRIVATE))
        touch(memory, 0, length)
        self.array = (address_of(memory) + HUGE - 1) & -HUGE
        self.environment["MOCK_ARRAY"] = str(self.array)
