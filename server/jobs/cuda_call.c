#include "server/jobs/cuda_call.h"

#include "server/jobs/confined.h"
#include "server/jobs/cuda_messages.h"
#include "server/jobs/ptx_text.h"
#include "server/jobs/signature.h"
#include "support/names.h"

#include <sys/wait.h>

/* Raise it when the same run is to give another result. */
#define CALL_VERSION "1"

struct CudaCall {
    CudaTools *tools;
    CudaTool tool;
    Digest digest;
    GPtrArray *arguments, *inputs;
};

static CudaCall *new_call(CudaTools *tools, const Digest *digests, CudaTool tool) {
    CudaCall *call = g_atomic_rc_box_new(CudaCall);
    *call = (CudaCall){.tools = tools,
                       .tool = tool,
                       .digest = digests[tool],
                       .arguments = g_ptr_array_new_null_terminated(1, g_free, true),
                       .inputs = g_ptr_array_new_with_free_func((GDestroyNotify)blob_unref)};
    return call;
}

G_GNUC_PRINTF(2, 3) static void add_argument(CudaCall *call, const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_ptr_array_add(call->arguments, g_strdup_vprintf(format, values));
    va_end(values);
}

/* Returns the descriptor that the tool will have it as. */
static int add_input(CudaCall *call, Blob *input) {
    g_ptr_array_add(call->inputs, blob_ref(input));
    return TOOL_FIRST_INPUT + (int)call->inputs->len - 1;
}

CudaCall *cuda_call_ptxas(CudaTools *tools, const Digest *digests, Blob *ptx) {
    CudaCall *call = new_call(tools, digests, CUDA_PTXAS);
    g_autofree char *gpu = ptx_text_target(ptx);
    add_argument(call, "-v");
    if (gpu)
        add_argument(call, "-arch=%s", gpu);
    if (ptx_text_has_lines(ptx))
        add_argument(call, "-lineinfo");
    add_argument(call, "--output-file=" TOOL_FILE_FORMAT, TOOL_OUTPUT);
    add_argument(call, TOOL_FILE_FORMAT, add_input(call, ptx));
    return call;
}

CudaCall *cuda_call_fatbinary(CudaTools *tools, const Digest *digests, const CudaImage *images,
                              size_t count) {
    CudaCall *call = new_call(tools, digests, CUDA_FATBINARY);
    add_argument(call, "--64");
    add_argument(call, "--create=" TOOL_FILE_FORMAT, TOOL_OUTPUT);
    for (const CudaImage *image = images; image < images + count; image++)
        add_argument(call, "--image3=kind=%s,sm=%s,file=" TOOL_FILE_FORMAT, image->is_ptx ? "ptx" : "elf",
                     image->gpu + strlen("sm_"), add_input(call, image->code));
    return call;
}

CudaCall *cuda_call_ref(CudaCall *call) {
    return call ? g_atomic_rc_box_acquire(call) : NULL;
}

static void clear_call(void *box) {
    CudaCall *call = box;
    g_ptr_array_unref(call->arguments);
    g_ptr_array_unref(call->inputs);
}

void cuda_call_unref(CudaCall *call) {
    if (call)
        g_atomic_rc_box_release_full(call, clear_call);
}

Digest cuda_call_key(const CudaCall *call) {
    struct sha256_ctx hash;
    sha256_init(&hash);
    digest_add_pair(&hash, "call_version", CALL_VERSION);
    digest_add_pair(&hash, cuda_tool_names[call->tool], call->digest.hex);
    for (guint i = 0; i < call->arguments->len; i++)
        digest_add_pair(&hash, "argument", call->arguments->pdata[i]);
    for (guint i = 0; i < call->inputs->len; i++)
        digest_add_pair(&hash, "input", blob_digest(call->inputs->pdata[i])->hex);
    return digest_finish(&hash);
}

static Problem *check_tool(const CudaCall *call) {
    Digest now;
    Problem *problem = cuda_tools_digest(call->tools, call->tool, true, &now);
    if (problem || !*call->digest.hex || g_str_equal(now.hex, call->digest.hex))
        return problem;
    return problem_new(503, "job_lost", "the server's %s was replaced during the request",
                       cuda_tool_names[call->tool]);
}

