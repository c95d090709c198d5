# SPDX-License-Identifier: GPL-2.0
"""Kernel configurations made from fragments, and checked against them."""

import re
from pathlib import Path

from .cross import kbuild_environment
from .host import HarnessError, capture

Options = dict[str, str]


def parse(text: str) -> Options:
    pattern = r"^(?:(CONFIG_\w+)=(.*)|# (CONFIG_\w+) is not set)$"
    return {on or off: value or "n" for on, value, off in re.findall(pattern, text, re.MULTILINE)}


def render(options: Options) -> str:
    return "".join(
        f"# {name} is not set\n" if value == "n" else f"{name}={value}\n"
        for name, value in options.items()
    )


def without_effect(wanted: Options, actual: Options) -> Options:
    """Kconfig silently drops an option whose dependencies are not met."""
    return {name: value for name, value in wanted.items() if actual.get(name, "n") != value}


def tiny(tree: Path, objects: Path) -> Options:
    scratch = objects / "tiny.config"
    env = kbuild_environment() | {"KCONFIG_CONFIG": str(scratch)}
    capture("make", "-C", tree, f"O={objects}", "tinyconfig", env=env)
    return parse(scratch.read_text())


def configure(tree: Path, objects: Path, base: Options, wanted: Options) -> None:
    # A choice takes the member that was set last, so what is wanted comes after the base.
    rest = {name: value for name, value in base.items() if name not in wanted}
    (objects / ".config").write_text(render(rest | wanted))
    capture("make", "-C", tree, f"O={objects}", "olddefconfig", env=kbuild_environment())
    lost = without_effect(wanted, parse((objects / ".config").read_text()))
    if lost:
        raise HarnessError(f"these kernel options had no effect:\n{render(lost).rstrip()}")
