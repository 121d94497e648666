/* What clang's driver prints for -###, and the plan that the launcher makes of it. */
#include "client/launcher/capture.h"
#include "client/launcher/driver.h"
#include "client/launcher/plan.h"
#include "tests/fuzz/fuzz.h"

static Blob *printed;

/* These two stand in for the driver. */
bool capture_run(G_GNUC_UNUSED const char *path, G_GNUC_UNUSED char *const *arguments,
                 G_GNUC_UNUSED char **environment, Capture *capture) {
    *capture = (Capture){.output = blob_copy("", 0), .errors = g_steal_pointer(&printed)};
    return true;
}

void capture_clear(Capture *capture) {
    blob_unref(capture->output);
    blob_unref(capture->errors);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    printed = blob_copy(data, size);
    g_auto(DriverAnswer) answer = {0};
    g_auto(Plan) plan = {0};
    g_autofree char *reason = driver_ask("clang", (char *[]){"clang", NULL}, &answer);
    if (reason || (reason = plan_make(&(PlanOrder){answer.commands->pdata[0], (char *[]){"clang", NULL},
                                                   answer.version, false},
                                      &plan)))
        return 0;
    g_assert_nonnull(plan.output);
    g_assert_cmpstr(plan.front_end[g_strv_length(plan.front_end) - 1], ==, plan.source);
    fuzz_check_request(plan.request);
    return 0;
}
