/* instrument-entry: every function calls a hook with its name, or bumps a counter, when it is entered.
 *
 * All that can be refused is checked before the first change. */
#include "passes/allocas.h"
#include "passes/effects.h"
#include "passes/registry.h"

#include <fnmatch.h>
#include <llvm-c/DebugInfo.h>

enum { HOOK, MATCH, COUNT };
enum { COUNTER_BYTES = 8 };

typedef struct {
    const char *triple_prefix;
    unsigned variables, constants, generic; /* address spaces */
    LLVMCallConv convention;
} GpuTarget;

static const GpuTarget gpu_targets[] = {
    {"amdgcn", 1, 4, 0, LLVMCCallConv},
    {"nvptx", 1, 1, 0, LLVMCCallConv},
    {"spir", 1, 1, 4, LLVMSPIRFUNCCallConv},
};

typedef struct {
    const PassRun *run;
    LLVMModuleRef module;
    LLVMContextRef context;
    LLVMBuilderRef builder;
    const CallGraph *graph;
    const GpuTarget *gpu;  /* NULL for a CPU */
    const char *hook_name; /* NULL when counting */
    LLVMValueRef hook;     /* NULL while the module lacks it */
    const char *mark;      /* the attribute that keeps a second run from doubling the first */
} Instrumenter;

static const GpuTarget *gpu_target_of(LLVMModuleRef module) {
    for (size_t i = 0; i < G_N_ELEMENTS(gpu_targets); i++)
        if (g_str_has_prefix(LLVMGetTarget(module), gpu_targets[i].triple_prefix))
            return &gpu_targets[i];
    return NULL;
}

static LLVMValueRef find_global(LLVMModuleRef module, const char *name) {
    LLVMValueRef found = LLVMGetNamedFunction(module, name);
    found = found ? found : LLVMGetNamedGlobal(module, name);
    found = found ? found : LLVMGetNamedGlobalAlias(module, name, strlen(name));
    return found ? found : LLVMGetNamedGlobalIFunc(module, name, strlen(name));
}

/* ---- The hook ---- */

/* The type of the hook's parameter, or NULL if it is not void(ptr). */
static LLVMTypeRef name_type_of(LLVMValueRef hook) {
    LLVMTypeRef type = LLVMGlobalGetValueType(hook), parameter = NULL;
    if (LLVMGetTypeKind(type) != LLVMFunctionTypeKind || LLVMCountParamTypes(type) != 1 ||
        LLVMIsFunctionVarArg(type) || LLVMGetTypeKind(LLVMGetReturnType(type)) != LLVMVoidTypeKind)
        return NULL;
    LLVMGetParamTypes(type, &parameter);
    return LLVMGetTypeKind(parameter) == LLVMPointerTypeKind ? parameter : NULL;
}

static bool is_callable(unsigned convention) {
    enum { AMDGPU_CS_CHAIN = 104, AMDGPU_CS_CHAIN_PRESERVE = 105 };
    static const unsigned entry_points[] = {
        LLVMPTXKernelCallConv,   LLVMSPIRKERNELCallConv, LLVMAMDGPUKERNELCallConv, LLVMAMDGPUVSCallConv,
        LLVMAMDGPUGSCallConv,    LLVMAMDGPUPSCallConv,   LLVMAMDGPUCSCallConv,     LLVMAMDGPUHSCallConv,
        LLVMAMDGPULSCallConv,    LLVMAMDGPUESCallConv,   LLVMX86INTRCallConv,      AMDGPU_CS_CHAIN,
        AMDGPU_CS_CHAIN_PRESERVE};
    for (size_t i = 0; i < G_N_ELEMENTS(entry_points); i++)
        if (convention == entry_points[i])
            return false;
    return true;
}

static bool uses_convergence_tokens(LLVMModuleRef module) {
    return LLVMGetNamedFunction(module, "llvm.experimental.convergence.entry") ||
           LLVMGetNamedFunction(module, "llvm.experimental.convergence.anchor");
}

