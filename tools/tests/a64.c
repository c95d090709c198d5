// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: a64 VECTOR_BYTES X0 ... X30 SP
 *
 * The A64 decoder on any host, for host/test_a64.py. Each line of input has instructions in
 * hexadecimal, and a | before the sampled one. Each line of output has the accesses, a semicolon,
 * and NUMBER=VALUE or NUMBER=? for each register that the instructions change.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "a64.h"

/* "add x0, REGISTER, #PROBE_OFFSET" and "ldrb wzr, [x0]" show a register, in a region by itself. */
#define PROBE_OFFSET	(8 * MIB)
#define PROBE_ADD	0x91600000
#define PROBE_LOAD	0x3940001f

static struct registers registers;
static int vector_bytes;

int sve_vector_bytes(void)
{
	return vector_bytes;
}

static int find_accesses(const struct code *code, struct access *accesses)
{
	struct recipe recipe;

	recipe_make(&recipe, code);
	return recipe_follow(&recipe, &registers, accesses);
}

static void print_register(struct code code, int number, int earlier_accesses)
{
	__u32 probe[] = { PROBE_ADD | number << 5, PROBE_LOAD };
	struct access accesses[MAX_ACCESSES];
	__u64 value;

	memcpy(code.bytes + code.end, probe, sizeof(probe));
	code.end += sizeof(probe);
	if (find_accesses(&code, accesses) == earlier_accesses) {
		printf(" %d=?", number);
		return;
	}
	value = untagged(accesses[earlier_accesses].address - PROBE_OFFSET);
	if (value != untagged(registers.value[number]))
		printf(" %d=%llx", number, value);
}

static void answer(char *line)
{
	struct code code = { .first = CODE_BEFORE };
	struct access accesses[MAX_ACCESSES];
	int count;

	for (const char *next = line; *next != '|'; next++)
		code.first -= *next == ' ' ? WORD_BYTES : 0;
	code.end = code.first;
	for (char *text = strtok(line, " |\n"); text; text = strtok(NULL, " |\n")) {
		memcpy(code.bytes + code.end, &(__u32){ strtoul(text, NULL, 16) }, WORD_BYTES);
		code.end += WORD_BYTES;
	}
	count = find_accesses(&code, accesses);
	for (int i = 0; i < count; i++)
		printf("%s%c%llx", i ? " " : "", accesses[i].written ? 'w' : 'r',
		       accesses[i].address);
	putchar(';');
	for (int number = 0; number < NR_REGISTERS && code.end > CODE_BEFORE; number++)
		print_register(code, number, count);
	putchar('\n');
}

int main(int argc, char **argv)
{
	char line[256];

	if (argc != 2 + NR_REGISTERS)
		return 2;
	vector_bytes = atoi(argv[1]);
	for (int i = 0; i < NR_REGISTERS; i++)
		registers.value[i] = strtoull(argv[2 + i], NULL, 0);
	while (fgets(line, sizeof(line), stdin))
		answer(line);
	return 0;
}
