/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NUMAHOME_HOOKS_H
#define NUMAHOME_HOOKS_H

#include <linux/numahome_hooks.h>

extern const struct numahome_ops nh_hooks;

#endif /* NUMAHOME_HOOKS_H */
