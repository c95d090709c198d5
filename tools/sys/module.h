/* SPDX-License-Identifier: GPL-2.0 */
/* The module's directory in sysfs. */
#ifndef SYS_MODULE_H
#define SYS_MODULE_H

#include "sys/file.h"

#define MODULE_DIRECTORY	"/sys/kernel/numahome"
#define ALL_FEATURES		"lookup", "replicas", "next-touch", "copies"

#define PAUSED_WARNING		"numahome is paused; nothing moves until root runs 'numahome set run 1'"
#define SWITCHED_OFF		"numahome is switched off; run 'numahome set run 1' as root"

enum run_state { RUN_PAUSED, RUN_WORKING, RUN_STOPPED };

struct path module_path(const char *name);
bool module_loaded(void);
bool module_is_hidden(void);
bool module_has(const char *feature);
bool module_setting_is(const char *name, __u64 value);
bool module_suits_page_size(void);
const char *module_obstacle(const char *feature);

#endif
