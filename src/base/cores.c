/* usable_cores(), of pool.h. */
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/pool.h"

/* A group's setting, which is one number or two. "max" and -1, for no limit, come out below 1. */
static void read_setting(const char *root, const char *group, const char *name, long *first,
                         long *second)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "/sys/fs/cgroup%s%s/%s", root, group, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    if (fscanf(file, "%ld", first) == 1 && second)
        (void)!fscanf(file, "%ld", second);
    fclose(file);
}

static size_t quota_of(const char *group, bool version2)
{
    long quota = 0, period = 0;
    if (version2) {
        read_setting("", group, "cpu.max", &quota, &period);
    } else {
        read_setting("/cpu", group, "cpu.cfs_quota_us", &quota, NULL);
        read_setting("/cpu", group, "cpu.cfs_period_us", &period, NULL);
    }
    return quota > 0 && period > 0 ? divide_up((size_t)quota, (size_t)period) : MOST_THREADS;
}

/*
 * The quota of any group above binds too. A container may be told its group's whole path, and yet
 * have that group mounted as the root, which this walk also comes to.
 */
static size_t least_quota(char *group, bool version2)
{
    size_t cores = quota_of(group, version2);
    for (char *slash; (slash = strrchr(group, '/'));) {
        *slash = '\0';
        cores = smaller(cores, quota_of(group, version2));
    }
    return cores;
}

static bool lists_cpu(char *controllers)
{
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

/* Each line is NUMBER:CONTROLLERS:GROUP, and version 2 names no controllers: see cgroups(7). */
static size_t cores_by_quota(void)
{
    size_t cores = MOST_THREADS;
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return quota_of("", true);
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        line[strcspn(line, "\n")] = '\0';
        char *group = line;
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        bool version2 = group && *controllers == '\0';
        if (version2 || (group && lists_cpu(controllers)))
            cores = smaller(cores, least_quota(group, version2));
    }
    fclose(groups);
    return cores;
}

size_t usable_cores(void)
{
    cpu_set_t set;
    size_t cores = sched_getaffinity(0, sizeof set, &set) == 0
                       ? (size_t)CPU_COUNT(&set)
                       : (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    return smaller(cores, cores_by_quota());
}
