#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Compiles, links and runs a program that prints 42.
set -eu

program=$(mktemp)
trap 'rm -f "$program"' EXIT
gcc -O2 -pipe -x c -o "$program" - <<'END'
#include <stdio.h>

int main(int argc, char **argv)
{
	return printf("%d\n", 41 + argc) < 0;
}
END
"$program"
