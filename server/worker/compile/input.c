#include "server/worker/compile/input.h"

#include "server/worker/compile/file_faults.h"
#include "server/worker/compile/hints.h"
#include "server/worker/compile/verify.h"
#include "server/worker/ext/pieces.h"
#include "server/worker/gpu/kernel_attributes.h"
#include "server/worker/gpu/link.h"
#include "server/worker/gpu/retarget.h"
#include "server/worker/process/files.h"
#include "server/worker/report/events.h"
#include "server/worker/report/failure.h"
#include "server/worker/report/tool_messages.h"
#include "support/text.h"

#include <llvm-c/DebugInfo.h>

static void on_diagnostic(const ExtDiagnostic *diagnostic) {
    events_diagnose(diagnostic,
                    diagnostic->severity == LLVMDSRemark ? NULL : file_faults_hint(diagnostic->message));
    if (events_stage() == STAGE_PASSES)
        events_stop_after_errors(); /* opt ends at its first */
}

static void refuse_if_faulty(const char *field, const char *fault) {
    if (fault)
        events_refuse(problem_in_field("invalid_value", field, "%s is not valid: %s", field, fault));
}

static Problem *blame_remarks(FailureKind kind G_GNUC_UNUSED, const char *message G_GNUC_UNUSED) {
    return problem_in_field("invalid_value", "remarks", "remarks is too large a regular expression for LLVM");
}

LLVMContextRef input_new_context(ExtContextOptions options, const char *remarks) {
    LLVMContextRef context = LLVMContextCreate();
    FailureExcuse *before = remarks ? failure_excuse_with(blame_remarks) : NULL;
    refuse_if_faulty("remarks", ext_context_configure(context, options, remarks, on_diagnostic));
    if (remarks)
        failure_excuse_with(before);
    return context;
}

/* Each tool has a context of its own. */
static LLVMContextRef context_of_tool(const Compilation *c, Tool tool) {
    const ExtContextOptions options = {.discards_value_names = c->flags.discard_value_names,
                                       .uniques_debug_types =
                                           tool == TOOL_OPT && !c->flags.disable_debug_info_type_map};
    LLVMContextRef context = input_new_context(options, c->request->remarks);
    if (c->request->split_step)
        ext_pieces_prepare(context);
    const char *fault = ext_context_save_remarks(context, &c->flags.remarks);
    if (fault && tool_messages_are_on())
        events_end_in_error(NULL, "%s", fault);
    if (fault)
        events_refuse(problem_in_field("invalid_value", "llvm_args", "remarks cannot be saved: %s", fault));
    return context;
}

static ExtBytes without_byte_order_mark(ExtBytes input) {
    size_t skipped = text_mark_size(input.bytes, input.size);
    return (ExtBytes){input.bytes + skipped, input.size - skipped};
}

static LLVMModuleRef parse(LLVMContextRef context, ExtBytes input, const char *name,
                           ExtLayoutChooser *choose_layout, Machines *machines) {
    ExtDiagnostic error;
    LLVMModuleRef module = ext_module_parse(context, input, name, choose_layout, machines, &error);
    if (!module) {
        events_diagnose(&error, hint_for_parse_error(input, error.message));
        events_stop_after_errors();
    }
    if (LLVMGetModuleDebugMetadataVersion(module) != LLVMDebugMetadataVersion())
        ext_module_upgrade_debug_info(module);
    return module;
}

static void override_triple(const Compilation *c) {
    const char *triple = target_triple_override(c->request, LLVMGetTarget(c->module));
    if (triple)
        LLVMSetTarget(c->module, triple);
}

static void parse_as(Compilation *c, Tool tool, ExtBytes input, const char *name) {
    const char *layout = c->request->data_layout;
    refuse_if_faulty("data_layout", layout ? ext_layout_fault(layout) : NULL);
    c->module = parse(context_of_tool(c, tool), input, name,
                      tool == TOOL_OPT ? target_layout_as_opt : target_layout_as_llc, &c->machines);
    override_triple(c);
}

static void parse_mir(Compilation *c, ExtBytes input, const char *name) {
    c->mir = ext_mir_parse(context_of_tool(c, TOOL_LLC), input, name, target_layout_as_llc, &c->machines,
                           &c->module);
    events_stop_after_errors();
    if (!c->mir)
        events_end_in_error(NULL, "%s cannot be read as MIR", name);
    override_triple(c);
}

static const char *own_layout(void *user G_GNUC_UNUSED, const char *triple G_GNUC_UNUSED,
                              const char *layout G_GNUC_UNUSED) {
    return NULL;
}

LLVMModuleRef input_read_as_it_is(LLVMContextRef context, ExtBytes input, const char *name, bool verifies) {
    input = without_byte_order_mark(input);
    events_enter_stage(STAGE_PARSE);
    LLVMModuleRef module = parse(context, input, name, own_layout, NULL);
    events_enter_stage(STAGE_VERIFY);
    verify_input(module, input, name, &(ExtToolFlags){.disable_verify = !verifies});
    return module;
}

/* Each is verified by itself, so that a fault is found in the file that has it. */
static LLVMModuleRef parse_to_link(const Compilation *c, LLVMContextRef context, ExtBytes input,
                                   const char *name) {
    LLVMModuleRef module = input_read_as_it_is(context, input, name, !c->flags.disable_verify);
    events_enter_stage(STAGE_LINK);
    return module;
}

