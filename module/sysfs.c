// SPDX-License-Identifier: GPL-2.0
/* /sys/kernel/numahome; Documentation/ABI/testing/sysfs-kernel-numahome describes it. */
#include <linux/capability.h>
#include <linux/kobject.h>
#include <linux/mutex.h>

#include "base/counters.h"
#include "base/kernels.h"
#include "base/numbering.h"
#include "base/tunables.h"
#include "lookup.h"
#include "manage.h"
#include "sysfs.h"

static struct kobject *directory;

/* Serialises changes of settings. Outermost: detaching takes mmap locks under it. */
static DEFINE_MUTEX(run_mutex);

static ssize_t run_show(struct kobject *kobj, struct kobj_attribute *attr, char *text)
{
	return sysfs_emit(text, "%u\n", nh_run());
}

static ssize_t run_store(struct kobject *kobj, struct kobj_attribute *attr, const char *text,
			 size_t size)
{
	unsigned int run;

	if (nh_parse_uint(text, &run) || run > NH_RUN_UNDO)
		return -EINVAL;

	if (mutex_lock_killable(&run_mutex))
		return -EINTR;
	WRITE_ONCE(nh_run_state, run);
	nh_manage_follow_settings();
	mutex_unlock(&run_mutex);
	return size;
}

static ssize_t features_show(struct kobject *kobj, struct kobj_attribute *attr, char *text)
{
	bool replicas = !nh_manage_obstacle();

	return sysfs_emit(text, "lookup%s%s%s\n", replicas ? " replicas" : "",
			  IS_ENABLED(CONFIG_NUMAHOME_NEXT_TOUCH) ? " next-touch" : "",
			  replicas && IS_ENABLED(CONFIG_NUMAHOME_COPIES) ? " copies" : "");
}

static ssize_t obstacle_show(struct kobject *kobj, struct kobj_attribute *attr, char *text)
{
	return sysfs_emit(text, "%s\n", nh_manage_obstacle() ?: "none");
}

static ssize_t node_ids_show(struct kobject *kobj, struct kobj_attribute *attr, char *text)
{
	return sysfs_emit(text, "%*pbl\n", nodemask_pr_args(&nh_indexed_nids));
}

static int parse_target(const char *text, struct numahome_target *target)
{
	unsigned int pid;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (nh_parse_uint(text, &pid) || !pid || pid > INT_MAX)
		return -EINVAL;
	target->pid = pid;
	return 0;
}

static ssize_t attach_store(struct kobject *kobj, struct kobj_attribute *attr, const char *text,
			    size_t size)
{
	struct numahome_target target = { .flags = NUMAHOME_MANAGE };

	return parse_target(text, &target) ?: nh_manage_attach(&target) ?: size;
}

static ssize_t detach_store(struct kobject *kobj, struct kobj_attribute *attr, const char *text,
			    size_t size)
{
	struct numahome_target target = {};

	return parse_target(text, &target) ?: nh_manage_detach(&target) ?: size;
}

static struct kobj_attribute run_attr = __ATTR_RW(run);
static struct kobj_attribute features_attr = __ATTR_RO(features);
static struct kobj_attribute obstacle_attr = __ATTR_RO(obstacle);
static struct kobj_attribute node_ids_attr = __ATTR_RO(node_ids);
static struct kobj_attribute attach_attr = __ATTR_WO(attach);
static struct kobj_attribute detach_attr = __ATTR_WO(detach);
static struct kobj_attribute tunable_attrs[NH_NR_TUNABLES];
static struct kobj_attribute counter_attrs[NUMAHOME_NR_COUNTERS];

static ssize_t tunable_show(struct kobject *kobj, struct kobj_attribute *attr, char *text)
{
	return sysfs_emit(text, "%u\n", nh_tunable(attr - tunable_attrs));
}

static ssize_t tunable_store(struct kobject *kobj, struct kobj_attribute *attr, const char *text,
			     size_t size)
{
	int err = nh_tunable_store(attr - tunable_attrs, text);

	if (err)
		return err;

	if (mutex_lock_killable(&run_mutex))
		return -EINTR;
	nh_manage_follow_settings();
	mutex_unlock(&run_mutex);
	return size;
}

static ssize_t counter_show(struct kobject *kobj, struct kobj_attribute *attr, char *text)
{
	return sysfs_emit(text, "%llu\n", nh_counters_read(nh_totals, attr - counter_attrs));
}

static struct attribute *control_files[] = {
	&run_attr.attr, &features_attr.attr, &obstacle_attr.attr, &node_ids_attr.attr,
	&attach_attr.attr, &detach_attr.attr, NULL
};

static NH_BIN_ATTR_MEMBER binary_files[] = { &nh_pfn_to_node_attr, NULL };
static struct attribute *tunable_files[NH_NR_TUNABLES + 1];
static struct attribute *counter_files[NUMAHOME_NR_COUNTERS + 1];

static const struct attribute_group control_group = {
	.attrs = control_files,
	.bin_attrs = binary_files,
};

static const struct attribute_group tunable_group = { .attrs = tunable_files };
static const struct attribute_group counter_group = { .name = "stats", .attrs = counter_files };

static const struct attribute_group *groups[] = {
	&control_group, &tunable_group, &counter_group, NULL
};

static struct attribute *name_file(struct kobj_attribute *attr, const char *name)
{
	sysfs_attr_init(&attr->attr);
	attr->attr.name = name;
	attr->attr.mode = attr->store ? 0644 : 0444;
	return &attr->attr;
}

int nh_sysfs_init(void)
{
	int err, i;

	for (i = 0; i < NH_NR_TUNABLES; i++) {
		tunable_attrs[i].show = tunable_show;
		tunable_attrs[i].store = tunable_store;
		tunable_files[i] = name_file(&tunable_attrs[i], nh_tunables[i].name);
	}
	for (i = 0; i < NUMAHOME_NR_COUNTERS; i++) {
		counter_attrs[i].show = counter_show;
		counter_files[i] = name_file(&counter_attrs[i], nh_counter_names[i]);
	}

	directory = kobject_create_and_add(KBUILD_MODNAME, kernel_kobj);
	if (!directory)
		return -ENOMEM;
	err = sysfs_create_groups(directory, groups);
	if (err)
		kobject_put(directory);
	return err;
}

void nh_sysfs_exit(void)
{
	sysfs_remove_groups(directory, groups);
	kobject_put(directory);
}
