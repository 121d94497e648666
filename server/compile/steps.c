#include "server/compile/steps.h"

#include "server/compile/gpu_list.h"
#include "server/compile/key.h"
#include "server/compile/other_versions.h"
#include "server/compile/usage.h"
#include "server/storage/traces.h"

/* A job's output arrives as a memory file. The cache holds thousands, and cannot spare each a descriptor. */
enum { LARGEST_COPIED_OUTPUT = 1 << 20 };

static Problem *settle_limit(const char *field, int64_t *value, int64_t fallback, int64_t most) {
    if (!*value)
        *value = fallback;
    if (*value <= most)
        return NULL;
    return problem_in_field("invalid_value", field,
                            "%s is %" G_GINT64_FORMAT ", but this server allows at most %" G_GINT64_FORMAT,
                            field, *value, most);
}

Problem *compile_choose_worker(const Compiler *compiler, Task *task, Patience patience) {
    WorkerKind kind = task->request->cc1                   ? WORKER_FOR_CLANG
                      : request_has_plugins(task->request) ? WORKER_FOR_PLUGINS
                                                           : WORKER_PLAIN;
    Problem *problem = owner_check_request(&task->owner, task->request);
    if (problem || (task->worker && worker_kind(task->worker) == kind))
        return problem;
    g_autoptr(Worker) other = g_steal_pointer(&task->worker);
    task->worker = toolchains_choose(compiler->toolchains, other ? worker_name(other) : task->request->llvm,
                                     kind, patience == MAY_WAIT, &problem);
    return problem;
}

/* Without waiting, `is_settled` becomes false if a program must be read first. */
static Problem *settle_tools(const Compiler *compiler, Task *task, Patience patience, bool *is_settled) {
    if (!emit_is_planned(task->request->emit))
        return NULL;
    g_auto(GpuList) gpus = {0};
    Problem *problem = gpu_list_read(task->request, &gpus);
    for (CudaTool tool = 0; tool < CUDA_TOOL_COUNT && !problem; tool++)
        if (gpus.needs[tool]) {
            problem = cuda_tools_digest(compiler->cuda_tools, tool, patience == MAY_WAIT, &task->tools[tool]);
            *is_settled &= *task->tools[tool].hex != '\0';
        }
    return problem;
}

Problem *compile_settle(const Compiler *compiler, Task *task, Patience patience) {
    Request *request = task->request;
    const Settings *limits = task->owner.limits;
    if (request->fresh_worker)
        request->cache = CACHE_BYPASS;
    /* It is in the key, so a check of the passes alone never answers one who may have more. */
    if (request->action == ACTION_CHECK && emit_may_run(request->emit) && !request->check_step &&
        !owner_may_run_machine_code(&task->owner))
        request->no_machine_code = true;
    Problem *problem = request_check(request);
    if (!problem)
        problem = settle_limit("timeout_ms", &request->timeout_ms, limits->default_timeout_ms,
                               limits->max_timeout_ms);
    if (!problem)
        problem =
            settle_limit("memory_mb", &request->memory_mb, limits->default_memory_mb, limits->max_memory_mb);
    if (!problem)
        problem = libraries_select(compiler->libraries, request, &task->libraries);
    bool has_tools = true;
    if (!problem)
        problem = settle_tools(compiler, task, patience, &has_tools);
    return problem || !has_tools ? problem : compile_choose_worker(compiler, task, patience);
}

void compile_key(Task *task, const char *space, const Digest *input) {
    Digest key = key_of(task, input);
    task->input = *input;
    task->id = entry_id(space, &key);
}

static Entry *find(Cache *cache, const EntryId *id, Patience patience, Claim *claim) {
    return patience == MAY_WAIT ? cache_get(cache, id, claim) : cache_peek(cache, id);
}

/* One build may be offered under two names, and the reply gives the one that was asked for. */
static Entry *as_named_by(Entry *entry, const Task *task) {
    return g_str_equal(entry->llvm, worker_name(task->worker)) ? entry_ref(entry)
                                                               : task_entry(task, entry->result);
}

