# SPDX-License-Identifier: GPL-2.0
"""run, attach and detach, and what stands in their way."""

import errno
import json
import os
import signal
import subprocess
from pathlib import Path

from ..support import NO_PID, eventually, state_of
from .machine import (
    MODULE,
    NOBODY,
    PARANOIA,
    SECCOMP_ERRNO,
    SECCOMP_KILL,
    GuestTest,
    contained,
    filtered,
)

REPLICAS = "--engine=replicas"
OWN_STATUS = ("sh", "-c", "numahome status --json $$")


class Run(GuestTest):
    def test_the_job_takes_the_tools_place(self):
        process = self.start("numahome", "run", "--copy", "--nodes", "!1", "--", *OWN_STATUS)
        status = json.loads(self.finish(process).stdout)
        self.assertEqual(
            (status["pid"], status["mode"], status["memory_nodes"]),
            (process.pid, "copy", [0, 2, 3]),
        )

    def test_exit_statuses(self):
        for run in ("run", "--"), ("run", "--report=/dev/null", "--"):
            self.assertEqual(self.tool(*run, "sh", "-c", "exit 42").returncode, 42)
            self.assertEqual(self.tool(*run, "sh", "-c", "kill -ABRT $$").returncode, -6)
            self.assert_says(127, "No such file", *run, "/no/such/program")
            self.assert_says(126, "Permission denied", *run, "/etc/passwd")

    def test_the_job_inherits_what_the_tool_did(self):
        def prepare():
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

        for job in ("grep", "^Sig[BI]", "/proc/self/status"), ("ls", "/proc/self/fd"):
            alone = self.finish(self.start(*job, preexec_fn=prepare)).stdout
            wrapped = self.output("run", "--report=/dev/null", *job, preexec_fn=prepare)
            self.assertEqual(wrapped, alone)

    def start_reporting(self):
        script = "trap 'echo usr1' USR1; echo $$; while :; do read x; done"
        command = ("numahome", "run", "--report", "sh", "-c", script)
        process = self.start(*command, stdin=subprocess.PIPE, process_group=0)
        return process, int(process.stdout.readline())

    def test_report_passes_signals_on(self):
        process, job = self.start_reporting()
        eventually(lambda: state_of(job) == "S", "the job to wait")
        process.send_signal(signal.SIGUSR1)
        self.assertEqual(process.stdout.readline(), "usr1\n")
        process.send_signal(signal.SIGTSTP)
        eventually(lambda: state_of(job) == state_of(process.pid) == "T", "both to stop")
        process.send_signal(signal.SIGCONT)
        eventually(lambda: state_of(job) == "S", "the job to go on")
        process.terminate()
        result = self.finish(process)
        self.assertEqual(result.returncode, -signal.SIGTERM)
        self.assertIn("exit status 143", result.stderr)

    def test_killing_the_reporter_kills_the_job(self):
        process, job = self.start_reporting()
        process.kill()
        eventually(lambda: state_of(job) == "Z", "the job to die")

    def test_a_job_on_one_node_has_nothing_to_gain(self):
        job = ("run", "--report", "pattern", "serial", "--mib", 8, "--seconds", 1)
        bound = self.finish(self.start("taskset", "-c", 2, "numahome", *job))
        self.assertRegex(bound.stderr, "Nothing to gain +the job ran on node 2 alone")
        self.assertNotIn("Nothing to gain", self.tool(*job).stderr)

    def test_attach_and_detach(self):
        pid = self.idle_process().pid
        self.assert_says(1, "not managed; .*numahome attach", "status", pid)
        self.output("attach", "--observe", f" {pid}\r")
        self.assertEqual(self.query("status", pid)["mode"], "observe")
        self.assert_says(1, "managed already", "attach", pid)
        listed = [(entry["pid"], entry["mode"]) for entry in self.query("status")["processes"]]
        self.assertIn((pid, "observe"), listed)
        self.output("detach", pid)
        self.assert_says(1, "not managed", "detach", pid)

    def test_sysfs_takes_white_space_around_a_number(self):
        for name, value in ("scan_cpu_percent", 26), ("run", 0):
            self.set_for_test(MODULE / name, f" {value}\r\n")
            self.assertEqual((MODULE / name).read_text(), f"{value}\n")
            self.doCleanups()
        pid = self.idle_process().pid
        (MODULE / "attach").write_text(f"{pid}\r\n")
        self.output("status", pid)
        (MODULE / "detach").write_text(f"{pid} \n")
        self.assert_says(1, "not managed", "status", pid)

    def test_a_cpuset_of_nodes_2_and_3(self):
        group = Path("/sys/fs/cgroup/tool-test")
        group.mkdir()
        self.addCleanup(group.rmdir)
        (group / "cpuset.cpus").write_text("2-3")
        (group / "cpuset.mems").write_text("2-3")
        inside = {"preexec_fn": lambda: (group / "cgroup.procs").write_text(str(os.getpid()))}
        for nodes, meaning in ("+0", [2]), ("all", [2, 3]), ("!2", [3]):
            status = json.loads(self.output("run", "--nodes", nodes, *OWN_STATUS, **inside))
            self.assertEqual(status["memory_nodes"], meaning)
        self.assert_says(125, "allowed nodes are 2-3", "run", "--nodes", 0, "echo", **inside)

        # From outside, the list is still read against the job's cpuset.
        pid = self.idle_process(**inside).pid
        self.assert_says(1, "allowed nodes are 2-3", "attach", "--nodes", 0, pid)
        self.output("attach", "--nodes", "+1", pid)
        self.assertEqual(self.query("status", pid)["memory_nodes"], [3])


