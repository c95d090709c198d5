/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NUMAHOME_DEVICE_H
#define NUMAHOME_DEVICE_H

int nh_device_init(void);
void nh_device_exit(void);

#endif /* NUMAHOME_DEVICE_H */
