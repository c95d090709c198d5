# SPDX-License-Identifier: GPL-2.0
"""The real module, in a guest of qemu/run."""

import ctypes
import errno
import json
import os
import struct
import subprocess
from pathlib import Path

from ..support import PAGE, ToolTest, eventually, syscall

MODULE = Path("/sys/kernel/numahome")
BALANCING = Path("/proc/sys/kernel/numa_balancing")
MISSES = 300_000
PARANOIA = Path("/proc/sys/kernel/perf_event_paranoid")
NOBODY = {"user": 65534, "group": 65534, "extra_groups": [], "cwd": "/"}
SYS_PRCTL, SYS_MBIND, SYS_MOVE_PAGES, SYS_SECCOMP, SYS_SET_MEMPOLICY, SYS_GET_MEMPOLICY = {
    "x86_64": (157, 237, 279, 317, 238, 239),
    "aarch64": (167, 235, 239, 277, 237, 236),
}[os.uname().machine]
DROP_CAPABILITY, CAP_SYS_PTRACE, CAP_SYS_ADMIN, CAP_SYS_NICE = 24, 19, 21, 23
CAP_PERFMON = 38
LOAD, JUMP_IF_EQUAL, FINISH = 0x20, 0x15, 0x06
SET_NUMAHOME, GET_NUMAHOME = 0x4E484D53, 0x4E484D47
SECCOMP_KILL, SECCOMP_ERRNO, SECCOMP_ALLOW = 0x80000000, 0x50000, 0x7FFF0000


def nodes_of(address, length, pid=0):
    """What move_pages(2) says of each page of a process."""
    count = length // PAGE
    pages = (ctypes.c_ulong * count)(*range(address, address + length, PAGE))
    nodes = (ctypes.c_int * count)()
    syscall(SYS_MOVE_PAGES, pid, count, pages, None, nodes, 0)
    return list(nodes)


def interleave(address, length, nodes):
    mask, mode = ctypes.c_ulong(sum(1 << node for node in nodes)), 3
    syscall(SYS_MBIND, address, length, mode, ctypes.byref(mask), 64, 0)


def read_meter(*mode):
    reading = json.loads(subprocess.check_output(["meter", *mode]))
    return reading["local"], reading["local"] + reading["remote"]


def measure_local_share():
    local_before, all_before = read_meter("misses")
    eventually(lambda: read_meter()[1] > all_before + MISSES, "the meter to count")
    local, total = read_meter("off")
    return (local - local_before) / (total - all_before)


def filtered(action):
    """Options for a child whose seccomp filter answers numahome's prctls with `action`."""
    steps = [
        (LOAD, 0, 0, 0),
        (JUMP_IF_EQUAL, 0, 3, SYS_PRCTL),
        (LOAD, 0, 0, 16),
        (JUMP_IF_EQUAL, 2, 0, SET_NUMAHOME),
        (JUMP_IF_EQUAL, 1, 0, GET_NUMAHOME),
        (FINISH, 0, 0, SECCOMP_ALLOW),
        (FINISH, 0, 0, action),
    ]
    return with_filter(steps)


def contained():
    """Options for a child that is root in a container: no NUMA system calls, few capabilities."""
    steps = [(LOAD, 0, 0, 0)]
    for call in SYS_MBIND, SYS_SET_MEMPOLICY, SYS_GET_MEMPOLICY, SYS_MOVE_PAGES:
        steps += [(JUMP_IF_EQUAL, 0, 1, call), (FINISH, 0, 0, SECCOMP_ERRNO | errno.EPERM)]
    install_filter = with_filter([*steps, (FINISH, 0, 0, SECCOMP_ALLOW)])["preexec_fn"]

    def enter():
        install_filter()
        for capability in CAP_SYS_PTRACE, CAP_SYS_ADMIN, CAP_SYS_NICE, CAP_PERFMON:
            syscall(SYS_PRCTL, DROP_CAPABILITY, capability, 0, 0, 0)

    return {"preexec_fn": enter}


def with_filter(steps):
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))

    def install():
        syscall(SYS_SECCOMP, 1, 0, struct.pack("HP", len(steps), ctypes.addressof(code)))

    return {"preexec_fn": install}


class GuestTest(ToolTest):
    def setUp(self):
        if "NUMAHOME_KERNEL" not in os.environ:
            self.fail("these tests change the machine; run them through qemu/run")
        super().setUp()
        self.set_for_test(BALANCING, 0)

    def set_for_test(self, path, value):
        self.addCleanup(Path(path).write_text, Path(path).read_text())
        Path(path).write_text(str(value))

    def unload_module(self):
        subprocess.run(["rmmod", "numahome"], check=True)
        self.addCleanup(subprocess.run, ["insmod", os.environ["NUMAHOME_KO"]], check=True)

    def idle_process(self, *wrapper, **options):
        process = self.start(*wrapper, "sh", "-c", "echo; read x", stdin=subprocess.PIPE, **options)
        self.assertEqual(process.stdout.readline(), "\n")
        return process

    def pattern(self, name, *options, run=("--observe",), wrapper=(), **identity):
        """A process of the benchmark's pattern program that has finished its initialisation."""
        ready, mark = os.pipe()
        process = self.start(
            *("numahome", "run", "--strict", *run, "--", *wrapper),
            *("pattern", name, "--mib", 32, "--seconds", 600, "--json", *options),
            env=self.environment | {"MEASURE_FD": str(mark)},
            pass_fds=[mark],
            **identity,
        )
        os.close(mark)
        with open(ready, "rb", buffering=0) as pipe:
            self.assertEqual(pipe.read(1), b".")
        return process

    def use_long_windows(self):
        """The share at the start rests on three windows, and the host may hold a CPU up in one."""
        self.set_for_test(MODULE / "scan_window_min_ms", 250)

    def status_when(self, pid, condition, what):
        def reached():
            status = self.query("status", pid)
            return condition(status) and status

        return eventually(reached, what)
