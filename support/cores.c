#include "support/cores.h"

#include <glib.h>
#include <sched.h>
#include <string.h>

static char *read_in(const char *folder, const char *name) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

/* Version 2 has both numbers in one file. Without a limit, the first is "max" or -1. */
static unsigned limit_of_group(const char *folder) {
    g_autofree char *both = read_in(folder, "cpu.max"), *old_quota = read_in(folder, "cpu.cfs_quota_us"),
                    *old_period = read_in(folder, "cpu.cfs_period_us");
    char *rest = NULL;
    gint64 quota = g_ascii_strtoll(*both ? both : old_quota, &rest, 10);
    gint64 period = g_ascii_strtoll(*both ? rest : old_period, NULL, 10);
    return quota > 0 && period > 0 ? (unsigned)MIN((quota - 1) / period + 1, G_MAXINT) : G_MAXUINT;
}

/* A line is ID:CONTROLLERS:PATH. In a container the path may be the host's, and then only its top is there.
 */
static unsigned limit_of_line(const char *root, const char *line) {
    g_auto(GStrv) fields = g_strsplit(line, ":", 3);
    if (g_strv_length(fields) < 3 || !g_regex_match_simple("^$|\\bcpu\\b", fields[1], G_REGEX_RAW, 0))
        return G_MAXUINT;
    unsigned least = G_MAXUINT;
    for (char *end = fields[2] + strlen(fields[2]); end; end = strrchr(fields[2], '/')) {
        *end = '\0';
        g_autofree char *folder = g_build_filename(root, "sys/fs/cgroup", fields[1], fields[2], NULL);
        unsigned limit = limit_of_group(folder);
        least = MIN(least, limit);
    }
    return least;
}

unsigned cores_available(const char *root) {
    cpu_set_t allowed;
    unsigned cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed)
                                                                         : g_get_num_processors();
    g_autofree char *groups = read_in(root, "proc/self/cgroup");
    g_auto(GStrv) lines = g_strsplit(groups, "\n", -1);
    for (char **line = lines; *line; line++) {
        unsigned limit = limit_of_line(root, *line);
        cores = MIN(cores, limit);
    }
    return cores;
}
