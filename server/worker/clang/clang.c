#include "server/worker/clang/clang.h"

#include "server/worker/clang/back_end.h"
#include "server/worker/compile/file_faults.h"
#include "server/worker/compile/input.h"
#include "server/worker/compile/options.h"
#include "server/worker/plugins/plugins.h"
#include "server/worker/process/sandbox.h"
#include "server/worker/report/events.h"
#include "server/worker/report/failure.h"

const void *clang_library_code(void) {
    return ext_clang_library_code();
}

static void on_diagnostic(const ExtDiagnostic *diagnostic) {
    events_diagnose(diagnostic, file_faults_hint(diagnostic->message));
}

static const char *field_for(const char *flag) {
    return g_str_equal(flag, "-mllvm")          ? "llvm_args"
           : g_str_equal(flag, "-fpass-plugin") ? "plugins"
           : g_str_equal(flag, "-Rpass")        ? "remarks"
                                                : NULL;
}

static ExtClang *set_up(const Request *request, ExtClangFacts *facts) {
    const char *fault = NULL;
    ExtClang *clang = ext_clang_create(request->cc1, on_diagnostic, facts, &fault);
    if (!clang)
        events_refuse(problem_in_field("invalid_value", "cc1", "cc1 is not valid: %s", fault));
    const char *flag = facts->unsupported, *field = flag ? field_for(flag) : NULL;
    if (flag)
        events_refuse(
            problem_with_hint(problem_in_field("forbidden_option", "cc1", "%s does not belong in cc1", flag),
                              field ? g_strdup_printf("use the field %s", field) : NULL));
    for (const Plugin *plugin = plugins_all(); plugin->file; plugin++)
        ext_clang_add_plugin(clang, plugin->path);
    return clang;
}

static LLVMModuleRef read_module(const Request *request, ExtBytes input, bool is_thin) {
    const char *name = request_module_name(request);
    LLVMContextRef context =
        input_new_context((ExtContextOptions){.uniques_debug_types = is_thin}, request->remarks);
    LLVMModuleRef thin = is_thin ? ext_clang_read_thin(context, input, name) : NULL;
    return thin ? thin : input_read_as_it_is(context, input, name, true);
}

static ExtClangOutput output_for(Emit emit) {
    return emit == EMIT_OBJ   ? EXT_CLANG_OBJECT
           : emit == EMIT_ASM ? EXT_CLANG_ASSEMBLY
           : emit == EMIT_IR  ? EXT_CLANG_TEXT
                              : EXT_CLANG_BITCODE;
}

ExtBytes clang_compile(const Request *request, ExtBytes input) {
    if (!sandbox_has_files())
        events_refuse(problem_in_field("forbidden_option", "cc1",
                                       "cc1 could read or write files, and this server has no sandbox"));
    plugins_load(request);
    file_faults_watch(request);
    options_apply(request, &(StockTools){.runs_clang = true});
    ExtClangFacts facts;
    ExtClang *clang = set_up(request, &facts);

    LLVMModuleRef module = read_module(request, input, facts.is_thin);
    bool knows_counter = !facts.follows_front_end || ext_name_counter_resume(module);
    events_enter_stage(STAGE_LINK);
    const char *fault = ext_clang_prepare(clang, module);
    if (fault)
        events_end_in_error(NULL, "%s", fault);

    events_enter_stage(facts.runs_passes || facts.is_thin ? STAGE_PASSES : STAGE_CODEGEN);
    failure_infer_codegen();
    ExtBytes output = ext_clang_run(clang, module, output_for(request->emit));
    events_stop_after_errors();
    if (!output.size)
        events_end_in_error(NULL, "clang's back end gave up; its reason is on stderr");
    if (!knows_counter && !facts.runs_passes && ext_name_counter_advance(module) > 1)
        events_say(LLVMDSNote, NULL, NULL,
                   "code generation numbered a symbol, which clang may number otherwise");
    plugins_finish();
    return request->emit == EMIT_NONE ? (ExtBytes){"", 0} : output;
}
