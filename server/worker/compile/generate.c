#include "server/worker/compile/generate.h"

#include "passes/llvm_features.h"
#include "server/worker/compile/optimize.h"
#include "server/worker/compile/primed.h"
#include "server/worker/gpu/loadable.h"
#include "server/worker/gpu/makers.h"
#include "server/worker/gpu/ptx_version.h"
#include "server/worker/gpu/resources.h"
#include "server/worker/gpu/retarget.h"
#include "server/worker/report/events.h"
#include "server/worker/report/failure.h"

static bool prints_mir(const Compilation *c) {
    return c->flags.run_passes || c->flags.machine_passes || ext_codegen_stops_early();
}

static void refuse_with_mir(bool is_given, const char *field) {
    if (is_given)
        events_refuse(problem_in_field("invalid_value", field, "%s does not work with MIR", field));
}

static void check_mir_request(const Compilation *c) {
    const Request *request = c->request;
    refuse_with_mir(request->with, "with");
    refuse_with_mir(request->link, "link");
    refuse_with_mir(request->retarget, "retarget");
    refuse_with_mir(request->data_layout, "data_layout");
    refuse_with_mir(request->aa_pipeline, "aa_pipeline");
    if (request->passes && !LLC_HAS_NEW_PASS_MANAGER)
        events_refuse(
            problem_with_hint(problem_in_field("invalid_value", "passes", "the llc of LLVM %d has no -passes",
                                               LLVM_VERSION_MAJOR),
                              g_strdup("put -run-pass=NAME in llvm_args")));
    if (request->emit == EMIT_BITCODE || (request->emit == EMIT_IR && !prints_mir(c)))
        events_refuse(problem_with_hint(
            problem_in_field("invalid_value", "emit", "MIR cannot become %s", emit_names[request->emit]),
            g_strdup("emit asm or obj; to get MIR, give passes, or -run-pass or -stop-after in llvm_args")));
}

void generate_check_request(const Compilation *c) {
    const Request *request = c->request;
    if (c->tools.reads_mir)
        check_mir_request(c);
    else if (c->flags.run_passes || c->flags.machine_passes)
        events_end_in_error("llc -stop-after=PASS turns IR into MIR", "%s is for .mir file only.",
                            c->flags.run_passes ? "run-pass" : "-passes");
    if (request->drop_in && request->verify_each && !c->tools.runs_opt && !LLC_VERIFIES_AFTER_PASSES)
        events_refuse(problem_in_field("unknown_option", "verify_each",
                                       "the llc of LLVM %d has no -verify-each", LLVM_VERSION_MAJOR));
    if (request->trace && (c->flags.machine_passes || c->flags.llc_enable_new_pm))
        events_refuse(problem_in_field("invalid_value", "trace",
                                       "a trace does not work with llc's new pass manager; use -run-pass"));
    if (c->tools.reads_mir && (request->emit == EMIT_PTX || request->emit == EMIT_HSACO) && prints_mir(c))
        events_refuse(problem_in_field("invalid_value", "emit", "these passes print MIR, which is no %s",
                                       emit_names[request->emit]));
    if (request->plugins && !c->tools.runs_opt && !LLC_LOADS_PLUGINS)
        events_refuse(problem_with_hint(problem_in_field("invalid_value", "plugins",
                                                         "the llc of LLVM %d takes no pass plugins",
                                                         LLVM_VERSION_MAJOR),
                                        g_strdup("give passes, so that opt runs")));
    optimize_check_depth("passes", c->flags.machine_passes);
}

/* LLVM reads options such as -stop-after only as it builds the pipeline, and aborts on a bad one. */
static Problem *blame_options(FailureKind kind, const char *message) {
    bool blames_option = kind == FAILURE_FATAL_ERROR &&
                         g_regex_match_simple("pass is not registered|pass instance specifier|specified!|"
                                              "Cannot stop compilation after|dwo only supported",
                                              message, G_REGEX_RAW, 0);
    return blames_option ? problem_in_field("invalid_value", "llvm_args",
                                            "the options for code generation are not valid: %s", message)
                         : NULL;
}

