#include "passes/call_graph.h"
#include "passes/registry.h"

static bool list_functions(const PassRun *run, LLVMModuleRef module) {
    g_autoptr(CallGraph) graph = call_graph_new(module);
    json_t *functions = json_array();
    for (guint i = 0; i < graph->nodes->len; i++) {
        const CallNode *node = graph->nodes->pdata[i];
        if (LLVMIsDeclaration(node->function))
            continue;
        g_autofree char *demangled = run->host->demangle(node->name);
        json_array_append_new(functions, json_pack("{so so*}", "name", json_text(node->name), "demangled",
                                                   demangled ? json_text(demangled) : NULL));
    }
    json_object_set_new(run->host->reports, "functions", functions);
    return false;
}

const Pass list_functions_pass = {
    .name = "list-functions",
    .summary = "Reports the defined functions, with their demangled names",
    .run_on_module = list_functions,
};
