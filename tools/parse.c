// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <numa.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arch.h"
#include "parse.h"
#include "sys/topology.h"

#define SPACE		" \t\r\n\v\f"
#define DIGITS		"0123456789"
#define HEX_DIGITS	DIGITS "abcdefABCDEF"

/* Fails if the text is too long to be any value of ours. */
bool parse_trim(const char *text, struct label *trimmed)
{
	size_t length;

	text += strspn(text, SPACE);
	length = strlen(text);
	while (length && strchr(SPACE, text[length - 1]))
		length--;
	snprintf(trimmed->text, sizeof(trimmed->text), "%.*s", (int)length, text);
	return length < sizeof(trimmed->text);
}

/* Unlike strtoull(), this takes no sign and no trailing text. */
static bool parse_digits(const char *text, int base, __u64 *number)
{
	struct label word;
	const char *digits = word.text;

	if (!parse_trim(text, &word))
		return false;
	if (base == 16 && !strncasecmp(digits, "0x", 2))
		digits += 2;
	if (!*digits || digits[strspn(digits, base == 16 ? HEX_DIGITS : DIGITS)])
		return false;
	errno = 0;
	*number = strtoull(digits, NULL, base);
	return !errno;
}

bool parse_decimal(const char *text, __u64 *number)
{
	return parse_digits(text, 10, number);
}

/* Decimal, unless 0x or a letter shows it to be hexadecimal. */
bool parse_number(const char *text, __u64 *number)
{
	const char *digits = text + strspn(text, SPACE DIGITS);

	return parse_digits(text, *digits ? 16 : 10, number);
}

/* Split "1.5 GiB". By hand, because strtod() also takes signs, exponents and "inf". */
static bool split_quantity(const char *text, double *amount, struct label *unit)
{
	double scale = 1;
	size_t digits = 0;

	text += strspn(text, SPACE);
	for (*amount = 0; isdigit((unsigned char)*text); text++, digits++)
		*amount = *amount * 10 + (*text - '0');
	if (*text == '.')
		for (text++; isdigit((unsigned char)*text); text++, digits++, scale *= 10)
			*amount = *amount * 10 + (*text - '0');
	*amount /= scale;
	return digits && parse_trim(text, unit);
}

static bool to_integer(double amount, __u64 *number)
{
	/* A double holds every integer below this. */
	if (!(amount < 0x1p53))
		return false;
	*number = amount + 0.5;
	return true;
}

/* K, KB and KiB all mean 1024, as they do to numactl and the kernel. */
static bool parse_size_with_prefix(const char *text, __u64 *bytes)
{
	static const char prefixes[] = "kmgtp";
	const char *prefix, *rest;
	double amount;
	struct label unit;

	if (!split_quantity(text, &amount, &unit) || !unit.text[0])
		return false;
	prefix = strchr(prefixes, tolower((unsigned char)unit.text[0]));
	rest = unit.text + 1;
	if (!prefix || (*rest && strcasecmp(rest, "b") && strcasecmp(rest, "i") &&
			strcasecmp(rest, "ib")))
		return false;
	return to_integer(amount * (KIB << 10 * (prefix - prefixes)), bytes);
}

bool parse_size(const char *text, __u64 *bytes)
{
	double amount;
	struct label unit;

	if (split_quantity(text, &amount, &unit) && !strcasecmp(unit.text, "b"))
		return to_integer(amount, bytes) && *bytes == amount;
	return parse_size_with_prefix(text, bytes) || parse_number(text, bytes);
}

/* A time with ms, s or no unit. */
bool parse_milliseconds(const char *text, __u64 bare_unit_ms, __u64 *ms)
{
	double amount;
	struct label unit;

	if (!split_quantity(text, &amount, &unit))
		return false;
	if (!unit.text[0])
		amount *= bare_unit_ms;
	else if (!strcasecmp(unit.text, "s"))
		amount *= 1000;
	else if (strcasecmp(unit.text, "ms"))
		return false;
	return to_integer(amount, ms) && fabs(*ms - amount) < 0.001;
}

static bool parse_switch(const char *name, const char *text, __u64 *value)
{
	static const char *const words[] = { "off", "on", "no", "yes", "false", "true" };
	bool binary = !strcmp(name, "unprivileged") || !strcmp(name, "always_watch");
	struct label word;

	parse_trim(text, &word);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		*value = i % 2;
		/* "run off" could be a pause or a stop. */
		if (!strcasecmp(word.text, words[i]))
			return binary || (*value && !strcmp(name, "run"));
	}
	return false;
}

/* "4G" or "512 MiB/s". */
static bool parse_mib_per_second(const char *text, __u64 *value)
{
	struct label size;
	char *slash;
	__u64 bytes;

	if (!parse_trim(text, &size))
		return false;
	slash = strchr(size.text, '/');
	if (slash && !strcasecmp(slash, "/s"))
		*slash = '\0';
	if (!parse_size_with_prefix(size.text, &bytes))
		return false;
	*value = bytes / MIB;
	return !(bytes % MIB);
}

/* A whole number, which may carry the unit that ends the tunable's name, or on or off. */
bool parse_setting(const char *name, const char *text, __u64 *value)
{
	const char *suffix = strrchr(name, '_') ?: "";
	double amount;
	struct label unit;

	if (parse_decimal(text, value) || parse_switch(name, text, value))
		return true;
	if (strstr(name, "_mib_per_s"))
		return parse_mib_per_second(text, value);
	if (!split_quantity(text, &amount, &unit) || !unit.text[0])
		return false;
	if (!strcmp(suffix, "_ms"))
		return parse_milliseconds(text, 1, value);
	return !strcmp(suffix, "_percent") && !strcmp(unit.text, "%") &&
	       to_integer(amount, value) && *value == amount;
}

