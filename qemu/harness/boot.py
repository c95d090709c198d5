# SPDX-License-Identifier: GPL-2.0
"""Runs one guest, passes its command's output on, and gives the verdict."""

import os
import re
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from . import machine
from .host import read_stamp, say

TIMED_OUT = 124
FAILED = 125
# For the boot and again for the shutdown; --timeout is for the command alone.
BOOT_LIMIT_S = 600
BACKTRACE_LIMIT_S = 15
EXIT_LIMIT_S = 5
POLL_S = 0.1
# An emulated guest takes a pause of the host for a lockup of its own.
NOTABLE_PAUSE_S = 5

KERNEL_TROUBLE = re.compile(
    r"^\[[ \d.]+\] (?:\[[ \w]+\] )?("
    r"(?:WARNING:|BUG:|kernel BUG|Oops|Kernel panic|general protection fault|UBSAN:"
    r"|watchdog: BUG|rcu: INFO:|INFO: (?:task|rcu|trying)|kmemleak: .*(?:leaks|disabled))"
    r".*)",
    re.MULTILINE,
)
# The place of a trap, or a frame that the unwinder vouches for.
FRAME = re.compile(r"^\[[ \d.]+\] (?:\[[ \w]+\] )?(?:RIP: \w+:| )([\w.]+\+0x\w+)/", re.MULTILINE)
MAX_FRAMES = 16


def kernel_trouble(console: str) -> str | None:
    match = KERNEL_TROUBLE.search(console)
    return match[1].strip() if match else None


def first_stack(console: str) -> list[str]:
    """The frames that follow the first trouble, innermost first."""
    match = KERNEL_TROUBLE.search(console)
    return FRAME.findall(console, match.start())[:MAX_FRAMES] if match else []


def ran_stale_code(console: str) -> bool:
    """Whether the first trouble was a breakpoint trap at an address that holds no breakpoint.

    The kernel patches its own code through a temporary int3. QEMU 7.2 can keep a translation
    that another CPU made at that moment.
    """
    trapping_byte = re.search(r"Code:.* ([0-9a-f]{2}) <", console)
    is_trap = (kernel_trouble(console) or "").startswith("Oops: int3")
    return is_trap and trapping_byte is not None and trapping_byte[1] != "cc"


class Relay:
    """Copies what the guest appends to a file onto one of our own streams."""

    def __init__(self, path: Path, stream: BinaryIO) -> None:
        path.touch()
        self.file = path.open("rb", buffering=0)
        self.stream = stream

    def pump(self) -> None:
        while data := self.file.read(1 << 16):
            self.stream.write(data)
            self.stream.flush()


class Guest:
    def __init__(self, request: machine.Request, exchange: Path) -> None:
        self.exchange = exchange
        self.console = bytearray()
        self.pumped_at = time.time()
        self.longest_pause_s = 0.0
        self.relays = [
            Relay(exchange / "stdout", sys.stdout.buffer),
            Relay(exchange / "stderr", sys.stderr.buffer),
        ]
        for name in ("monitor.in", "monitor.out"):
            os.mkfifo(exchange / name)
        # QEMU reopens its streams through /proc, which works for pipes and not for every file.
        self.qemu = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", *machine.prepare(request, exchange)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def pump(self) -> bool:
        """Pass on what has arrived. Returns false once QEMU has gone."""
        assert self.qemu.stdout
        running = True
        if select.select([self.qemu.stdout], [], [], POLL_S)[0]:
            data = os.read(self.qemu.stdout.fileno(), 1 << 16)
            self.console += data
            running = bool(data)
        for relay in self.relays:
            relay.pump()
        before, self.pumped_at = self.pumped_at, time.time()
        self.longest_pause_s = max(self.longest_pause_s, self.pumped_at - before)
        return running

    def wait(self, limit_s: float, for_file: str | None = None) -> bool:
        """Wait until the guest creates a file or stops. Returns false if time runs out."""
        deadline = time.monotonic() + limit_s
        while self.pump() and not (for_file and (self.exchange / for_file).exists()):
            if time.monotonic() > deadline:
                return False
        return True

    def follow(self, timeout_s: float) -> str | None:
        """See the guest through. Returns what timed out, if anything did."""
        phases = (
            ("the boot", BOOT_LIMIT_S, "started"),
            ("the command", timeout_s, "status"),
            ("the shutdown", BOOT_LIMIT_S, None),
        )
        for name, limit_s, file in phases:
            if not self.wait(limit_s, file):
                return f"{name} timed out after {limit_s:g} s"
        return None

    def request_backtraces(self) -> None:
        with suppress(OSError):
            monitor = os.open(self.exchange / "monitor.in", os.O_WRONLY | os.O_NONBLOCK)
            os.write(monitor, b"nmi\n")
            os.close(monitor)
            self.wait(BACKTRACE_LIMIT_S)

    def stop(self) -> None:
        self.qemu.kill()
        self.qemu.wait()

    def log(self) -> str:
        return self.console.decode(errors="replace").replace("\r", "")

    def failure(self) -> str | None:
        error = read_stamp(self.exchange / "error").strip()
        if trouble := kernel_trouble(self.log()):
            cause = " < ".join([trouble, *first_stack(self.log())])
            # The console only counts leaks; the guest's own message lists them.
            return f"kernel trouble: {cause}\n{error}".rstrip()
        if error:
            return error
        if not (self.exchange / "finished").exists():
            what = "the emulator crashed" if self.crashed() else "the guest stopped early"
            last_line = self.log().rstrip().rpartition("\n")[2]
            return f"{what}, with status {self.qemu.poll()}, after: {last_line}"
        return None

    def crashed(self) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self.qemu.wait(EXIT_LIMIT_S)
        return self.qemu.returncode in (-signal.SIGSEGV, -signal.SIGABRT)

    def emulator_fault(self) -> str | None:
        if ran_stale_code(self.log()):
            return "ran stale code (Oops: int3)"
        return "crashed" if self.crashed() and not kernel_trouble(self.log()) else None


def judge(guest: Guest, timed_out: str | None, failure_log: Path | None) -> int:
    failure = timed_out or guest.failure()
    if not failure:
        return int(read_stamp(guest.exchange / "status"))
    if guest.longest_pause_s >= NOTABLE_PAUSE_S:
        failure = f"(the host stood still for {guest.longest_pause_s:.0f} s) {failure}"
    say(f"--- console log ---\n{guest.log().rstrip()}\n--- end of console log ---")
    say(f"qemu/run: {failure}")
    if failure_log:
        failure_log.write_text(f"{failure}\n\n{guest.log()}")
    return TIMED_OUT if timed_out else FAILED


@contextmanager
def booted(request: machine.Request) -> Iterator[Guest]:
    with tempfile.TemporaryDirectory(prefix="numahome-guest-") as exchange:
        guest = Guest(request, Path(exchange))
        try:
            yield guest
        finally:
            guest.stop()


def run(
    request: machine.Request, timeout_s: float, failure_log: Path | None, retries: int = 2
) -> int:
    with booted(request) as guest:
        timed_out = guest.follow(timeout_s)
        if timed_out:
            guest.request_backtraces()
        started = (guest.exchange / "started").exists()
        fault = guest.emulator_fault() if retries and not started else None
        if not fault:
            return judge(guest, timed_out, failure_log)
    say(f"qemu/run: the emulator {fault} during the boot; booting again")
    return run(request, timeout_s, failure_log, retries - 1)
