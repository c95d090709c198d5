/* SPDX-License-Identifier: GPL-2.0 */
/* See tune/preload/call-words.h. Eight words go in registers, and the rest on the stack. */
	.text
	.globl	call_with_words
	.hidden	call_with_words
	.type	call_with_words, %function
	.balign	16
call_with_words:
	.cfi_startproc
	stp	x29, x30, [sp, -16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x29, -16
	.cfi_offset x30, -8
	mov	x29, sp
	.cfi_def_cfa_register x29
	mov	x9, x0
	mov	x10, x1
	add	x2, x2, 1
	and	x2, x2, -2
1:	cmp	x2, 8
	b.ls	2f
	sub	x2, x2, 2
	add	x11, x10, x2, lsl 3
	ldp	x12, x13, [x11]
	stp	x12, x13, [sp, -16]!
	b	1b
2:	ldp	x0, x1, [x10]
	ldp	x2, x3, [x10, 16]
	ldp	x4, x5, [x10, 32]
	ldp	x6, x7, [x10, 48]
	blr	x9
	mov	sp, x29
	ldp	x29, x30, [sp], 16
	.cfi_def_cfa sp, 0
	ret
	.cfi_endproc
	.size	call_with_words, . - call_with_words

	.section .note.GNU-stack, "", %progbits