static bool parse_address(const char *text, __u64 *address)
{
	return parse_digits(text, 16, address) || parse_size_with_prefix(text, address);
}

/* Drop all that follows the range in a whole line of /proc/PID/maps. */
static void cut_at_permissions(char *text)
{
	char *next = text + strspn(text, SPACE);

	next += strcspn(next, SPACE);
	if (*next && strspn(next + 1, "rwxsp-") == 4)
		*next = '\0';
}

static const char *parse_end(char separator, char *text, struct range *range)
{
	__u64 length;

	if (separator == '-') {
		cut_at_permissions(text);
		if (!parse_address(text, &range->end))
			return "the end is not a hexadecimal address";
		range->end = untagged(range->end);
		return range->end > range->start ? NULL : "the end is not above the start";
	}
	if (!parse_size(text, &length))
		return "the length is not a size such as 4096, 0x1000, 4k or 1GiB";
	if (!length)
		return "the length is zero";
	range->end = length > ULLONG_MAX - range->start ? ULLONG_MAX : range->start + length;
	return NULL;
}

/* ADDR, ADDR+LEN or START-END, widened to whole pages. Returns what is wrong, or NULL. */
const char *parse_range(const char *text, struct range *range, bool *has_length)
{
	const char *problem = NULL;
	char *rest, separator;
	struct label copy;
	bool whole = parse_trim(text, &copy);

	rest = copy.text + strcspn(copy.text, "+-");
	separator = *rest;
	*rest = '\0';
	*has_length = separator;
	if (!whole && separator != '-')
		return "it is too long";
	if (!parse_address(copy.text, &range->start))
		return "the address is not a hexadecimal number of 64 bits";
	range->start = untagged(range->start);
	range->end = max_u64(range->start, range->start + 1);
	if (separator)
		problem = parse_end(separator, rest + 1, range);
	if (!problem && range->end > -base_page())
		problem = "it runs past the end of the address space";
	range->start &= -base_page();
	range->end = (range->end + base_page() - 1) & -base_page();
	return problem;
}

/* libnuma would print its own complaints; ours name the remedy too. */
[[gnu::visibility("default")]] void numa_warn(int number, char *format, ...)
{
	(void)number;
	(void)format;
}

/*
 * Remove white space and leading zeros, and refuse what libnuma would misread: it takes 010
 * for 8, 3-1 for 3 and 4294967296 for 0.
 */
static bool tidy_node_list(const char *text, struct label *list)
{
	unsigned long previous = 0;
	char *end = list->text;

	if (strlen(text) >= sizeof(list->text))
		return false;
	if (strchr(text, ':'))	/* a device, such as netdev:ib0 */
		return parse_trim(text, list);
	for (text += strspn(text, SPACE); *text; text += strspn(text, SPACE)) {
		char before = end > list->text ? end[-1] : ',', *after;
		unsigned long number;

		if (!isdigit((unsigned char)*text)) {
			*end++ = tolower((unsigned char)*text++);
			continue;
		}
		number = strtoul(text, &after, 10);
		if (!strchr(",-+!", before) || (before == '-' && number < previous))
			return false;
		end += sprintf(end, "%llu", min_u64(number, MAX_NODE_IDS));
		previous = number;
		text = after;
	}
	*end = '\0';
	return true;
}

/* libnuma resolves "all" and "+N" against numa_all_nodes_ptr, so lend it @allowed. */
static bool parse_with_libnuma(const char *list, __u64 allowed, bool any_id, __u64 *nodes)
{
	struct bitmask *own = numa_all_nodes_ptr, *lent = numa_allocate_nodemask(), *parsed;

	for_each_node(node, allowed)
		numa_bitmask_setbit(lent, node_id(node));
	if (any_id)
		numa_bitmask_setall(lent);
	numa_all_nodes_ptr = lent;
	parsed = numa_parse_nodestring(list);
	numa_all_nodes_ptr = own;
	numa_free_nodemask(lent);
	if (!parsed)
		return false;
	*nodes = 0;
	for (int node = 0; node < MAX_NODES; node++)
		if (numa_bitmask_isbitset(parsed, node_id(node)))
			*nodes |= node_bit(node);
	numa_free_nodemask(parsed);
	return true;
}

static bool has_list_syntax(const char *list)
{
	list += *list == '+';
	do {
		size_t digits = strspn(list, DIGITS);

		if (digits && list[digits] == '-' && isdigit((unsigned char)list[digits + 1]))
			digits += 1 + strspn(list + digits + 1, DIGITS);
		if (!digits)
			return false;
		list += digits;
	} while (*list++ == ',');
	return !list[-1];
}

enum node_list_result parse_nodes(const char *text, __u64 allowed, __u64 *nodes)
{
	struct label tidy;
	const char *list;
	bool inverted;

	if (!tidy_node_list(text, &tidy))
		return NODES_MALFORMED;
	/* libnuma inverts within 0 to the number of nodes, which is wrong where IDs have gaps. */
	inverted = tidy.text[0] == '!';
	list = tidy.text + inverted;
	if (!has_list_syntax(list) && strcmp(list, "all") && !strchr(list, ':'))
		return NODES_MALFORMED;
	if (!parse_with_libnuma(list, allowed, inverted && isdigit(*list), nodes))
		return strchr(list, ':') ? NODES_MALFORMED : NODES_NOT_ALLOWED;
	if (inverted)
		*nodes = allowed & ~*nodes;
	if (*nodes & ~allowed)
		return NODES_NOT_ALLOWED;
	return *nodes ? NODES_OK : NODES_EMPTY;
}
