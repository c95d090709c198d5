/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NUMAHOME_FALLBACK_H
#define NUMAHOME_FALLBACK_H

struct nh_replica;

void nh_fallback_note(struct nh_replica *replica);
void nh_fallback_exit(void);

#endif /* NUMAHOME_FALLBACK_H */
