/* SPDX-License-Identifier: GPL-2.0 */
/* The one-value files that get and set reach. */
#ifndef SYS_SETTINGS_H
#define SYS_SETTINGS_H

#include "sys/module.h"

struct setting {
	struct label name;
	struct path path;
	bool writable;
};

void setting_require(const char *name, struct setting *setting);
size_t settings_list(struct setting **settings);

#endif
