# SPDX-License-Identifier: GPL-2.0
"""Run the tool, and give it processes and memory to look at."""

import ctypes
import json
import mmap
import os
import re
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGE = mmap.PAGESIZE
MIB = 1 << 20
HUGE = PAGE * PAGE // 8
PATIENCE_SECONDS = 120
NO_PID = 2**22 + 1
# At most 15 bytes, as a process name is.
HOSTILE = b'"<a>&\\\n\x1b[1m\xff\xc2\x9b)'
HOSTILE_AS_TEXT = '"<a>&\\\\x0a\\x1b[1m\\xff\\xc2\\x9b)'

libc = ctypes.CDLL(None, use_errno=True)


def syscall(number, *arguments):
    words = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result = libc.syscall(number, *words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def address_of(memory):
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


def touch(memory, start, length):
    populate_write = 23
    memory.madvise(populate_write, start, length)


def private_memory(length, flags=0):
    return mmap.mmap(-1, length, flags=mmap.MAP_PRIVATE | flags)


def eventually(condition, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.2)
    return result


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def spans(runs, base=0):
    """The runs of `where --json` as (offset, bytes, state)."""
    return [(int(run["start"], 16) - base, run["bytes"], run["state"]) for run in runs]


class ToolTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not re.match("SLURM_|OMPI_|PMIX?_|NO_COLOR", name)
        }

    def start(self, *command, **options):
        words = [word if isinstance(word, bytes) else str(word) for word in command]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        process = subprocess.Popen(words, **{"env": self.environment, **streams, **options})
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def finish(self, process):
        output, errors = process.communicate(timeout=PATIENCE_SECONDS)
        return subprocess.CompletedProcess(process.args, process.returncode, output, errors)

    def tool(self, *arguments, **options):
        return self.finish(self.start("numahome", *arguments, **options))

    def output(self, *arguments, **options):
        result = self.tool(*arguments, **options)
        self.assertEqual((result.returncode, result.stderr), (0, ""), arguments)
        return result.stdout

    def query(self, *arguments, **options):
        answer = json.loads(self.output(*arguments, "--json", **options))
        self.assertEqual(answer["schema"], 1)
        return answer

    def assert_says(self, status, message, *arguments, **options):
        """The tool prints one line that matches `message`, on standard error, and nothing else."""
        result = self.tool(*arguments, **options)
        self.assertRegex(result.stderr, rf"\Anumahome: .*{message}.*\n\Z", arguments)
        self.assertEqual((result.returncode, result.stdout), (status, ""), arguments)

    def assert_unmanaged(self, cause, *flags, **options):
        """run warns and goes on, and with --strict it refuses."""
        run = ("run", *flags)
        self.assert_says(3, f"unmanaged: .*{cause}", *run, "sh", "-c", "exit 3", **options)
        self.assert_says(125, cause, *run, "--strict", "--", "echo", "ran", **options)
        result = self.tool(*run, "--report", "--json", "true", **options)
        report = json.loads(result.stderr.splitlines()[-1])
        self.assertEqual((result.returncode, report["managed"]), (0, False))
        self.assertRegex(report["error"], cause)

    def assert_plain(self, text):
        self.assertNotRegex(text, "[\x00-\x09\x0b-\x1f\x7f-\x9f]")

    def checks(self, **options):
        """What doctor says, by the name of the check."""
        result = self.tool("doctor", "--json", **options)
        answer = json.loads(result.stdout)
        self.assertEqual((result.returncode, result.stderr), (0 if answer["ready"] else 1, ""))
        for check in answer["checks"]:
            self.assertEqual(check["remedy"] is None, check["status"] == "ok", check)
        return {
            check["name"]: f"{check['status']}: {check['detail']}: {check['remedy']}"
            for check in answer["checks"]
        }
