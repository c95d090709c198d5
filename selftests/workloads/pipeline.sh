#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Prints how many numbers came through a pipeline, and their sum.
set -eu -o pipefail

seq 20000 | sort -r | gzip | gunzip | awk '{ sum += $1 } END { print NR, sum }'
