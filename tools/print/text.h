/* SPDX-License-Identifier: GPL-2.0 */
/* Names that users chose, made safe to show. */
#ifndef PRINT_TEXT_H
#define PRINT_TEXT_H

#include <stdio.h>

#include "util.h"

#define INVALID_CHARACTER	0xfffd

size_t text_decode(const char *text, __u32 *character);
bool text_is_control(__u32 character);
char *text_escape(const char *raw);
void text_print(FILE *out, const char *raw);
void text_print_xml(FILE *out, const char *raw);
void text_print_label_value(FILE *out, const char *raw);
void text_print_wrapped(FILE *out, const char *lead, const char *text);
size_t text_fit(const char *text, int columns);

#endif
