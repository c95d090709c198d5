// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "fail.h"
#include "parse.h"
#include "sys/managed.h"
#include "sys/settings.h"

/* Files that not everyone may read are actions or binary tables, not settings. */
static bool find_in(const char *directory, struct setting *setting)
{
	struct stat status;

	setting->path = system_path(MODULE_DIRECTORY "/%s%s", directory, setting->name.text);
	if (stat(setting->path.text, &status) || !S_ISREG(status.st_mode))
		return false;
	setting->writable = status.st_mode & 0200;
	return status.st_mode & 0004;
}

/* A tunable or a counter. Case does not matter, and - may stand for _. */
void setting_require(const char *name, struct setting *setting)
{
	const char *bare = strncmp(name, "stats/", 6) ? name : name + 6;

	require_feature("lookup");
	parse_trim(bare, &setting->name);
	for (char *next = setting->name.text; *next; next++)
		*next = *next == '-' ? '_' : tolower((unsigned char)*next);
	if (strchr(bare, '/') || (!find_in("", setting) && !find_in("stats/", setting)))
		usage_error("there is no setting '%s'; 'numahome get' lists them", name);
}

size_t settings_list(struct setting **settings)
{
	struct dirent **entries;
	size_t count = 0;
	int found;

	require_feature("lookup");
	found = scandir(module_path("").text, &entries, NULL, alphasort);
	if (found < 0)
		fail("cannot list " MODULE_DIRECTORY ": %m");
	*settings = allocate(found, sizeof(**settings));
	for (int i = 0; i < found; i++) {
		parse_trim(entries[i]->d_name, &(*settings)[count].name);
		count += find_in("", *settings + count);
		free(entries[i]);
	}
	free(entries);
	return count;
}
