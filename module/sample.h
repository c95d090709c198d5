/* SPDX-License-Identifier: GPL-2.0 */
/* A short, bounded sample of which thread touches which node's memory. */
#ifndef NUMAHOME_SAMPLE_H
#define NUMAHOME_SAMPLE_H

#include "process.h"
#include "walk.h"

int nh_sample_take(struct numahome_sample *request);
bool nh_sample_record(struct nh_process *process, struct nh_cursor primary);

#endif /* NUMAHOME_SAMPLE_H */
