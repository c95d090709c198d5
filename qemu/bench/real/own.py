# SPDX-License-Identifier: GPL-2.0
"""The programs whose source is in this directory. Each takes its MiB, and prints its steps."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from . import BIN, mpi
from .job import Job, Program, matches

STEP = r"step (\w+)"
# Room for garbage beside the live data.
HEAP_FACTOR = 2


def openmp_steps(name: str, job: Job) -> Iterator[str]:
    return matches(job.start(job.launched(BIN / name, str(job.mib)), job.openmp()), STEP)


def window_steps(job: Job) -> Iterator[str]:
    return matches(mpi.start(job, BIN / "heat-window", str(job.mib)), STEP)


def java_steps(job: Job) -> Iterator[str]:
    heap = f"{HEAP_FACTOR * job.mib + 16}m"
    options = ["-XX:+UseG1GC", "-XX:-UsePerfData", f"-Xms{heap}", f"-Xmx{heap}"]
    # The second compiler patches code that is running, which QEMU may translate half-written.
    options.append("-XX:TieredStopAtLevel=1")
    java = job.start(job.launched("java", *options, "-cp", BIN, "Store", str(job.mib)))
    for index, step in enumerate(matches(java, STEP)):
        if not index:
            names = Path(f"/proc/{job.pids()[0]}/task").glob("*/comm")
            job.pin(sorted(int(n.parent.name) for n in names if n.read_text() == "shard\n"))
        yield step


PAGERANK = Program(partial(openmp_steps, "pagerank"), "real-pagerank", "pagerank")
TASKS = Program(partial(openmp_steps, "heat-tasks"), make_goal="all")
WINDOW = Program(window_steps, "real-window", "heat-window")
JAVA = Program(java_steps, "real-java", "java")
