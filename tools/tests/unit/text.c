// SPDX-License-Identifier: GPL-2.0
#include <locale.h>
#include <stdlib.h>

#include "print/counters.h"
#include "print/text.h"
#include "tests/unit/test.h"

static void check_escaped(const char *raw, const char *want)
{
	char *safe = text_escape(raw);

	CHECK_TEXT(safe, want);
	free(safe);
}

TEST(text_in_any_script_is_kept)
{
	const char *name = "a \"b\" <c> \u00e9\u6c34\U0001f600";

	check_escaped(name, name);
}

TEST(control_characters_are_spelt_out)
{
	check_escaped("a\n\033[2J\177", "a\\x0a\\x1b[2J\\x7f");
	check_escaped("\xc2\x9b", "\\xc2\\x9b");		/* CSI as one character */
	check_escaped("\xe2\x80\xae", "\\xe2\\x80\\xae");	/* right-to-left override */
	check_escaped("\xef\xbf\xbf", "\\xef\\xbf\\xbf");	/* not allowed in XML */
}

TEST(invalid_utf8_is_spelt_out)
{
	check_escaped("\xff\x80", "\\xff\\x80");
	check_escaped("\xe6\xb0", "\\xe6\\xb0");			/* cut short */
	check_escaped("\xc0\xbc", "\\xc0\\xbc");			/* an overlong < */
	check_escaped("\xed\xa0\x80", "\\xed\\xa0\\x80");		/* a surrogate */
	check_escaped("\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80");	/* past U+10FFFF */
}

TEST(lines_are_cut_between_characters)
{
	CHECK(setlocale(LC_CTYPE, "C.UTF-8"));
	CHECK_EQ(text_fit("abc", 0), 0);
	CHECK_EQ(text_fit("abc", 9), 3);
	CHECK_EQ(text_fit("a\u00e9b", 2), 3);
	CHECK_EQ(text_fit("a\u6c34b", 2), 1);
	CHECK_EQ(text_fit("a\u6c34b", 3), 4);
}

TEST(every_counter_is_described)
{
	for (int i = 0; i < NUMAHOME_NR_COUNTERS; i++)
		CHECK(counter_info[i].name && counter_info[i].meaning);
}
