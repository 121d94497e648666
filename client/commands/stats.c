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

static void print_stats(const json_t *stats) {
    const json_t *nodes = json_object_get(stats, "nodes");
    for (size_t i = 0; i < json_array_size(nodes); i++)
        print_node_row(json_array_get(nodes, i));
    if (!nodes)
        print_node(stats);
    printf("requests  %lld\n", count_of(stats, "requests"));
    print_jobs(json_object_get(stats, "jobs"));
    print_cache(json_object_get(stats, "cache"));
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

static Problem *fetch_stats(Connection *connection, const char *prefix, json_t **stats) {
    g_autofree char *path = g_strconcat(prefix, "/v1/stats", NULL);
    return connection_get(connection, path, stats);
}

static Outcome run(char **arguments) {
    g_auto(Options) options = {0};
    Outcome outcome;
    if (!options_parse(&stats_command, arguments, NULL, NULL, &options, &outcome))
        return outcome;
    g_auto(Survey) survey = {0};
    Problem *problem = nodes_survey(options.connection, fetch_stats, &survey);
    if (problem)
        return options_fail(&options, problem);
    g_autoptr(json_t) stats = sum_of(&survey);
    if (options.json) {
        options_print_json(stats);
    } else {
        print_stats(stats);
        survey_print_gaps(&survey);
    }
    return OUTCOME_OK;
}

const Command stats_command = {
    .name = "stats",
    .summary = "Show the server's jobs, queue and cache",
    .examples = "  irmill stats\n  irmill stats --json | jq .cache.hits\n",
    .run = run,
};
