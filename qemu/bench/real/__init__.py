# SPDX-License-Identifier: GPL-2.0
"""Real programs, behind the options and output of the benchmark's own."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / "build"
# In a guest of another architecture, the programs are in another place.
BIN = Path(os.environ.get("NUMAHOME_BUILD", BUILD)) / "bench/bin"
MIB = 1 << 20


class Failure(Exception):
    """Its message is all that the user needs."""
