// SPDX-License-Identifier: GPL-2.0
/* What only the CPU at hand can tell. */
#include <stdint.h>
#include <sys/prctl.h>

#include "a64.h"

/* Return addresses may be signed, in as many bits as this kernel's addresses leave free. */
__u64 without_signature(__u64 word)
{
	return (uintptr_t)__builtin_aarch64_xpaclri((void *)(uintptr_t)word);
}

/* Ours stands for the job's. If that has chosen another, its addresses are a few vectors off. */
int sve_vector_bytes(void)
{
	int answer = prctl(PR_SVE_GET_VL, 0UL, 0UL, 0UL, 0UL);

	return answer < 0 ? 0 : answer & PR_SVE_VL_LEN_MASK;
}
