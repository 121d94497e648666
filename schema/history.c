#include "schema/history.h"

#include "schema/check.h"
#include "support/names.h"

#define OPAQUE_POINTERS "-opaque-pointers"

const char *const finding_names[FINDING_COUNT] = {"same_crash",   "compiles",     "another_failure",
                                                  "cannot_read",  "no_such_pass", "rejected",
                                                  "plugin_unfit", "not_tried",    "inconclusive"};

static const char *message_of(const Result *result, const Problem *refusal) {
    if (!result)
        return refusal->message;
    if (check_report_of(result))
        return json_get_text(check_report_of(result), "message");
    return status_is_failure(result->status) ? result_crash(result).message
                                             : result_first_error(result).message;
}

/* In LLVM's words. An unknown pass in -stop-after is even a fatal error. */
static bool says_no_such_pass(const char *message) {
    return message && g_regex_match_simple("\\A[^\n]*(unknown [\\w -]*(pass|pipeline)( name)? '|"
                                           "pass.* is not registered|invalid \\w+ pass parameter)",
                                           message, G_REGEX_RAW, 0);
}

Finding finding_of(const Result *result, const Problem *refusal, bool is_same_crash) {
    if (is_same_crash)
        return FINDING_SAME_CRASH;
    const json_t *report = result ? check_report_of(result) : NULL;
    if (report && !check_verdict_is(report, CHECK_SAME))
        return check_verdict_is(report, CHECK_MISCOMPILE) ? FINDING_ANOTHER_FAILURE : FINDING_INCONCLUSIVE;
    if (result && result->status == STATUS_OK)
        return FINDING_COMPILES;
    if (!result && g_str_equal(refusal->code, "no_plugin_worker"))
        return FINDING_NOT_TRIED;
    if (!result && g_str_equal(refusal->code, "bad_plugin"))
        return FINDING_PLUGIN_UNFIT;
    if (!result && refusal->http_status != 400)
        return FINDING_NOT_TRIED;
    Stage stage = result ? result_first_error(result).stage : STAGE_COUNT;
    if (result && result->status == STATUS_ERROR && (stage == STAGE_PARSE || stage == STAGE_VERIFY))
        return FINDING_CANNOT_READ;
    if (says_no_such_pass(message_of(result, refusal)))
        return FINDING_NO_SUCH_PASS;
    return result && status_is_failure(result->status) ? FINDING_ANOTHER_FAILURE : FINDING_REJECTED;
}

json_t *history_row(const char *llvm, const char *llvm_version, Finding finding, const Result *result,
                    const Problem *refusal, Heap heap) {
    const Crash crash = result_crash(result);
    json_t *row = json_pack("{so so ss ss sb}", "llvm", json_text(llvm), "llvm_version",
                            json_text(llvm_version), "finding", finding_names[finding], "status",
                            status_names[result ? result->status : STATUS_ERROR], "same_signature",
                            finding == FINDING_SAME_CRASH);
    json_set_text(row, "heap", crash.signature ? heap_name(heap) : NULL);
    json_set_text(row, "signature", crash.signature);
    json_set_text(row, "pass", crash.pass);
    json_set_text(row, "message", message_of(result, refusal));
    return row;
}

Finding history_finding(const json_t *row) {
    Finding finding = names_index(json_get_text(row, "finding"), finding_names, FINDING_COUNT);
    if (finding < FINDING_COUNT)
        return finding;
    /* The first release of the server gave none. */
    if (json_is_true(json_object_get(row, "same_signature")))
        return FINDING_SAME_CRASH;
    if (json_get_text(row, "signature"))
        return FINDING_ANOTHER_FAILURE;
    return g_str_equal(json_text_or_empty(row, "status"), "ok") ? FINDING_COMPILES : FINDING_REJECTED;
}

static int compare_releases(const json_t *a, const json_t *b) {
    return strverscmp(json_text_or_empty(a, "llvm_version"), json_text_or_empty(b, "llvm_version"));
}

json_t *history_sorted(const json_t *rows) {
    json_t *sorted = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        size_t place = i;
        while (place && compare_releases(json_array_get(sorted, place - 1), json_array_get(rows, i)) > 0)
            place--;
        json_array_insert(sorted, place, json_array_get(rows, i));
    }
    return sorted;
}

json_t *history_bounds(const json_t *rows) {
    g_autoptr(json_t) sorted = history_sorted(rows);
    const json_t *first = NULL, *last = NULL, *last_failing = NULL, *absent = NULL, *mended = NULL, *row;
    for (size_t i = 0; (row = json_array_get(sorted, i)); i++) {
        Finding finding = history_finding(row);
        last = finding == FINDING_SAME_CRASH ? row : last;
        first = first ? first : last;
        /* Another failure may be the same bug in code that has moved. */
        last_failing = last == row || finding == FINDING_ANOTHER_FAILURE ? row : last_failing;
    }
    /* Builds of one release may disagree, if only one has assertions. */
    for (size_t i = 0; first && (row = json_array_get(sorted, i)); i++) {
        if (history_finding(row) != FINDING_COMPILES)
            continue;
        absent = compare_releases(row, first) < 0 ? row : absent;
        mended = !mended && compare_releases(row, last_failing) > 0 ? row : mended;
    }
    json_t *bounds = json_object();
    json_set_text(bounds, "absent_from", json_get_text(absent, "llvm"));
    json_set_text(bounds, "first_with_bug", json_get_text(first, "llvm"));
    json_set_text(bounds, "last_with_bug", json_get_text(last, "llvm"));
    json_set_text(bounds, "mended_in", json_get_text(mended, "llvm"));
    return bounds;
}

bool history_same_major(const char *llvm_version, const char *other) {
    return g_ascii_strtoll(llvm_version, NULL, 10) == g_ascii_strtoll(other, NULL, 10);
}

Request *history_second_try(const Request *request, const char *llvm_version, Finding finding) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    bool had_option = false;
    for (char **word = request->llvm_args; word && *word; word++) {
        if (g_pattern_match_simple("*" OPAQUE_POINTERS "*", *word))
            had_option = true;
        else
            g_strv_builder_add(words, *word);
    }
    if (!had_option && finding == FINDING_CANNOT_READ && history_same_major(llvm_version, "14"))
        g_strv_builder_add(words, OPAQUE_POINTERS);
    else if (!had_option || finding != FINDING_REJECTED)
        return NULL;
    g_auto(GStrv) llvm_args = g_strv_builder_end(words);
    Request changed = *request;
    changed.llvm_args = *llvm_args ? llvm_args : NULL;
    return request_copy(&changed);
}
