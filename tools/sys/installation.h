/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel is, and whether it would load the module. */
#ifndef SYS_INSTALLATION_H
#define SYS_INSTALLATION_H

#include "sys/file.h"

enum answer { NO, YES, UNKNOWN };

struct label kernel_release(void);
enum answer kernel_is_patched(void);
const char *signature_enforcer(void);
bool find_module_file(struct path *path);
enum answer module_file_is_signed(struct path path);

#endif
