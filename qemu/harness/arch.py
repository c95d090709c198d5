# SPDX-License-Identifier: GPL-2.0
"""Which architecture the guest has. The choice is in the environment, so scripts inherit it."""

import os
import platform
from dataclasses import dataclass
from pathlib import Path

from .host import BUILD, HarnessError

VARIABLE = "NUMAHOME_ARCH"


@dataclass(frozen=True)
class Architecture:
    name: str
    machine: str  # as uname and QEMU call it
    debian: str
    emulator_options: tuple[str, ...]
    kernel_arguments: tuple[str, ...]
    kernel_directory: str  # under arch/
    kernel_image: str

    @property
    def is_foreign(self) -> bool:
        return self.machine != platform.machine()

    @property
    def triplet(self) -> str:
        return f"{self.machine}-linux-gnu"

    @property
    def build(self) -> Path:
        return BUILD / self.name if self.is_foreign else BUILD


X86_64 = Architecture(
    name="x86_64",
    machine="x86_64",
    debian="amd64",
    # With ERMS or FSRM the kernel copies pages by "rep movsb", which QEMU runs a byte at a time.
    emulator_options=("-cpu", "max,erms=off,fsrm=off"),
    kernel_arguments=(
        # On a time-out the host sends an NMI, to see every CPU's stack and the blocked tasks.
        "unknown_nmi_panic",
        # On a busy host the guest would otherwise distrust its timers.
        "tsc=reliable",
        "no_timer_check",
    ),
    kernel_directory="x86",
    kernel_image="bzImage",
)
ARM64 = Architecture(
    name="arm64",
    machine="aarch64",
    debian="arm64",
    # "max" adds SVE and pointer authentication, which are slow. The default GIC takes 8 CPUs.
    emulator_options=("-cpu", "neoverse-n1", "-machine", "gic-version=3"),
    # With page table isolation, QEMU would empty its TLB at each entry to the kernel.
    kernel_arguments=("kpti=0",),
    kernel_directory="arm64",
    kernel_image="Image",
)
KNOWN = {architecture.name: architecture for architecture in (X86_64, ARM64)}


def choose(name: str | None) -> None:
    if name:
        os.environ[VARIABLE] = name


def chosen() -> Architecture:
    own = next((name for name in KNOWN if not KNOWN[name].is_foreign), platform.machine())
    name = os.environ.get(VARIABLE) or own
    if name not in KNOWN:
        raise HarnessError(f"there is no guest for {name}; use {' or '.join(KNOWN)}")
    if KNOWN[name] is X86_64 and X86_64.is_foreign:
        raise HarnessError("an x86_64 guest needs an x86_64 host")
    return KNOWN[name]
