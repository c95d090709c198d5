# SPDX-License-Identifier: GPL-2.0
"""Builds kernels and the project, boots them in QEMU and judges the result."""