static Problem *run_tool(const CudaCall *call, const JobOrder *order, ConfinedEnd *end) {
    const ConfinedOrder confined = {.name = cuda_tool_names[call->tool],
                                    .sandbox = cuda_tools_sandbox(call->tools),
                                    .program = cuda_tools_path(call->tools, call->tool),
                                    .arguments = (char *const *)call->arguments->pdata,
                                    .inputs = call->inputs,
                                    .timeout_ms = order->request->timeout_ms,
                                    .memory_mb = order->request->memory_mb,
                                    .output_limit = order->output_limit,
                                    .cancel_fd = order->cancel_fd};
    if (!g_file_test(confined.sandbox, G_FILE_TEST_IS_EXECUTABLE))
        return problem_new(501, "cannot_run_tool",
                           "this server lacks " TOOL_SANDBOX_PROGRAM " beside its workers");
    Problem *problem = check_tool(call);
    problem = problem ? problem : confined_run(&confined, end);
    return problem ? problem : check_tool(call);
}

static void add_crash(Result *result, const char *tool, const ConfinedEnd *end, const Request *request) {
    const char *abbreviation = WIFSIGNALED(end->status) ? sigabbrev_np(WTERMSIG(end->status)) : NULL;
    g_autofree char *signal = abbreviation && !end->timed_out ? g_strconcat("SIG", abbreviation, NULL) : NULL;
    g_autofree char *message = NULL;
    Crash crash = {.stage = STAGE_OUTPUT, .pass = tool, .signal = signal};
    if (result->status == STATUS_TIMEOUT) {
        crash.kind = FAILURE_TIMEOUT;
        message =
            g_strdup_printf("%s did not finish within %" G_GINT64_FORMAT " ms", tool, request->timeout_ms);
    } else if (result->status == STATUS_MEMORY) {
        crash.kind = FAILURE_MEMORY;
        message = g_strdup_printf("%s needed more than %" G_GINT64_FORMAT " MiB", tool, request->memory_mb);
    } else {
        crash.kind = signal ? FAILURE_SIGNAL : FAILURE_EXIT;
        message = signal ? g_strdup_printf("%s died of %s", tool, signal)
                         : g_strdup_printf("%s ended with neither an output nor an error", tool);
    }
    g_autoptr(json_t) stack = crash.stack = json_array();
    crash.message = message;
    g_autofree char *signature = signature_of(&crash);
    crash.signature = signature;
    result_set_crash(result, &crash);
}

static Status status_of(const ConfinedEnd *end, const CudaMessages *told) {
    if (end->timed_out)
        return STATUS_TIMEOUT;
    if (end->status == 0)
        return blob_size(end->output) ? STATUS_OK : STATUS_CRASH;
    if (told->lacked_memory)
        return STATUS_MEMORY;
    return WIFEXITED(end->status) && told->has_error ? STATUS_ERROR : STATUS_CRASH;
}

Result *cuda_call_run(const CudaCall *call, const JobOrder *order, Problem **problem) {
    int64_t started = g_get_monotonic_time();
    g_auto(ConfinedEnd) end = {0};
    *problem = run_tool(call, order, &end);
    if (*problem)
        return NULL;
    const char *tool = cuda_tool_names[call->tool];
    bool is_ptxas = call->tool == CUDA_PTXAS;
    CudaMessages told = cuda_messages_read(tool, end.messages, is_ptxas ? call->inputs->pdata[0] : NULL);
    Result *result = result_new(status_of(&end, &told), is_ptxas ? EMIT_CUBIN : EMIT_FATBIN);
    json_object_set_new(result->details, "diagnostics", told.diagnostics);
    json_object_set_new(result->details, "reports", json_pack("{so*}", "kernels", told.kernels));
    json_object_set_new(
        result->details, "timings_ms",
        json_pack("{sf}", stage_names[STAGE_OUTPUT], (double)(g_get_monotonic_time() - started) / 1000));
    if (result->status == STATUS_OK)
        result->output = blob_ref(end.output);
    if (status_is_failure(result->status))
        add_crash(result, tool, &end, order->request);
    return result;
}

bool cuda_call_is_blamed(const Crash *crash) {
    return crash->stage == STAGE_OUTPUT &&
           names_index(crash->pass, cuda_tool_names, CUDA_TOOL_COUNT) < CUDA_TOOL_COUNT;
}
