# SPDX-License-Identifier: GPL-2.0
"""A compiler and a /usr for a foreign architecture, unpacked in the cache and never installed.

Debian's cross compilers conflict with gcc-multilib, which the x86 selftests need.
"""

import os
import shlex
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from . import arch, debian
from .arch import Architecture
from .host import CACHE, ROOT, capture, data_lines, digest, install_packages, staged

ROOT_PACKAGES = ROOT / "qemu/packages/foreign-root"
# What installing would have linked, and what virtme-ng needs of packages that are left out.
LINKS = {
    "usr/bin/awk": "mawk",
    "usr/bin/hostname": "busybox",
    "usr/bin/ip": "busybox",
    "usr/sbin/poweroff": "../bin/busybox",
}
# The guest's first process sees the host's files, and can run none of them until this is done.
INIT = """#!{root}/usr/bin/busybox sh
options=ro,version=9p2000.L,trans=virtio,access=any,msize=512000,cache=loose
{root}/usr/bin/busybox mount -t 9p -o $options usr /usr && exec "$next_init"
"""


@dataclass(frozen=True)
class Toolchain:
    architecture: Architecture
    directory: Path

    @property
    def root(self) -> Path:
        return self.directory / "root"

    @property
    def compiler(self) -> Path:
        return self.directory / "compiler"

    @property
    def search_path(self) -> str:
        return f"{self.compiler}/usr/bin:{os.environ['PATH']}"

    def environment(self) -> list[str]:
        """Words that go before a call of make."""
        libraries = self.root / "usr/lib" / self.architecture.triplet
        return [
            "env",
            f"PATH={self.search_path}",
            f"PKG_CONFIG_SYSROOT_DIR={self.root}",
            f"PKG_CONFIG_LIBDIR={libraries}/pkgconfig",
        ]

    def variables(self) -> list[str]:
        """For make, where it builds programs. Debian's kernel headers name their own compiler."""
        triplet, sysroot = self.architecture.triplet, f"--sysroot={self.root}"
        gcc = shlex.join([f"{triplet}-gcc", sysroot])
        clang = ["clang", f"--target={triplet}", sysroot, f"--gcc-toolchain={self.compiler}/usr"]
        return [f"CC={gcc}", f"AR={triplet}-ar", f"GCC={gcc}", f"CLANG={shlex.join(clang)}"]


def compiler_packages(architecture: Architecture) -> list[str]:
    version = capture("gcc", "-dumpversion").strip()
    programs = ("gcc", f"gcc-{version}", f"cpp-{version}")
    libraries = (f"libgcc-{version}-dev", "libgcc-s1", "libgomp1")
    return [
        *(f"{name}-{architecture.triplet}" for name in programs),
        *(f"{name}-{architecture.debian}-cross" for name in libraries),
    ]


def unpack_compiler(toolchain: Toolchain) -> None:
    debian.HOST.unpack(compiler_packages(toolchain.architecture), toolchain.compiler)
    binutils = f"usr/{toolchain.architecture.triplet}/bin"
    (toolchain.compiler / binutils).symlink_to(f"/{binutils}")


def unpack_root(toolchain: Toolchain, packages: list[str], final_root: Path) -> None:
    root = toolchain.root
    for name in ("bin", "sbin", "lib"):
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")
    archive = debian.foreign(toolchain.architecture)
    archive.unpack(archive.with_dependencies(packages), root)
    libraries = root / "usr/lib" / toolchain.architecture.triplet
    # The linker would follow these out of the root.
    for link in libraries.glob("*.so"):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(Path(f"{root}{target}").resolve(), libraries))
    (libraries / "libomp.so").symlink_to("libomp.so.5")
    for name, program in LINKS.items():
        (root / name).symlink_to(program)
    # The emulator would take minutes over this in each boot. The host has the same release.
    capture("/usr/bin/python3", "-m", "compileall", "-q", *root.glob("usr/lib/python3.*"))
    (root / "init").write_text(INIT.format(root=final_root))
    (root / "init").chmod(0o755)


@cache
def find_toolchain(architecture: Architecture) -> Toolchain:
    install_packages(f"cross-{architecture.name}")
    packages = [name for _, name in data_lines(ROOT_PACKAGES)]
    key = digest(INIT, *compiler_packages(architecture), *packages)
    toolchain = Toolchain(architecture, CACHE / "cross" / f"{architecture.name}-{key}")
    with debian.fetching():
        if not toolchain.directory.exists():
            with staged(toolchain.directory) as staging:
                # This also renews the host's lists, which the compiler comes from.
                unpack_root(Toolchain(architecture, staging), packages, toolchain.root)
                unpack_compiler(Toolchain(architecture, staging))
    return toolchain


def chosen_toolchain() -> Toolchain | None:
    return find_toolchain(arch.chosen()) if arch.chosen().is_foreign else None


def kbuild_environment() -> dict[str, str]:
    """For make in a kernel tree that is built for the chosen architecture."""
    settings = {"ARCH": arch.chosen().name}
    if toolchain := chosen_toolchain():
        prefix = f"{toolchain.architecture.triplet}-"
        settings |= {"CROSS_COMPILE": prefix, "PATH": toolchain.search_path}
    return settings
