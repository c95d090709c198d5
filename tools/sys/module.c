// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "arch.h"
#include "sys/module.h"

struct path module_path(const char *name)
{
	return system_path(MODULE_DIRECTORY "/%s", name);
}

bool module_loaded(void)
{
	return file_exists(module_path("features"));
}

bool module_has(const char *feature)
{
	char features[256], *rest = features, *word;

	file_read(module_path("features"), features, sizeof(features));
	while ((word = strsep(&rest, " ")))
		if (!strcmp(word, feature))
			return true;
	return false;
}

bool module_setting_is(const char *name, __u64 value)
{
	__u64 found;

	return !file_read_number(module_path(name), &found) && found == value;
}

/* By a container that mounts a /sys of its own. */
bool module_is_hidden(void)
{
	char rest[8];

	return !file_read_field(system_path("/proc/modules"), "numahome ", rest, sizeof(rest));
}

bool module_suits_page_size(void)
{
	return base_page() == 4 * KIB || base_page() == 64 * KIB;
}

/* Why @feature cannot be used and what to do about it, or NULL if it can. */
const char *module_obstacle(const char *feature)
{
	if (module_has(feature))
		return NULL;
	if (!module_suits_page_size() && strcmp(feature, "lookup"))
		return "the numahome patches need a kernel with pages of 4 or 64 KiB";
	if (!module_loaded() && module_is_hidden())
		return "this container hides " MODULE_DIRECTORY "; mount the host's /sys in it";
	if (!module_loaded())
		return "the numahome module is not loaded; run 'modprobe numahome' as root";
	if (module_has("next-touch"))
		return "this platform cannot have per-node page tables; 'numahome doctor' says why";
	return "this kernel lacks the numahome patches, so only lookup works; boot a patched one";
}
