/* irmill stats: what the server has done since it started; for a cluster, the sum over its nodes. */
#include "client/nodes.h"
#include "client/options.h"
#include "client/terminal.h"
#include "schema/result.h"

static json_int_t count_of(const json_t *object, const char *member) {
    return (json_int_t)json_number_value(json_object_get(object, member));
}

static void print_jobs(const json_t *jobs) {
    printf("jobs      ");
    for (Status status = 0; status < STATUS_COUNT; status++)
        printf("%s%lld %s", status ? ", " : "", count_of(jobs, status_names[status]), status_names[status]);
    printf("\nnow       %lld running, %lld queued\n", count_of(jobs, "running"), count_of(jobs, "queued"));
}

static void print_cache(const json_t *cache) {
    json_int_t hits = count_of(cache, "hits"), misses = count_of(cache, "misses");
    g_autofree char *used = g_format_size_full((guint64)count_of(cache, "bytes"), G_FORMAT_SIZE_IEC_UNITS);
    g_autofree char *limit =
        g_format_size_full((guint64)count_of(cache, "limit_bytes"), G_FORMAT_SIZE_IEC_UNITS);
    printf("hits      %lld of %lld", hits, hits + misses);
    if (hits + misses)
        printf(" (%.1f%%)", 100.0 * (double)hits / (double)(hits + misses));
    printf("\nentries   %lld\nsize      %s of %s\n", count_of(cache, "entries"), used, limit);
}

