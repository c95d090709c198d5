// SPDX-License-Identifier: GPL-2.0
/* From a declaration to the data that it holds, or reaches by members, elements and pointers. */
#include <ctype.h>
#include <dwarf.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/blocks.h"
#include "analysis/variables.h"
#include "arch.h"
#include "fail.h"

/* A std::unique_ptr alone is seven deep. */
#define MAX_DEPTH		32
#define MAX_POINTERS		3
/* Of a longer array, this many stand for all. */
#define MAX_ELEMENTS		32
#define MAX_STEPS		1000000
#define MAX_STEPS_FOR_ONE	20000
#define LARGE_BYTES		(REGION_BYTES / 2)
/* An object without a type is searched for pointers up to the size of a Fortran descriptor. */
#define MAX_UNTYPED_BYTES	512
/* What malloc() may add to a small block. */
#define SLACK_BYTES		24

/* What leads from a declaration to a part of its data. */
struct trail {
	struct variables *variables;
	Dwarf_Die *declaration;
	const char *name;
	const char *joint;	/* before the name of a member */
	bool is_fortran, is_borrowed;
	int depth, pointers;
	size_t last_step;
};

/* Clang calls the unit's own file number 0, which libdw may take for none. */
static const char *file_of(Dwarf_Die *die)
{
	Dwarf_Die unit;

	return dwarf_decl_file(die) ?: dwarf_diename(dwarf_diecu(die, &unit, NULL, NULL));
}

static char *source_of(Dwarf_Die *die)
{
	const char *file = die ? file_of(die) : NULL;
	int line;

	if (!file || dwarf_decl_line(die, &line))
		return NULL;
	return format_string("%s:%d", basename(file), line);
}

static bool is_in_large_mapping(const struct variables *variables, __u64 address)
{
	const struct mappings *mappings = variables->mappings;
	size_t i = mappings_first_after(mappings, address);

	return i < mappings->count && mappings->list[i].range.start <= address &&
	       range_bytes(mappings->list[i].range) >= LARGE_BYTES &&
	       mappings->list[i].permissions[2] != 'x';
}

static void add(struct trail trail, __u64 address, __u64 bytes, bool is_pointer)
{
	struct variables *variables = trail.variables;

	address = untagged(address);
	if (bytes < LARGE_BYTES && !is_in_large_mapping(variables, address))
		return;
	variables->list = grow(variables->list, variables->count, sizeof(*variables->list));
	variables->list[variables->count++] = (struct variable){
		.name = format_string("%s", trail.name),
		.source = source_of(trail.declaration),
		.address = address,
		.bytes = bytes,
		.is_pointer = is_pointer,
		.is_borrowed = trail.is_borrowed,
	};
}

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
	       !dwarf_peel_type(type, type);
}

static __u64 size_of(Dwarf_Die *type)
{
	Dwarf_Word bytes;

	return dwarf_aggregate_size(type, &bytes) ? 0 : bytes;
}

static bool has_members(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_structure_type || dwarf_tag(type) == DW_TAG_class_type;
}

/* A Fortran array that is allocatable, or passed by its shape, begins with its data's address. */
static bool is_descriptor(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_array_type && dwarf_hasattr(type, DW_AT_data_location);
}

static bool is_reference(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_reference_type ||
	       dwarf_tag(type) == DW_TAG_rvalue_reference_type;
}

static bool holds_address(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_pointer_type || is_reference(type) || is_descriptor(type);
}

static bool may_lead_on(Dwarf_Die *type)
{
	return has_members(type) || holds_address(type);
}

static const char *plain_joint(struct trail trail)
{
	return trail.is_fortran ? "%" : ".";
}

static void follow(struct trail trail, Dwarf_Die *type, struct place place);

/*
 * The library's own members, which begin with an underscore, go by the name of their container.
 * What lies at a container's end is not its own.
 */
static void follow_member(struct trail trail, Dwarf_Die *member, struct place place)
{
	const char *name = dwarf_diename(member) ?: "_";
	Dwarf_Attribute attribute;
	char *longer = NULL;
	Dwarf_Word offset;
	Dwarf_Die type;

	if (!type_of(member, &type) || !fnmatch("@(_M_|__)@(finish|end)*", name, FNM_EXTMATCH) ||
	    dwarf_formudata(dwarf_attr(member, DW_AT_data_member_location, &attribute), &offset) ||
	    (place.is_value && offset))
		return;
	if (*name != '_') {
		longer = format_string("%s%s%s", trail.name, trail.joint, name);
		trail.name = longer;
		trail.joint = plain_joint(trail);
	}
	place.address_or_value += offset;
	follow(trail, &type, place);
	free(longer);
}

static void follow_members(struct trail trail, Dwarf_Die *type, struct place place)
{
	Dwarf_Die member;

	for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member))
		if (dwarf_tag(&member) == DW_TAG_member || dwarf_tag(&member) == DW_TAG_inheritance)
			follow_member(trail, &member, place);
}

/* Fortran's bounds are not read, so its elements get no number. */
static void follow_elements(struct trail trail, Dwarf_Die *element, __u64 address, __u64 count,
			    bool are_numbered)
{
	__u64 taken = min_u64(count, MAX_ELEMENTS), size = size_of(element);
	const char *array = trail.name;

	trail.joint = plain_joint(trail);
	for (__u64 i = 0; i < taken; i++) {
		__u64 index = i ? i * (count - 1) / (taken - 1) : 0;
		char *name;

		if (trail.is_fortran)
			name = format_string("%s(:)", array);
		else if (are_numbered && taken == count)
			name = format_string("%s[%llu]", array, index);
		else
			name = format_string("%s[*]", array);
		trail.name = name;
		follow(trail, element, (struct place){ address + index * size, false });
		free(name);
	}
}

