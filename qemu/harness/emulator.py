# SPDX-License-Identifier: GPL-2.0
"""Debian 13's QEMU with qemu/emulator/tagged-tlb.patch, built once in the cache."""

import shutil
import tempfile
from pathlib import Path

from .host import BUILD, CACHE, JOBS, ROOT, call, capture, digest, install_packages, locked, say

PATCH = ROOT / "qemu/emulator/tagged-tlb.patch"
PROGRAM = "qemu-system-x86_64"
OPTIONS = (
    "--target-list=x86_64-softmmu",
    "--without-default-devices",
    "--with-devices-x86_64=numahome",
    "--without-default-features",
    "--enable-attr",
    "--enable-virtfs",
    "--disable-debug-info",
    "--disable-download",
    "--disable-werror",
    "--disable-install-blobs",
    "--firmwarepath=/usr/share/qemu:/usr/share/seabios",
)


def unpack_source(directory: Path) -> Path:
    downloads, tree = directory / "downloads", directory / "source"
    call(ROOT / "qemu/apt-13", downloads, "source", "--download-only", "qemu")
    tree.mkdir()
    [tarball] = downloads.glob("qemu_*.orig.tar.xz")
    call("tar", "-xf", tarball, "-C", tree, "--strip-components=1", "--no-same-owner")
    capture("patch", "-p1", "--fuzz=0", f"--input={PATCH}", cwd=tree)
    # Debian's source lacks the firmware that these need. That of the host's QEMU serves.
    for name in ("pc-bios", "tests"):
        (tree / name / "meson.build").write_text("")
    return tree


def build(program: Path) -> None:
    install_packages("emulator")
    say(f"Building {program}")
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        tree = unpack_source(Path(scratch))
        python = (BUILD / "venv-emulator").resolve() / "bin/python"
        capture("./configure", f"--python={python}", *OPTIONS, cwd=tree)
        capture("ninja", JOBS, "-C", tree / "build", PROGRAM)
        shutil.move(tree / "build" / PROGRAM, program)


def with_tagged_tlb() -> Path:
    program = CACHE / f"emulator/{PROGRAM}-{digest(PATCH.read_text(), *OPTIONS)}"
    with locked(program, "building QEMU"):
        if not program.exists():
            build(program)
    return program
