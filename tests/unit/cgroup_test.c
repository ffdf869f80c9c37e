/* Limits, from mock trees of /proc and /sys. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "system/cgroup.h"

#include <cmocka.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SELF "proc/self/cgroup"
#define SYS "sys/fs/cgroup/"

static int make_root(void **state) {
    *state = strdup("/tmp/tally-cgroup-XXXXXX");
    return *state == NULL || mkdtemp(*state) == NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int remove_root(void **state) {
    int status = nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return status;
}

static void put(const char *root, const char *name, const char *text) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')) != NULL;) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0 && fclose(file) == 0);
}

static void test_no_cgroup_is_no_limit(void **state) {
    assert_int_equal(cgroup_processors(*state), SIZE_MAX);
    put(*state, SELF, "nonsense\n0::/\n");
    put(*state, SYS "cpu.max", "max 100000\n");
    put(*state, SYS "memory.max", "max\n");
    assert_int_equal(cgroup_processors(*state), SIZE_MAX);
    assert_int_equal(cgroup_memory_limit(*state), SIZE_MAX);
}

static void test_version_2_takes_the_least_above(void **state) {
    put(*state, SELF, "0::/a/b:c/d\n");
    put(*state, SYS "a/cpu.max", "400000 100000\n");
    put(*state, SYS "a/b:c/cpu.max", "125000 50000\n");
    put(*state, SYS "a/b:c/d/cpu.max", "max 100000\n");
    put(*state, SYS "d/cpu.max", "1000 100000\n");
    put(*state, SYS "a/memory.max", "5000\n");
    put(*state, SYS "a/memory.current", "3000\n");
    put(*state, SYS "a/memory.stat", "active_file 1\ninactive_file 500\n");
    assert_int_equal(cgroup_processors(*state), 3);
    assert_int_equal(cgroup_memory_limit(*state), 5000);
    assert_int_equal(cgroup_memory_headroom(*state), 2500);
}

static void test_version_1_finds_each_controller_among_others(void **state) {
    put(*state, SELF, "5:cpuset:/x\n4:cpu,cpuacct:/a/b\n3:blkio,memory:/m\n0::/a\n");
    put(*state, SYS "cpu,cpuacct/a/b/cpu.cfs_quota_us", "-1\n");
    put(*state, SYS "cpu,cpuacct/a/b/cpu.cfs_period_us", "100000\n");
    assert_int_equal(cgroup_processors(*state), SIZE_MAX);
    put(*state, SYS "cpu,cpuacct/a/cpu.cfs_quota_us", "200000\n");
    put(*state, SYS "cpu,cpuacct/a/cpu.cfs_period_us", "100000\n");
    put(*state, SYS "memory/m/memory.limit_in_bytes", "7000\n");
    assert_int_equal(cgroup_processors(*state), 2);
    assert_int_equal(cgroup_memory_limit(*state), 7000);
}

static void test_a_container_may_see_only_its_own_part(void **state) {
    put(*state, SELF, "4:cpuacct,cpu:/docker/abc\n3:memory:/docker/abc/job\n");
    put(*state, SYS "cpu/cpu.cfs_quota_us", "50000\n");
    put(*state, SYS "cpu/cpu.cfs_period_us", "100000\n");
    put(*state, SYS "memory/memory.limit_in_bytes", "9000\n");
    put(*state, SYS "memory/job/memory.limit_in_bytes", "4000\n");
    assert_int_equal(cgroup_processors(*state), 1);
    assert_int_equal(cgroup_memory_limit(*state), 4000);
}

#define TREE_TEST(name) cmocka_unit_test_setup_teardown(name, make_root, remove_root)

int main(void) {
    const struct CMUnitTest tests[] = {
        TREE_TEST(test_no_cgroup_is_no_limit),
        TREE_TEST(test_version_2_takes_the_least_above),
        TREE_TEST(test_version_1_finds_each_controller_among_others),
        TREE_TEST(test_a_container_may_see_only_its_own_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
