// SPDX-License-Identifier: GPL-2.0
/* Prints the rate of the host's time-stamp counter, which an emulated guest shares. */
#include <stdio.h>
#include <time.h>
#include <x86intrin.h>

#define READINGS 100
#define INTERVAL_NS 50000000

struct reading {
	double ms;
	unsigned long long ticks;
};

/* Keep the quickest of many readings: that one was not interrupted. */
static struct reading read_both_clocks(void)
{
	unsigned long long quickest = -1ULL;
	struct reading best = { 0 };

	for (int i = 0; i < READINGS; i++) {
		unsigned long long before = __rdtsc(), took;
		struct timespec now;

		clock_gettime(CLOCK_MONOTONIC, &now);
		took = __rdtsc() - before;
		if (took < quickest) {
			quickest = took;
			best.ms = now.tv_sec * 1e3 + now.tv_nsec / 1e6;
			best.ticks = before + took / 2;
		}
	}
	return best;
}

int main(void)
{
	struct reading start = read_both_clocks(), end;

	nanosleep(&(struct timespec){ .tv_nsec = INTERVAL_NS }, NULL);
	end = read_both_clocks();
	printf("%.0f\n", (end.ticks - start.ticks) / (end.ms - start.ms));
	return 0;
}
