// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sys/installation.h"
#include "sys/module.h"

#define SECURE_BOOT	"/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define SIGNATURE_MARK	"~Module signature appended~\n"

struct label kernel_release(void)
{
	struct label release;

	file_read(system_path("/proc/sys/kernel/osrelease"), release.text, sizeof(release.text));
	return release;
}

/* The first line that holds @text before its first @stop, cut off there; the caller frees it. */
static char *find_line(struct path path, const char *text, const char *stop)
{
	FILE *file = fopen(path.text, "re");
	size_t capacity = 0;
	char *line = NULL;
	bool found = false;

	if (!file)
		return NULL;
	while (!found && getline(&line, &capacity, file) > 0) {
		line[strcspn(line, stop)] = '\0';
		found = strstr(line, text);
	}
	fclose(file);
	if (!found)
		free(line);
	return found ? line : NULL;
}

enum answer kernel_is_patched(void)
{
	struct path symbols = system_path("/proc/kallsyms");
	enum answer answer;
	char *line;

	if (module_loaded())
		return module_has("next-touch") ? YES : NO;
	if (!file_exists(symbols))
		return UNKNOWN;
	line = find_line(symbols, " numahome_", "\n");
	answer = line && !strchr(line, '[') ? YES : NO;
	free(line);
	return answer;
}

/* An EFI variable is four bytes of attributes, then its value. */
static bool secure_boot_is_on(void)
{
	char variable[8] = {};

	return !file_read(system_path(SECURE_BOOT), variable, sizeof(variable)) && variable[4] == 1;
}

/* What makes this kernel refuse unsigned modules, or NULL. */
const char *signature_enforcer(void)
{
	struct label lockdown;
	char enforced[8];

	if (!file_read_choice(system_path("/sys/kernel/security/lockdown"), &lockdown) &&
	    strcmp(lockdown.text, "none"))
		return secure_boot_is_on() ? "Secure Boot (through kernel lockdown)" :
					     "kernel lockdown";
	file_read(system_path("/sys/module/module/parameters/sig_enforce"), enforced,
		  sizeof(enforced));
	if (enforced[0] == 'Y')
		return secure_boot_is_on() ? "Secure Boot" : "module.sig_enforce";
	/* Without securityfs the lockdown is out of sight, but distributions tie the two. */
	return !lockdown.text[0] && secure_boot_is_on() ? "Secure Boot" : NULL;
}

/* The file that modprobe would load. */
bool find_module_file(struct path *path)
{
	struct label release = kernel_release();
	char *line = find_line(system_path("/lib/modules/%s/modules.dep", release.text),
			       "/numahome.ko", ":");
	bool found = line;

	if (found)
		*path = system_path("/lib/modules/%s/%s", release.text, line);
	free(line);
	return found;
}

/* A compressed file hides its signature. */
enum answer module_file_is_signed(struct path path)
{
	char tail[sizeof(SIGNATURE_MARK)] = {};
	enum answer answer = NO;
	FILE *file;

	if (strcmp(strrchr(path.text, '.') ?: "", ".ko"))
		return UNKNOWN;
	file = fopen(path.text, "re");
	if (!file)
		return UNKNOWN;
	if (!fseek(file, 1 - (long)sizeof(tail), SEEK_END) &&
	    fread(tail, sizeof(tail) - 1, 1, file) && !strcmp(tail, SIGNATURE_MARK))
		answer = YES;
	fclose(file);
	return answer;
}
