/* The CPU limits of cgroups, on a tree of files like the kernel's. */
#include "support/cores.h"

#include <glib.h>

static char *root;

static void make_root(void) {
    root = g_dir_make_tmp("irmill-test-XXXXXX", NULL);
    g_assert_nonnull(root);
}

static void remove_root(void) {
    char *command[] = {"rm", "-r", root, NULL};
    g_assert_true(g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, NULL, NULL));
    g_clear_pointer(&root, g_free);
}

static void write_file(const char *name, const char *text) {
    g_autofree char *path = g_build_filename(root, name, NULL), *folder = g_path_get_dirname(path);
    g_assert_cmpint(g_mkdir_with_parents(folder, 0700), ==, 0);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

static unsigned cores(void) {
    return cores_available(root);
}

static void test_version_2(void) {
    make_root();
    unsigned all = cores();
    write_file("proc/self/cgroup", "0::/system.slice/irmill.service\n");
    write_file("sys/fs/cgroup/system.slice/irmill.service/cpu.max", "max 100000\n");
    g_assert_cmpuint(cores(), ==, all);
    write_file("sys/fs/cgroup/system.slice/cpu.max", "150000 100000\n");
    g_assert_cmpuint(cores(), ==, MIN(all, 2));
    write_file("sys/fs/cgroup/cpu.max", "50000 100000\n");
    g_assert_cmpuint(cores(), ==, 1);
    remove_root();
}

static void test_version_1_in_a_container(void) {
    make_root();
    unsigned all = cores();
    write_file("proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/abc\n");
    write_file("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    write_file("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    g_assert_cmpuint(cores(), ==, all);
    write_file("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000\n");
    g_assert_cmpuint(cores(), ==, 1);
    remove_root();
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cores/cgroup-2", test_version_2);
    g_test_add_func("/cores/cgroup-1", test_version_1_in_a_container);
    return g_test_run();
}
