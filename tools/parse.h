/* SPDX-License-Identifier: GPL-2.0 */
/* What people type. White space around a value, a stray CR included, is ignored. */
#ifndef PARSE_H
#define PARSE_H

#include "util.h"

enum node_list_result { NODES_OK, NODES_MALFORMED, NODES_NOT_ALLOWED, NODES_EMPTY };

bool parse_trim(const char *text, struct label *trimmed);
bool parse_decimal(const char *text, __u64 *number);
bool parse_number(const char *text, __u64 *number);
bool parse_size(const char *text, __u64 *bytes);
bool parse_milliseconds(const char *text, __u64 bare_unit_ms, __u64 *ms);
bool parse_setting(const char *name, const char *text, __u64 *value);
const char *parse_range(const char *text, struct range *range, bool *has_length);
enum node_list_result parse_nodes(const char *text, __u64 allowed, __u64 *nodes);

#endif
