# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What the tests in this directory share. Each check is a function whose name describes it.

# shellcheck source=../harness/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../harness/tap.sh"

checks_failed=0

# check FUNCTION [ARG...]: one TAP result. The function fails at its first failing command.
check() {
	local log status words=$*

	log=$(mktemp)
	(
		set -eEo pipefail
		trap 'echo "failed: $BASH_COMMAND" >&2' ERR
		"$@"
	) &>"$log"
	status=$?
	if ((status)); then
		tap_quote <"$log"
		checks_failed=1
	fi
	tap_result $status "${words//_/ }"
	rm "$log"
}

finish() {
	tap_finish
}

bail_out() {
	tap_bail_out "$@"
}

# expect TEXT REGEX
expect() {
	echo "$1"
	[[ $1 =~ $2 ]] || { echo "expected: $2" && false; }
}

# reject TEXT REGEX
reject() {
	echo "$1"
	[[ ! $1 =~ $2 ]] || { echo "did not expect: $2" && false; }
}

# fails COMMAND...: prints its messages, and succeeds if it did not.
fails() {
	! "$@" 2>&1
}

wait_until() {
	local deadline=$((SECONDS + 180))

	until "$@"; do
		((SECONDS < deadline)) || return
		sleep 0.5
	done
}

as_user() {
	setpriv --reuid nobody --regid nogroup --clear-groups env HOME=/tmp "$@"
}

# The guest's changes to /usr are lost with the guest. Balancing is off, so that pages which move
# were moved by numahome.
prepare_guest() {
	[[ ${NUMAHOME_KO:-} ]] || bail_out "this runs only in a guest; use qemu/deploy/run"
	mkdir -p /run/usr/{upper,work}
	mount -t overlay -o lowerdir=/usr,upperdir=/run/usr/upper,workdir=/run/usr/work usr /usr ||
		bail_out "cannot make /usr writable"
	echo 0 >/proc/sys/kernel/numa_balancing
	cp "$(command -v pattern)" "$(command -v sharers)" /usr/local/bin
	PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin
	cd /tmp || exit
}

# One thread fills an array that four then use. pattern judges it with move_pages(2).
badly_placed=(pattern serial --mib 32 --json --settle 1 --seconds)
# The final figure; the samples on the way have a "home" too.
came_home='"home":(1|0\.9[5-9])[.0-9]*,"seconds_to_home"'
stayed_away='"home":0\.2[0-9]*,"seconds_to_home"'

# Two ranks of two threads. The guest has no network, and probing for fabrics there is slow.
mpirun=(mpirun -n 2 --map-by slot:PE=2 -x OMP_PLACES=cores -x OMP_PROC_BIND=close
	-x OMP_WAIT_POLICY=passive --mca pml ob1 --mca btl "self,vader"
	--mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1)

expect_ranks_home() {
	expect "$1" "rank 0 nodes 0,1 home (100|9[5-9])%"
	expect "$1" "rank 1 nodes 2,3 home (100|9[5-9])%"
}
