#include "server/triage/reductions/error_test.h"

enum { LONGEST_PATTERN = 1024, MATCHED_BYTES = 2048 };

/* PCRE counts steps afresh at each place in the text, so the pattern itself walks along it. */
#define MOST_STEPS "1000000"
#define WITHIN_LIMITS "(*LIMIT_MATCH=" MOST_STEPS ")(*LIMIT_HEAP=16384)\\A(?s:.*?)(?:%s\\E)"

GRegex *error_test_pattern(const char *text, Problem **problem) {
    if (!text || !*text || strlen(text) > LONGEST_PATTERN || !g_utf8_validate(text, -1, NULL)) {
        *problem = problem_in_field("invalid_value", "error",
                                    "error must be a regular expression of 1 to %d bytes", LONGEST_PATTERN);
        return NULL;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(GRegex) alone = g_regex_new(text, 0, 0, &error);
    g_autofree char *limited = g_strdup_printf(WITHIN_LIMITS, text);
    GRegex *pattern = alone ? g_regex_new(limited, G_REGEX_MULTILINE, 0, NULL) : NULL;
    if (!pattern)
        *problem = problem_with_hint(
            problem_in_field("invalid_value", "error", "error is no regular expression: %s",
                             error ? error->message : "it may not start with (* or end in a comment"),
            g_strdup("the syntax is Perl's, in which \\Q takes the rest literally"));
    return pattern;
}

/* A pattern that meets its limit stops the search, since that is no verdict. */
static bool matches(Search *search, const char *text) {
    g_autofree char *start = g_utf8_make_valid(text, (gssize)strnlen(text, MATCHED_BYTES));
    g_autoptr(GError) error = NULL;
    bool is_match = g_regex_match_full(search->pattern, start, -1, 0, 0, NULL, &error);
    if (error && !search->fault)
        search->fault = problem_with_hint(
            problem_new(422, "pattern_too_slow",
                        "the pattern takes more than " MOST_STEPS " steps, or 16 MiB, for one message"),
            g_strdup("a repetition inside a repetition, as in (a+)+, is the usual cause"));
    return is_match && !error;
}

/* All that a job told, as diagnostics. */
static json_t *messages_of(const Result *result) {
    json_t *messages = json_array();
    json_array_extend(messages, json_object_get(result->details, "diagnostics"));
    const Crash crash = result_crash(result);
    if (crash.message)
        json_array_append_new(messages, diagnostic_to_json(&(Diagnostic){.stage = crash.stage,
                                                                         .message = crash.message,
                                                                         .function = crash.function,
                                                                         .pass = crash.pass}));
    g_auto(GStrv) lines = g_strsplit(json_text_or_empty(result->details, "stderr"), "\n", -1);
    for (char **line = lines; *line; line++)
        if (**line)
            json_array_append_new(messages,
                                  diagnostic_to_json(&(Diagnostic){
                                      .severity = SEVERITY_NOTE, .stage = STAGE_COUNT, .message = *line}));
    return messages;
}

/* The first that matches, and that is of the kind of the one that the original gave. May be NULL. */
static json_t *find_message(Search *search, const Result *result) {
    bool was_matched_before = search->witness && result == search->witness->result;
    g_autoptr(json_t) messages = messages_of(result);
    const Diagnostic original = diagnostic_from_json(search->notes);
    for (size_t i = 0; i < json_array_size(messages) && (was_matched_before || !search_has_stopped(search));
         i++) {
        const Diagnostic seen = diagnostic_from_json(json_array_get(messages, i));
        if (!seen.message ||
            (original.message && (seen.severity != original.severity || seen.stage != original.stage)))
            continue;
        g_autofree char *as_printed = g_strconcat(severity_names[seen.severity], ": ", seen.message, NULL);
        if (matches(search, seen.message) || matches(search, as_printed))
            return json_incref(json_array_get(messages, i));
    }
    return NULL;
}

static Entry *shows(Search *search, const Trial *trial) {
    g_autoptr(Entry) entry = search_run(search, trial, NULL);
    g_autoptr(json_t) message = entry ? find_message(search, entry->result) : NULL;
    return message ? g_steal_pointer(&entry) : NULL;
}

static Problem *no_match(const Entry *entry) {
    g_autoptr(json_t) messages = messages_of(entry->result);
    const char *first = diagnostic_from_json(json_array_get(messages, 0)).message;
    return problem_with_hint(
        problem_new(422, "no_match", "there is nothing to reduce: no message of LLVM %s matches the pattern",
                    entry->llvm),
        first ? g_strdup_printf("its first message is: %.*s", (int)strcspn(first, "\n"), first)
              : g_strdup("it gives none; a remark needs the field remarks"));
}

static Problem *confirm(Search *search) {
    Problem *problem = NULL;
    int64_t started = g_get_monotonic_time();
    g_autoptr(Entry) entry = search_run_original(search, search->best.request, &problem);
    if (!entry)
        return problem;
    g_autoptr(json_t) message = find_message(search, entry->result);
    if (!message)
        return search->fault ? g_steal_pointer(&search->fault) : no_match(entry);
    search->stage = diagnostic_from_json(message).stage;
    if (search_is_of_invalid_module(search) && module_is_bitcode(search->best.module))
        return problem_new(422, "not_reducible", "llvm-reduce cannot read bitcode that is invalid");
    json_object_update(search->notes, message);
    search_allow_time(search, g_get_monotonic_time() - started);
    search->witness = g_steal_pointer(&entry);
    return NULL;
}

static void conclude(Search *search, json_t *result) {
    json_object_set_new(result, "diagnostic", find_message(search, search->witness->result));
    json_object_set_new(result, "versions", json_array());
}

const ReductionTest error_test = {.confirm = confirm, .shows = shows, .conclude = conclude};
