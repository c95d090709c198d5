/* SPDX-License-Identifier: GPL-2.0 */
/* The part of meter-calibrate that checks the oracle. */
#ifndef METER_ORACLE_CALIBRATE_H
#define METER_ORACLE_CALIBRATE_H

#include <stdbool.h>

#define ORACLE_TESTS 11

/* Needs two nodes with CPUs and memory. */
void calibrate_oracle(void (*report)(bool passed, const char *name));

#endif
