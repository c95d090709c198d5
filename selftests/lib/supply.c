// SPDX-License-Identifier: GPL-2.0
#include "supply.h"
#include "topology.h"
#include "undo.h"
#include "util.h"

#define THP	"/sys/kernel/mm/transparent_hugepage/"

const char *pool_file(int node, const char *name)
{
	return text("/sys/devices/system/node/node%d/hugepages/hugepages-2048kB/%s", node, name);
}

void grow_pool(int node, size_t bytes)
{
	long pages = read_number(pool_file(node, "nr_hugepages")) + bytes / HUGE_PAGE;

	set_for_case(pool_file(node, "nr_hugepages"), text("%ld", pages));
}

long free_in_pool(int node)
{
	return read_number(pool_file(node, "free_hugepages"));
}

bool supply_pages(enum pages pages, size_t bytes)
{
	if (pages == HUGETLB_PAGES) {
		if (!exists(pool_file(nodes[0], "")))
			return false;
		grow_pool(nodes[0], bytes);
	} else if (pages == MEDIUM_PAGES) {
		if (!exists(THP "hugepages-64kB"))
			return false;
		set_for_case(THP "hugepages-2048kB/enabled", "never");
		set_for_case(THP "hugepages-64kB/enabled", "madvise");
		/*
		 * On Linux 7.3 khugepaged invalidates each before it sees that there is nothing
		 * to do. A case's busy threads can starve it there, and then they fall back.
		 */
		set_for_case(THP "khugepaged/scan_sleep_millisecs", "3600000");
	}
	return pages != HUGE_PAGES || have_huge_pages();
}
