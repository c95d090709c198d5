/* SPDX-License-Identifier: GPL-2.0 */
/* From a survey to findings. This reads nothing from the system. */
#ifndef ANALYSIS_RULES_H
#define ANALYSIS_RULES_H

#include "analysis/survey.h"

#define MAX_FIXES	4

struct finding {
	const char *kind;		/* a fixed word, for scripts */
	const char *title;
	const struct mapping *mapping;	/* NULL if it concerns the whole process */
	__u64 bytes;
	char *evidence;
	const char *fixes[MAX_FIXES + 1];
};

size_t find_problems(const struct survey *survey, struct finding **findings);

#endif
