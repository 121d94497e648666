#include "server/worker/compile/compile.h"

#include "passes/llvm_compat.h"
#include "server/worker/compile/hints.h"
#include "server/worker/compile/options.h"
#include "server/worker/compile/own_passes.h"
#include "server/worker/compile/pass_flags.h"
#include "server/worker/compile/primed.h"
#include "server/worker/compile/target.h"
#include "server/worker/compile/verify.h"
#include "server/worker/gpu/device.h"
#include "server/worker/gpu/link.h"
#include "server/worker/gpu/loadable.h"
#include "server/worker/gpu/resources.h"
#include "server/worker/report/events.h"
#include "server/worker/report/tool_messages.h"
#include "server/worker/trace/trace.h"
#include "support/text.h"

#include <llvm-c/DebugInfo.h>

typedef struct {
    const Request *request;
    ExtToolFlags flags;
    Machines machines;
    const char *passes; /* may be NULL */
    bool runs_opt;      /* else the job is llc's alone */
    LLVMModuleRef module;
} Compilation;

static void on_diagnostic(const ExtDiagnostic *diagnostic) {
    bool is_remark = diagnostic->severity == LLVMDSRemark;
    events_diagnose(diagnostic, is_remark ? NULL : hint_for_backend_error(diagnostic->message));
    if (tool_messages_are_on() && events_stage() == STAGE_PASSES)
        events_stop_after_errors(); /* opt ends at its first */
}

static void refuse_if_faulty(const char *field, const char *fault) {
    if (fault)
        events_refuse(problem_in_field("invalid_value", field, "%s is not valid: %s", field, fault));
}

static ExtBytes without_byte_order_mark(ExtBytes input) {
    size_t skipped = text_mark_size(input.bytes, input.size);
    return (ExtBytes){input.bytes + skipped, input.size - skipped};
}

/* Into a context of its own, as each tool has. */
static void parse(Compilation *c, ExtBytes input, const char *name, bool as_opt) {
    const Request *request = c->request;
    LLVMContextRef context = LLVMContextCreate();
    const ExtContextOptions options = {
        .discards_value_names = c->flags.discard_value_names,
        .wants_hotness = c->flags.pass_remarks_with_hotness,
        .uniques_debug_types = as_opt && !c->flags.disable_debug_info_type_map}; /* llc has no such map */
    refuse_if_faulty("remarks", ext_context_configure(context, options, request->remarks, on_diagnostic));
    refuse_if_faulty("data_layout", request->data_layout ? ext_layout_fault(request->data_layout) : NULL);

    ExtDiagnostic error;
    c->module = ext_module_parse(context, input, name, as_opt ? target_layout_as_opt : target_layout_as_llc,
                                 &c->machines, &error);
    if (!c->module) {
        events_diagnose(&error, hint_for_parse_error(input, error.message));
        events_stop_after_errors();
    }
    if (LLVMGetModuleDebugMetadataVersion(c->module) != LLVMDebugMetadataVersion())
        ext_module_upgrade_debug_info(c->module);
    const char *triple = target_triple_override(request, LLVMGetTarget(c->module));
    if (triple)
        LLVMSetTarget(c->module, triple);
}

/* The bitcode reader upgrades much that the text parser does not, so only a real round trip gives what llc
 * would get from opt. */
static void pipe_to_llc(Compilation *c, ExtPipeline *pipeline) {
    events_enter_stage(STAGE_CODEGEN);
    parse(c, ext_pipeline_write_bitcode(pipeline), REQUEST_DEFAULT_NAME, false);
    target_settle(&c->machines, c->module, false);
    if (c->request->trace)
        trace_follow(c->module);
}

/* opt lists its own verifier and writer too. */
static noreturn void end_with_pipeline_text(const Compilation *c, const char *expanded) {
    bool verifies = !c->flags.disable_verify;
    Emit emit = c->request->emit;
    const char *const parts[] = {verifies && OPT_VERIFIES_IN_PIPELINE ? "verify" : "", expanded,
                                 verifies ? "verify" : "",
                                 emit == EMIT_IR        ? "print"
                                 : emit == EMIT_BITCODE ? "BitcodeWriterPass"
                                                        : ""};
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (*parts[i])
            g_string_append_printf(line, "%s%s", line->len ? "," : "", parts[i]);
    g_string_append_c(line, '\n');
    io_write_all(JOB_STDOUT, line->str, line->len);
    events_end_with_output((ExtBytes){"", 0}, 0);
}

