#include "server/triage/reductions/steps.h"

#include "server/triage/reductions/cut_request.h"
#include "server/triage/reductions/shrink.h"
#include "server/triage/reductions/tidy.h"

/* Another run can gain if llvm-reduce broke off, or if the smaller module needs fewer passes or shows the
 * fault as text. */
static Problem *shrink_while_it_gains(Search *search) {
    for (bool again = true; again && !search_has_stopped(search);) {
        g_autoptr(Blob) before = blob_ref(search->best.module);
        bool finished = false;
        Problem *problem = shrink_module(search, &finished);
        if (problem)
            return problem;
        if (search->best.module == before)
            break;
        again = cut_needless_passes(search) || !finished;
        cut_needless_files(search);
        again |= cut_to_text(search);
    }
    return NULL;
}

Problem *steps_reduce(Search *search) {
    Problem *problem = search->test->confirm(search);
    if (problem)
        return problem;
    search_enter_phase(search, "passes");
    cut_request(search);
    search_enter_phase(search, "module");
    if (!search_is_of_invalid_module(search))
        problem = shrink_while_it_gains(search);
    tidy_module(search);
    g_autoptr(Problem) fault = g_steal_pointer(&search->fault);
    return problem ? problem : g_steal_pointer(&fault);
}

/* With its toolchain named, and without limits that are only the server's defaults. */
static json_t *minimal_request(const Search *search) {
    const Settings *settings = search->compiler->settings;
    Request request = *search->best.request;
    request.llvm = search->witness->llvm;
    request.timeout_ms = request.timeout_ms == settings->default_timeout_ms ? 0 : request.timeout_ms;
    request.memory_mb = request.memory_mb == settings->default_memory_mb ? 0 : request.memory_mb;
    return request_to_json(&request);
}

json_t *steps_conclude(Search *search) {
    json_t *result = json_object();
    search->test->conclude(search, result);
    json_object_set_new(result, "request", minimal_request(search));
    const Blob *module = search->best.module;
    if (g_utf8_validate_len(blob_bytes(module), blob_size(module), NULL))
        json_object_set_new(result, "ir", json_stringn_nocheck(blob_bytes(module), blob_size(module)));
    else
        json_object_set_new(result, "bitcode", json_base64(blob_bytes(module), blob_size(module)));
    return result;
}