static ExtCodegen *new_generator(const Compilation *c, const ExtCodegenOrder *order) {
    const char *fault = NULL;
    FailureExcuse *before = c->request->drop_in ? NULL : failure_excuse_with(blame_options);
    ExtCodegen *generator = ext_codegen_create(order, &fault);
    if (!c->request->drop_in)
        failure_excuse_with(before);
    if (fault)
        events_end_in_error(NULL, "%s", fault);
    if (!generator)
        events_end_in_error(NULL, "the target %s cannot emit %s",
                            LLVMGetTargetName(LLVMGetTargetMachineTarget(order->machine)),
                            emit_names[c->request->emit]);
    return generator;
}

static ExtCodegen *generator_for(const Compilation *c, const ExtCodegenOrder *order) {
    const char *target = LLVMGetTargetName(LLVMGetTargetMachineTarget(order->machine));
    if (order->type == LLVMObjectFile && g_str_has_prefix(target, "nvptx"))
        events_end_in_error("emit ptx, and give that to ptxas or the CUDA driver",
                            "NVPTX has no object files");
    /* A trace puts passes of its own among LLVM's. */
    ExtCodegen *generator = c->request->trace ? NULL : primed_codegen(order->machine, c->module, order->type);
    return generator ? generator : new_generator(c, order);
}

static ExtBytes make_loadable(const Compilation *c, ExtBytes code) {
    ptx_version_check(c->request, code);
    if (c->request->emit == EMIT_PTX)
        return loadable_finish_ptx(c->request, c->module, code);
    if (c->request->emit != EMIT_HSACO)
        return code;
    events_enter_stage(STAGE_OUTPUT);
    return loadable_link_code_object(c->module, code);
}

LLVMTargetMachineRef generate_apply_flags(Compilation *c, LLVMModuleRef module) {
    LLVMTargetMachineRef machine = target_machine_for_codegen(&c->machines, LLVMGetTarget(module));
    LLVMSetDataLayout(module, ext_machine_layout(machine));
    if (!compilation_keeps_attributes(c))
        ext_module_apply_flags(module, true);
    return machine;
}

ExtBytes generate_code(Compilation *c) {
    const Request *request = c->request;
    events_enter_stage(STAGE_CODEGEN);
    LLVMTargetMachineRef machine = generate_apply_flags(c, c->module);
    if (primed_owns(machine))
        events_note_priming();

    if (request->emit == EMIT_PTX && !c->mir)
        loadable_prepare_ptx(c->module);
    bool wants_object = request->emit == EMIT_OBJ || request->emit == EMIT_HSACO;
    bool reports_resources =
        device_kind(LLVMGetTarget(c->module)) == DEVICE_AMDGPU && !request->drop_in && !prints_mir(c);
    if (reports_resources)
        resources_watch(c->module);
    const ExtCodegenOrder order = {machine, c->module, wants_object ? LLVMObjectFile : LLVMAssemblyFile,
                                   &c->flags, request->verify_each};
    ExtBytes output;
    if (!c->tools.runs_opt && ext_plugins_generate_code(&order, &output))
        return output;
    ExtCodegen *generator = generator_for(c, &order);
    if (c->flags.print_pipeline_passes && (c->flags.machine_passes || c->flags.llc_enable_new_pm)) {
        events_print_line(ext_codegen_expand(generator));
        return (ExtBytes){"", 0};
    }
    /* Faults in the functions of MIR are faults of the input. */
    events_enter_stage(c->mir ? STAGE_PARSE : STAGE_CODEGEN);
    if (c->mir && !ext_codegen_read_mir(generator, c->module, c->mir))
        events_stop_after_errors();
    events_enter_stage(STAGE_CODEGEN);
    retarget_watch_codegen();
    output = ext_codegen_run(generator, c->module);
    events_stop_after_errors();
    if (reports_resources)
        resources_report(c->module, output, wants_object);
    return request->emit == EMIT_NONE ? (ExtBytes){"", 0} : make_loadable(c, output);
}
