/* SPDX-License-Identifier: GPL-2.0 */
/* Reading figures. No query walks a page table or takes the target's mmap lock. */
#ifndef NUMAHOME_QUERY_H
#define NUMAHOME_QUERY_H

#include <linux/numahome.h>

int nh_query_list(struct numahome_list *list);
int nh_query_status(struct numahome_status *status);
int nh_query_regions(struct numahome_regions *request);
struct nh_job *nh_query_job(const struct numahome_target *target);

#endif /* NUMAHOME_QUERY_H */
