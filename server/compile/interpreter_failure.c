#include "server/compile/interpreter_failure.h"

char *how_job_ended(const Result *result) {
    if (result->status == STATUS_TIMEOUT)
        return g_strdup("ran out of time; timeout_ms raises the limit");
    if (result->status == STATUS_MEMORY)
        return g_strdup("ran out of memory; memory_mb raises the limit");
    if (!result_failed_in_interpreter(result))
        return g_strdup("failed");
    const Crash crash = result_crash(result);
    const char *frame = crash_frame(&crash, 0);
    return g_strdup_printf("crashed in irmill's interpreter, and not in LLVM (%s in %.200s)",
                           crash.signal ? crash.signal : crash_kind_name(&crash),
                           frame ? frame : "an unknown place");
}

Result *plan_interpreted_run(Plan *plan, Entry *const *entries, size_t count, Problem **problem) {
    if (!count || !result_failed_in_interpreter(entries[0]->result))
        return plan_one_job(plan, entries, count, problem);
    const Result *failed = entries[0]->result;
    g_autofree char *ending = how_job_ended(failed), *message = g_strconcat("the run ", ending, NULL);
    Result *result = result_new(STATUS_OK, EMIT_NONE);
    result->output = blob_copy("", 0);
    json_object_update(result->details, failed->details);
    json_object_del(result->details, "crash");
    json_object_set_new(result->details, "reports",
                        json_pack("{s{ss so ss ss}}", "run", "outcome", "unsupported", "message",
                                  json_text(message), "stdout", "", "stderr", ""));
    return result;
}
