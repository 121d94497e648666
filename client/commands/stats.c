/* irmill stats: what the server has done since it started. */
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

static void print_stats(const json_t *stats) {
    const char *node = json_get_text(stats, "node");
    json_int_t seconds = count_of(stats, "uptime_s");
    terminal_print(stdout, "node      %s\n", node ? node : "");
    printf("uptime    %lld:%02lld:%02lld\n", seconds / 3600, seconds / 60 % 60, seconds % 60);
    printf("requests  %lld\n", count_of(stats, "requests"));
    print_jobs(json_object_get(stats, "jobs"));
    print_cache(json_object_get(stats, "cache"));
}

static Outcome run(char **arguments) {
    g_auto(Options) options = {0};
    Outcome outcome;
    if (!options_parse(&stats_command, arguments, NULL, NULL, &options, &outcome))
        return outcome;
    g_autoptr(json_t) stats = NULL;
    Problem *problem = connection_get(options.connection, "/v1/stats", &stats);
    if (problem)
        return options_fail(&options, problem);
    if (options.json)
        options_print_json(stats);
    else
        print_stats(stats);
    return OUTCOME_OK;
}

const Command stats_command = {
    .name = "stats",
    .summary = "Show the server's jobs, queue and cache",
    .examples = "  irmill stats\n  irmill stats --json | jq .cache.hits\n",
    .run = run,
};
