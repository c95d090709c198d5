// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <math.h>

#include "print/json.h"
#include "print/text.h"

static FILE *stream;
static char closers[16];
static size_t depth;
static bool first_member;

static void print_string(const char *text)
{
	fputc('"', stream);
	while (*text) {
		__u32 character;
		size_t length = text_decode(text, &character);

		if (text_is_control(character))
			fprintf(stream, "\\u%04x", character);
		else if (character == '"' || character == '\\')
			fprintf(stream, "\\%c", character);
		else
			fwrite(text, 1, length, stream);
		text += length;
	}
	fputc('"', stream);
}

static void start_member(const char *name)
{
	if (!first_member)
		fputs(", ", stream);
	first_member = false;
	if (name) {
		print_string(name);
		fputs(": ", stream);
	}
}

static void start_container(const char *name, char opener, char closer)
{
	assert(depth < sizeof(closers));
	start_member(name);
	fputc(opener, stream);
	closers[depth++] = closer;
	first_member = true;
}

void json_object(const char *name)
{
	start_container(name, '{', '}');
}

void json_array(const char *name)
{
	start_container(name, '[', ']');
}

void json_close(void)
{
	assert(depth);
	fputc(closers[--depth], stream);
	first_member = false;
}

/* A document is one object on one line. */
void json_begin(FILE *out)
{
	stream = out;
	first_member = true;
	json_object(NULL);
	json_integer("schema", JSON_SCHEMA);
}

void json_end(void)
{
	json_close();
	assert(!depth);
	fputc('\n', stream);
}

void json_null(const char *name)
{
	start_member(name);
	fputs("null", stream);
}

void json_bool(const char *name, bool value)
{
	start_member(name);
	fputs(value ? "true" : "false", stream);
}

void json_integer(const char *name, __u64 value)
{
	start_member(name);
	fprintf(stream, "%llu", value);
}

/* NAN stands for "not known". */
void json_number(const char *name, double value)
{
	if (!isfinite(value)) {
		json_null(name);
		return;
	}
	start_member(name);
	fprintf(stream, "%.10g", value);
}

void json_share(const char *name, __u64 part, __u64 whole)
{
	json_number(name, whole ? (double)part / whole : NAN);
}

void json_string(const char *name, const char *value)
{
	if (!value) {
		json_null(name);
		return;
	}
	start_member(name);
	print_string(value);
}

/* A string, because many readers round integers above 2^53. */
void json_address(const char *name, __u64 address)
{
	start_member(name);
	fprintf(stream, "\"0x%llx\"", address);
}

void json_node(const char *name, int node)
{
	json_number(name, node < 0 ? NAN : node);
}

void json_nodes(const char *name, __u64 nodes)
{
	json_array(name);
	for_each_node(node, nodes)
		json_integer(NULL, node);
	json_close();
}
