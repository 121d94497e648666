#include "server/worker/gpu/device.h"

#include "passes/ir.h"
#include "passes/llvm_compat.h"
#include "schema/stock_tools.h"
#include "server/worker/gpu/features.h"
#include "server/worker/gpu/makers.h"
#include "server/worker/gpu/ptx_version.h"
#include "server/worker/gpu/retarget.h"
#include "server/worker/gpu/spelling.h"
#include "server/worker/gpu/target_id.h"
#include "server/worker/gpu/waves.h"
#include "server/worker/report/events.h"
#include "server/worker/report/failure.h"

/* Version 5 moved the hidden kernel arguments, whose offsets a front end writes into the IR. */
enum { FIRST_WITH_NEW_ARGUMENTS = 500, FIRST_WITH_GENERIC_GPUS = 600 };

#define MISMATCH_HINT "set retarget to compile it for this cpu, or leave cpu out"

/* What was settled on top of the request: stock tools need it to fail in the same way. */
static GString *all_features;
static json_t *added_options, *settled_target;

static void add_feature(const char *feature) {
    ext_option_set("mattr", feature);
    features_append(all_features, feature);
}

static void add_option(const char *name, const char *value) {
    ext_option_set(name, value);
    json_array_append_new(added_options, json_sprintf("-%s=%s", name, value));
}

static void describe_target_for_failures(const char *triple) {
    json_t *target = settled_target = json_object();
    json_set_text(target, "triple", triple);
    json_set_text(target, "cpu", ext_option_cpu());
    json_set_text(target, "features", all_features->str);
    if (json_array_size(added_options))
        json_object_set(target, "llvm_args", added_options);
    failure_set_target(json_to_text(target));
}

/* NULL for a declaration, whose attributes bind nobody. */
static const char *attribute_of_definition(LLVMValueRef function, const char *key) {
    const char *value = LLVMIsDeclaration(function) ? NULL : ir_string_attribute(function, key);
    return value && *value ? value : NULL;
}

/* LLVM would put code for one GPU into a file that is marked for another, without a word. */
static void settle_cpu(LLVMModuleRef module) {
    const char *cpu = ext_option_cpu(), *chosen_by = NULL;
    FOR_EACH_FUNCTION (function, module) {
        const char *own = attribute_of_definition(function, "target-cpu");
        if (!own || strcmp(own, cpu) == 0 || strcmp(own, "generic") == 0)
            continue;
        const char *name = ir_name(function);
        if (*cpu && chosen_by)
            events_end_in_error("compile the parts for one GPU, or give cpu and set retarget",
                                "'%s' is compiled for %s, but '%s' for %s", chosen_by, cpu, name, own);
        if (*cpu)
            events_refuse(problem_with_hint(
                problem_in_field("cpu_mismatch", "cpu", "cpu is %s, but the function '%s' is compiled for %s",
                                 cpu, name, own),
                g_strdup(MISMATCH_HINT)));
        ext_option_set("mcpu", own);
        cpu = ext_option_cpu();
        chosen_by = name;
    }
    if (!*cpu && device_kind(LLVMGetTarget(module)) == DEVICE_AMDGPU)
        events_refuse(problem_with_hint(
            problem_in_field("missing_cpu", "cpu", "neither the request nor the module names a GPU"),
            g_strdup("name your GPU in cpu; rocminfo prints its name")));
}

static void check_target_id(LLVMModuleRef module) {
    FOR_EACH_FUNCTION (function, module) {
        const char *setting = target_id_contradiction(attribute_of_definition(function, "target-features"));
        if (setting)
            events_refuse(problem_with_hint(problem_in_field("cpu_mismatch", "cpu",
                                                             "cpu and the function '%s' disagree on %s",
                                                             ir_name(function), setting),
                                            g_strdup(MISMATCH_HINT)));
    }
}

/* Functions that name no size, such as a library's, must have that of their callers. */
static void settle_wave_size(LLVMModuleRef module) {
    waves_check(module);
    unsigned named = 0;
    FOR_EACH_FUNCTION (function, module)
        named |= waves_named(attribute_of_definition(function, "target-features"));
    if (named == 64 && features_state(ext_option_features(), "wavefrontsize64") == FEATURE_UNSAID &&
        !waves_named(ext_option_features()))
        add_feature(waves_feature(named));
}

unsigned device_code_object_version(const Request *request, LLVMModuleRef module) {
    unsigned in_module = ext_module_flag(module, CODE_OBJECT_FLAG);
    if (in_module && (READS_CODE_OBJECT_FLAG || request->code_object_version))
        return in_module;
    const char *option = stock_option_value(request->llvm_args, "amdhsa-code-object-version");
    return (option ? (unsigned)g_ascii_strtoull(option, NULL, 0) : DEFAULT_CODE_OBJECT_VERSION) * 100;
}

bool device_has_old_hidden_arguments(const Request *request, LLVMModuleRef module) {
    return device_code_object_version(request, module) < FIRST_WITH_NEW_ARGUMENTS;
}

