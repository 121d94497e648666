#include "server/compile/gpu_plan.h"

#include "server/compile/gpu_list.h"
#include "server/compile/ledger.h"
#include "server/compile/offload_bundle.h"

typedef enum { ROUND_LLVM, ROUND_PTXAS, ROUND_PACK, ROUND_COUNT } Round;

typedef struct {
    Plan *plan;
    GpuList gpus;
    Ledger *ledger;
    Round round;                /* whose jobs are running, or are about to be asked for */
    Blob *code[MOST_GPUS];      /* the latest output for each GPU; the ledger keeps them */
    json_t *kernels[MOST_GPUS]; /* by name; NULL unless a job has reported any */
    Blob *packed;
} Build;

static void free_build(void *data) {
    Build *build = data;
    for (size_t i = 0; i < build->gpus.count; i++)
        json_decref(build->kernels[i]);
    gpu_list_clear(&build->gpus);
    ledger_free(build->ledger);
    blob_unref(build->packed);
    g_free(build);
}

static size_t output_limit(const Build *build) {
    return (size_t)plan_task(build->plan)->owner.limits->max_output_size;
}

static bool has_job(const Gpu *gpu, Round round) {
    return round == ROUND_LLVM || (round == ROUND_PTXAS && gpu->emit == EMIT_CUBIN);
}

static Problem *ask_for_gpu(Build *build, size_t index) {
    const Task *task = plan_task(build->plan);
    const Gpu *gpu = &build->gpus.items[index];
    g_autoptr(Request) request = request_copy(task->request);
    request->emit = build->round == ROUND_LLVM && gpu->emit == EMIT_CUBIN ? EMIT_PTX : gpu->emit;
    Problem *problem = request_set_from_text(request, "cpu", gpu->cpu);
    if (problem || build->round == ROUND_LLVM)
        return problem ? problem : plan_ask(build->plan, request, task->module);
    g_autoptr(CudaCall) call =
        cuda_call_ptxas(plan_compiler(build->plan)->cuda_tools, task->tools, build->code[index]);
    plan_ask_tool(build->plan, request, call);
    return NULL;
}

static void ask_fatbinary(Build *build) {
    const Task *task = plan_task(build->plan);
    CudaImage images[MOST_GPUS];
    for (size_t i = 0; i < build->gpus.count; i++)
        images[i] =
            (CudaImage){build->gpus.items[i].cpu, build->code[i], build->gpus.items[i].emit == EMIT_PTX};
    g_autoptr(CudaCall) call =
        cuda_call_fatbinary(plan_compiler(build->plan)->cuda_tools, task->tools, images, build->gpus.count);
    plan_ask_tool(build->plan, task->request, call);
}

static void pack_for_hip(Build *build, Problem **problem) {
    OffloadImage images[MOST_GPUS];
    for (size_t i = 0; i < build->gpus.count; i++)
        images[i] = (OffloadImage){build->gpus.items[i].cpu, build->code[i]};
    build->packed = offload_bundle_pack(images, build->gpus.count, output_limit(build), problem);
}

/* False if the round has no job. */
static bool ask(Build *build, Problem **problem) {
    bool has_asked = false;
    for (size_t i = 0; i < build->gpus.count && !*problem; i++)
        if (has_job(&build->gpus.items[i], build->round)) {
            *problem = ask_for_gpu(build, i);
            has_asked = true;
        }
    if (build->round != ROUND_PACK)
        return has_asked;
    if (build->gpus.needs[CUDA_FATBINARY])
        ask_fatbinary(build);
    else if (plan_task(build->plan)->request->emit == EMIT_FATBIN)
        pack_for_hip(build, problem);
    else
        build->packed = blob_ref(build->code[0]);
    return build->gpus.needs[CUDA_FATBINARY];
}

/* list-kernels tells of a kernel in one job, and ptxas in the next. */
static void take_kernels(Build *build, size_t index, const Result *result) {
    const json_t *list = json_object_get(json_object_get(result->details, "reports"), "kernels");
    if (list && !build->kernels[index])
        build->kernels[index] = json_object();
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *told = json_array_get(list, i);
        const char *name = json_text_or_empty(told, "name");
        if (!json_object_get(build->kernels[index], name))
            json_object_set_new(build->kernels[index], name, json_pack("{ss}", "name", name));
        json_t *kernel = json_object_get(build->kernels[index], name);
        json_object_update(kernel, told);
        json_set_text(kernel, "cpu", build->gpus.items[index].name);
    }
}

static void take(Build *build, Round round, Entry *const *entries) {
    for (size_t i = 0, job = 0; i < build->gpus.count; i++)
        if (has_job(&build->gpus.items[i], round)) {
            const Result *result = entries[job]->result;
            ledger_enter(build->ledger, build->gpus.items[i].name, entries[job],
                         plan_was_hit(build->plan, job));
            take_kernels(build, i, result);
            build->code[i] = result->output;
            job++;
        }
    if (round != ROUND_PACK)
        return;
    ledger_enter(build->ledger, NULL, entries[0], plan_was_hit(build->plan, 0));
    build->packed = entries[0]->result->output ? blob_ref(entries[0]->result->output) : NULL;
}

static Result *conclude(const Build *build, Problem **problem) {
    Emit kind = plan_task(build->plan)->request->emit;
    Result *result = ledger_result(build->ledger, kind, build->packed, output_limit(build), problem);
    g_autoptr(json_t) kernels = json_array();
    for (json_t *const *own = build->kernels; own < build->kernels + build->gpus.count; own++)
        for (void *kernel = json_object_iter(*own); kernel; kernel = json_object_iter_next(*own, kernel))
            json_array_append(kernels, json_object_iter_value(kernel));
    if (result && json_array_size(kernels))
        json_object_set(json_object_get(result->details, "reports"), "kernels", kernels);
    return result;
}

static Build *start(Plan *plan, Problem **problem) {
    Build *build = g_new(Build, 1);
    *build = (Build){.plan = plan, .ledger = ledger_new(PARTS_ARE_VARIANTS)};
    plan_set_state(plan, build, free_build);
    *problem = gpu_list_read(plan_task(plan)->request, &build->gpus);
    return build;
}

Result *plan_gpus(Plan *plan, Entry *const *entries, size_t count, Problem **problem) {
    Build *build = count ? plan_state(plan) : start(plan, problem);
    if (count)
        take(build, build->round++, entries);
    for (; !*problem && ledger_is_ok(build->ledger) && build->round < ROUND_COUNT; build->round++)
        if (ask(build, problem))
            return NULL;
    return *problem ? NULL : conclude(build, problem);
}