static const char *hook_fault(const Instrumenter *self) {
    if (g_str_has_prefix(self->hook_name, "llvm."))
        return "names that start with llvm. are reserved";
    if (!self->hook)
        return NULL;
    const CallNode *node = call_graph_find(self->graph, self->hook);
    if (!node)
        return "it is not a function";
    LLVMTypeRef name_type = name_type_of(self->hook);
    if (!name_type)
        return "it must take one pointer and return void";
    if (!is_callable(LLVMGetFunctionCallConv(node->function)))
        return "it is a kernel or another entry point, which cannot be called";
    if (ir_has_attribute(node->function, "convergent") && uses_convergence_tokens(self->module))
        return "it is convergent, and the module uses convergence tokens";
    unsigned space = LLVMGetPointerAddressSpace(name_type);
    if (self->gpu && space != self->gpu->generic && space != self->gpu->variables &&
        space != self->gpu->constants)
        return "its parameter must point to generic, global or constant memory";
    return NULL;
}

static void add_callee(GHashTable *set, GPtrArray *list, const CallNode *node) {
    if (node && g_hash_table_add(set, node->function))
        g_ptr_array_add(list, node->function);
}

/* The functions that would re-enter the hook: itself, its callees, and what they pass as callbacks. */
static GHashTable *functions_of_hook(const Instrumenter *self) {
    GHashTable *set = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) list = g_ptr_array_new();
    LLVMValueRef indirect_call = NULL;
    add_callee(set, list, self->hook ? call_graph_find(self->graph, self->hook) : NULL);
    for (guint i = 0; i < list->len; i++)
        FOR_EACH_BLOCK (block, list->pdata[i])
            FOR_EACH_INSTRUCTION (call, block) {
                if (!ir_is_call(call))
                    continue;
                for (int j = 0, count = LLVMGetNumOperands(call); j < count; j++)
                    add_callee(set, list, call_graph_find(self->graph, LLVMGetOperand(call, (unsigned)j)));
                if (call_is_indirect(self->graph, call))
                    indirect_call = call;
            }
    if (indirect_call) {
        g_hash_table_remove_all(set);
        call_graph_add_mentioned(set, self->hook);
        pass_diagnose(
            self->run, LLVMDSWarning, indirect_call,
            "the functions whose address it mentions are left alone; keep any other target out with "
            "match=GLOB",
            "the hook @%s makes an indirect call, and would call itself if the target were instrumented",
            self->hook_name);
    }
    return set;
}

static void declare_hook(Instrumenter *self) {
    LLVMTypeRef name =
        LLVMPointerType(LLVMInt8TypeInContext(self->context), self->gpu ? self->gpu->generic : 0);
    self->hook = LLVMAddFunction(self->module, self->hook_name,
                                 LLVMFunctionType(LLVMVoidTypeInContext(self->context), &name, 1, false));
    LLVMSetFunctionCallConv(self->hook, self->gpu ? self->gpu->convention : LLVMCCallConv);
}

static LLVMValueRef add_name(const Instrumenter *self, const char *name) {
    LLVMTypeRef pointer = name_type_of(self->hook);
    unsigned space = LLVMGetPointerAddressSpace(pointer);
    if (self->gpu && space == self->gpu->generic)
        space = self->gpu->constants;
    LLVMValueRef text = LLVMConstStringInContext(self->context, name, (unsigned)strlen(name), false);
    LLVMValueRef global = LLVMAddGlobalInAddressSpace(self->module, LLVMTypeOf(text), "irmill_name", space);
    LLVMSetInitializer(global, text);
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    LLVMSetUnnamedAddress(global, LLVMGlobalUnnamedAddr);
    LLVMSetAlignment(global, 1);
    return LLVMConstPointerCast(global, pointer);
}

