// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "fail.h"
#include "print/text.h"

#define PROSE_COLUMNS	79

/*
 * Decode one character of UTF-8, whatever the locale, and return its length. A byte that starts
 * no valid sequence has length 1 and decodes as INVALID_CHARACTER.
 */
size_t text_decode(const char *text, __u32 *character)
{
	static const __u32 smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	__u32 value = bytes[0] & (0x7f >> length);

	*character = bytes[0] < 0x80 ? bytes[0] : INVALID_CHARACTER;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return 1;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 1;
		value = value << 6 | (bytes[i] & 0x3f);
	}
	if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 1;
	*character = value;
	return length;
}

/* Characters that steer a terminal, break or reorder a line, or are illegal in XML. */
bool text_is_control(__u32 character)
{
	return character < 0x20 || (character >= 0x7f && character <= 0x9f) ||
	       (character >= 0x2028 && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069) ||
	       (character >= INVALID_CHARACTER && character <= 0xffff);
}

/* One line of valid UTF-8, with \xNN for every byte that does not belong in one. */
char *text_escape(const char *raw)
{
	char *safe = allocate(strlen(raw) + 1, strlen("\\xNN")), *end = safe;

	while (*raw) {
		__u32 character;

		for (size_t left = text_decode(raw, &character); left; left--, raw++) {
			if (text_is_control(character))
				end += sprintf(end, "\\x%02x", (unsigned char)*raw);
			else
				*end++ = *raw;
		}
	}
	return safe;
}

static void print_quoted(FILE *out, const char *raw, const char *special,
			 const char *const *replacements)
{
	char *safe = text_escape(raw);

	for (const char *next = safe; *next; next++) {
		const char *found = strchr(special, *next);

		if (found)
			fputs(replacements[found - special], out);
		else
			fputc(*next, out);
	}
	free(safe);
}

void text_print(FILE *out, const char *raw)
{
	print_quoted(out, raw, "", NULL);
}

void text_print_xml(FILE *out, const char *raw)
{
	static const char *const entities[] = { "&lt;", "&gt;", "&amp;", "&quot;", "&apos;" };

	print_quoted(out, raw, "<>&\"'", entities);
}

/* For Prometheus's text format. */
void text_print_label_value(FILE *out, const char *raw)
{
	static const char *const escapes[] = { "\\\\", "\\\"" };

	print_quoted(out, raw, "\\\"", escapes);
}

/* Our own prose. Lines after the first are indented as far as @lead reaches. */
void text_print_wrapped(FILE *out, const char *lead, const char *text)
{
	size_t indent = strlen(lead), room = PROSE_COLUMNS - indent;

	for (; *text; lead = "") {
		const char *space = strlen(text) > room ? memrchr(text, ' ', room + 1) : NULL;
		size_t length = space ? (size_t)(space - text) : strlen(text);

		fprintf(out, "%*s%.*s\n", (int)indent, lead, (int)length, text);
		text += length + !!space;
	}
}

/* How many bytes of an escaped line fit in @columns of a terminal. */
size_t text_fit(const char *text, int columns)
{
	size_t used = 0;

	while (text[used]) {
		__u32 character;
		size_t length = text_decode(text + used, &character);
		int width = wcwidth(character);

		/* What the locale does not know may be drawn wide. */
		columns -= width < 0 ? 2 : width;
		if (columns < 0)
			break;
		used += length;
	}
	return used;
}
