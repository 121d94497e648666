#include "client/launcher/counts.h"

#include "client/options.h"
#include "client/terminal.h"
#include "client/user_folders.h"
#include "support/io.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

enum { MOST_REASONS = 200 };

static const char *const kind_names[] = {"hits", "misses", "local"};

static char *counts_path(void) {
    const char *named = g_getenv("IRMILL_STATS_FILE");
    return named && *named ? g_strdup(named) : user_state_file("build-stats.json");
}

static json_t *no_counts(void) {
    return json_pack("{si si si s{}}", "hits", 0, "misses", 0, "local", 0, "reasons");
}

/* Locks the file until it is closed. One that holds something else is not ours to overwrite. */
static Problem *open_counts(int *file, json_t **counts) {
    g_autofree char *path = counts_path();
    user_make_folder_for(path);
    *file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
    if (*file < 0 || TEMP_FAILURE_RETRY(flock(*file, LOCK_EX)) != 0)
        return problem_new(0, "unwritable", "cannot open '%s': %s", path, g_strerror(errno));
    g_autoptr(Blob) text = blob_read(*file, 1 << 20);
    if (text)
        *counts = blob_size(text)
                      ? json_loadb(blob_bytes(text), blob_size(text), JSON_DISABLE_EOF_CHECK, NULL)
                      : no_counts();
    if (!json_is_object(json_object_get(*counts, "reasons")))
        return problem_with_hint(problem_new(0, "unreadable", "'%s' holds no counts of irmill", path),
                                 g_strdup("remove it, or name another file in IRMILL_STATS_FILE"));
    return NULL;
}

static bool save(int file, const json_t *counts) {
    g_autofree char *text = json_to_text(counts);
    return pwrite(file, text, strlen(text), 0) == (ssize_t)strlen(text) &&
           ftruncate(file, (off_t)strlen(text)) == 0;
}

static void count_up(json_t *object, const char *member) {
    json_object_set_new(object, member,
                        json_integer(json_integer_value(json_object_get(object, member)) + 1));
}

void counts_add(CountKind kind, const char *reason) {
    int file = -1;
    g_autoptr(json_t) counts = NULL;
    g_autoptr(Problem) problem = open_counts(&file, &counts);
    json_t *reasons = json_object_get(counts, "reasons");
    if (!problem && kind == COUNT_LOCAL) {
        const char *detail = strstr(reason, ": ");
        g_autofree char *cause = g_utf8_make_valid(reason, detail ? detail - reason : -1);
        count_up(reasons, json_object_get(reasons, cause) || json_object_size(reasons) < MOST_REASONS
                              ? cause
                              : "other reasons");
    }
    if (!problem) {
        count_up(counts, kind_names[kind]);
        save(file, counts);
    }
    io_close(&file);
}

static int commonest_first(const void *a, const void *b, void *reasons) {
    json_int_t first = json_integer_value(json_object_get(reasons, *(const char *const *)a));
    json_int_t second = json_integer_value(json_object_get(reasons, *(const char *const *)b));
    return (first < second) - (first > second);
}

static void print_table(const json_t *counts) {
    for (size_t kind = 0; kind < G_N_ELEMENTS(kind_names); kind++)
        printf("%-7s %7lld\n", kind_names[kind],
               json_integer_value(json_object_get(counts, kind_names[kind])));
    json_t *reasons = json_object_get(counts, "reasons");
    g_autoptr(GPtrArray) causes = g_ptr_array_new();
    for (void *member = json_object_iter(reasons); member; member = json_object_iter_next(reasons, member))
        g_ptr_array_add(causes, (char *)json_object_iter_key(member));
    g_ptr_array_sort_with_data(causes, commonest_first, reasons);
    for (guint i = 0; i < causes->len; i++)
        terminal_print(stdout, "%15lld  %s\n", json_integer_value(json_object_get(reasons, causes->pdata[i])),
                       (char *)causes->pdata[i]);
}

Problem *counts_print(bool as_json) {
    int file = -1;
    g_autoptr(json_t) counts = NULL;
    Problem *problem = open_counts(&file, &counts);
    io_close(&file);
    if (!problem)
        (as_json ? options_print_json : print_table)(counts);
    return problem;
}

Problem *counts_zero(void) {
    int file = -1;
    g_autoptr(json_t) counts = NULL;
    Problem *problem = open_counts(&file, &counts);
    if (!problem && ftruncate(file, 0) != 0)
        problem = problem_new(0, "unwritable", "cannot reset the counts: %s", g_strerror(errno));
    io_close(&file);
    return problem;
}
