/* irmill crashes: the server's crashes by signature, one of them, or its files. */
#include "client/crash_case.h"
#include "client/files.h"
#include "client/nodes.h"
#include "client/options.h"
#include "client/report.h"
#include "client/terminal.h"
#include "client/verdict.h"

#include <unistd.h>

enum { LONGEST_MESSAGE = 100 };

static Problem *fetch_groups(Connection *connection, const char *route, json_t **groups) {
    *groups = json_array();
    g_autofree char *after = g_strdup("");
    for (const char *include = "&include=miscompiles";;) {
        g_autofree char *escaped = g_uri_escape_string(after, NULL, false);
        g_autofree char *path = g_strconcat(route, "?limit=1000&after=", escaped, include, NULL);
        g_autoptr(json_t) page = NULL;
        Problem *problem = connection_get(connection, path, &page);
        /* The first release of the server has no miscompiles, and refuses to be asked. */
        if (problem && *include && g_str_equal(problem->code, "unknown_field")) {
            problem_free(problem);
            include = "";
            continue;
        }
        json_array_extend(*groups, json_object_get(page, "groups"));
        if (problem || strcmp(json_text_or_empty(page, "next"), after) <= 0)
            return problem;
        g_free(after);
        after = g_strdup(json_text_or_empty(page, "next"));
    }
}

static int latest_first(const void *a, const void *b) {
    return strcmp(json_text_or_empty(*(json_t *const *)b, "last_seen"),
                  json_text_or_empty(*(json_t *const *)a, "last_seen"));
}

static void add_count(json_t *group, const json_t *other, const char *member) {
    json_int_t sum = json_integer_value(json_object_get(group, member)) +
                     json_integer_value(json_object_get(other, member));
    json_object_set_new(group, member, json_integer(sum));
}

/* The ids and the message come from the latest group that has them. */
static void absorb(json_t *group, json_t *earlier) {
    add_count(group, earlier, "count");
    add_count(group, earlier, "kept");
    if (strcmp(json_text_or_empty(earlier, "first_seen"), json_text_or_empty(group, "first_seen")) < 0)
        json_object_set(group, "first_seen", json_object_get(earlier, "first_seen"));
    json_object_update_missing(group, earlier);
}

/* One group for each signature, the latest first. */
static json_t *merge_groups(const json_t *lists) {
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(lists); i++)
        for (size_t j = 0; j < json_array_size(json_array_get(lists, i)); j++)
            g_ptr_array_add(all, json_array_get(json_array_get(lists, i), j));
    g_ptr_array_sort(all, latest_first);
    json_t *merged = json_array();
    g_autoptr(json_t) by_signature = json_object();
    for (guint i = 0; i < all->len; i++) {
        json_t *group = all->pdata[i],
               *later = json_object_get(by_signature, json_text_or_empty(group, "signature"));
        if (later) {
            absorb(later, group);
        } else {
            json_object_set(by_signature, json_text_or_empty(group, "signature"), group);
            json_array_append(merged, group);
        }
    }
    return merged;
}

static void print_fact(const char *label, const char *value) {
    if (*value)
        terminal_print(stdout, "  %-10s %s\n", label, value);
}

static void print_time(const char *label, const char *time) {
    g_autoptr(GDateTime) parsed = g_date_time_new_from_iso8601(time, NULL);
    g_autofree char *text = parsed ? g_date_time_format(parsed, "%F %T UTC") : NULL;
    print_fact(label, text ? text : time);
}

static void print_group(const json_t *group) {
    json_int_t count = json_integer_value(json_object_get(group, "count"));
    terminal_print_styled(stdout, STYLE_BOLD, "%s", json_text_or_empty(group, "signature"));
    printf("  %lld %s\n", count, count == 1 ? "time" : "times");
    const char *message = json_text_or_empty(group, "message");
    g_autofree char *first_line = g_strndup(message, strcspn(message, "\n"));
    g_autofree char *start =
        g_utf8_substring(first_line, 0, MIN(g_utf8_strlen(first_line, -1), LONGEST_MESSAGE));
    print_fact("message", start);
    print_fact("stage", json_text_or_empty(group, "stage"));
    print_fact("pass", json_text_or_empty(group, "pass"));
    print_time("first", json_text_or_empty(group, "first_seen"));
    print_time("last", json_text_or_empty(group, "last_seen"));
    print_fact("latest id", json_text_or_empty(group, "latest_id"));
    g_autofree char *page = connection_page_of_crash(json_text_or_empty(group, "latest_id"));
    print_fact("page", page && json_get_text(group, "latest_id") ? page : "");
    print_fact("reduced id", json_text_or_empty(group, "reduced_id"));
}

