/* SPDX-License-Identifier: GPL-2.0 */
/* The replica checker of debug builds. */
#ifndef NUMAHOME_CHECK_H
#define NUMAHOME_CHECK_H

#include <linux/types.h>

struct nh_process;

#ifdef CONFIG_NUMAHOME_DEBUG

void nh_check_init(void);
void nh_check_exit(void);
void nh_check_after_pass(struct nh_process *process);
bool nh_check_loses_invalidation(struct nh_process *process);
bool nh_check_copies_everything(struct nh_process *process);

#else

static inline void nh_check_init(void) { }
static inline void nh_check_exit(void) { }
static inline void nh_check_after_pass(struct nh_process *process) { }
static inline bool nh_check_loses_invalidation(struct nh_process *process) { return false; }
static inline bool nh_check_copies_everything(struct nh_process *process) { return false; }

#endif /* CONFIG_NUMAHOME_DEBUG */

#endif /* NUMAHOME_CHECK_H */