static void print_node(const json_t *stats) {
    const char *node = json_get_text(stats, "node");
    json_int_t seconds = count_of(stats, "uptime_s");
    terminal_print(stdout, "node      %s\n", node ? node : "");
    printf("uptime    %lld:%02lld:%02lld\n", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

static void print_node_row(const json_t *stats) {
    const char *node = json_get_text(stats, "node");
    const json_t *jobs = json_object_get(stats, "jobs"), *cache = json_object_get(stats, "cache");
    terminal_print(stdout, "node      %s: %lld running, %lld queued, %lld hits, %lld entries\n",
                   node ? node : "", count_of(jobs, "running"), count_of(jobs, "queued"),
                   count_of(cache, "hits"), count_of(cache, "entries"));
}

/* A sound database needs no word. */
static void print_database(const json_t *stats) {
    const json_t *database = json_object_get(stats, "database");
    bool is_damaged = json_is_true(json_object_get(database, "damaged")),
         is_stuck = json_is_false(json_object_get(database, "writable"));
    if (is_damaged || is_stuck)
        terminal_print_styled(stdout, STYLE_ERROR, "database  of node %s %s\n",
                              json_text_or_empty(stats, "node"),
                              !is_damaged ? "cannot be written; the node's log says why"
                              : is_stuck  ? "is damaged, and writes fail; irmilld --repair rebuilds it"
                                          : "is damaged; irmilld --repair rebuilds it");
}

static void print_stats(const json_t *stats) {
    const json_t *nodes = json_object_get(stats, "nodes");
    for (size_t i = 0; i < json_array_size(nodes); i++)
        print_node_row(json_array_get(nodes, i));
    if (!nodes)
        print_node(stats);
    printf("requests  %lld\n", count_of(stats, "requests"));
    print_jobs(json_object_get(stats, "jobs"));
    print_cache(json_object_get(stats, "cache"));
    print_database(stats);
    for (size_t i = 0; i < json_array_size(nodes); i++)
        print_database(json_array_get(nodes, i));
}

static void add_count(json_t *total, const json_t *part, const char *member) {
    json_object_set_new(total, member, json_integer(count_of(total, member) + count_of(part, member)));
}

static void add_counts(json_t *total, const json_t *stats, const char *section) {
    json_t *part = json_object_get(stats, section), *value;
    const char *member;
    json_object_foreach (part, member, value)
        add_count(json_object_get(total, section), part, member);
}

static json_t *sum_of(const Survey *survey) {
    if (json_array_size(survey->answers) == 1 && !json_array_size(survey->unreachable))
        return json_incref(json_array_get(survey->answers, 0));
    json_t *total = json_pack("{s{} s{} sO}", "jobs", "cache", "nodes", survey->answers);
    for (size_t i = 0; i < json_array_size(survey->answers); i++) {
        const json_t *stats = json_array_get(survey->answers, i);
        add_count(total, stats, "requests");
        add_counts(total, stats, "jobs");
        add_counts(total, stats, "cache");
    }
    survey_add_gaps(survey, total);
    return total;
}

static const char *const usage_counts[] = {"requests", "hits", "misses", "jobs", "cpu_ms"};

static int costliest_first(const void *a, const void *b) {
    json_int_t more = count_of(*(json_t *const *)b, "cpu_ms") - count_of(*(json_t *const *)a, "cpu_ms");
    return (more > 0) - (more < 0);
}

/* One row for each value of the member `by`, over all nodes. */
static json_t *sum_usage(const Survey *survey, const char *by) {
    g_autoptr(json_t) by_name = json_object();
    g_autoptr(GPtrArray) sums = g_ptr_array_new();
    for (size_t node = 0; node < json_array_size(survey->answers); node++) {
        const json_t *rows = json_object_get(json_array_get(survey->answers, node), "usage");
        for (size_t i = 0; i < json_array_size(rows); i++) {
            const char *name = json_text_or_empty(json_array_get(rows, i), by);
            if (!json_object_get(by_name, name)) {
                json_object_set_new(by_name, name, json_pack("{ss}", by, name));
                g_ptr_array_add(sums, json_object_get(by_name, name));
            }
            for (size_t j = 0; j < G_N_ELEMENTS(usage_counts); j++)
                add_count(json_object_get(by_name, name), json_array_get(rows, i), usage_counts[j]);
        }
    }
    g_ptr_array_sort(sums, costliest_first);
    json_t *sorted = json_array();
    for (guint i = 0; i < sums->len; i++)
        json_array_append(sorted, sums->pdata[i]);
    return sorted;
}

static Problem *show_usage(const Options *options, const char *by) {
    if (!g_str_equal(by, "token") && !g_str_equal(by, "namespace"))
        return problem_new(0, "usage", "--by is '%s', but must be token or namespace", by);
    g_auto(Survey) survey = {0};
    Problem *problem = nodes_survey(options->connection, "/v1/usage", connection_get, &survey);
    if (problem)
        return problem;
    g_autoptr(json_t) rows = sum_usage(&survey, by), all = json_pack("{sO}", "usage", rows);
    survey_add_gaps(&survey, all);
    if (options->json) {
        options_print_json(all);
        return NULL;
    }
    terminal_print_styled(stdout, STYLE_BOLD, "%10s %10s %10s %10s %12s  %s\n", "Requests", "Hits", "Misses",
                          "Jobs", "CPU", *by == 't' ? "Token" : "Namespace");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        terminal_print(stdout, "%10lld %10lld %10lld %10lld %10.1f s  %s\n", count_of(row, "requests"),
                       count_of(row, "hits"), count_of(row, "misses"), count_of(row, "jobs"),
                       (double)count_of(row, "cpu_ms") / 1000, json_text_or_empty(row, by));
    }
    survey_print_gaps(&survey);
    return NULL;
}

static Problem *show_totals(const Options *options) {
    g_auto(Survey) survey = {0};
    Problem *problem = nodes_survey(options->connection, "/v1/stats", connection_get, &survey);
    if (problem)
        return problem;
    g_autoptr(json_t) stats = sum_of(&survey);
    if (options->json) {
        options_print_json(stats);
    } else {
        print_stats(stats);
        survey_print_gaps(&survey);
    }
    return NULL;
}

static Outcome run(char **arguments) {
    g_auto(Options) options = {0};
    g_autofree char *by = NULL;
    const GOptionEntry flags[] = {{"by", 0, 0, G_OPTION_ARG_FILENAME, &by,
                                   "Show requests, hits and CPU time for each token or namespace", "WHAT"},
                                  {0}};
    Outcome outcome;
    if (!options_parse(&stats_command, arguments, flags, NULL, &options, &outcome))
        return outcome;
    Problem *problem = by ? show_usage(&options, by) : show_totals(&options);
    return problem ? options_fail(&options, problem) : OUTCOME_OK;
}

const Command stats_command = {
    .name = "stats",
    .summary = "Show the server's jobs, queue and cache",
    .examples = "  irmill stats\n  irmill stats --by token\n  irmill stats --json | jq .cache.hits\n",
    .run = run,
};
