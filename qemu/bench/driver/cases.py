# SPDX-License-Identifier: GPL-2.0
"""What is run: the contenders and the cases."""

from dataclasses import dataclass, field, replace

PAGE_SIZES = ("4k", "huge")

FIRST_TOUCH = "first-touch"
INTERLEAVE = "interleave"
BALANCING = "balancing"
NUMAD = "numad"
NUMAHOME = "numahome"
COPY = "numahome-copy"
# numahome on a host that leaves automatic balancing on.
BOTH = "numahome-balancing"
# The tool alone, on a kernel without the patches.
SAMPLING = "numahome-sampling"
THREADS = "numahome-threads"
SAMPLED_THREADS = "numahome-sampling-threads"
# The program itself asks for next-touch, and is not managed.
NEXT_TOUCH = "next-touch"

LAUNCHERS = {
    FIRST_TOUCH: [],
    INTERLEAVE: ["numactl", "--interleave=all"],
    BALANCING: [],
    NUMAD: [],
    NUMAHOME: ["numahome", "run", "--strict", "--"],
    COPY: ["numahome", "run", "--strict", "--copy", "--"],
    BOTH: ["numahome", "run", "--strict", "--"],
    SAMPLING: ["numahome", "run", "--strict", "--engine=sampling", "--"],
    THREADS: ["numahome", "run", "--strict", "--move-threads", "--"],
    SAMPLED_THREADS: ["numahome", "run", "--strict", "--engine=sampling", "--move-threads", "--"],
    NEXT_TOUCH: [],
}
STATIC = (FIRST_TOUCH, INTERLEAVE)
KERNEL_PEERS = (*STATIC, BALANCING)
PEERS = (*KERNEL_PEERS, NUMAD)
WITH_BALANCING = (BALANCING, BOTH)
USUAL = (*KERNEL_PEERS, NUMAHOME)

CPU_CAP_PERCENT = 5
BANDWIDTH_CAP_MIB = 16
SLOW_SWEEP_SECONDS = 6
MULTI_GENERATION_LRU = "/sys/kernel/mm/lru_gen/enabled"
BALANCING_SYSCTL = "/proc/sys/kernel/numa_balancing"


@dataclass(frozen=True)
class Guest:
    """Equally distant nodes with one CPU each, and perhaps further ones with memory alone."""

    nodes: int
    node_mib: int
    far_nodes: int = 0
    # The CPUs take turns on one thread of the host, so none waits for the host's scheduler.
    one_thread: bool = False
    kernel: str = "patched"

    def __str__(self) -> str:
        far = f"+{self.far_nodes}" if self.far_nodes else ""
        return f"{self.nodes}{far} x {self.node_mib} MiB"


# With 512 MiB, a node that has run a few jobs has too few huge pages left for the next.
USUAL_GUEST = Guest(4, 1024)
WIDE_GUEST = Guest(8, 1024)
LARGE_GUEST = Guest(4, 3584)
TIERED_GUEST = Guest(4, 1024, far_nodes=1)
STOCK_GUEST = Guest(4, 1024, kernel="stock")
COST_GUEST = Guest(4, 1024, one_thread=True)

# Whether their threads are pinned, and whether the nodes are full of page cache.
REAL_GROUPS = {
    "real": (True, False),
    "real-unpinned": (False, False),
    "real-full": (True, True),
    "real-unpinned-full": (False, True),
}
# As real-program names them, and the length of their runs.
REAL_PROGRAMS = {
    "pagerank": 30,
    "tasks": 30,
    "mpi-window": 30,
    "llama-mapped": 45,
    "llama-read": 45,
    "gromacs": 90,
    "lammps": 90,
    "java": 45,
    "postgres": 45,
}

GUEST_GROUPS = ("scale", "costs", "reach", "footprint", *REAL_GROUPS)


@dataclass(frozen=True)
class Case:
    name: str
    group: str
    command: str
    seconds: int
    mib: int = 256
    contenders: tuple[str, ...] = USUAL
    page_sizes: tuple[str, ...] = PAGE_SIZES
    meter: str = ""
    guest: Guest = USUAL_GUEST
    threads_per_cpu: int = 1
    # A static peer moves nothing, so in the guest it runs only until its figures are steady.
    static_seconds: int = 1
    tunables: dict[str, int] = field(default_factory=dict)
    # The room that the job's memcg has beyond its data; None for no memcg.
    spare_mib: int | None = None
    # Another case whose figures this one's targets need.
    judged_against: str = ""
    # Run once a boot and not measured, so that no contender pays for reading files.
    warm_ups: tuple[str, ...] = ()
    # The goal of qemu/bench/Makefile that builds the program, if "all" does not.
    make_goal: str = ""
    # The program is given the contender's launcher, and starts each of its ranks with that.
    starts_ranks: bool = False
    # Files of sysfs, and their values for every contender.
    settings: dict[str, int] = field(default_factory=dict)
    # $TMPDIR is a new ext4 file system.
    disk: bool = False
    # Each node's pool of hugetlb pages could hold all of the job's memory.
    hugetlb: bool = False
    # The program, if real-program runs it.
    real: str = ""
    # Every node is full of clean page cache when the real program starts.
    full_nodes: bool = False

    @property
    def peers(self) -> tuple[str, ...]:
        return tuple(name for name in self.contenders if name in PEERS)

    @property
    def runs_natively(self) -> bool:
        """A real host has one topology, and we leave its tunables and cgroups alone."""
        return self.group not in GUEST_GROUPS and self.spare_mib is None and not self.real

    @property
    def needs_host_programs(self) -> bool:
        """A guest of another architecture has only the programs that are built here."""
        return self.real not in ("", "tasks") or self.name in ("perf", "numpy", "jvm")


