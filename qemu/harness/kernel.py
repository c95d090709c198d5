# SPDX-License-Identifier: GPL-2.0
"""Guest kernels: built incrementally, then kept as snapshots that never change."""

import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from . import arch, cross, debian, kconfig, packaged, series
from .host import CACHE, JOBS, ROOT, HarnessError, capture, digest, locked, say, staged
from .source import Source, sync

FRAGMENTS = {
    "patched": ["guest"],
    "debug": ["guest", "debug"],
    "lockstat": ["guest", "lockstat"],
    "patched-64k": ["guest", "64k"],
}
# These are also built without the patches, to tell what the patches break.
BASELINES = {"patched": "unpatched", "debug": "unpatched-debug"}
CONFIGURED_AS = {baseline: flavour for flavour, baseline in BASELINES.items()}
# Debian's own images, and their series if it is not the chosen one.
STOCK = {"stock": None, "stock-6.1": "6.1", "stock-7.2": "7.2", "stock-16k": None}
LARGE_PAGES = {"stock-16k": "-16k"}
PACKAGED = "packaged"
ONLY_FOR = {"stock-16k": arch.ARM64, "patched-64k": arch.ARM64, PACKAGED: arch.X86_64}
# These have their drivers in modules.
MODULAR = (PACKAGED, *STOCK)
FLAVOURS = (*FRAGMENTS, *BASELINES.values(), *MODULAR)
CONFIGS = ROOT / "qemu/config"
OPTION_PREFIX = "CONFIG_NUMAHOME_"
SNAPSHOTS = CACHE / "kernels"
SNAPSHOTS_KEPT = 4
SNAPSHOT_MIN_LIFE_S = 24 * 3600
FULL_BUILD_OBJECTS = 1500
BUILD_IDENTITY = {"KBUILD_BUILD_USER": "numahome", "KBUILD_BUILD_HOST": "guest"}
# KASAN is kept out of the other checkers' bookkeeping, where an emulator would spend most time.
CHECKERS = ("lockdep", "kmemleak", "smp_processor_id", "trace_preemptirq", "unwind_frame")
MAKE_VARIABLES = {
    "patched": [],
    "debug": [f"KASAN_SANITIZE_{name}.o=n" for name in CHECKERS],
    "lockstat": [],
    "patched-64k": [],
}


@dataclass(frozen=True)
class Kernel:
    flavour: str
    series: str
    image: Path
    kdir: Path  # what an external module is built against


def is_baseline(flavour: str) -> bool:
    return flavour in CONFIGURED_AS


def configuration(flavour: str) -> str:
    return CONFIGURED_AS.get(flavour, flavour)


def cache_name(flavour: str) -> str:
    return flavour if arch.chosen() is arch.X86_64 else f"{flavour}-{arch.chosen().name}"


def patches_of(source: Source, flavour: str) -> list[Path]:
    return [] if is_baseline(flavour) else series.patch_files(source.series)


def wanted_options(source: Source, flavour: str) -> kconfig.Options:
    """Each fragment, and then what the version of Linux and the architecture need on top of it."""
    names = FRAGMENTS[configuration(flavour)]
    version, machine = f"-{source.series}", f"-{arch.chosen().name}"
    endings = ("", version, machine, machine + version)
    fragments = (CONFIGS / f"{name}{ending}.config" for name in names for ending in endings)
    options = kconfig.parse("".join(path.read_text() for path in fragments if path.exists()))
    if is_baseline(flavour):
        return {name: on for name, on in options.items() if not name.startswith(OPTION_PREFIX)}
    return options


def compile_with_progress(flavour: str, objects: Path) -> None:
    start = shown = time.monotonic()
    interval, ending = (1, "\r") if sys.stderr.isatty() else (30, "\n")
    compiled = 0
    variables = MAKE_VARIABLES[configuration(flavour)]
    make_words = ["make", "--no-print-directory", JOBS, "LOCALVERSION=", *variables]
    with subprocess.Popen(
        [*make_words, arch.chosen().kernel_image, "modules", "headers"],
        cwd=objects,
        env=os.environ | BUILD_IDENTITY | cross.kbuild_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
    ) as make:
        for line in make.stdout or ():
            compiled += bool(re.match(r"  (CC|AS) ", line))
            if time.monotonic() - shown >= interval:
                shown = time.monotonic()
                minutes, seconds = divmod(int(shown - start), 60)
                progress = f"{compiled} files (a full build has about {FULL_BUILD_OBJECTS})"
                print(f"  {minutes}:{seconds:02}  {progress}", end=ending, file=sys.stderr)
    if make.returncode:
        raise HarnessError(f"the {flavour} kernel does not build; see the errors above")
    say(f"Built the {flavour} kernel in {time.monotonic() - start:.0f} s".ljust(60))


