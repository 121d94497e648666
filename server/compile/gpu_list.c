#include "server/compile/gpu_list.h"

#include "server/jobs/ptx_text.h"

#define EXAMPLES "give names such as gfx90a,gfx942 or sm_80,sm_90,compute_90"

void gpu_list_clear(GpuList *list) {
    for (size_t i = 0; i < list->count; i++) {
        g_free(list->items[i].name);
        g_free(list->items[i].cpu);
    }
}

static Problem *add_gpu(GpuList *list, const char *name) {
    if (list->count == MOST_GPUS)
        return problem_in_field("invalid_value", "cpu", "cpu names more than %d GPUs", MOST_GPUS);
    bool is_virtual = g_str_has_prefix(name, "compute_"), is_amd = g_str_has_prefix(name, "gfx");
    Gpu *gpu = &list->items[list->count++];
    *gpu = (Gpu){.name = g_strdup(name),
                 .cpu = is_virtual ? g_strconcat("sm_", name + strlen("compute_"), NULL) : g_strdup(name),
                 .emit = is_amd       ? EMIT_HSACO
                         : is_virtual ? EMIT_PTX
                                      : EMIT_CUBIN};
    if (!is_amd && !ptx_text_is_gpu(gpu->cpu))
        return problem_with_hint(
            problem_in_field("unknown_cpu", "cpu", "a fat binary cannot hold code for '%s'", name),
            g_strdup(EXAMPLES));
    if (is_amd != (list->items[0].emit == EMIT_HSACO))
        return problem_in_field("invalid_value", "cpu", "one fat binary cannot hold code for both %s and %s",
                                list->items[0].name, name);
    for (const Gpu *earlier = list->items; earlier < gpu; earlier++)
        if (g_str_equal(earlier->name, name))
            return problem_in_field("invalid_value", "cpu", "cpu names %s twice", name);
    list->needs[CUDA_PTXAS] |= gpu->emit == EMIT_CUBIN;
    list->needs[CUDA_FATBINARY] = !is_amd;
    return NULL;
}

Problem *gpu_list_read(const Request *request, GpuList *list) {
    if (request->emit == EMIT_CUBIN) {
        list->items[list->count++] = (Gpu){.cpu = g_strdup(request->cpu), .emit = EMIT_CUBIN};
        list->needs[CUDA_PTXAS] = true;
        bool is_list = request->cpu && strchr(request->cpu, ',');
        return is_list ? problem_with_hint(problem_in_field("invalid_value", "cpu", "a cubin is for one GPU"),
                                           g_strdup("emit fatbin for several"))
                       : NULL;
    }
    if (!request->cpu)
        return problem_with_hint(problem_in_field("missing_cpu", "cpu", "a fat binary needs its GPUs in cpu"),
                                 g_strdup(EXAMPLES));
    g_auto(GStrv) names = g_strsplit(request->cpu, ",", -1);
    Problem *problem = NULL;
    for (char **name = names; *name && !problem; name++)
        problem = add_gpu(list, g_strchug(*name));
    return problem;
}