static void add_call_attribute(LLVMValueRef call, const char *name) {
    LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                             LLVMCreateEnumAttribute(ir_context(call), ir_attribute_kind(name), 0));
}

static void build_hook_call(const Instrumenter *self, const CallNode *node) {
    LLVMValueRef name = add_name(self, node->name);
    LLVMValueRef call =
        LLVMBuildCall2(self->builder, LLVMGlobalGetValueType(self->hook), self->hook, &name, 1, "");
    const CallNode *known = call_graph_find(self->graph, self->hook);
    LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(known ? known->function : self->hook));
    add_call_attribute(call, "nounwind");
    if (ir_has_attribute(node->function, "strictfp"))
        add_call_attribute(call, "strictfp");
}

/* ---- Counters ---- */

/* An identifier in C and in PTX, and a different one for each function. */
static char *counter_name(const CallNode *node) {
    GString *name = g_string_new("irmill_count_");
    for (const char *c = node->name; *c; c++)
        if (g_ascii_isalnum(*c) || *c == '_')
            g_string_append_c(name, *c);
        else
            g_string_append_printf(name, "$%02X", (unsigned char)*c);
    return g_string_free(name, false);
}

static bool counter_is_usable(const Instrumenter *self, const CallNode *node) {
    g_autofree char *name = counter_name(node);
    LLVMValueRef taken = find_global(self->module, name);
    if (!taken ||
        (LLVMIsAGlobalVariable(taken) && !LLVMIsGlobalConstant(taken) && !LLVMIsThreadLocal(taken) &&
         LLVMGlobalGetValueType(taken) == LLVMInt64TypeInContext(self->context)))
        return true;
    pass_diagnose(self->run, LLVMDSError, node->function, "declare it as `extern uint64_t`, or rename it",
                  "instrument-entry cannot count in @%s: it is not a writable i64 that all threads share",
                  name);
    return false;
}

/* Weak, so that the copies of an inline function in many modules share one, and no optimiser drops it. */
static LLVMValueRef define_counter(const Instrumenter *self, const CallNode *node) {
    g_autofree char *name = counter_name(node);
    LLVMTypeRef type = LLVMInt64TypeInContext(self->context);
    LLVMValueRef counter = LLVMGetNamedGlobal(self->module, name);
    if (!counter)
        counter = self->gpu ? LLVMAddGlobalInAddressSpace(self->module, type, name, self->gpu->variables)
                            : LLVMAddGlobal(self->module, type, name);
    if (LLVMIsDeclaration(counter)) {
        LLVMSetInitializer(counter, LLVMConstNull(type));
        LLVMSetLinkage(counter, LLVMWeakAnyLinkage);
        LLVMSetDLLStorageClass(counter, LLVMDefaultStorageClass);
    }
    LLVMSetAlignment(counter, MAX(LLVMGetAlignment(counter), COUNTER_BYTES));
    return counter;
}

static void build_increment(const Instrumenter *self, const CallNode *node) {
    LLVMValueRef one = LLVMConstInt(LLVMInt64TypeInContext(self->context), 1, false);
    LLVMBuildAtomicRMW(self->builder, LLVMAtomicRMWBinOpAdd, define_counter(self, node), one,
                       LLVMAtomicOrderingMonotonic, false);
}

/* ---- The pass ---- */

static GPtrArray *choose_functions(const Instrumenter *self) {
    const char *glob = self->run->arguments[MATCH];
    g_autoptr(GHashTable) spared = functions_of_hook(self);
    GPtrArray *chosen = g_ptr_array_new();
    bool matched = false;
    for (guint i = 0; i < self->graph->nodes->len; i++) {
        CallNode *node = self->graph->nodes->pdata[i];
        LLVMValueRef function = node->function;
        if (LLVMIsDeclaration(function) || ir_string_attribute(function, IR_LIBRARY_MARK) ||
            (glob && fnmatch(glob, node->name, 0) != 0))
            continue;
        matched = true;
        if (LLVMGetLinkage(function) != LLVMAvailableExternallyLinkage &&
            !ir_has_attribute(function, "naked") && !ir_string_attribute(function, self->mark) &&
            !g_hash_table_contains(spared, function))
            g_ptr_array_add(chosen, node);
    }
    if (glob && !matched)
        pass_diagnose(self->run, LLVMDSWarning, NULL,
                      "the pattern must match the whole name as it is in the IR, mangled and without @",
                      "instrument-entry found no function that matches '%s'", glob);
    return chosen;
}

