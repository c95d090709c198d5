#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# <linux/numahome.h> compiles as C and C++, before and after the C library's headers.

here=$(dirname "$(readlink -f "$0")")
# shellcheck source=/dev/null
source "$here/../kselftest/ktap_helpers.sh"

# compiles COMPILER LANGUAGE STANDARD HEADER...
compiles() {
	local compiler=$1 language=$2 standard=$3
	local name="$standard: ${*:4}"

	if ! command -v "$compiler" >/dev/null; then
		ktap_test_skip "$name: needs $compiler"
	elif program "${@:4}" | "$compiler" -x "$language" -std="$standard" -I"$here" \
		-Wall -Wextra -Werror -fsyntax-only -; then
		ktap_test_pass "$name"
	else
		ktap_test_fail "$name"
	fi
}

program() {
	printf '#include <%s>\n' "$@"
	cat <<-'END'
		typedef char advice_is_fixed[MADV_NEXT_TOUCH == 0x4e540001 &&
			MADV_NO_NEXT_TOUCH == 0x4e540002 && MADV_NODE_COPY == 0x4e540003 &&
			MADV_NO_NODE_COPY == 0x4e540004 ? 1 : -1];
		typedef char counters_fit[NUMAHOME_NR_COUNTERS <= NUMAHOME_MAX_COUNTERS ? 1 : -1];
		unsigned long requests[] = { NUMAHOME_IOC_STATUS, NUMAHOME_IOC_NEXT_TOUCH };
		struct numahome_status status;
	END
}

ktap_print_header
ktap_set_plan 3
compiles gcc c c89 numahome.h
compiles gcc c gnu11 sys/mman.h sys/prctl.h sys/ioctl.h numahome.h
compiles g++ c++ c++11 numahome.h sys/mman.h sys/prctl.h sys/ioctl.h
ktap_finished
