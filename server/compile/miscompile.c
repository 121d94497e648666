#include "server/compile/miscompile.h"

#include "schema/check.h"
#include "server/compile/steps.h"
#include "server/jobs/signature.h"

enum { LONGEST_TEXT = 1024 };

/* The report is a job's word, and these texts go into every listing. */
static char *short_text(const json_t *report, const char *member) {
    const char *text = json_get_text(report, member);
    return text ? g_utf8_make_valid(text, (gssize)strnlen(text, LONGEST_TEXT)) : NULL;
}

void miscompile_add_crash(Result *result, const char *node) {
    const json_t *report = check_report_of(result);
    if (!check_verdict_is(report, CHECK_MISCOMPILE))
        return;
    g_autofree char *message = short_text(report, "message"), *pass = short_text(report, "pass"),
                    *function = short_text(report, "pass_function");
    Crash crash = {.kind = FAILURE_MISCOMPILE,
                   .stage = check_stage(report),
                   .message = message,
                   .pass = pass,
                   .function = function};
    g_autofree char *signature = signature_of(&crash);
    crash.signature = signature;
    result_set_crash(result, &crash);
    compile_name_crash(result, node);
}
