/* SPDX-License-Identifier: GPL-2.0 */
/*
 * C cannot pass on a variable list of arguments. __builtin_apply() can, but on x86-64 it pops the
 * empty x87 stack, which raises an exception that the program would see.
 */
	.text
	.globl	call_with_words
	.hidden	call_with_words
	.type	call_with_words, %function
	.balign	16
call_with_words:
	.cfi_startproc
	push	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	mov	%rdi, %r11
	mov	%rsi, %r10
	/* An even count keeps the stack aligned. */
	inc	%rdx
	and	$-2, %rdx
1:	cmp	$6, %rdx
	jbe	2f
	dec	%rdx
	push	(%r10, %rdx, 8)
	jmp	1b
2:	mov	(%r10), %rdi
	mov	8(%r10), %rsi
	mov	16(%r10), %rdx
	mov	24(%r10), %rcx
	mov	32(%r10), %r8
	mov	40(%r10), %r9
	xor	%eax, %eax
	call	*%r11
	leave
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
	.size	call_with_words, . - call_with_words

	.section .note.GNU-stack, "", %progbits