/* opt and llc write their flags into each function, over its own features. clang does not. */
static bool keeps_attributes(const Compilation *c) {
    return c->passes && g_pattern_match_simple("*clang<*;keep-attributes*", c->passes);
}

static LLVMTargetMachineRef prepare_for_passes(Compilation *c) {
    events_enter_stage(STAGE_PASSES);
    LLVMTargetMachineRef machine = target_machine_for_passes(&c->machines, LLVMGetTarget(c->module));
    if (primed_owns(machine))
        events_note_priming();
    if (!keeps_attributes(c))
        ext_module_apply_flags(c->module, ext_triple_arch(LLVMGetTarget(c->module)) == EXT_ARCH_KNOWN);
    return machine;
}

static ExtBytes run_legacy_passes(Compilation *c) {
    Emit emit = c->request->emit;
    ExtWriter writer = emit == EMIT_IR        ? EXT_WRITE_TEXT
                       : emit == EMIT_BITCODE ? EXT_WRITE_BITCODE
                                              : EXT_WRITE_NOTHING;
    return ext_legacy_run(c->module, prepare_for_passes(c), &c->flags, c->request->verify_each, writer);
}

/* LLVM parses a pipeline by recursion. */
static void refuse_if_too_deep(const char *field, const char *pipeline) {
    enum { DEEPEST = 256 };
    for (int depth = 0; pipeline && *pipeline; pipeline++) {
        depth += (*pipeline == '(') - (*pipeline == ')' && depth > 0);
        if (depth > DEEPEST)
            events_refuse(problem_in_field("invalid_value", field,
                                           "%s has a pipeline that is nested more than %d deep", field,
                                           DEEPEST));
    }
}

static void extend_default_pipelines(ExtPipeline *pipeline, char *const *extensions) {
    for (; extensions && *extensions; extensions++) {
        g_autofree char *point = g_strndup(*extensions, strcspn(*extensions, "="));
        g_autofree char *option = g_strconcat("-" EXTENSION_PREFIX, point, NULL);
        refuse_if_too_deep("llvm_args", *extensions);
        const char *fault = ext_pipeline_extend(pipeline, point, *extensions + strlen(point) + 1);
        if (fault)
            events_refuse(
                problem_in_field("invalid_value", "llvm_args", "%s is not valid: %s", option, fault));
    }
}

static void add_passes(ExtPipeline *pipeline, const char *text) {
    const char *fault = text ? ext_pipeline_parse(pipeline, text) : NULL;
    if (fault)
        events_end_in_error(hint_for_pipeline_error(fault), "%s", fault);
}

static ExtPipeline *run_passes(Compilation *c) {
    const Request *request = c->request;
    LLVMTargetMachineRef machine = prepare_for_passes(c);
    ExtPipeline *pipeline = ext_pipeline_create(c->module, machine, &c->flags, request->verify_each);
    const char *analyses = c->flags.pass_flags ? pass_flags_alias_analyses(&c->flags) : request->aa_pipeline;
    const char *fault = ext_pipeline_choose_alias_analyses(pipeline, analyses ? analyses : "default");
    if (fault)
        events_end_in_error(NULL, "%s", fault);
    own_passes_register(pipeline, events_reports());
    extend_default_pipelines(pipeline, c->flags.extensions);
    bool debugifies = c->flags.enable_debugify && !c->flags.debugify_each;
    add_passes(pipeline, debugifies ? "debugify" : NULL);
    refuse_if_too_deep("passes", c->passes);
    add_passes(pipeline, c->passes);
    pass_flags_translate(&c->flags, pipeline);
    add_passes(pipeline, debugifies ? "check-debugify" : NULL);
    if (c->flags.print_pipeline_passes)
        end_with_pipeline_text(c, ext_pipeline_expand(pipeline));
    if (!c->passes && !c->flags.pass_flags && !debugifies)
        return pipeline;
    ext_pipeline_run(pipeline);
    events_stop_after_errors();
    if (!c->flags.disable_verify)
        verify_output(c->module);
    return pipeline;
}