def pattern(name: str, seconds: int) -> Case:
    return Case(name, "patterns", f"pattern --json {name}", seconds)


def program(name: str, seconds: int, command: str = "") -> Case:
    return Case(name, "programs", command or name, seconds, 128, meter="misses", static_seconds=3)


def table(name: str, seconds: int, contenders: tuple[str, ...]) -> Case:
    return replace(
        pattern(name, seconds),
        group="copies",
        mib=128,
        contenders=contenders,
        meter="misses",
        static_seconds=2,
    )


# Each change of mode makes QEMU translate all code again.
KEEP_METER_ON = "meter instructions"


def cost(name: str, mib: int, rounds: int) -> Case:
    """The work is fixed, so the seconds are only an estimate."""
    return Case(
        name,
        "costs",
        f"cost {name} --rounds {rounds}",
        3,
        mib,
        contenders=(FIRST_TOUCH, NUMAHOME),
        page_sizes=("4k",),
        meter="instructions",
        guest=COST_GUEST,
        warm_ups=(KEEP_METER_ON, "cost fork-exec"),
    )


def copy_cost(name: str) -> Case:
    """The seconds are the time to learn, before the rounds that count."""
    return replace(cost(name, 32, 3), seconds=8, contenders=(FIRST_TOUCH, COPY))


def reach(name: str, command: str = "") -> Case:
    return Case(
        name,
        "reach",
        command or f"reach {name}",
        8,
        64,
        contenders=(BALANCING, NUMAHOME, BOTH),
        page_sizes=("4k",),
        guest=TIERED_GUEST,
    )


def cache_full(name: str, lru_features: int) -> Case:
    settings = {MULTI_GENERATION_LRU: lru_features}
    return replace(reach(name, "reach cache-full"), disk=True, settings=settings)


def sharers(name: str) -> Case:
    """Sampling does not move the pages that processes share."""
    sampled = () if name == "processes" else (SAMPLED_THREADS,)
    contenders = (BALANCING, NUMAHOME, THREADS, *sampled)
    command = f"sharers {name}"
    return Case(f"threads-{name}", "move-threads", command, 20, 32, contenders, ("4k",), "misses")


def footprint(name: str, seconds: int, mib: int) -> Case:
    return Case(name, "footprint", f"footprint {name}", seconds, mib, (NUMAHOME,), ("4k",))


def real(name: str, group: str) -> Case:
    pinned, full_nodes = REAL_GROUPS[group]
    return Case(
        name + group.removeprefix("real"),
        group,
        f"real-program run {name}{'' if pinned else ' --unpinned'}",
        REAL_PROGRAMS[name],
        128,
        contenders=(*PEERS, NUMAHOME, COPY, *(() if pinned or full_nodes else (THREADS,))),
        page_sizes=("huge",),
        meter="misses",
        static_seconds=REAL_PROGRAMS[name] // 3,
        warm_ups=(f"real-program warm-up {name}",),
        starts_ranks=True,
        disk=True,
        real=name,
        full_nodes=full_nodes,
    )


def on_stock(case: Case, judged_against: str = "") -> Case:
    return replace(
        case,
        name=f"stock-{case.name}",
        group="sampling",
        contenders=(BALANCING, SAMPLING),
        guest=STOCK_GUEST,
        judged_against=judged_against,
    )


def real_on_stock(name: str) -> Case:
    """Balancing stays on, as distributions have it, for the shared memory that sampling leaves."""
    return replace(on_stock(real(name, "real")), settings={BALANCING_SYSCTL: 1})


UNPINNED = Case(
    "unpinned",
    "scheduling",
    "pattern --json --unpinned serial",
    16,
    meter="misses",
    static_seconds=2,
)
SCALED = Case("", "scale", "pattern --json --settle 4 serial", 90, contenders=USUAL[-2:])
ARMED = replace(SCALED, contenders=(BALANCING, NEXT_TOUCH), page_sizes=("4k",))
# Passes follow one another closely, so that they and not the timer tick dominate the count.
PASS_COST = Case(
    "pass-hot",
    "scale",
    "pattern --json placed",
    10,
    contenders=(FIRST_TOUCH, NUMAHOME),
    page_sizes=("4k",),
    meter="instructions",
    guest=LARGE_GUEST,
    static_seconds=4,
    tunables={"scan_period_max_ms": 20, "scan_cpu_percent": 200},
)
CAPPED = Case("", "scale", "", 10, contenders=(NUMAHOME,))