Entry *compile_look_up(const Compiler *compiler, Task *task, Patience patience, Claim *claim) {
    g_autoptr(Entry) stored =
        task->request->cache == CACHE_USE ? find(compiler->cache, &task->id, patience, claim) : NULL;
    if (stored && other_versions_have_changed(compiler->toolchains, stored->result)) {
        if (patience == MAY_WAIT)
            task->request->cache = CACHE_REFRESH;
        return NULL;
    }
    if (stored && json_array_size(json_object_get(stored->result->details, "trace"))) {
        EntryId id = trace_id_of(&task->id);
        g_autoptr(Entry) trace = find(compiler->cache, &id, patience, NULL);
        /* Its texts have been evicted, unless the database still has them. */
        if (!trace && patience == MAY_WAIT)
            task->request->cache = CACHE_REFRESH;
        if (!trace)
            return NULL;
    }
    return stored ? as_named_by(stored, task) : NULL;
}

static const NamedFile *file_with_input(const Task *task) {
    FOR_EACH_FILE (file, &task->request->files)
        if (g_str_equal(file->digest.hex, task->input.hex))
            return file;
    return NULL;
}

Problem *compile_gather(const Compiler *compiler, Task *task) {
    const NamedFile *input = task->module ? NULL : file_with_input(task);
    if (!task->module && !input)
        return problem_with_hint(problem_new(404, "not_cached", "no stored result answers this request"),
                                 g_strdup("send the module itself"));
    Problem *problem =
        held_files_gather(compiler, &task->owner, task->id.space, &task->request->files, &task->held_files);
    if (problem || !input)
        return problem;
    if (blob_size(input->bytes) > (size_t)task->owner.limits->max_body_size)
        return problem_new(413, "body_too_large", "the module '%s' is larger than the limit of %zu bytes",
                           input->name, (size_t)task->owner.limits->max_body_size);
    task->module = blob_ref(input->bytes);
    return NULL;
}

static void add_queue_time(Result *result, int64_t queued_us) {
    json_t *timings = json_pack("{sf}", "queue", (double)queued_us / 1000);
    json_object_update_missing(timings, json_object_get(result->details, "timings_ms"));
    json_object_set_new(result->details, "timings_ms", timings);
}

void compile_name_crash(Result *result, const char *node) {
    g_autofree char *random = g_uuid_string_random();
    g_autofree char *id = g_strjoin(".", node, random, NULL);
    Crash crash = result_crash(result);
    crash.id = id;
    result_set_crash(result, &crash);
}

static void move_output_to_heap(Result *result) {
    g_autoptr(Blob) output = result->output;
    result->output = output ? blob_copy(blob_bytes(output), blob_size(output)) : blob_copy("", 0);
}

Result *compile_run(const Task *task, int64_t queued_us, int cancel_fd, Problem **problem) {
    const Settings *limits = task->owner.limits;
    int64_t cpu_us = 0;
    JobOrder order = {.cpu_us = &cpu_us,
                      .request = task->request,
                      .module = task->module,
                      .libraries = &task->libraries,
                      .output_limit = (size_t)limits->max_output_size,
                      .cancel_fd = cancel_fd};
    Result *result =
        task->call ? cuda_call_run(task->call, &order, problem) : worker_run(task->worker, &order, problem);
    usage_add(&task->owner, task->id.space, USAGE_JOBS, 1);
    usage_add(&task->owner, task->id.space, USAGE_CPU_US, cpu_us);
    if (!result)
        return NULL;
    add_queue_time(result, queued_us);
    if (status_is_failure(result->status))
        compile_name_crash(result, limits->node);
    if (result->status == STATUS_OK &&
        (!result->output || blob_size(result->output) <= LARGEST_COPIED_OUTPUT))
        move_output_to_heap(result);
    return result;
}

Entry *compile_store(const Compiler *compiler, const Task *task, Result *result) {
    bool uses_cache = task->request->cache != CACHE_BYPASS;
    g_autoptr(Blob) trace = g_steal_pointer(&result->trace);
    if (trace && uses_cache)
        traces_put(compiler->cache, &task->id, trace);
    g_autoptr(Entry) entry = task_entry(task, result);
    if (result_failed_in_interpreter(result))
        return g_steal_pointer(&entry);
    if (status_is_failure(result->status))
        return crash_store_add(compiler->crashes, entry, task->request, task->module, CRASH_OCCURRED);
    if (uses_cache)
        cache_put(compiler->cache, entry);
    return g_steal_pointer(&entry);
}
