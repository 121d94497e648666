/* irmill jobs: what runs and waits on all nodes, and cancelling one. */
#include "client/nodes.h"
#include "client/options.h"
#include "client/terminal.h"

static int running_and_oldest_first(const void *a, const void *b) {
    const json_t *first = *(json_t *const *)a, *second = *(json_t *const *)b;
    int order = strcmp(json_text_or_empty(second, "state"), json_text_or_empty(first, "state"));
    json_int_t older = json_integer_value(json_object_get(second, "age_ms")) -
                       json_integer_value(json_object_get(first, "age_ms"));
    return order ? order : (older > 0) - (older < 0);
}

static json_t *merge(const Survey *survey) {
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    bool is_cut_short = false;
    for (size_t i = 0; i < json_array_size(survey->answers); i++) {
        const json_t *answer = json_array_get(survey->answers, i), *jobs = json_object_get(answer, "jobs");
        is_cut_short |= json_is_true(json_object_get(answer, "truncated"));
        for (size_t j = 0; j < json_array_size(jobs); j++)
            g_ptr_array_add(all, json_array_get(jobs, j));
    }
    g_ptr_array_sort(all, running_and_oldest_first);
    json_t *merged = json_pack("{s[] sb}", "jobs", "truncated", is_cut_short);
    for (guint i = 0; i < all->len; i++)
        json_array_append(json_object_get(merged, "jobs"), all->pdata[i]);
    survey_add_gaps(survey, merged);
    return merged;
}

static int width_of(const json_t *jobs, const char *member) {
    size_t width = strlen(member);
    for (size_t i = 0; i < json_array_size(jobs); i++)
        width = MAX(width, strlen(json_text_or_empty(json_array_get(jobs, i), member)));
    return (int)width;
}

static void print_jobs(const json_t *jobs) {
    int ids = width_of(jobs, "id"), owners = width_of(jobs, "owner");
    terminal_print_styled(stdout, STYLE_BOLD, "%-*s  %-7s  %9s  %-*s  %-7s  %s\n", ids, "Id", "State", "Age",
                          owners, "Owner", "Action", "Module");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        g_autofree char *name = g_strdelimit(g_strdup(json_text_or_empty(job, "name")), "\n\t", ' ');
        terminal_print(
            stdout, "%-*s  %-7s  %7.1f s  %-*s  %-7s  %s\n", ids, json_text_or_empty(job, "id"),
            json_text_or_empty(job, "state"), json_number_value(json_object_get(job, "age_ms")) / 1000,
            owners, json_text_or_empty(job, "owner"),
            json_is_true(json_object_get(job, "background")) ? "reduce" : json_text_or_empty(job, "action"),
            name);
    }
}

static Problem *list(const Options *options) {
    g_auto(Survey) survey = {0};
    Problem *problem = nodes_survey(options->connection, "/v1/jobs", connection_get, &survey);
    if (problem)
        return problem;
    g_autoptr(json_t) merged = merge(&survey);
    if (options->json) {
        options_print_json(merged);
        return NULL;
    }
    if (json_array_size(json_object_get(merged, "jobs")))
        print_jobs(json_object_get(merged, "jobs"));
    else
        puts("no jobs");
    if (json_is_true(json_object_get(merged, "truncated")))
        puts("More jobs wait than a node lists; these are the oldest.");
    survey_print_gaps(&survey);
    return NULL;
}

static Problem *cancel(const Options *options, const char *id) {
    enum { CANCEL_MS = 30000 };
    g_autofree char *escaped = g_uri_escape_string(id, NULL, false),
                    *path = g_strconcat("/v1/jobs/", escaped, NULL);
    Problem *problem = connection_call(
        options->connection, &(Call){.path = path, .method = "DELETE", .deadline_ms = CANCEL_MS}, NULL);
    g_autoptr(json_t) done = problem || !options->json ? NULL : json_pack("{so}", "cancelled", json_text(id));
    if (done)
        options_print_json(done);
    return problem;
}

static Outcome run(char **arguments) {
    g_auto(Options) options = {0};
    g_autofree char *id = NULL;
    const GOptionEntry flags[] = {
        {"cancel", 0, 0, G_OPTION_ARG_FILENAME, &id, "End this job, which takes an admin", "ID"}, {0}};
    Outcome outcome;
    if (!options_parse(&jobs_command, arguments, flags, NULL, &options, &outcome))
        return outcome;
    Problem *problem = id ? cancel(&options, id) : list(&options);
    return problem ? options_fail(&options, problem) : OUTCOME_OK;
}

const Command jobs_command = {
    .name = "jobs",
    .summary = "List the jobs that run and wait, or cancel one",
    .examples = "  irmill jobs\n  irmill jobs --cancel ID\n",
    .run = run,
};
