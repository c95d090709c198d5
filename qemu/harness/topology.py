# SPDX-License-Identifier: GPL-2.0
"""Guest topologies, read from the files in qemu/topologies/."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from .host import ROOT, HarnessError, data_lines

DIRECTORY = ROOT / "qemu/topologies"
NODE_LINE = re.compile(r"(\d+)\s+(\d+)\s+(-|\d+(?:-\d+)?)((?:\s+\d+)+)")


@dataclass(frozen=True)
class Node:
    mib: int
    cpus: range
    distances: tuple[int, ...]

    @property
    def cpulist(self) -> str:
        """As sysfs prints it."""
        if len(self.cpus) > 1:
            return f"{self.cpus[0]}-{self.cpus[-1]}"
        return "".join(map(str, self.cpus))


def names() -> list[str]:
    return sorted(path.name for path in DIRECTORY.iterdir())


def parse_cpus(text: str) -> range:
    bounds = text.split("-")
    return range(0) if text == "-" else range(int(bounds[0]), int(bounds[-1]) + 1)


def load(name: str) -> list[Node]:
    """Read a named topology or, given a path, the user's own."""
    path = Path(name) if "/" in name else DIRECTORY / name
    if not path.is_file():
        raise HarnessError(f"no topology {name!r}; give a path or one of: {', '.join(names())}")
    nodes: list[Node] = []
    for number, line in data_lines(path):
        match = NODE_LINE.fullmatch(line)
        if not match or int(match[1]) != len(nodes):
            raise HarnessError(f"{path}:{number}: expected '{len(nodes)} MIB CPUS DISTANCE...'")
        nodes.append(Node(int(match[2]), parse_cpus(match[3]), tuple(map(int, match[4].split()))))
    if any(len(node.distances) != len(nodes) for node in nodes):
        raise HarnessError(f"{path}: every node needs {len(nodes)} distances")
    cpus = sorted(cpu for node in nodes for cpu in node.cpus)
    if not cpus or cpus != list(range(len(cpus))):
        raise HarnessError(f"{path}: CPUs must be numbered from 0, each on one node")
    return nodes


def scaled(nodes: list[Node], factor: float) -> list[Node]:
    return [replace(node, mib=int(node.mib * factor)) for node in nodes]


def virtme_arguments(nodes: list[Node]) -> list[str]:
    cpus = sum(len(node.cpus) for node in nodes)
    # The kernel warns about a socket that spans nodes.
    arguments = [f"--cpus={cpus},sockets={cpus}", f"--memory={sum(node.mib for node in nodes)}M"]
    for source, node in enumerate(nodes):
        size = f"{node.mib}M" if node.mib else "0"
        arguments.append(f"--numa={size},cpus={node.cpulist}" if node.cpus else f"--numa={size}")
        arguments += (
            f"--numa-distance=src={source},dst={target},val={distance}"
            for target, distance in enumerate(node.distances)
            if target != source
        )
    return arguments


def expectation(nodes: list[Node]) -> str:
    """What the guest compares its sysfs with: a line of MIB:CPULIST:DISTANCES for each node."""
    return "".join(
        f"{node.mib}:{node.cpulist}:{' '.join(map(str, node.distances))}\n" for node in nodes
    )
