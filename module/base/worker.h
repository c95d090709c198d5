/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kthreads. Each node that has, or once had, an online CPU has one, whose ID is its index.
 * A node with many CPUs also has extra ones, which only move pages. All last until unloading.
 */
#ifndef NUMAHOME_BASE_WORKER_H
#define NUMAHOME_BASE_WORKER_H

#include <linux/kthread.h>

#include "defaults.h"
#include "numbering.h"

#define NH_MAX_WORKERS	(NH_MAX_NODES + NH_MAX_MOVERS)

int nh_worker_ids(void);
struct kthread_worker *nh_worker_of(int id);
int nh_worker_node(int id);
bool nh_worker_is_on_call(int id);
void *nh_worker_scratch(int id);
void nh_worker_keep_to(int id, const struct cpumask *cpus);
void nh_worker_take_turns_on(int id, const struct cpumask *cpus);
void nh_workers_release(void);
struct nh_nodes nh_worker_nodes(void);
int nh_worker_current(void);
void nh_workers_flush(void);
int nh_workers_init(size_t scratch_size);
void nh_workers_exit(void);

#endif /* NUMAHOME_BASE_WORKER_H */
