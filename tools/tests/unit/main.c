// SPDX-License-Identifier: GPL-2.0
/* `unit` lists the tests; `unit NAME DIRECTORY` runs one, with an empty directory as its system. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "fail.h"
#include "sys/file.h"
#include "tests/unit/test.h"

static struct test {
	const char *name;
	void (*run)(void);
} *tests;
static size_t test_count;
static int failures;

const char *test_input = "";

void test_register(const char *name, void (*run)(void))
{
	tests = grow(tests, test_count, sizeof(*tests));
	tests[test_count++] = (struct test){ name, run };
}

void check_number(int line, const char *what, __u64 got, __u64 want)
{
	if (got == want)
		return;
	printf("line %d, '%s': %s is %llu, not %llu\n", line, test_input, what, got, want);
	failures++;
}

void check_text(int line, const char *what, const char *got, const char *want)
{
	if (!strcmp(got, want))
		return;
	printf("line %d, '%s': %s is '%s', not '%s'\n", line, test_input, what, got, want);
	failures++;
}

void put_file(const char *name, const char *contents)
{
	struct path path = system_path("%s", name);
	FILE *file;

	for (char *slash = path.text + strlen(system_root); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path.text, 0755);
		*slash = '/';
	}
	file = need(fopen(path.text, "w"));
	fputs(contents, file);
	fclose(file);
}

int main(int argc, char **argv)
{
	for (size_t i = 0; i < test_count; i++) {
		if (argc != 3) {
			puts(tests[i].name);
		} else if (!strcmp(argv[1], tests[i].name)) {
			system_root = argv[2];
			tests[i].run();
			return failures ? EXIT_FAILURE : EXIT_SUCCESS;
		}
	}
	return argc == 3 ? EXIT_USAGE : EXIT_SUCCESS;
}
