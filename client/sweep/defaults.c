#include "client/sweep/defaults.h"

#include "client/job.h"

/* Only LLVM can read bitcode, so the server is asked. A module that fails here fails in every variant, which
 * then says why. */
static Problem *ask_kernel_kind(Connection *connection, const Request *first, Blob *module,
                                char **marked_by) {
    Request listing = {.name = first->name,
                       .llvm = first->llvm,
                       .passes = "list-kernels",
                       .emit = EMIT_NONE,
                       .timeout_ms = first->timeout_ms,
                       .memory_mb = first->memory_mb};
    g_autoptr(Result) result = NULL;
    g_autoptr(Problem) problem = job_run(connection, &listing, module, &result);
    if (problem)
        return problem_is_no_answer(problem) ? g_steal_pointer(&problem) : NULL;
    const json_t *kernels = json_object_get(json_object_get(result->details, "reports"), "kernels");
    *marked_by = g_strdup(json_get_text(json_array_get(kernels, 0), "marked_by"));
    return NULL;
}

static Problem *ask_for_ptxas(Connection *connection, bool *has_ptxas) {
    g_autoptr(json_t) info = NULL;
    Problem *problem = connection_get(connection, "/v1/info", &info);
    const json_t *toolchain = json_array_get(json_object_get(info, "toolchains"), 0);
    g_auto(GStrv) kinds = json_to_texts(json_object_get(toolchain, "emit"));
    *has_ptxas = kinds && g_strv_contains((const char *const *)kinds, emit_names[EMIT_CUBIN]);
    return problem;
}

Problem *defaults_apply(Connection *connection, const GPtrArray *requests, Blob *module, SweepGaps gaps) {
    if (!gaps.lacks_emit && !gaps.varies_cpu)
        return NULL;
    g_autofree char *marked_by = NULL;
    Problem *problem = ask_kernel_kind(connection, requests->pdata[0], module, &marked_by);
    bool is_for_gpu = marked_by && !g_str_equal(marked_by, "spir_kernel");
    bool is_for_amd = g_strcmp0(marked_by, "amdgpu_kernel") == 0, has_ptxas = false;
    if (!problem && gaps.lacks_emit && is_for_gpu && !is_for_amd)
        problem = ask_for_ptxas(connection, &has_ptxas);
    Emit emit = !is_for_gpu ? EMIT_OBJ : is_for_amd ? EMIT_HSACO : has_ptxas ? EMIT_CUBIN : EMIT_PTX;
    if (!problem && gaps.lacks_emit && emit == EMIT_PTX)
        fputs("irmill: note: the server has no ptxas, so only the size of each variant's PTX is known\n",
              stderr);
    for (guint i = 0; i < requests->len; i++) {
        Request *request = requests->pdata[i];
        request->emit = gaps.lacks_emit ? emit : request->emit;
        request->retarget |= gaps.varies_cpu && is_for_gpu && request->cpu;
    }
    return problem;
}
