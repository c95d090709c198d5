// SPDX-License-Identifier: GPL-2.0
/* libdw decodes expressions but does not run them. These are the ones that lead to arrays. */
#include <dwarf.h>

#include "analysis/location.h"

static bool read_register(const struct frame *frame, unsigned int number, __u64 *value)
{
	if (!frame || number >= NR_REGISTERS || !(frame->known >> number & 1))
		return false;
	*value = frame->registers[number];
	return true;
}

/* The linker leaves 0 for what it has discarded. */
static bool read_address(const struct viewpoint *from, Dwarf_Attribute *location,
			 Dwarf_Op *operation, __u64 *result)
{
	Dwarf_Addr address = operation->number;
	Dwarf_Attribute indexed;

	if (operation->atom == DW_OP_addrx &&
	    (dwarf_getlocation_attr(location, operation, &indexed) ||
	     dwarf_formaddr(&indexed, &address)))
		return false;
	*result = address + from->bias;
	return address && !from->frame;
}

static bool begin(const struct viewpoint *from, Dwarf_Attribute *location, Dwarf_Op *operation,
		  struct place *place)
{
	__u64 *result = &place->address_or_value;

	place->is_value = false;
	switch (operation->atom) {
	case DW_OP_addr:
	case DW_OP_addrx:
		return read_address(from, location, operation, result);
	case DW_OP_reg0 ... DW_OP_reg31:
		place->is_value = true;
		return read_register(from->frame, operation->atom - DW_OP_reg0, result);
	case DW_OP_breg0 ... DW_OP_breg31:
		if (!read_register(from->frame, operation->atom - DW_OP_breg0, result))
			return false;
		*result += operation->number;
		return true;
	case DW_OP_fbreg:
		*result = from->base + operation->number;
		return from->base;
	case DW_OP_call_frame_cfa:
		return from->frame && read_register(from->frame + 1, DWARF_SP, result);
	}
	return false;
}

static bool go_on(const struct viewpoint *from, const Dwarf_Op *operation, struct place *place)
{
	__u64 *result = &place->address_or_value;

	switch (operation->atom) {
	case DW_OP_plus_uconst:
		*result += operation->number;
		return true;
	case DW_OP_deref:
		return peek_word(from->peek, *result, result);
	case DW_OP_stack_value:
		place->is_value = true;
		return true;
	}
	return false;
}

/* Of a variable that the compiler has taken apart, the first word is the likeliest pointer. */
static bool take_first_piece(const struct viewpoint *from, const Dwarf_Op *piece,
			     struct place *place)
{
	__u64 *result = &place->address_or_value;

	if (piece->number < sizeof(*result) ||
	    (!place->is_value && !peek_word(from->peek, *result, result)))
		return false;
	place->is_value = true;
	return true;
}

static bool find_expression(const struct viewpoint *from, Dwarf_Attribute *location,
			    Dwarf_Op **operations, size_t *count)
{
	if (!from->frame)
		return !dwarf_getlocation(location, operations, count);
	return dwarf_getlocation_addr(location, from->frame->pc - from->bias, operations, count,
				      1) == 1;
}

bool locate(const struct viewpoint *from, Dwarf_Die *die, int name, struct place *place)
{
	Dwarf_Attribute location;
	Dwarf_Op *operations;
	size_t count;

	if (!dwarf_attr(die, name, &location) ||
	    !find_expression(from, &location, &operations, &count) || !count ||
	    !begin(from, &location, operations, place))
		return false;
	for (size_t i = 1; i < count; i++) {
		if (operations[i].atom == DW_OP_piece)
			return take_first_piece(from, &operations[i], place);
		if (!go_on(from, &operations[i], place))
			return false;
	}
	return true;
}
