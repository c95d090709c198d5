/* SPDX-License-Identifier: GPL-2.0 */
/* A block device whose contents the tests may destroy. A case can put it to one use. */
#ifndef SELFTESTS_DISK_H
#define SELFTESTS_DISK_H

/* The device that NUMAHOME_SCRATCH_DISK names, or NULL. Tests never pick one themselves. */
const char *scratch_disk(void);

/* Both last for the case. */
void swap_on_disk(void);
/* Returns where a new ext4 file system is mounted. */
const char *mount_disk(void);

#endif