/* A block that they do not fill, or whose class is virtual, holds one object of a larger type. */
static __u64 count_elements(Dwarf_Die *element, __u64 bytes)
{
	__u64 size = size_of(element);

	if (!size || bytes < size || dwarf_hasattr(element, DW_AT_containing_type) ||
	    (bytes % size > SLACK_BYTES && size > SLACK_BYTES && bytes < 128 * KIB))
		return 1;
	/* The smallest block has room for three pointers. */
	return has_members(element) && bytes <= SLACK_BYTES ? 1 : bytes / size;
}

static void follow_address(struct trail trail, Dwarf_Die *type, struct place place)
{
	struct peek *peek = trail.variables->peek;
	__u64 target = place.address_or_value, bytes, count;
	Dwarf_Die element;

	if ((!place.is_value && !peek_word(peek, target, &target)) || !target)
		return;
	bytes = block_bytes(peek, target);
	add(trail, target, bytes, !is_descriptor(type));
	if (trail.pointers++ == MAX_POINTERS || !type_of(type, &element) || !may_lead_on(&element))
		return;
	count = is_reference(type) ? 1 : count_elements(&element, bytes);
	if (count > 1 || is_descriptor(type)) {
		follow_elements(trail, &element, target, count, true);
		return;
	}
	trail.joint = is_reference(type) || trail.is_fortran ? plain_joint(trail) : "->";
	follow(trail, &element, (struct place){ target, false });
}

static bool has_one_dimension(Dwarf_Die *type)
{
	Dwarf_Die dimension;

	return !dwarf_child(type, &dimension) && dwarf_siblingof(&dimension, &dimension);
}

static void follow_array(struct trail trail, Dwarf_Die *type, __u64 address)
{
	__u64 bytes = size_of(type);
	Dwarf_Die element;

	if (bytes >= LARGE_BYTES)
		add(trail, address, bytes, false);
	else if (!bytes && trail.depth == 1)
		add(trail, address, block_bytes(trail.variables->peek, address), false);
	if (type_of(type, &element) && may_lead_on(&element) && size_of(&element))
		follow_elements(trail, &element, address, bytes / size_of(&element),
				has_one_dimension(type));
}

static void follow(struct trail trail, Dwarf_Die *type, struct place place)
{
	if (trail.depth++ == MAX_DEPTH || trail.variables->steps >= trail.last_step)
		return;
	trail.variables->steps++;
	if (holds_address(type))
		follow_address(trail, type, place);
	else if (has_members(type))
		follow_members(trail, type, place);
	else if (dwarf_tag(type) == DW_TAG_array_type && !place.is_value)
		follow_array(trail, type, place.address_or_value);
}

static bool is_fortran(Dwarf_Die *die)
{
	Dwarf_Die unit;
	int language = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : 0;

	return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
	       language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
	       language == DW_LANG_Fortran08;
}

void variables_add_declared(struct variables *variables, Dwarf_Die *die, struct place place,
			    bool is_borrowed)
{
	struct trail trail = {
		.variables = variables,
		.declaration = die,
		.name = dwarf_diename(die),
		.is_fortran = is_fortran(die),
		.is_borrowed = is_borrowed,
		.last_step = min_u64(variables->steps + MAX_STEPS_FOR_ONE, MAX_STEPS),
	};
	Dwarf_Die type;

	trail.joint = plain_joint(trail);
	/* The rest are the compiler's and the library's. */
	if (trail.name && isalpha((unsigned char)*trail.name) && type_of(die, &type))
		follow(trail, &type, place);
}

/* As the members of a common block are. */
static bool has_known_parts(const struct variables *variables, __u64 address, __u64 bytes)
{
	for (size_t i = 0; i < variables->count; i++)
		if (!variables->list[i].is_pointer && variables->list[i].address - address < bytes)
			return true;
	return false;
}

/* Without a type, a lone word may be any pointer. One among others must be that of a block. */
static void add_untyped(struct trail trail, __u64 address, __u64 bytes)
{
	struct variables *variables = trail.variables;
	bool is_lone = bytes == sizeof(__u64) && *trail.name != '_';

	for (__u64 at = address; at + sizeof(__u64) <= address + bytes; at += sizeof(__u64)) {
		__u64 target, block;

		if (!peek_word(variables->peek, at, &target) ||
		    !is_in_large_mapping(variables, untagged(target)))
			continue;
		block = block_bytes(variables->peek, target);
		if (is_lone || block >= LARGE_BYTES)
			add(trail, target, block, true);
	}
}

void variables_add_symbol(struct variables *variables, const char *name, __u64 address, __u64 bytes)
{
	struct trail trail = { .variables = variables, .name = name };

	if (bytes <= MAX_UNTYPED_BYTES)
		add_untyped(trail, address, bytes);
	else if (bytes >= LARGE_BYTES && !has_known_parts(variables, address, bytes))
		add(trail, address, bytes, false);
}

void variables_free(struct variables *variables)
{
	for (size_t i = 0; i < variables->count; i++) {
		free(variables->list[i].name);
		free(variables->list[i].source);
	}
	free(variables->list);
}
