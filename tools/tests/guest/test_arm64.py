# SPDX-License-Identifier: GPL-2.0
"""What only an arm64 guest shows. "qemu/cross-build --tests arm64" builds the programs."""

import mmap
import os
import re
from pathlib import Path

from ..host import test_tune
from ..support import HUGE, MIB, PAGE, address_of, eventually, private_memory, touch
from . import test_threads, test_where
from .machine import GuestTest, interleave, nodes_of
from .test_sampling import NODES, kernel_count

PROGRAMS = Path(os.environ["NUMAHOME_BUILD"]) / "tools/check"
ADDRESS_MASK = 2**56 - 1
PART = max(8 * MIB, HUGE)
BYTES = NODES * PART


class Unsupported(GuestTest):
    """The patched kernel, on a CPU that has neither PAN nor a hardware access flag."""

    def test_doctor_says_why_jobs_are_sampled(self):
        checks = self.checks()
        self.assertRegex(checks["patches"], "^warning: .*no replicas here: PAN is emulated")
        self.assertRegex(checks["engine"], "^ok: sampling")
        self.assert_unmanaged("'numahome doctor' says why", "--engine=replicas")


class Machine(test_where.Memory):
    def test_doctor_says_why_jobs_are_sampled(self):
        checks = self.checks()
        cause = "they need pages of 4 or 64 KiB" if PAGE == 16384 else "absent"
        self.assertRegex(checks["patches"], f"^warning: {cause}")
        self.assertRegex(checks["module"], "^ok: loaded, with lookup")
        self.assertRegex(checks["engine"], "^ok: sampling")

    def test_what_arm64_lacks_is_refused_with_the_cause(self):
        cause = "pages of 4 or 64 KiB" if PAGE == 16384 else "lacks the numahome patches"
        self.assert_unmanaged(cause, "--engine=replicas")
        self.assert_says(1, cause, "next-touch", os.getpid())
        self.assert_says(125, "RAPL counters, which arm64 lacks", "run", "--tune-threads=edp", "id")

    def test_where_tells_the_smallest_hugetlb_pages_apart(self):
        pools = Path("/sys/kernel/mm/hugepages")
        size = 1024 * min(int(re.search(r"\d+", pool.name)[0]) for pool in pools.iterdir())
        self.assertLess(size, HUGE)
        self.set_for_test(pools / f"hugepages-{size // 1024}kB/nr_hugepages", NODES)
        flags = test_where.MAP_HUGETLB | (size.bit_length() - 1) << 26
        memory = self.enterContext(private_memory(NODES * size, flags))
        address = address_of(memory)
        interleave(address, len(memory), range(NODES))
        touch(memory, 0, len(memory))
        nodes = nodes_of(address, len(memory))[:: size // PAGE]
        self.assertCountEqual(nodes, range(NODES))
        runs = [(r["node"], r["bytes"], r["page_size"]) for r in self.runs(address, len(memory))]
        self.assertEqual(runs, [(node, size, size) for node in nodes])

    def test_where_takes_a_tagged_address_and_widens_it_to_a_page(self):
        memory = self.enterContext(mmap.mmap(-1, PAGE))
        memory[0] = 1
        (run,) = self.runs(0x5A << 56 | address_of(memory) + PAGE - 1, 1)
        self.assertEqual((int(run["start"], 16), run["bytes"]), (address_of(memory), PAGE))
        self.assertEqual([run["node"]], nodes_of(address_of(memory), PAGE))


class VectorTest(GuestTest):
    def vector_job(self, kind, *options, stretch=PART):
        self.environment["OMP_PROC_BIND"] = "true"
        made = kernel_count("thp_fault_alloc")
        run = "numahome", "run", "--strict", *options
        job = self.start(*run, PROGRAMS / "vector-job", kind, BYTES, stretch)
        job.array = int(job.stdout.readline(), 16) & ADDRESS_MASK
        self.assertGreaterEqual(kernel_count("thp_fault_alloc") - made, BYTES // HUGE)
        return job

    def assert_comes_home(self, kind, stretch=PART):
        """Returns how many huge pages were split."""

        def home_share():
            nodes = nodes_of(job.array, BYTES, job.pid)
            return sum(n == i * PAGE // stretch % NODES for i, n in enumerate(nodes)) / len(nodes)

        split, moved = kernel_count("thp_split_page"), kernel_count("pgmigrate_success")
        isolated = kernel_count("compact_isolated")
        job = self.vector_job(kind, stretch=stretch)
        eventually(lambda: home_share() >= 0.95, "the pages to come home")
        passes = self.query("status", job.pid)["counters"]["scan_passes"]
        status = self.status_when(
            job.pid, lambda now: now["counters"]["scan_passes"] > passes + 2, "further passes"
        )
        moved = (kernel_count("pgmigrate_success") - moved) * PAGE
        # Making huge pages takes compaction, which isolates two pages for each that it moves.
        compacted = (kernel_count("compact_isolated") - isolated) // 2 * PAGE
        print(f"# {home_share():.0%} home; {moved} bytes moved, up to {compacted} by compaction")
        self.assertLess(moved - compacted, (1.1 - 1 / NODES) * BYTES)
        self.assertGreater(status["counters"]["moved_bytes"], moved - compacted - BYTES / 16)
        self.assertLess(status["counters"]["moved_bytes"], moved + BYTES / 16)
        self.assertIsNone(job.poll())
        return kernel_count("thp_split_page") - split


class Neon(VectorTest):
    def test_huge_pages_come_home_whole(self):
        self.assertEqual(self.assert_comes_home("neon"), 0)

    def test_huge_pages_of_several_owners_are_split(self):
        self.assertGreater(self.assert_comes_home("neon", stretch=HUGE // 2), 0)

    def test_advice_names_an_array_of_an_outer_frame(self):
        def names():
            findings = self.query("advise", job.pid, "--seconds", 1)["findings"]
            return [variable["name"] for found in findings for variable in found["variables"]]

        job = self.vector_job("neon", "--observe")
        self.assertEqual(eventually(names, "a finding with a name"), ["counters"])


class Sve(VectorTest):
    def test_huge_pages_come_home_whole(self):
        self.assertEqual(self.assert_comes_home("sve"), 0)


class Threads(test_threads.ThreadTest):
    """On two nodes of two CPUs."""

    engine = "sampling"

    def test_pinned_pairs_swap_and_detach_restores_them(self):
        job = self.paired()
        self.assertCountEqual(test_threads.masks(job.workers), test_threads.OWN)
        self.output("detach", job.pid)
        self.assertEqual(test_threads.masks(job.workers), test_threads.OWN)


class EitherRuntime(test_tune.EitherRuntime):
    """The host's tests, but for C++, which the cross compiler lacks."""

    test_cxx = None

    def setUp(self):
        super().setUp()
        self.addCleanup(setattr, test_tune, "built", test_tune.built)
        test_tune.built = PROGRAMS.joinpath

    def make_array(self):
        """No tuning looks at it, and its huge pages can have 512 MiB each."""


class Gcc(EitherRuntime, test_tune.TuneTest):
    compiler = "gcc"


class Llvm(EitherRuntime, test_tune.TuneTest):
    compiler = "clang"