static void instrument(const Instrumenter *self, const CallNode *node) {
    /* Inlining the hook splits the entry block at the call, which would make any later alloca dynamic. */
    LLVMPositionBuilderBefore(self->builder, allocas_gather(self->builder, node->function));
    LLVMMetadataRef scope = LLVMGetSubprogram(node->function);
    LLVMSetCurrentDebugLocation2(
        self->builder, scope ? LLVMDIBuilderCreateDebugLocation(self->context, LLVMDISubprogramGetLine(scope),
                                                                0, scope, NULL)
                             : NULL);
    if (self->hook_name)
        build_hook_call(self, node);
    else
        build_increment(self, node);
    LLVMAddTargetDependentFunctionAttr(node->function, self->mark, "");
}

static bool instrument_module(Instrumenter *self) {
    const char *fault = self->hook_name ? hook_fault(self) : NULL;
    if (fault) {
        pass_diagnose(self->run, LLVMDSError, NULL,
                      "name a function `void NAME(const char *)` with hook=NAME",
                      "instrument-entry cannot use @%s as its hook: %s", self->hook_name, fault);
        return false;
    }
    g_autoptr(GPtrArray) chosen = choose_functions(self);
    for (guint i = 0; i < chosen->len && !self->hook_name; i++)
        if (!counter_is_usable(self, chosen->pdata[i]))
            return false;
    if (!chosen->len)
        return false;
    effects_admit(self->graph, chosen, self->hook_name ? EFFECT_CALLS_ANYTHING : EFFECT_WRITES_GLOBAL);
    if (self->hook_name && !self->hook)
        declare_hook(self);
    for (guint i = 0; i < chosen->len; i++)
        instrument(self, chosen->pdata[i]);
    return true;
}

static bool run(const PassRun *run, LLVMModuleRef module) {
    const char *hook_name = run->arguments[HOOK];
    if (hook_name && run->arguments[COUNT]) {
        pass_diagnose(run, LLVMDSError, NULL, "to have both, run the pass twice",
                      "instrument-entry takes either 'hook' or 'count'");
        return false;
    }
    if (!hook_name && !run->arguments[COUNT])
        hook_name = "irmill_enter";
    LLVMContextRef context = LLVMGetModuleContext(module);
    g_autoptr(IrBuilder) builder = LLVMCreateBuilderInContext(context);
    g_autoptr(CallGraph) graph = call_graph_new(module);
    g_autofree char *mark =
        hook_name ? g_strconcat("irmill-calls-", hook_name, NULL) : g_strdup("irmill-counted");
    return instrument_module(&(Instrumenter){.run = run,
                                             .module = module,
                                             .context = context,
                                             .builder = builder,
                                             .graph = graph,
                                             .gpu = gpu_target_of(module),
                                             .hook_name = hook_name,
                                             .hook = hook_name ? find_global(module, hook_name) : NULL,
                                             .mark = mark});
}

const Pass instrument_entry_pass = {
    .name = "instrument-entry",
    .summary = "Calls a hook with each function's name on entry, or counts the entries",
    .parameters = {[HOOK] = {.name = "hook", .value_name = "NAME"},
                   [MATCH] = {.name = "match", .value_name = "GLOB"},
                   [COUNT] = {.name = "count"}},
    .run_on_module = run,
};
