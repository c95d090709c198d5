/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NUMAHOME_LOOKUP_H
#define NUMAHOME_LOOKUP_H

#include <linux/sysfs.h>

extern struct bin_attribute nh_pfn_to_node_attr;

#endif /* NUMAHOME_LOOKUP_H */
