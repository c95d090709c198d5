# SPDX-License-Identifier: GPL-2.0
"""The kernel that a site gets from make kernel-deb with Debian's configuration, unpacked."""

from pathlib import Path

from . import debian, kconfig
from .host import ROOT, call, capture, install_packages, staged
from .source import Source


def options(source: Source) -> kconfig.Options:
    """All that Debian builds in, and the few of its 4,000 modules that the guest loads."""
    debians = kconfig.parse(debian.stock_config(source.series).read_text())
    built_in = {name: "n" if value == "m" else value for name, value in debians.items()}
    return built_in | kconfig.parse((ROOT / "qemu/config/packaged.config").read_text())


def release(snapshot: Path) -> str:
    return next((snapshot / "lib/modules").iterdir()).name


def build(source: Source, wanted: kconfig.Options, work: Path, snapshot: Path) -> None:
    install_packages("kernel-deb")
    tarball, config = work / "linux.tar", work / "config"
    # The build starts afresh if the tarball is newer.
    if not tarball.exists():
        partial = work / "partial.tar"
        capture("git", "-C", source.tree, "archive", "--prefix=linux/", "-o", partial, "base")
        partial.rename(tarball)
    config.write_text(kconfig.render(wanted))
    settings = (f"LINUX={source.series}", f"CONFIG={config}", f"SOURCE={tarball}")
    call("env", f"KERNEL_PACKAGE_DIR={work}", "make", "-s", "-C", ROOT, "kernel-deb", *settings)
    with staged(snapshot) as root:
        for package in work.glob("*.deb"):
            call("dpkg", "-x", package, root)
        call("depmod", "-b", root, release(root))
