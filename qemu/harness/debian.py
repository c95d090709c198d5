# SPDX-License-Identifier: GPL-2.0
"""Debian's kernel packages, unpacked in the cache and never installed."""

import re
import shutil
import tempfile
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from . import arch
from .host import CACHE, ROOT, HarnessError, Word, call, capture, locked, say, staged

# Debian 12's own archive has nothing newer.
NEWEST_IN_DEBIAN_12 = "6.12"
# What a release has before its kind, which is amd64 or arm64-16k, say.
ABI = r"[\d.]+(?:\+deb|-)\d+"
# "dpkg -x" would replace a link from /lib to /usr/lib by a directory.
EXTRACT = 'dpkg-deb --fsys-tarfile "$1" | tar -x --keep-directory-symlink -C "$2"'


class UnavailableError(HarnessError):
    """The package cannot be had on this host."""


def version_order(name: object) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", str(name))]


@dataclass(frozen=True)
class Archive:
    refresh_command: tuple[Word, ...]
    apt_options: tuple[Word, ...]
    remedy: str

    def refresh(self) -> None:
        """Debian withdraws old kernels, so old lists name files that are gone."""
        if not shutil.which("apt-get"):
            raise UnavailableError("fetching a kernel needs apt-get; see Documentation/testing.md")
        call(*self.refresh_command)

    def query(self, *words: str) -> str:
        self.refresh()
        return capture("apt-cache", *self.apt_options, *words, env={"LC_ALL": "C"})

    def candidate_version(self, package: str) -> str:
        match = re.search(r"Candidate: (\d\S*)", self.query("policy", package))
        if not match:
            raise UnavailableError(f"apt knows no {package}; {self.remedy}")
        return match[1]

    def newest_release(self, series: str, kind: str) -> str:
        """The uname -r of the newest image of a kind, as 6.12.122+deb12-amd64 or 6.1.0-59-amd64."""
        names = self.query("pkgnames", f"linux-image-{series}.")
        releases: list[str] = re.findall(rf"(?m)^linux-image-({ABI}-{kind})$", names)
        if not releases:
            raise UnavailableError(f"apt knows no Linux {series} for {kind}; {self.remedy}")
        return max(releases, key=version_order)

    def with_dependencies(self, packages: list[str]) -> list[str]:
        self.refresh()
        install = ("--simulate", "--no-install-recommends", "install", *packages)
        return re.findall(r"(?m)^Inst (\S+)", capture("apt-get", *self.apt_options, *install))

    def unpack(self, packages: list[str], destination: Path) -> None:
        say(f"Downloading {' '.join(packages)}")
        destination.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as downloads:
            capture("apt-get", "-qq", *self.apt_options, "download", *packages, cwd=Path(downloads))
            for archive in Path(downloads).glob("*.deb"):
                call("bash", "-o", "pipefail", "-c", EXTRACT, "extract", archive, destination)


HOST = Archive((ROOT / "qemu/setup", "--update"), (), "add Debian 12's security archive")
BACKPORTS = Archive(
    (ROOT / "qemu/apt-13", CACHE / "apt-13"),
    ("-c", CACHE / "apt-13/apt.conf"),
    "Debian 13's backports have moved on, so add a tarball to NUMAHOME_KERNEL_SOURCE",
)


def foreign(architecture: arch.Architecture) -> Archive:
    directory = CACHE / f"apt-{architecture.debian}"
    refresh = (ROOT / "qemu/apt-foreign", directory, architecture.debian)
    return Archive(refresh, ("-c", directory / "apt.conf"), HOST.remedy)


def fetching() -> AbstractContextManager[None]:
    """Held from the refreshing of the lists to the end of the download."""
    return locked(CACHE / "source", "fetching a kernel")


def archive_of(series: str) -> Archive:
    return BACKPORTS if version_order(series) > version_order(NEWEST_IN_DEBIAN_12) else HOST


def relocate_headers(root: Path, final_root: Path, release: str) -> None:
    """Debian's headers name their other half by its path under /usr."""
    makefile = root / f"usr/src/linux-headers-{release}/Makefile"
    makefile.write_text(makefile.read_text().replace("/usr/src/", f"{final_root}/usr/src/"))


def unpack_stock(archive: Archive, series: str, abi: str, kind: str, root: Path) -> None:
    parts = ("base", "binary", "modules") if archive is BACKPORTS else ("image",)
    of_release = [f"linux-{part}-{abi}-{kind}" for part in (*parts, "headers")]
    archive.unpack([*of_release, f"linux-headers-{abi}-common"], root)
    # These programs run on the host.
    archive_of(series).unpack([f"linux-kbuild-{abi if '+deb' in abi else series}"], root)


def fill_boot(root: Path, release: str) -> None:
    """The backports leave that to a script."""
    (root / "boot").mkdir()
    for name in ("vmlinuz", "config"):
        (root / f"usr/lib/modules/{release}/{name}").rename(root / f"boot/{name}-{release}")


def stock_root(series: str, suffix: str = "") -> Path:
    """A directory, named after the release, with the stock image, modules and headers."""
    architecture, archive, parent = arch.chosen(), archive_of(series), CACHE / "stock"
    kind = architecture.debian + suffix
    if architecture.is_foreign:
        if archive is BACKPORTS:
            raise UnavailableError(f"an {architecture.name} guest cannot have Linux {series} yet")
        archive = foreign(architecture)
    with fetching():
        cached = sorted(parent.glob(f"{series}.*-{kind}"), key=version_order)
        if cached:
            return cached[-1]
        release = archive.newest_release(series, kind)
        with staged(parent / release) as root:
            unpack_stock(archive, series, release.removesuffix(f"-{kind}"), kind, root)
            relocate_headers(root, parent / release, release)
            if archive is BACKPORTS:
                fill_boot(root, release)
            if not (root / "lib/modules").exists():
                (root / "lib").symlink_to("usr/lib")
            call("depmod", "-b", root, release)
        return parent / release


def stock_config(series: str) -> Path:
    root = stock_root(series)
    return root / f"boot/config-{root.name}"