CASES = {
    case.name: case
    for case in (
        pattern("serial", 10),
        replace(pattern("placed", 10), meter="instructions", static_seconds=6),
        pattern("shift", 20),
        pattern("skew", 10),
        pattern("cyclic", 10),
        replace(pattern("shared-write", 14), meter="instructions", contenders=(*USUAL, COPY)),
        UNPINNED,
        replace(UNPINNED, name="crowded", threads_per_cpu=2),
        program("triad", 9),
        program("solver", 15),
        program("matvec", 9),
        program("perf", 9, "perf-numa"),
        program("numpy", 9, "numpy-matvec"),
        replace(program("montecarlo", 9), contenders=(*USUAL, COPY)),
        replace(program("neon", 9), page_sizes=("huge",)),
        table("shared-read", 9, (*KERNEL_PEERS, COPY)),
        table("rewrite", 17, (*STATIC, COPY)),
        replace(
            table("no-room", 6, (FIRST_TOUCH, COPY)), command="montecarlo", meter="", spare_mib=12
        ),
        replace(
            CAPPED,
            name="cpu-cap",
            command="pattern --json placed",
            # Small, so that the measured time holds many passes.
            mib=64,
            page_sizes=("4k",),
            tunables={"scan_cpu_percent": CPU_CAP_PERCENT, "scan_period_max_ms": 20},
        ),
        replace(
            CAPPED,
            name="bandwidth-cap",
            command="pattern --json serial",
            tunables={"migrate_mib_per_s": BANDWIDTH_CAP_MIB},
        ),
        replace(SCALED, name="eight-nodes", guest=WIDE_GUEST, seconds=20),
        replace(SCALED, name="ten-times", guest=LARGE_GUEST, mib=2560),
        replace(ARMED, name="armed"),
        replace(ARMED, name="armed-ten-times", guest=LARGE_GUEST, mib=2560),
        PASS_COST,
        replace(
            PASS_COST,
            name="pass-cold",
            command="pattern --json --cold-mib 2048 placed",
            judged_against="pass-hot",
        ),
        cost("madv-free", 12, 40),
        cost("write-barrier", 8, 3),
        cost("toggle", 1, 3000),
        cost("shared-rw", 16, 3),
        cost("log", 48, 1),
        cost("fork", 4, 60),
        cost("fork-exec", 4, 20),
        cost("fork-rewrite", 8, 8),
        cost("threads", 2, 1000),
        cost("fault-in", 64, 1),
        cost("churn", 2, 16),
        cost("free", 4, 1000),
        copy_cost("copy-rewrite"),
        copy_cost("copy-word"),
        copy_cost("copy-fork"),
        replace(
            cost("jvm", 128, 1),
            command="java-garbage --rounds 8",
            seconds=15,
            page_sizes=("huge",),
            contenders=(BALANCING, NUMAHOME),
            warm_ups=(KEEP_METER_ON, "java-garbage --mib 8 --rounds 1"),
            make_goal="java",
        ),
        reach("window"),
        replace(reach("ranks"), starts_ranks=True),
        reach("multimap"),
        reach("membind", "numactl --balancing --membind=all reach plain"),
        reach("helper-policy"),
        reach("far-tier"),
        cache_full("cache-full", 0),
        cache_full("cache-full-mglru", 7),
        replace(reach("hugetlb"), page_sizes=("huge",), hugetlb=True),
        replace(reach("model-rebound"), disk=True),
        replace(reach("written-file"), disk=True),
        replace(
            reach("slow-sweep"),
            seconds=3 * SLOW_SWEEP_SECONDS + 2,
            mib=2400,
            page_sizes=("huge",),
            guest=LARGE_GUEST,
        ),
        on_stock(pattern("serial", 15), "serial"),
        on_stock(pattern("shift", 30), "shift"),
        on_stock(pattern("skew", 15), "skew"),
        on_stock(pattern("placed", 10)),
        on_stock(program("triad", 15)),
        on_stock(program("solver", 15)),
        on_stock(program("matvec", 15)),
        on_stock(program("montecarlo", 9)),
        *map(real_on_stock, REAL_PROGRAMS),
        *map(sharers, ("pairs", "unpinned", "processes", "groups")),
        *map(sharers, ("stencil", "pipeline", "well-placed")),
        footprint("sparse", 4, 16),
        footprint("processes", 4, 50),
        replace(footprint("terabyte", 10, 32), tunables={"scan_cpu_percent": CPU_CAP_PERCENT}),
        *(real(name, group) for group in REAL_GROUPS for name in REAL_PROGRAMS),
    )
}
GROUPS = tuple(dict.fromkeys(case.group for case in CASES.values()))
