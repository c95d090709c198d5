/* SPDX-License-Identifier: GPL-2.0 */
/* The one header that a safety test includes. */
#ifndef SAFETY_SAFETY_H
#define SAFETY_SAFETY_H

#include "../../lib/harness.h"
#include "job.h"
#include "machine.h"

/* A test that expects nothing to happen gives it this many passes to happen in. */
#define QUIET_PASSES 20

/* Where most cases start: a NUMA machine on which jobs are scanned without rest. */
#define NEED_SCANNER()		(NEED_NUMA("replicas"), scan_eagerly())
#define NEED_MEMCG()		NEED(have_controller("memory"), "needs the memory controller")

#endif
