/* SPDX-License-Identifier: GPL-2.0 */
/* A heat map, drawn. */
#ifndef PRINT_HEATMAP_H
#define PRINT_HEATMAP_H

#include <stdio.h>

#include "analysis/heat.h"

void heatmap_print_text(const struct heat *heat);
void heatmap_print_svg(FILE *out, const struct heat *heat);

#endif
