#include "server/worker/compile/target.h"

#include "passes/llvm_compat.h"
#include "server/worker/compile/hints.h"
#include "server/worker/compile/options.h"
#include "server/worker/compile/primed.h"
#include "server/worker/report/events.h"
#include "support/nearest.h"

static const LLVMCodeGenOptLevel levels[] = {[CODEGEN_O0] = LLVMCodeGenLevelNone,
                                             [CODEGEN_O1] = LLVMCodeGenLevelLess,
                                             [CODEGEN_O2] = LLVMCodeGenLevelDefault,
                                             [CODEGEN_O3] = LLVMCodeGenLevelAggressive};

const char *target_triple_override(const Request *request, const char *module_triple) {
    if (request->triple)
        return ext_triple_normalize(request->triple);
    if (*module_triple)
        return NULL;
    return request->emit == EMIT_PTX     ? "nvptx64-nvidia-cuda"
           : request->emit == EMIT_HSACO ? "amdgcn-amd-amdhsa"
                                         : NULL;
}

static const char *effective_triple(const Request *request, const char *module_triple) {
    const char *override = target_triple_override(request, module_triple);
    return override ? override : module_triple;
}

static noreturn void end_without_target(const Request *request, const char *triple) {
    g_autofree char *arch = g_strndup(triple, strcspn(triple, "-"));
    Nearest nearest = {.typed = arch};
    nearest_consider(&nearest, "x86_64"); /* the one target whose name is not how triples spell it */
    for (LLVMTargetRef target = LLVMGetFirstTarget(); target; target = LLVMGetNextTarget(target))
        nearest_consider(&nearest, LLVMGetTargetName(target));
    char *hint = ext_triple_arch(triple) == EXT_ARCH_KNOWN ? NULL : nearest_hint(&nearest);
    if (request->triple)
        events_refuse(
            problem_with_hint(problem_in_field("unknown_target", "triple",
                                               "this LLVM has no target for the triple '%s'", triple),
                              hint));
    events_end_in_error(hint, "this LLVM has no target for the module's triple '%s'", triple);
}

/* opt and llc only warn, and then crash or emit code for no CPU at all. */
static void check_cpu(const Request *request, LLVMTargetRef target, const char *triple) {
    const char *cpu = ext_option_cpu();
    if (*cpu && !request->drop_in && !ext_target_has_cpu(target, triple, cpu))
        events_refuse(
            problem_with_hint(problem_in_field("unknown_cpu", "cpu", "LLVM %d knows no CPU '%s' for %s",
                                               LLVM_VERSION_MAJOR, cpu, triple),
                              hint_for_cpu(target, triple, cpu)));
}

void target_check_cpu(const Request *request, const char *triple) {
    const char *error = NULL;
    LLVMTargetRef target = ext_target_find(NULL, &triple, &error);
    if (target)
        check_cpu(request, target, triple);
}

LLVMTargetMachineRef target_machine_for_passes(Machines *machines, const char *module_triple) {
    const char *triple = effective_triple(machines->request, module_triple), *error = NULL;
    ExtArch arch = ext_triple_arch(triple);
    if (machines->for_passes || arch == EXT_ARCH_ABSENT)
        return machines->for_passes;
    if (arch == EXT_ARCH_UNRECOGNIZED)
        end_without_target(machines->request, triple);
    LLVMTargetRef target = ext_target_find(NULL, &triple, &error);
    if (target) {
        check_cpu(machines->request, target, triple);
        machines->for_passes = primed_or_new_machine(
            target, triple, (LLVMCodeGenOptLevel)machines->flags->codegen_opt_level, NULL);
    } else if (events_stage() == STAGE_PASSES) {
        g_autofree char *message =
            g_strdup_printf("failed to create target machine for '%s': %s", triple, error);
        events_diagnose(&(ExtDiagnostic){.severity = LLVMDSWarning, .message = g_strchomp(message)}, NULL);
    }
    return machines->for_passes;
}

LLVMTargetMachineRef target_machine_for_codegen(Machines *machines, const char *module_triple) {
    if (machines->for_codegen)
        return machines->for_codegen;
    const Request *request = machines->request;
    const char *triple = effective_triple(request, module_triple), *error = NULL;
    if (!*triple)
        triple = LLVMGetDefaultTargetTriple();
    LLVMTargetRef target = ext_target_find(NULL, &triple, &error);
    if (!target && g_str_has_prefix(error, "invalid target"))
        events_refuse(problem_in_field("unknown_target", "llvm_args", "-march names an %s", error));
    if (!target)
        end_without_target(request, triple);
    check_cpu(request, target, triple);
    options_apply_to_codegen(request);
    machines->for_codegen =
        primed_or_new_machine(target, triple, levels[request->codegen_opt_level], machines->flags);
    if (!machines->for_codegen)
        end_without_target(request, triple);
    return machines->for_codegen;
}

const char *target_layout_as_opt(void *user, const char *module_triple, const char *module_layout) {
    Machines *machines = user;
    if (machines->request->data_layout)
        return machines->request->data_layout;
    if (*module_layout || !OPT_INFERS_DATA_LAYOUT)
        return NULL;
    if (OPT_TAKES_LAYOUT_FROM_TRIPLE)
        return ext_triple_layout(effective_triple(machines->request, module_triple));
    LLVMTargetMachineRef machine = target_machine_for_passes(machines, module_triple);
    /* For the layout alone, opt lets -march stand in for a triple that names no architecture. */
    const char *triple = effective_triple(machines->request, module_triple), *error = NULL;
    LLVMTargetRef target = machine || !*triple ? NULL : ext_target_find(NULL, &triple, &error);
    if (target)
        machine = ext_machine_create(target, triple, LLVMCodeGenLevelNone, NULL);
    return machine ? ext_machine_layout(machine) : NULL;
}

const char *target_layout_as_llc(void *machines, const char *module_triple,
                                 const char *module_layout G_GNUC_UNUSED) {
    return ext_machine_layout(target_machine_for_codegen(machines, module_triple));
}

void target_settle(Machines *machines, LLVMModuleRef module, bool options_changed) {
    bool has_primed = primed_owns(machines->for_passes) || primed_owns(machines->for_codegen);
    if ((!primed_suit(module) && has_primed) || options_changed)
        machines->for_passes = machines->for_codegen = NULL;
}