static ExtBytes generate_code(Compilation *c) {
    events_enter_stage(STAGE_CODEGEN);
    LLVMTargetMachineRef machine = target_machine_for_codegen(&c->machines, LLVMGetTarget(c->module));
    LLVMSetDataLayout(c->module, ext_machine_layout(machine));
    if (primed_owns(machine))
        events_note_priming();
    if (!keeps_attributes(c))
        ext_module_apply_flags(c->module, true);

    const char *target = LLVMGetTargetName(LLVMGetTargetMachineTarget(machine));
    bool wants_object = !emit_is_text(c->request->emit);
    if (wants_object && g_str_has_prefix(target, "nvptx"))
        events_end_in_error("emit ptx, and give that to ptxas or the CUDA driver",
                            "NVPTX has no object files");
    bool reports_resources = device_kind(LLVMGetTarget(c->module)) == DEVICE_AMDGPU && !c->request->drop_in;
    if (reports_resources)
        resources_watch(c->module);
    LLVMCodeGenFileType type = wants_object ? LLVMObjectFile : LLVMAssemblyFile;
    /* A trace puts passes of its own among LLVM's. */
    ExtCodegen *generator = c->request->trace ? NULL : primed_codegen(machine, c->module, type);
    if (!generator)
        generator = ext_codegen_create(machine, c->module, type, &c->flags);
    if (!generator)
        events_end_in_error(NULL, "the target %s cannot emit %s", target, emit_names[c->request->emit]);
    ExtBytes output = ext_codegen_run(generator, c->module);
    events_stop_after_errors();
    if (reports_resources)
        resources_report(c->module, output, wants_object);
    return output;
}

static ExtBytes finish_code(const Compilation *c, ExtBytes code) {
    device_check_ptx_version(c->request, code);
    if (c->request->emit == EMIT_PTX)
        loadable_check_ptx(c->module, code);
    if (c->request->emit != EMIT_HSACO)
        return code;
    events_enter_stage(STAGE_OUTPUT);
    return loadable_link_code_object(c->module, code);
}

/* Libraries hold code for other GPUs behind constant conditions, which a back end cannot even compile. */
static const char *passes_for(const Request *request) {
    bool must_fold = !request->passes && request->link && emit_runs_codegen(request->emit);
    return must_fold ? REQUEST_PASSES_AFTER_LINKING : request->passes;
}

ExtBytes compile(const Request *request, ExtBytes input, const ExtBytes libraries[LIBRARY_FILE_COUNT]) {
    Compilation c = {.request = request,
                     .flags = options_apply(request),
                     .machines = {.request = request, .flags = &c.flags},
                     .passes = passes_for(request),
                     .runs_opt = passes_for(request) || request->data_layout || request->aa_pipeline ||
                                 !emit_runs_codegen(request->emit)};
    if (request->drop_in)
        tool_messages_turn_on(!emit_runs_codegen(request->emit));
    bool is_legacy = pass_flags_choose_legacy_manager(request, &c.flags);
    input = without_byte_order_mark(input);
    parse(&c, input, request_module_name(request), c.runs_opt);
    events_enter_stage(STAGE_VERIFY);
    verify_input(c.module, input, request_module_name(request), &c.flags);

    bool options_changed = device_settle(request, c.module);
    if (request->link) {
        events_enter_stage(STAGE_LINK);
        link_libraries(request, c.module, libraries);
    }
    target_settle(&c.machines, c.module, options_changed);
    if (request->trace)
        trace_start(c.module);
    if (is_legacy)
        return run_legacy_passes(&c);
    ExtPipeline *pipeline = c.runs_opt ? run_passes(&c) : NULL;
    /* clang hands its module straight to the code generator. */
    if (pipeline && emit_runs_codegen(request->emit) && !(c.passes && g_str_has_prefix(c.passes, "clang<")))
        pipe_to_llc(&c, pipeline);
    if (emit_runs_codegen(request->emit))
        return finish_code(&c, generate_code(&c));
    events_enter_stage(STAGE_OUTPUT);
    if (request->emit == EMIT_NONE)
        return (ExtBytes){"", 0};
    return request->emit == EMIT_IR ? ext_pipeline_print_module(pipeline)
                                    : ext_pipeline_write_bitcode(pipeline);
}
