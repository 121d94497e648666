#include "server/worker/gpu/ptx_memory.h"

#include "passes/call_graph.h"
#include "passes/kernels.h"
#include "server/worker/gpu/makers.h"
#include "server/worker/report/events.h"

#include <llvm-c/Target.h>

enum { KIB = 1024, MOST_CONSTANT_BYTES = 64 * KIB, FIRST_WITH_LESS_SHARED = 120 };

/* Only code for exactly one GPU, such as sm_90a, may have more than 48 KiB. */
static uint64_t most_shared_bytes(const char *cpu) {
    if (!g_str_has_suffix(cpu, "a"))
        return 48ULL * KIB;
    return (device_nvidia_model(cpu) < FIRST_WITH_LESS_SHARED ? 227ULL : 99ULL) * KIB;
}

/* ptxas counts all that LLVM writes, used or not. */
static bool is_kept(LLVMValueRef variable) {
    return LLVMGetLinkage(variable) != LLVMPrivateLinkage || ext_global_is_used(variable);
}

/* Padding is left out, so that nothing is refused that would fit. `among` may be NULL for all that is kept.
 */
static uint64_t bytes_in(LLVMModuleRef module, unsigned space, GHashTable *among) {
    uint64_t bytes = 0;
    for (LLVMValueRef variable = LLVMGetFirstGlobal(module); variable; variable = LLVMGetNextGlobal(variable))
        if (!LLVMIsDeclaration(variable) && LLVMGetPointerAddressSpace(LLVMTypeOf(variable)) == space &&
            (among ? g_hash_table_contains(among, variable) : is_kept(variable)))
            bytes += MIN(LLVMABISizeOfType(LLVMGetModuleDataLayout(module), LLVMGlobalGetValueType(variable)),
                         G_MAXUINT64 - bytes);
    return bytes;
}

static void report_excess(const char *kernel, const char *kind, uint64_t bytes, uint64_t most,
                          const char *hint) {
    if (bytes > most)
        events_say(LLVMDSError, kernel, hint,
                   "the %s has %" G_GUINT64_FORMAT " bytes of %s memory, and the limit is %" G_GUINT64_FORMAT,
                   kernel ? "kernel" : "module", bytes, kind, most);
}

void ptx_memory_report(LLVMModuleRef module) {
    report_excess(NULL, "constant", bytes_in(module, GPU_CONSTANT_SPACE, NULL), MOST_CONSTANT_BYTES,
                  "move large tables to global memory");
    uint64_t most = most_shared_bytes(ext_option_cpu());
    if (bytes_in(module, GPU_SHARED_SPACE, NULL) <= most)
        return;
    FOR_EACH_FUNCTION (function, module) {
        if (LLVMIsDeclaration(function) || !function_is_kernel(function))
            continue;
        g_autoptr(GHashTable) mentioned = g_hash_table_new(NULL, NULL);
        call_graph_add_mentioned(mentioned, function);
        report_excess(ir_name(function), "static shared", bytes_in(module, GPU_SHARED_SPACE, mentioned), most,
                      "declare the array external, and give its size when the kernel is launched");
    }
}
