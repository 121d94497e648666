#include "server/worker/compile/optimize.h"

#include "passes/llvm_features.h"
#include "server/worker/compile/hints.h"
#include "server/worker/compile/input.h"
#include "server/worker/compile/own_passes.h"
#include "server/worker/compile/pass_flags.h"
#include "server/worker/compile/primed.h"
#include "server/worker/compile/tool_options.h"
#include "server/worker/compile/verify.h"
#include "server/worker/plugins/plugin_names.h"
#include "server/worker/report/events.h"
#include "server/worker/trace/trace.h"

void optimize_apply_flags(const Compilation *c, LLVMModuleRef module) {
    if (!compilation_keeps_attributes(c))
        ext_module_apply_flags(module, ext_triple_arch(LLVMGetTarget(module)) == EXT_ARCH_KNOWN);
}

static LLVMTargetMachineRef prepare(Compilation *c) {
    events_enter_stage(STAGE_PASSES);
    LLVMTargetMachineRef machine = target_machine_for_passes(&c->machines, LLVMGetTarget(c->module));
    if (primed_owns(machine))
        events_note_priming();
    optimize_apply_flags(c, c->module);
    if (c->flags.thinlto_bc)
        ext_module_set_flag(c->module, "EnableSplitLTOUnit", c->flags.split_lto_unit);
    if (c->flags.thinlto_bc && c->flags.unified_lto)
        ext_module_set_flag(c->module, "UnifiedLTO", true);
    return machine;
}

ExtBytes optimize_with_legacy_manager(Compilation *c, ExtWriter writer) {
    return ext_legacy_run(c->module, prepare(c), &c->flags, c->request->verify_each, writer);
}

void optimize_check_depth(const char *field, const char *pipeline) {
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
        optimize_check_depth("llvm_args", *extensions);
        const char *fault = ext_pipeline_extend(pipeline, point, *extensions + strlen(point) + 1);
        if (fault)
            events_refuse(problem_in_field("invalid_value", "llvm_args",
                                           "-" EXTENSION_PREFIX "%s is not valid: %s", point, fault));
    }
}

static ExtPipeline *new_pipeline(const Compilation *c, LLVMTargetMachineRef machine) {
    ExtPipeline *pipeline = ext_pipeline_create(c->module, machine, &c->flags, c->request->verify_each);
    bool has_plugins = c->request->plugins != NULL;
    /* The first to accept a name has it, and a plugin's pass must not give way to one of ours. */
    if (!has_plugins)
        own_passes_register(pipeline, events_reports());
    extend_default_pipelines(pipeline, c->flags.extensions);
    plugins_register(pipeline);
    if (has_plugins)
        own_passes_register(pipeline, events_reports());
    const char *analyses =
        c->flags.pass_flags ? pass_flags_alias_analyses(&c->flags) : c->request->aa_pipeline;
    const char *fault = ext_pipeline_choose_alias_analyses(pipeline, analyses ? analyses : "default");
    if (fault)
        events_end_in_error(NULL, "%s", fault);
    return pipeline;
}

static const char *hint_for(const char *fault) {
    const char *hint = hint_for_pipeline_error(fault);
    if (!plugins_all()->file || !g_str_has_prefix(fault, "unknown"))
        return hint;
    return g_strconcat(
        hint ? hint : "", hint ? "; " : "",
        "irmill info --plugin lists a plugin's passes; one that was built for another LLVM may "
        "offer none",
        NULL);
}

static void add_passes(ExtPipeline *pipeline, const char *text) {
    const char *fault = text ? ext_pipeline_parse(pipeline, text) : NULL;
    if (fault)
        events_end_in_error(hint_for(fault), "%s", fault);
}

/* opt's verifier and writer are passes. Ours run apart, so that invalid IR is reported as such, unless the
 * user would see the difference. */
static bool shows_whole_pipeline(const Compilation *c) {
    return c->flags.print_pipeline_passes || (c->request->drop_in && c->flags.pass_log != EXT_LOG_NOTHING);
}

static void fill(const Compilation *c, ExtPipeline *pipeline, ExtWriter writer) {
    const char *verifier = shows_whole_pipeline(c) && !c->flags.disable_verify ? "verify" : NULL;
    add_passes(pipeline, OPT_VERIFIES_IN_PIPELINE ? verifier : NULL);
    ext_pipeline_start_debug_checks(pipeline);
    optimize_check_depth("passes", c->tools.passes);
    add_passes(pipeline, c->tools.passes);
    pass_flags_translate(&c->flags, pipeline);
    add_passes(pipeline, verifier);
    ext_pipeline_end_debug_checks(pipeline);
    if (shows_whole_pipeline(c))
        ext_pipeline_add_writer(pipeline, writer);
}

static noreturn void end_with_text_of(const Compilation *c, ExtPipeline *pipeline) {
    if (!c->request->drop_in)
        plugin_names_teach(pipeline, c->tools.passes);
    const char *text = ext_pipeline_expand(pipeline);
    bool parses_again =
        OPT_PARSES_PRINTED_PIPELINE && c->request->drop_in && !c->flags.disable_pipeline_verification;
    events_print_line(text);
    const char *fault = parses_again ? ext_pipeline_parse(pipeline, text) : NULL;
    if (fault)
        events_end_in_error(NULL, "Could not parse dumped pass pipeline: %s", fault);
    events_end_with_output((ExtBytes){"", 0}, 0);
}

bool optimize_has_work(const Compilation *c) {
    return c->tools.passes || c->flags.pass_flags || c->flags.enable_debugify || c->flags.checks_debug_info ||
           c->flags.debugify_export;
}

static ExtBytes run(const Compilation *c, ExtPipeline *pipeline, ExtWriter writer) {
    /* The text leaves out the writer of the pipe to llc, which the user never asked for. */
    fill(c, pipeline, c->tools.runs_llc && c->flags.print_pipeline_passes ? EXT_WRITE_NOTHING : writer);
    if (c->flags.print_pipeline_passes)
        end_with_text_of(c, pipeline);
    if (shows_whole_pipeline(c))
        return ext_pipeline_run(pipeline);
    if (optimize_has_work(c)) {
        ext_pipeline_run(pipeline);
        events_stop_after_errors();
        if (!c->flags.disable_verify)
            verify_output(c->module);
    }
    events_enter_stage(c->tools.runs_llc ? STAGE_CODEGEN : STAGE_OUTPUT);
    return ext_pipeline_write(pipeline, writer);
}

ExtBytes optimize(Compilation *c, ExtWriter writer) {
    ExtPipeline *pipeline = c->pipeline = new_pipeline(c, prepare(c));
    if (!c->request->drop_in && g_strcmp0(c->tools.passes, LIST_PLUGINS) == 0) {
        json_object_set_new(events_reports(), "plugins", plugin_names_report());
        return ext_pipeline_write(pipeline, writer);
    }
    ExtBytes output = run(c, pipeline, writer);
    if (c->request->plugins)
        ext_pipeline_destroy_passes(pipeline); /* which is when some print what they found */
    return output;
}

void optimize_before_llc(Compilation *c) {
    if (!c->tools.runs_opt)
        return;
    ExtBytes bitcode = optimize(c, c->tools.pipes_bitcode ? EXT_WRITE_BITCODE : EXT_WRITE_NOTHING);
    c->flags.profile = (ExtProfileFlags){0}; /* these were opt's */
    if (!c->tools.pipes_bitcode)
        return;
    input_pipe_to_llc(c, bitcode);
    if (c->request->trace)
        trace_follow(c->module);
}
