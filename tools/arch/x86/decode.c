// SPDX-License-Identifier: GPL-2.0
/* Recipes for x86-64 code. */
#include <Zydis/Zydis.h>

#include "sampling/draft.h"

/* Decoding from a wrong start falls into step within a few instructions. */
#define RUN_UP_BYTES		32

struct instruction {
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

struct maker {
	ZydisDecoder decoder;
	const struct code *code;
	struct draft draft;
};

static bool decode(const struct maker *maker, int offset, struct instruction *instruction)
{
	const struct code *code = maker->code;

	return offset >= code->first && offset < code->end &&
	       ZYAN_SUCCESS(ZydisDecoderDecodeFull(&maker->decoder, code->bytes + offset,
						   code->end - offset, &instruction->decoded,
						   instruction->operands));
}

/* Of the general register that @name is a part of, or UNKNOWN. */
static int number_of(ZydisRegister name)
{
	name = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
	return name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15 ?
	       (int)(name - ZYDIS_REGISTER_RAX) : UNKNOWN;
}

static bool is_wide(ZydisRegister name)
{
	ZydisRegisterClass class = ZydisRegisterGetClass(name);

	return class == ZYDIS_REGCLASS_GPR32 || class == ZYDIS_REGCLASS_GPR64;
}

/* The vector of a gather and the IP are UNKNOWN too. Variables near the code are few and hot. */
static int source(const struct maker *maker, ZydisRegister name)
{
	if (name == ZYDIS_REGISTER_NONE)
		return NONE;
	return is_wide(name) ? draft_source(&maker->draft, number_of(name)) : UNKNOWN;
}

static struct recipe_step value_of(const struct maker *maker, const ZydisDecodedOperand *operand)
{
	struct recipe_step step = { .base = NONE, .index = NONE };

	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		step.constant = operand->imm.value.s;
	else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		step.base = source(maker, operand->reg.value);
	else
		step.base = UNKNOWN;
	return step;
}

static struct recipe_step address_of(const struct maker *maker, const ZydisDecodedOperand *operand)
{
	return (struct recipe_step){
		.base = source(maker, operand->mem.base),
		.index = source(maker, operand->mem.index),
		.scale = operand->mem.scale,
		.constant = operand->mem.disp.value,
	};
}

static bool is_data(const struct instruction *instruction, const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
	    operand->mem.type != ZYDIS_MEMOP_TYPE_MEM ||
	    instruction->decoded.mnemonic == ZYDIS_MNEMONIC_NOP)
		return false;
	if (operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS)
		return false;
	return operand->mem.base != ZYDIS_REGISTER_RSP || operand->mem.index != ZYDIS_REGISTER_NONE;
}

static void add_accesses(struct maker *maker, const struct instruction *instruction)
{
	for (int i = 0; i < instruction->decoded.operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];
		struct recipe_step step;

		if (!is_data(instruction, operand))
			continue;
		step = address_of(maker, operand);
		step.operation = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? WRITE : READ;
		step.narrow = instruction->decoded.address_width == 32;
		draft_add_access(&maker->draft, step);
	}
}

static unsigned int written_registers(const struct instruction *instruction)
{
	unsigned int written = 0;

	for (int i = 0; i < instruction->decoded.operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
		    number_of(operand->reg.value) != UNKNOWN)
			written |= 1U << number_of(operand->reg.value);
	}
	return written;
}

static struct recipe_step plus(struct recipe_step step, int target, int sign)
{
	return (struct recipe_step){
		.operation = SET,
		.base = target,
		.index = step.base,
		.scale = sign,
		.constant = sign * (__u64)step.constant,
	};
}

static struct recipe_step as(struct recipe_step step, enum operation operation, int target)
{
	step.operation = operation;
	if (target == UNKNOWN)
		step.base = UNKNOWN;
	return step;
}

