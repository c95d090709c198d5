/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NUMAHOME_SYSFS_H
#define NUMAHOME_SYSFS_H

int nh_sysfs_init(void);
void nh_sysfs_exit(void);

#endif /* NUMAHOME_SYSFS_H */
