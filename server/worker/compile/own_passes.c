#include "server/worker/compile/own_passes.h"

#include "passes/ir.h"
#include "passes/registry.h"
#include "server/worker/process/symbols.h"
#include "server/worker/report/events.h"
#include "server/worker/report/failure.h"
#include "server/worker/trace/tracing.h"

static ExtPipeline *running_pipeline;

static void diagnose(LLVMDiagnosticSeverity severity, LLVMValueRef where, const char *message,
                     const char *hint) {
    ExtDiagnostic diagnostic = {.severity = severity, .message = message};
    g_autofree char *file = NULL;
    if (where) {
        bool is_instruction = LLVMIsAInstruction(where);
        LLVMValueRef function = is_instruction ? ir_function_of(where) : where;
        unsigned file_length = 0;
        const char *file_name = LLVMGetDebugLocFilename(where, &file_length);
        diagnostic.file = file = g_strndup(file_name, file_length);
        diagnostic.function = ir_name(function);
        diagnostic.line = LLVMGetDebugLocLine(where);
        diagnostic.column = is_instruction ? LLVMGetDebugLocColumn(where) : 0;
    }
    events_diagnose(&diagnostic, hint);
}

static void run_llvm_passes(LLVMValueRef function, const char *text) {
    const char *fault = ext_pipeline_run_on_function(running_pipeline, function, text);
    if (fault)
        failure_report(FAILURE_FATAL_ERROR, fault);
}

static char *print_function(LLVMValueRef function) {
    ExtBytes text = ext_trace_print_function(function);
    return g_strndup(text.bytes, text.size);
}

static PassHost host = {.diagnose = diagnose,
                        .run_llvm_passes = run_llvm_passes,
                        .copy_debug_records = ext_debug_records_copy,
                        .map_debug_values = ext_debug_values_map,
                        .print_function = print_function,
                        .demangle = symbols_demangle};

static const void *instantiate(const void *pass, const char *parameters) {
    PassRun *run = g_new(PassRun, 1);
    *run = (PassRun){.pass = pass, .host = &host};
    const char *fault = pass_parse_arguments(run, parameters);
    if (fault)
        events_end_in_error(NULL, "%s", fault);
    return run;
}

static bool run_instance(const void *instance, LLVMModuleRef module, LLVMValueRef function) {
    const PassRun *run = instance;
    return function ? run->pass->run_on_function(run, function) : run->pass->run_on_module(run, module);
}

void own_passes_register(ExtPipeline *pipeline, json_t *reports) {
    running_pipeline = pipeline;
    host.reports = reports;
    for (const Pass *const *pass = pass_registry; *pass; pass++)
        ext_pipeline_add_pass(pipeline, &(ExtPass){.name = (*pass)->name,
                                                   .is_function_pass = (*pass)->run_on_function != NULL,
                                                   .definition = *pass,
                                                   .instantiate = instantiate,
                                                   .run = run_instance});
}