/* What an instruction does to its first operand, a register. The base is UNKNOWN if it is that. */
static struct recipe_step effect_of(const struct maker *maker,
				    const struct instruction *instruction)
{
	const ZydisDecodedOperand *operands = instruction->operands;
	const struct recipe_step one = { .base = NONE, .index = NONE, .constant = 1 };
	int old = source(maker, operands[0].reg.value), count_mask = operands[0].size - 1;
	struct recipe_step step = value_of(maker, &operands[1]);

	switch (instruction->decoded.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
		return as(step, SET, NONE);
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CDQE:
		return as(step, EXTEND_SIGN, NONE);
	case ZYDIS_MNEMONIC_LEA:
		return as(address_of(maker, &operands[1]), SET, NONE);
	case ZYDIS_MNEMONIC_ADD:
		return plus(step, old, 1);
	case ZYDIS_MNEMONIC_SUB:
		return plus(step, old, -1);
	case ZYDIS_MNEMONIC_INC:
		return plus(one, old, 1);
	case ZYDIS_MNEMONIC_DEC:
		return plus(one, old, -1);
	case ZYDIS_MNEMONIC_AND:
		return as(step, AND, old);
	case ZYDIS_MNEMONIC_OR:
		return as(step, OR, old);
	case ZYDIS_MNEMONIC_XOR:
		if (operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operands[1].reg.value == operands[0].reg.value)
			return (struct recipe_step){ SET, .base = NONE, .index = NONE };
		return as(step, XOR, old);
	case ZYDIS_MNEMONIC_SHL:
		step.constant = 1ULL << (step.constant & count_mask);
		return as(step, MULTIPLY, step.base == NONE ? old : UNKNOWN);
	case ZYDIS_MNEMONIC_SHR:
		step.constant &= count_mask;
		return as(step, SHIFT_RIGHT, step.base == NONE ? old : UNKNOWN);
	case ZYDIS_MNEMONIC_IMUL:
		if (instruction->decoded.operand_count_visible == 3)
			return (struct recipe_step){ SET, .base = NONE, .index = step.base,
						     .scale = operands[2].imm.value.s };
		return as(step, MULTIPLY,
			  instruction->decoded.operand_count_visible == 2 ? old : UNKNOWN);
	default:
		return as(step, SET, UNKNOWN);
	}
}

static void add_effect(struct maker *maker, const struct instruction *instruction)
{
	const ZydisDecodedOperand *first = &instruction->operands[0];
	unsigned int written = written_registers(instruction), known = 0;

	if (written && first->type == ZYDIS_OPERAND_TYPE_REGISTER && is_wide(first->reg.value) &&
	    instruction->decoded.operand_count > 1) {
		struct recipe_step step = effect_of(maker, instruction);

		step.target = number_of(first->reg.value);
		step.narrow = first->size == 32;
		known = draft_add_step(&maker->draft, step) << step.target;
	}
	maker->draft.unknown = (maker->draft.unknown | written) & ~known;
}

static bool find_previous(const struct maker *maker, struct instruction *instruction)
{
	for (int start = CODE_BEFORE - RUN_UP_BYTES; start < CODE_BEFORE; start++) {
		int offset = start;

		while (offset < CODE_BEFORE && decode(maker, offset, instruction))
			offset += instruction->decoded.length;
		if (offset == CODE_BEFORE)
			return true;
	}
	return false;
}

static void look_back(struct maker *maker)
{
	struct instruction instruction;

	if (!find_previous(maker, &instruction))
		return;
	maker->draft.unknown = written_registers(&instruction);
	add_accesses(maker, &instruction);
	maker->draft.unknown = 0;
}

/* Loops are taken to go on, and other conditions to be false. Returns -1 where the trail ends. */
static int next_offset(const struct instruction *instruction, int offset, int *branches)
{
	const ZydisDecodedOperand *target = &instruction->operands[0];

	offset += instruction->decoded.length;
	switch (instruction->decoded.meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_UNCOND_BR:
		if (!instruction->decoded.operand_count || ++*branches > MAX_BRANCHES ||
		    target->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return -1;
		if (instruction->decoded.meta.category == ZYDIS_CATEGORY_COND_BR &&
		    (target->imm.value.s > 0 || target->imm.value.s < -offset))
			return offset;
		return target->imm.value.s < CODE_BYTES ? offset + target->imm.value.s : -1;
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_RET:
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_INTERRUPT:
		return -1;
	default:
		return offset;
	}
}

void recipe_make(struct recipe *recipe, const struct code *code)
{
	struct maker maker = { .code = code, .draft.recipe = recipe };
	int offset = CODE_BEFORE, branches = 0;
	struct instruction instruction;

	recipe->count = 0;
	ZydisDecoderInit(&maker.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	look_back(&maker);
	for (int i = 0; i < MAX_INSTRUCTIONS && decode(&maker, offset, &instruction); i++) {
		add_accesses(&maker, &instruction);
		add_effect(&maker, &instruction);
		offset = next_offset(&instruction, offset, &branches);
		if (offset == CODE_BEFORE || maker.draft.accesses == MAX_ACCESSES)
			break;
	}
}
