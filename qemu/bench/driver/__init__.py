# SPDX-License-Identifier: GPL-2.0
"""The benchmark's driver: cases -> plan -> runner -> figures -> results -> targets, tables."""


class BenchError(Exception):
    """Something the user can put right; the message says what."""