static void add_to(ExtLinker *linker, LLVMModuleRef module, ExtLinkMode mode, const char *name) {
    if (!ext_linker_add(linker, module, mode))
        events_end_in_error(NULL, "cannot link %s", name);
}

/* What llvm-link would write. */
static ExtBytes link_whole_modules(const Compilation *c, ExtBytes first, const char *first_name) {
    LLVMContextRef context = input_new_context((ExtContextOptions){.uniques_debug_types = true}, NULL);
    LLVMModuleRef whole = LLVMModuleCreateWithNameInContext("llvm-link", context);
    ExtLinker *linker = ext_linker_create(whole);
    add_to(linker, parse_to_link(c, context, first, first_name), EXT_LINK_ALL, first_name);
    for (char *const *name = c->request->with; *name; name++)
        add_to(linker, parse_to_link(c, context, files_content(*name), *name), EXT_LINK_ALL, *name);
    verify_input(whole, (ExtBytes){"", 0}, first_name,
                 &(ExtToolFlags){.disable_verify = c->flags.disable_verify});
    return ext_module_write_bitcode(whole);
}

static void set_kernel_attributes(const Compilation *c) {
    if (c->tools.reads_mir)
        events_refuse(
            problem_in_field("invalid_value", "kernel_attributes", "MIR takes no kernel_attributes"));
    kernel_attributes_apply(c->request, c->module);
    const char *fault = c->flags.disable_verify ? NULL : ext_module_verify(c->module, &(bool){false});
    if (fault)
        events_refuse(problem_in_field("invalid_value", "kernel_attributes",
                                       "kernel_attributes make the module invalid: %.*s",
                                       (int)strcspn(fault, "\n"), fault));
}

void input_read(Compilation *c, ExtBytes input) {
    const char *name = request_module_name(c->request);
    if (c->tools.runs_llvm_link) {
        input = link_whole_modules(c, input, name);
        name = REQUEST_DEFAULT_NAME;
        events_enter_stage(STAGE_PARSE);
    }
    input = without_byte_order_mark(input);
    if (c->tools.reads_mir)
        parse_mir(c, input, name);
    else
        parse_as(c, c->tools.runs_opt ? TOOL_OPT : TOOL_LLC, input, name);
    events_enter_stage(STAGE_VERIFY);
    verify_input(c->module, input, name, &c->flags);
    if (c->request->kernel_attributes)
        set_kernel_attributes(c);
}

static LLVMTargetRef target_of(const char *triple) {
    const char *error = NULL;
    triple = *triple ? triple : LLVMGetDefaultTargetTriple();
    return ext_target_find(NULL, &triple, &error);
}

/* The linker would only warn, or give the library's triple to a module that was read for another. */
static LLVMModuleRef read_library(const Compilation *c, const char *name) {
    LLVMModuleRef library = parse_to_link(c, LLVMGetModuleContext(c->module), files_content(name), name);
    const char *own = LLVMGetTarget(c->module), *other = LLVMGetTarget(library);
    if (*other && target_of(other) != target_of(own))
        events_end_in_error(*own ? NULL : "set triple", "the library %s is for %s, but the module is for %s",
                            name, other, *own ? own : "no target");
    if (!*LLVMGetDataLayoutStr(library))
        LLVMSetDataLayout(library, LLVMGetDataLayoutStr(c->module));
    if (c->request->retarget)
        retarget_module(library, own);
    return library;
}

/* They become one first, so that they may need each other in any order. */
static void link_users_libraries(const Compilation *c) {
    LLVMModuleRef all = NULL;
    ExtLinker *linker = NULL;
    for (char *const *name = c->request->link; *name; name++) {
        if (request_links_from_server(c->request, *name))
            continue;
        LLVMModuleRef library = read_library(c, *name);
        link_prepare_to_merge(library, all);
        if (all)
            add_to(linker, library, EXT_LINK_ALL, *name);
        else
            linker = ext_linker_create(all = library);
    }
    if (!all)
        return;
    add_to(ext_linker_create(c->module), all, EXT_LINK_NEEDED, "the libraries");
    verify_input(c->module, (ExtBytes){"", 0}, request_module_name(c->request),
                 &(ExtToolFlags){.disable_verify = c->flags.disable_verify});
}

static bool may_instrument(const Compilation *c) {
    g_autofree char *options = c->request->llvm_args ? g_strjoinv(" ", c->request->llvm_args) : g_strdup("");
    return strstr(options, "instrument-entry") ||
           (c->tools.passes && strstr(c->tools.passes, "instrument-entry"));
}

void input_link_libraries(Compilation *c) {
    events_enter_stage(STAGE_LINK);
    g_autoptr(GHashTable) own = link_note_definitions(c->module);
    link_users_libraries(c);
    if (c->tools.links_libraries)
        link_device_libraries(c->request, c->module);
    link_hide_all_but(c->module, own);
    /* Other requests keep the bytes that llvm-link gives. */
    if (may_instrument(c))
        link_mark_all_but(c->module, own);
}

void input_pipe_to_llc(Compilation *c, ExtBytes bitcode) {
    events_enter_stage(STAGE_CODEGEN);
    parse_as(c, TOOL_LLC, bitcode, REQUEST_DEFAULT_NAME);
    target_settle(&c->machines, c->module, false);
}