/* The module's flag wins over LLVM's option, and LLVM 14 to 16 know only the option, so both are set. */
static void settle_code_object_version(const Request *request, LLVMModuleRef module) {
    int version = (int)request->code_object_version;
    if (version < OLDEST_CODE_OBJECT_VERSION || version > NEWEST_CODE_OBJECT_VERSION)
        events_refuse(problem_in_field("invalid_value", "code_object_version",
                                       "LLVM %d writes code object versions %d to %d", LLVM_VERSION_MAJOR,
                                       OLDEST_CODE_OBJECT_VERSION, NEWEST_CODE_OBJECT_VERSION));
    unsigned before = ext_module_flag(module, CODE_OBJECT_FLAG), after = (unsigned)version * 100;
    if (before && (before < FIRST_WITH_NEW_ARGUMENTS) != (after < FIRST_WITH_NEW_ARGUMENTS)) {
        g_autofree char *message = g_strdup_printf("the module is for code object version %u, whose hidden "
                                                   "kernel arguments lie elsewhere than in %d",
                                                   before / 100, version);
        events_diagnose(&(ExtDiagnostic){.severity = LLVMDSWarning, .message = message},
                        "give the front end -mcode-object-version too");
    }
    g_autofree char *text = g_strdup_printf("%d", version);
    add_option("amdhsa-code-object-version", text);
    ext_module_set_flag(module, CODE_OBJECT_FLAG, after);
}

/* A generic GPU needs version 6, which has the arguments of 5. Linked code is right for one version only. */
static void complete_code_object_version(const Request *request, LLVMModuleRef module, bool links_libraries) {
    unsigned version = device_code_object_version(request, module);
    if (version == FIRST_WITH_NEW_ARGUMENTS && g_str_has_suffix(ext_option_cpu(), "-generic"))
        ext_module_set_flag(module, CODE_OBJECT_FLAG, FIRST_WITH_GENERIC_GPUS);
    else if (links_libraries && READS_CODE_OBJECT_FLAG)
        ext_module_set_flag(module, CODE_OBJECT_FLAG, version);
}

static void require_kind(bool is_asked, const char *field, const char *what, DeviceKind needed,
                         const char *triple) {
    if (is_asked && device_kind(triple) != needed)
        events_refuse(problem_in_field("wrong_target", field, "%s needs an %s module, and this one is for %s",
                                       what, needed == DEVICE_NVPTX ? "NVPTX" : "AMDGPU",
                                       *triple ? triple : "no target"));
}

void device_check_request(const Request *request, const char *triple) {
    require_kind(request->emit == EMIT_PTX, "emit", "ptx", DEVICE_NVPTX, triple);
    require_kind(request->emit == EMIT_HSACO, "emit", "hsaco", DEVICE_AMDGPU, triple);
    require_kind(request->ptx_version, "ptx_version", "ptx_version", DEVICE_NVPTX, triple);
    require_kind(request->code_object_version, "code_object_version", "code_object_version", DEVICE_AMDGPU,
                 triple);
    if (request->emit == EMIT_HSACO && !strstr(triple, "amdhsa"))
        events_refuse(
            problem_with_hint(problem_in_field("wrong_target", "triple",
                                               "HIP and ROCr cannot load a code object for %s", triple),
                              g_strdup("use the triple amdgcn-amd-amdhsa")));
    if (request->emit == EMIT_HSACO && !ext_has_lld)
        events_refuse(
            problem_in_field("invalid_value", "emit", "this toolchain has no lld, which hsaco needs"));
    if (request->retarget && !device_kind(triple))
        events_refuse(problem_in_field("wrong_target", "retarget",
                                       "retarget needs an NVPTX or AMDGPU module, and this one is for %s",
                                       *triple ? triple : "no target"));
}

static bool wants_loadable(const Request *request) {
    return request->emit == EMIT_PTX || request->emit == EMIT_HSACO;
}

bool device_needs_cpu(const Request *request, const char *triple, bool links_libraries) {
    return wants_loadable(request) || request->retarget || (links_libraries && device_kind(triple));
}

bool device_settle(const Request *request, LLVMModuleRef module, bool links_libraries) {
    const char *triple = LLVMGetTarget(module);
    all_features = g_string_new(request->features);
    features_append(all_features, target_id_features());
    added_options = json_array();
    DeviceKind kind = device_kind(triple);
    bool needs_cpu = device_needs_cpu(request, triple, links_libraries);
    if (wants_loadable(request))
        spelling_check_features(triple, request->features ? "features" : "llvm_args");
    if (request->retarget)
        retarget_module(module, triple);
    if (needs_cpu)
        settle_cpu(module);
    if (needs_cpu && kind == DEVICE_AMDGPU) {
        check_target_id(module);
        settle_wave_size(module);
    }
    g_autofree char *ptx = kind == DEVICE_NVPTX ? ptx_version_feature(request, module) : NULL;
    if (ptx)
        add_feature(ptx);
    if (kind == DEVICE_NVPTX && request->gpu_math == GPU_MATH_FAST) {
        add_option("nvptx-prec-divf32", "0");
        add_option("nvptx-prec-sqrtf32", "0");
    }
    if (request->code_object_version)
        settle_code_object_version(request, module);
    else if (needs_cpu && strstr(triple, "amdhsa"))
        complete_code_object_version(request, module, links_libraries);
    describe_target_for_failures(triple);
    return needs_cpu || request->ptx_version;
}

const json_t *device_settled_target(void) {
    return settled_target;
}
