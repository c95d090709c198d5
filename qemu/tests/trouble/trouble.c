// SPDX-License-Identifier: GPL-2.0
/* Makes a mistake on purpose when loaded, to show that qemu/run notices each kind. */
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/string.h>

#define OBJECT_SIZE 64
/* A stale pointer on a stack can hide one leaked object from kmemleak, but not all of these. */
#define LEAKED_OBJECTS 16

static char *kind = "";
module_param(kind, charp, 0);

static char *allocate(void)
{
	char *object = kzalloc(OBJECT_SIZE, GFP_KERNEL);

	OPTIMIZER_HIDE_VAR(object);
	return object;
}

static void read_past_the_end(void)
{
	char *object = allocate();

	if (object)
		pr_info("read %d\n", object[OBJECT_SIZE]);
	kfree(object);
}

static void leak(void)
{
	for (int i = 0; i < LEAKED_OBJECTS; i++)
		allocate();
}

static void lock_both(struct mutex *outer, struct mutex *inner)
{
	mutex_lock(outer);
	mutex_lock(inner);
	mutex_unlock(inner);
	mutex_unlock(outer);
}

static void invert_locks(void)
{
	static DEFINE_MUTEX(first);
	static DEFINE_MUTEX(second);

	lock_both(&first, &second);
	lock_both(&second, &first);
}

static int __init trouble_init(void)
{
	if (!strcmp(kind, "warning"))
		WARN(1, "a warning on purpose\n");
	else if (!strcmp(kind, "overflow"))
		read_past_the_end();
	else if (!strcmp(kind, "leak"))
		leak();
	else if (!strcmp(kind, "inversion"))
		invert_locks();
	else
		return -EINVAL;
	return 0;
}
module_init(trouble_init);

MODULE_DESCRIPTION("Deliberate mistakes for testing the numahome harness");
MODULE_LICENSE("GPL");
