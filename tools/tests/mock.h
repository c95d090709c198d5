/* SPDX-License-Identifier: GPL-2.0 */
/* The linker's --wrap sends the tool's calls to these. */
#ifndef TESTS_MOCK_H
#define TESTS_MOCK_H

int __real_ioctl(int fd, unsigned long command, void *argument);
int __wrap_ioctl(int fd, unsigned long command, void *argument);
int __real_prctl(int option, unsigned long argument, ...);
int __wrap_prctl(int option, unsigned long argument, ...);

#endif
