// SPDX-License-Identifier: GPL-2.0
/* The threads run on. The inner frames come from a glimpse, and what outer ones hold stays put. */
#include <dwarf.h>
#include <stdlib.h>

#include "analysis/locals.h"
#include "fail.h"
#include "sys/clock.h"
#include "sys/threads.h"

/* Later threads are workers like those before them. */
#define MAX_THREADS	8
#define MAX_FRAMES	128
#define MAX_NESTING	32
#define PATIENCE_MS	1000

struct stack {
	struct variables *variables;
	const struct glimpse *glimpse;
	bool of_first_thread;
	struct frame frames[MAX_FRAMES + 1];	/* the innermost first, and then an empty one */
	int count;
};

static pid_t no_next_thread(Dwfl *, void *, void **)
{
	return 0;
}

static bool get_thread(Dwfl *, pid_t, void *stack, void **context)
{
	*context = stack;
	return true;
}

static bool read_memory(Dwfl *, Dwarf_Addr address, Dwarf_Word *result, void *context)
{
	const struct stack *stack = context;
	__u64 word;

	if (!peek_word(stack->variables->peek, address, &word))
		return false;
	*result = without_signature(word);
	return true;
}

static bool set_registers(Dwfl_Thread *thread, void *stack)
{
	const struct frame *frame = &((const struct stack *)stack)->glimpse->frame;

	for (int i = 0; i < NR_REGISTERS; i++) {
		Dwarf_Word value = without_signature(frame->registers[i]);

		if (frame->known >> i & 1)
			dwfl_thread_state_registers(thread, i, 1, &value);
	}
	dwfl_thread_state_register_pc(thread, frame->pc);
	return true;
}

static int note_frame(Dwfl_Frame *state, void *context)
{
	struct stack *stack = context;
	struct frame *frame = &stack->frames[stack->count];
	Dwarf_Word value = 0;
	bool is_current;

	if (!dwfl_frame_pc(state, &value, &is_current))
		return DWARF_CB_ABORT;
	/* A return address may lie beyond the scope of the call. */
	frame->pc = value - !is_current;
	for (int i = 0; i < NR_REGISTERS; i++) {
		if (!dwfl_frame_reg(state, i, &value)) {
			frame->registers[i] = value;
			frame->known |= 1ULL << i;
		} else if (stack->count && i == DWARF_FORGOTTEN) {
			frame->registers[i] = frame[-1].registers[i];
			frame->known |= frame[-1].known & 1ULL << i;
		}
	}
	return ++stack->count < MAX_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static void add_scope(const struct stack *stack, const struct viewpoint *from, Dwarf_Die *scope,
		      int nesting)
{
	struct place place;
	Dwarf_Die die;

	for (int end = dwarf_child(scope, &die); !end; end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) {
			if (locate(from, &die, DW_AT_location, &place))
				variables_add_declared(stack->variables, &die, place,
						       tag != DW_TAG_variable ||
						       !stack->of_first_thread);
		} else if (nesting < MAX_NESTING &&
			   dwarf_haspc(&die, from->frame->pc - from->bias) > 0) {
			add_scope(stack, from, &die, nesting + 1);
		}
	}
}

struct search {
	Dwarf_Addr pc;
	Dwarf_Die function;
};

static int check_function(Dwarf_Die *function, void *context)
{
	struct search *search = context;

	search->function = *function;
	return dwarf_haspc(function, search->pc) > 0 ? DWARF_CB_ABORT : DWARF_CB_OK;
}

/* Not dwfl_addrdie(), which needs a table that Clang leaves out. */
static void add_frame(const struct stack *stack, Dwfl *dwfl, const struct frame *frame)
{
	struct viewpoint from = { .peek = stack->variables->peek, .frame = frame };
	Dwfl_Module *module = dwfl_addrmodule(dwfl, frame->pc);
	Dwarf_Die *unit = NULL;
	struct place base;

	while (module && (unit = dwfl_module_nextcu(module, unit, &from.bias))) {
		struct search search = { .pc = frame->pc - from.bias };

		if (dwarf_haspc(unit, search.pc) <= 0 ||
		    dwarf_getfuncs(unit, check_function, &search, 0) <= 0)
			continue;
		if (locate(&from, &search.function, DW_AT_frame_base, &base))
			from.base = base.address_or_value;
		add_scope(stack, &from, &search.function, 0);
		return;
	}
}

static void add_stack(struct stack *stack, Dwfl *dwfl, pid_t tid)
{
	struct peek *peek = stack->variables->peek;

	peek->copied = stack->glimpse->range;
	peek->copy = stack->glimpse->stack;
	dwfl_getthread_frames(dwfl, tid, note_frame, stack);
	for (int i = stack->count; i--;)
		add_frame(stack, dwfl, &stack->frames[i]);
	peek->copied = (struct range){};
}

void locals_add(struct Dwfl *dwfl, pid_t pid, struct variables *variables)
{
	static const Dwfl_Thread_Callbacks callbacks = {
		.next_thread = no_next_thread,
		.get_thread = get_thread,
		.memory_read = read_memory,
		.set_initial_registers = set_registers,
	};
	__u64 deadline = now_ms() + PATIENCE_MS;
	static struct glimpse glimpse;
	static struct stack stack;
	struct thread *threads;
	size_t count;

	if (!dwfl_attach_state(dwfl, NULL, pid, &callbacks, &stack))
		return;
	count = threads_read(pid, &threads);
	for (size_t i = 0; i < count && i < MAX_THREADS; i++) {
		stack = (struct stack){
			.variables = variables, .glimpse = &glimpse, .of_first_thread = !i,
		};
		if (glimpse_take(&glimpse, variables->peek, threads[i].tid, deadline))
			add_stack(&stack, dwfl, threads[i].tid);
	}
	free(threads);
}
