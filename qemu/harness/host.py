# SPDX-License-Identifier: GPL-2.0
"""Paths, locks and subprocesses on the host. Nothing here writes to standard output."""

import fcntl
import hashlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "numahome"
JOBS = f"-j{len(os.sched_getaffinity(0))}"

Word = str | Path


class HarnessError(Exception):
    """A failure whose message is all that the user needs."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def main(entry: Callable[[], int], failure_status: int = 1) -> NoReturn:
    """Run a command's entry point so that signals unwind it and errors take one line."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    # A calling make's variables and job server must not reach the builds started from here.
    for name in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "ARCH", "KDIR", "O", "KBUILD_OUTPUT"):
        os.environ.pop(name, None)
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    try:
        sys.exit(entry())
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)
    except (HarnessError, OSError) as error:
        say(f"qemu/{Path(sys.argv[0]).name}: {error}")
        sys.exit(failure_status)


def capture(*command: Word, cwd: Path | None = None, env: dict[str, str] | None = None) -> str:
    """Return a command's output. Its messages are shown only if it fails."""
    result = subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if result.returncode:
        say((result.stdout + result.stderr).rstrip())
        raise HarnessError(f"failed: {shlex.join(map(str, command))}")
    return result.stdout


def call(*command: Word, cwd: Path | None = None) -> None:
    """Run a command with all of its output on standard error."""
    if subprocess.call(command, cwd=cwd, stdin=subprocess.DEVNULL, stdout=sys.stderr):
        raise HarnessError(f"failed: {shlex.join(map(str, command))}")


def install_packages(*lists: str) -> None:
    call(ROOT / "qemu/setup", *lists)


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:12]


def files_under(directory: Path) -> list[Path]:
    found: list[Path] = []
    for parent, subdirectories, names in os.walk(directory):
        subdirectories[:] = [name for name in subdirectories if name != ".git"]
        found += (Path(parent, name) for name in names)
    return sorted(found)


def fingerprint(files: list[Path]) -> str:
    """A value that changes when any of the files does."""
    stats = ((file, file.lstat()) for file in files)
    return digest(*(f"{file} {stat.st_size} {stat.st_mtime_ns}" for file, stat in stats))


def read_stamp(path: Path) -> str:
    return path.read_text() if path.exists() else ""


def data_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines of a data file that are neither blank nor comments."""
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            yield number, line.strip()


@contextmanager
def locked(path: Path, activity: str) -> Iterator[None]:
    """Keep other processes from working on path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"Waiting for another process that is {activity}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """Yield a directory that becomes destination once it is complete. Needs a lock."""
    staging = destination.with_name(f".{destination.name}.partial")
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    try:
        yield staging
        staging.rename(destination)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
