# SPDX-License-Identifier: GPL-2.0
"""The project's own builds, all under build/."""

from contextlib import AbstractContextManager
from pathlib import Path

from . import arch, cross, debian, series
from .host import BUILD, JOBS, ROOT, Word, call, files_under, fingerprint, locked, read_stamp, say
from .kernel import STOCK, Kernel
from .source import find_source

# These lie in the build directory of the architecture.
SELFTESTS = "kselftest"
METER = "meter"
PROGRAM_DIRECTORIES = ("tools", "bench/bin", f"{METER}/bin")
TSC_KHZ = BUILD / "tsc-khz"
MAKE = ("make", "--silent", "--no-print-directory", JOBS)
MODULE_OPTIONS = {
    "patched": [],
    "patched-64k": [],
    "lockstat": [],
    "packaged": [],
    "own": [],
    "checked": ["CONFIG_NUMAHOME_DEBUG=y"],
    "checked-64k": ["CONFIG_NUMAHOME_DEBUG=y"],
    "debug": ["CONFIG_NUMAHOME_DEBUG=y"],
    "stock": ["CONFIG_DEBUG_INFO_BTF_MODULES="],
    "stock-16k": ["CONFIG_DEBUG_INFO_BTF_MODULES="],
}


def module_path(kernel: Kernel, variant: str) -> Path:
    suffix = "" if kernel.series == series.DEFAULT else f"-{kernel.series}"
    return arch.chosen().build / f"module-{variant}{suffix}/numahome.ko"


def kbuild() -> list[Word]:
    settings = (f"{name}={value}" for name, value in cross.kbuild_environment().items())
    return ["env", *settings, *MAKE]


def make_module(kdir: Path, output: Path, *options: str) -> list[Word]:
    return [*kbuild(), "-C", ROOT, "module", f"KDIR={kdir}", f"MODULE_BUILD={output}", *options]


def build_module(kernel: Kernel, variant: str) -> None:
    # kbuild takes a second to find that it has nothing to do; this stamp takes none.
    module = module_path(kernel, variant)
    stamp = module.with_name(".built-from")
    inputs = f"{kernel.kdir} {fingerprint(files_under(ROOT / 'module'))}"
    if read_stamp(stamp) == inputs and module.exists():
        return
    say(f"Building the module for the {kernel.flavour} kernel")
    command = make_module(kernel.kdir, module.parent, *MODULE_OPTIONS[variant])
    if kernel.flavour in STOCK and debian.archive_of(kernel.series) is debian.BACKPORTS:
        command.insert(0, ROOT / "qemu/with-debian-13")
    call(*command)
    stamp.write_text(inputs)


def make_for_guest() -> list[Word]:
    """A make that builds programs for the chosen architecture."""
    toolchain = cross.chosen_toolchain()
    return [*toolchain.environment(), *MAKE, *toolchain.variables()] if toolchain else [*MAKE]


def build_directory(name: str, *arguments: Word) -> None:
    output = arch.chosen().build / Path(name).name
    output.mkdir(parents=True, exist_ok=True)
    call(*make_for_guest(), "-C", ROOT / name, f"O={output}", *arguments)


def building() -> AbstractContextManager[None]:
    return locked(BUILD / "guest", "building in this checkout")


def build_for_guest(kernel: Kernel, module_variant: str | None) -> None:
    architecture = arch.chosen()
    # Every kernel is judged by the same test programs, built on the same kselftest harness.
    harness = f"KSRC={find_source(series.DEFAULT).tree}"
    with building():
        if module_variant:
            build_module(kernel, module_variant)
        if architecture is arch.X86_64:
            call(*MAKE, "-C", ROOT, TSC_KHZ)
        for name in ("tools", "qemu/bench"):
            build_directory(name)
        build_directory("qemu/meter", harness)
        destination = architecture.build / SELFTESTS
        build_directory("selftests", harness, f"INSTALL_PATH={destination}", "install")