static Problem *list_groups(const Options *options) {
    g_auto(Survey) survey = {0};
    Problem *problem = nodes_survey(options->connection, "/v1/crashes", fetch_groups, &survey);
    if (problem)
        return problem;
    g_autoptr(json_t) groups = merge_groups(survey.answers);
    if (options->json) {
        g_autoptr(json_t) all = json_pack("{sO}", "groups", groups);
        survey_add_gaps(&survey, all);
        options_print_json(all);
        return NULL;
    }
    for (size_t i = 0; i < json_array_size(groups); i++) {
        fputs(i ? "\n" : "", stdout);
        print_group(json_array_get(groups, i));
    }
    if (!json_array_size(groups))
        puts("no crashes");
    survey_print_gaps(&survey);
    return NULL;
}

static Problem *show_record(const Options *options, const char *id) {
    g_autofree char *path = crash_path(id, "");
    g_autoptr(json_t) record = NULL;
    Problem *problem = connection_get(options->connection, path, &record);
    if (problem)
        return problem;
    if (options->json) {
        options_print_json(record);
        return NULL;
    }
    const json_t *result = json_object_get(record, "result");
    g_autoptr(json_t) fields = json_copy(json_object_get(record, "request"));
    json_object_del(fields, "origin");
    g_autofree char *request = json_to_text(fields);
    const json_t *check = json_object_get(json_object_get(result, "reports"), "check");
    bool is_miscompile = crash_of_record(record).kind == FAILURE_MISCOMPILE;
    terminal_print_styled(stdout, STYLE_BOLD, "%s on LLVM %s",
                          is_miscompile ? "miscompile" : json_text_or_empty(result, "status"),
                          json_text_or_empty(result, "llvm_version"));
    puts(json_is_true(json_object_get(record, "reduced")) ? ", reduced" : "");
    print_time("time", json_text_or_empty(record, "time"));
    printf("  %-10s %lld bytes\n", "input",
           json_integer_value(json_object_get(json_object_get(record, "input"), "size")));
    const json_t *files = json_object_get(record, "files");
    for (size_t i = 0; i < json_array_size(files); i++)
        terminal_print(stdout, "  %-10s %s, %lld bytes\n", "file",
                       json_text_or_empty(json_array_get(files, i), "name"),
                       json_integer_value(json_object_get(json_array_get(files, i), "size")));
    print_fact("made from", json_text_or_empty(json_object_get(record, "request"), "origin"));
    print_fact("request", request ? request : "");
    report_crash_facts(stdout, json_object_get(result, "crash"));
    if (is_miscompile)
        verdict_print_call(stdout, check);
    return NULL;
}

static Problem *save(const Options *options, bool is_bundle, const char *destination) {
    if (!destination)
        return NULL;
    if (files_is_standard(destination) && isatty(STDOUT_FILENO))
        return problem_new(0, "usage",
                           "that may be binary, and garble the terminal: name a file, or use a pipe");
    g_auto(CrashCase) crash_case = {0};
    g_autoptr(Blob) bundle = NULL;
    Problem *problem = is_bundle
                           ? crash_download_bundle(options->connection, options->operands[0], &bundle)
                           : crash_download_input(options->connection, options->operands[0], &crash_case);
    return problem ? problem : files_write(destination, is_bundle ? bundle : crash_case.module);
}

static Problem *act(const Options *options, const char *bundle, const char *input) {
    bool saves = bundle || input;
    if (options->operands ? options->operands[1] != NULL : saves)
        return problem_new(0, "usage", "name one crash's id, as `irmill crashes` lists them");
    if (!saves)
        return options->operands ? show_record(options, options->operands[0]) : list_groups(options);
    Problem *problem = save(options, true, bundle);
    return problem ? problem : save(options, false, input);
}

static Outcome run(char **arguments) {
    g_auto(Options) options = {0};
    g_autofree char *bundle = NULL, *input = NULL;
    const GOptionEntry flags[] = {
        {"bundle", 0, 0, G_OPTION_ARG_FILENAME, &bundle, "Save the crash's reproducer and report, a .tar.gz",
         "FILE"},
        {"input", 0, 0, G_OPTION_ARG_FILENAME, &input, "Save the crash's module", "FILE"},
        {0}};
    Outcome outcome;
    if (!options_parse(&crashes_command, arguments, flags, NULL, &options, &outcome))
        return outcome;
    Problem *problem = act(&options, bundle, input);
    return problem ? options_fail(&options, problem) : OUTCOME_OK;
}

const Command crashes_command = {
    .name = "crashes",
    .operands = "[ID]",
    .summary = "List the server's crashes and miscompiles by signature, show one, or save its bundle",
    .examples = "  irmill crashes\n  irmill crashes ID\n  irmill crashes ID --bundle crash.tar.gz\n",
    .run = run,
};