def take_snapshot(tree: Path, objects: Path, snapshot: Path) -> None:
    directory, image = arch.chosen().kernel_directory, arch.chosen().kernel_image
    with staged(snapshot) as staging:
        env = {"srctree": str(tree), "SRCARCH": directory, "CC": "gcc", "HOSTCC": "gcc"}
        capture(tree / "scripts/package/install-extmod-build", staging, cwd=objects, env=env)
        for name in (f"arch/{directory}/boot/{image}", ".config", "System.map", "vmlinux"):
            shutil.copy(objects / name, staging)
        uapi = staging / "usr/include"
        shutil.copytree(objects / "usr/include", uapi, ignore=shutil.ignore_patterns(".*"))


def prune_snapshots(flavour: str) -> None:
    """Drop the least recently used, but none that a guest may still be running."""
    name = cache_name(flavour)
    own = (path for path in SNAPSHOTS.iterdir() if path.name.rpartition("-")[0] == name)
    by_use = sorted(own, key=lambda path: path.stat().st_mtime)
    for snapshot in by_use[:-SNAPSHOTS_KEPT]:
        if time.time() - snapshot.stat().st_mtime > SNAPSHOT_MIN_LIFE_S:
            shutil.rmtree(snapshot)


def build(source: Source, flavour: str, options: kconfig.Options, snapshot: Path) -> None:
    objects = source.directory / cache_name(flavour)
    with locked(objects, f"building the {flavour} kernel"):
        if snapshot.exists():
            return
        say(f"Building the {flavour} kernel in {objects}")
        objects.mkdir(exist_ok=True)
        tree = source.tree_for(cache_name(flavour))
        sync(tree, len(patches_of(source, flavour)))
        kconfig.configure(tree, objects, kconfig.tiny(tree, objects), options)
        compile_with_progress(flavour, objects)
        take_snapshot(tree, objects, snapshot)
        prune_snapshots(flavour)


def unpacked_kernel(flavour: str, version: str, root: Path, release: str) -> Kernel:
    headers = root / f"usr/src/linux-headers-{release}"
    return Kernel(flavour, version, root / f"boot/vmlinuz-{release}", headers)


def snapshot_path(source: Source, flavour: str, *settings: str) -> Path:
    patches = (patch.read_text() for patch in patches_of(source, flavour))
    compiler = capture("gcc", "-dumpfullversion")
    key = digest(source.version, compiler, *settings, *patches)
    return SNAPSHOTS / f"{cache_name(flavour)}-{key}"


def packaged_kernel(source: Source) -> Kernel:
    options = packaged.options(source)
    snapshot = snapshot_path(source, PACKAGED, kconfig.render(options))
    work = source.directory / PACKAGED
    with locked(work, "packaging a kernel"):
        if not snapshot.exists():
            say(f"Packaging a kernel in {work}")
            work.mkdir(exist_ok=True)
            packaged.build(source, options, work, snapshot)
            prune_snapshots(PACKAGED)
    os.utime(snapshot)
    return unpacked_kernel(PACKAGED, source.series, snapshot, packaged.release(snapshot))


def stock_kernel(flavour: str, chosen_series: str) -> Kernel:
    version = STOCK[flavour] or chosen_series
    root = debian.stock_root(version, LARGE_PAGES.get(flavour, ""))
    return unpacked_kernel(flavour, version, root, root.name)


def require_flavour(flavour: str) -> None:
    """Fail unless the chosen architecture has it."""
    if flavour in ONLY_FOR and ONLY_FOR[flavour] is not arch.chosen():
        raise HarnessError(f"the {flavour} kernel is for --arch {ONLY_FOR[flavour].name}")


def find_kernel(source: Source, flavour: str) -> Kernel:
    """Return the kernel for today's source, patches and config, building it if need be."""
    require_flavour(flavour)
    if flavour in STOCK:
        return stock_kernel(flavour, source.series)
    if flavour == PACKAGED:
        return packaged_kernel(source)
    options = wanted_options(source, flavour)
    variables = MAKE_VARIABLES[configuration(flavour)]
    snapshot = snapshot_path(source, flavour, kconfig.render(options), *variables)
    if not snapshot.exists():
        build(source, flavour, options, snapshot)
    os.utime(snapshot)
    return Kernel(flavour, source.series, snapshot / arch.chosen().kernel_image, snapshot)
