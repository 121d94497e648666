/* How a trace watches LLVM's pass managers and reads what they change, in C++. */
#pragma once

#include "server/worker/ext/ext.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const char *pass, *function;   /* `function` is empty for a module pass */
    const LLVMValueRef *functions; /* those that it works on, unless it is on the whole module */
    size_t function_count;
    bool is_on_module;
    bool claims_change; /* false proves nothing: some passes do not say, and some are wrong */
} ExtPassRun;

typedef struct {
    void (*on_pipeline_start)(void);
    /* `enclosing_pass` may be NULL. Code generation announces only module passes. The end of a walk over the
     * module's functions is announced too, as the start of a nameless module pass that never ends. */
    void (*on_pass_start)(const ExtPassRun *run, const char *enclosing_pass);
    void (*on_pass_end)(const ExtPassRun *run);
} ExtTracer;

/* For the pipelines and the code generation that follow. Managers and adaptors do not count as passes. */
void ext_trace_start(LLVMModuleRef module, const ExtTracer *tracer);

/* The function, variable, alias or ifunc of that name, or NULL. */
LLVMValueRef ext_trace_find_global(LLVMModuleRef module, const char *name);

/* Visits, once each, the globals that a function's instructions name. */
void ext_trace_each_mention(LLVMValueRef function, void (*visit)(void *user, LLVMValueRef global),
                            void *user);

/* Must precede the next two. It numbers the module afresh only if an unnamed global has no number. */
void ext_trace_number_module(LLVMModuleRef module);

/* A global's IR, or a function's machine code once it has that. The text lasts until the next call. */
ExtBytes ext_trace_print_global(LLVMValueRef global);

/* The module's target, assembly and named metadata. */
ExtBytes ext_trace_print_heading(LLVMModuleRef module);

/* For use outside a trace: it numbers the module when that is needed. */
ExtBytes ext_trace_print_function(LLVMValueRef function);

/* A quick hash of a global's text. 0 once a function's machine code has been emitted and freed. */
uint64_t ext_trace_fingerprint(LLVMValueRef global);

#ifdef __cplusplus
}
#endif
