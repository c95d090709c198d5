/* SPDX-License-Identifier: GPL-2.0 */
/* Write JSON as it is produced: a list of page runs can be too long to hold as a tree. */
#ifndef PRINT_JSON_H
#define PRINT_JSON_H

#include <stdio.h>

#include "util.h"

#define JSON_SCHEMA	1

void json_begin(FILE *out);
void json_end(void);

/* Inside an array, @name is NULL. */
void json_object(const char *name);
void json_array(const char *name);
void json_close(void);

void json_null(const char *name);
void json_bool(const char *name, bool value);
void json_integer(const char *name, __u64 value);
void json_number(const char *name, double value);
void json_share(const char *name, __u64 part, __u64 whole);
void json_string(const char *name, const char *value);
void json_address(const char *name, __u64 address);
void json_node(const char *name, int node);
void json_nodes(const char *name, __u64 nodes);

#endif