class Refusals(GuestTest):
    def test_a_user_who_may_not_have_replicas_is_sampled(self):
        self.set_for_test(PARANOIA, 2)
        for options, engine in (NOBODY, "sampling"), ({}, "replicas"):
            status = json.loads(self.output("run", "--strict", *OWN_STATUS, **options))
            self.assertEqual(status["engine"], engine)
        self.assertRegex(self.checks(**NOBODY)["permissions"], "^warning.*unprivileged 1")

    def test_a_process_has_one_engine(self):
        for outer, inner in ("replicas", "sampling"), ("sampling", "replicas"):
            run = ("numahome", "run", "--strict", "--engine")
            pid = self.idle_process(*run, outer, *run, inner).pid
            listed = [p["engine"] for p in self.query("status")["processes"] if p["pid"] == pid]
            self.assertEqual(listed, [inner])
            self.assert_says(1, "managed already", "attach", "--engine", outer, pid)

    def test_the_admin_gate(self):
        self.assert_unmanaged("only root .*set unprivileged 1", REPLICAS, **NOBODY)
        pid = self.idle_process(**NOBODY).pid
        self.assert_says(1, "set unprivileged 1", "attach", REPLICAS, pid, **NOBODY)
        self.set_for_test(MODULE / "unprivileged", 1)
        self.output("run", "--strict", *OWN_STATUS, **NOBODY)
        self.output("attach", pid, **NOBODY)
        self.assertEqual({check[:3] for check in self.checks(**NOBODY).values()}, {"ok:"})

    def test_the_root_of_a_user_namespace_meets_the_gate(self):
        command = ("unshare", "-r", "numahome", "run", REPLICAS, "true")
        result = self.finish(self.start(*command, **NOBODY))
        self.assertIn("set unprivileged 1", result.stderr)

    def test_root_in_a_container_is_told_what_it_lacks(self):
        inside = contained()
        self.assert_unmanaged("lacks CAP_SYS_ADMIN.*set unprivileged 1", **inside)
        self.assertRegex(self.checks(**inside)["permissions"], "^problem.*CAP_SYS_ADMIN")
        pid = self.idle_process(**inside).pid
        self.assert_says(1, "lacks CAP_SYS_ADMIN", "attach", pid, **inside)
        self.assert_says(1, "lacks CAP_SYS_PTRACE", "where", 1, **inside)

        self.set_for_test(MODULE / "unprivileged", 1)
        status = json.loads(self.output("run", "--strict", "--nodes", "!1", *OWN_STATUS, **inside))
        self.assertEqual(status["memory_nodes"], [0, 2, 3])
        self.output("attach", pid, **inside)
        self.output("next-touch", pid, **inside)
        for command in "where", "heatmap", "advise":
            self.assert_says(1, "seccomp .*move_pages.*CAP_SYS_ADMIN", command, pid, **inside)

    def test_seccomp_denies_fakes_or_kills(self):
        for action in SECCOMP_ERRNO | errno.EPERM, SECCOMP_ERRNO, SECCOMP_KILL:
            self.assert_unmanaged("seccomp filter", REPLICAS, **filtered(action))
        self.assertRegex(self.checks(**filtered(SECCOMP_ERRNO))["permissions"], "^warning.*seccomp")

    def test_paused_and_switched_off(self):
        self.set_for_test(MODULE / "run", 0)
        self.assert_says(0, "paused", "run", "true")
        self.output("set", "run", 2)
        self.assert_unmanaged("switched off; run 'numahome set run 1'")

    def test_no_module(self):
        self.unload_module()
        self.assert_unmanaged("not loaded; run 'modprobe numahome'", REPLICAS)
        for command in ("get",), ("set", "run", 1), ("attach", REPLICAS, 1):
            self.assert_says(1, "modprobe numahome", *command)
        checks = self.checks()
        self.assertRegex(checks["module"] + checks["patches"], "^warning: .*ok: present")

    def test_bad_pids(self):
        kthreadd = 2
        self.set_for_test(MODULE / "unprivileged", 1)
        for command in "attach", "detach", "status", "where", "next-touch", "heatmap", "advise":
            self.assert_says(1, f"no process {NO_PID}", command, NO_PID)
            self.assert_says(1, "no permission .*ptrace", command, 1, **NOBODY)
        for command in "attach", "where":
            self.assert_says(1, "kernel thread", command, kthreadd)

    def test_bad_node_lists(self):
        pid = self.idle_process().pid
        self.assert_says(125, "allowed nodes are 0-3", "run", "--nodes", "0-4", "echo")
        self.assert_says(1, "leaves no node", "attach", "--nodes", "!0-3", pid)
        self.assert_says(2, "not a node list", "attach", "--nodes", "one", pid)
        self.assert_says(1, "not managed", "status", pid)

    def test_bad_tunables_change_nothing(self):
        before = self.query("get")["settings"]
        self.assert_says(1, "out of range; run takes 0", "set", "run", 2**32 + 2)
        self.assert_says(2, "not a whole number", "set", "hot_windows", "3 4")
        self.assert_says(2, "no setting 'attach'", "set", "attach", 1)
        self.assert_says(1, "try as root", "set", "hot_windows", 3, **NOBODY)
        self.assertEqual(self.query("get")["settings"], before)

    def test_the_limits_in_messages_are_the_kernels(self):
        others = {"features", "node_ids", "obstacle", "run"}
        for name in set(self.query("get")["settings"]) - others:
            self.set_for_test(MODULE / name, (MODULE / name).read_text())
            limit = self.tool("set", name, 10**9).stderr.split()[-1]
            limit = int(limit if limit.isdigit() else self.output("get", limit))
            self.assert_says(1, "out of range", "set", name, limit + 1)
            self.output("set", name, limit)
            self.assertEqual(int((MODULE / name).read_text()), limit)
            self.doCleanups()
