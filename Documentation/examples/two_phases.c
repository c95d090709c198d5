// SPDX-License-Identifier: GPL-2.0
/*
 * One thread sets an array up, then all threads work on it. Next-touch between
 * the two phases sends each page to the thread that works on it.
 *
 *	gcc -O2 -fopenmp two_phases.c && OMP_PROC_BIND=spread ./a.out
 */
#include <linux/numahome.h>
#include <stdio.h>
#include <sys/mman.h>

#define N (4L << 20)

int main(void)
{
	size_t bytes = N * sizeof(double);
	double *a = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	double sum = 0;

	if (a == MAP_FAILED) {
		perror("mmap");
		return 1;
	}
	for (long i = 0; i < N; i++)
		a[i] = i % 4;

	/* Only a hint: without it the result is the same. */
	if (madvise(a, bytes, MADV_NEXT_TOUCH))
		perror("next-touch is not available");

#pragma omp parallel for schedule(static)
	for (long i = 0; i < N; i++)
		a[i] *= 2;

	/* The pages are disarmed now, so this does not pull them back. */
	for (long i = 0; i < N; i++)
		sum += a[i];
	printf("sum %.0f\n", sum);
	return 0;
}
