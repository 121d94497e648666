#include "server/worker/gpu/device.h"

#include "passes/ir.h"
#include "passes/llvm_compat.h"
#include "server/worker/report/events.h"
#include "server/worker/report/failure.h"
#include "support/nearest.h"

#define CODE_OBJECT_FLAG                                                                                     \
    (CODE_OBJECT_FLAG_HAS_FIRST_NAME ? "amdgpu_code_object_version" : "amdhsa_code_object_version")

/* Version 5 moved the hidden kernel arguments, whose offsets a front end writes into the IR. */
enum { FIRST_WITH_NEW_ARGUMENTS = 500 };

/* What was settled on top of the request: stock tools need it to fail in the same way. */
static GString *all_features;
static json_t *added_options;

static void add_feature(const char *feature) {
    ext_option_set("mattr", feature);
    g_string_append_printf(all_features, "%s%s", all_features->len ? "," : "", feature);
}

static void add_option(const char *name, const char *value) {
    ext_option_set(name, value);
    json_array_append_new(added_options, json_sprintf("-%s=%s", name, value));
}

static void describe_target_for_failures(const char *triple) {
    g_autoptr(json_t) target = json_object();
    json_set_text(target, "triple", triple);
    json_set_text(target, "cpu", ext_option_cpu());
    json_set_text(target, "features", all_features->str);
    if (json_array_size(added_options))
        json_object_set(target, "llvm_args", added_options);
    failure_set_target(json_to_text(target));
}

DeviceKind device_kind(const char *triple) {
    if (g_str_has_prefix(triple, "nvptx"))
        return DEVICE_NVPTX;
    return g_str_has_prefix(triple, "amdgcn") ? DEVICE_AMDGPU : DEVICE_NONE;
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
            events_end_in_error("compile the parts for one GPU", "'%s' is compiled for %s, but '%s' for %s",
                                chosen_by, cpu, name, own);
        if (*cpu)
            events_refuse(problem_with_hint(
                problem_in_field("cpu_mismatch", "cpu", "cpu is %s, but the function '%s' is compiled for %s",
                                 cpu, name, own),
                g_strdup("leave cpu out, or have the front end compile for that GPU")));
        ext_option_set("mcpu", own);
        cpu = ext_option_cpu();
        chosen_by = name;
    }
    if (!*cpu && device_kind(LLVMGetTarget(module)) == DEVICE_AMDGPU)
        events_refuse(problem_with_hint(
            problem_in_field("missing_cpu", "cpu", "neither the request nor the module names a GPU"),
            g_strdup("give a cpu such as gfx90a")));
}

/* The numbers after "+prefix" in a list of features; 0 for "+prefix" alone. The highest, or -1 for none. */
static gint64 highest_feature(const char *features, const char *prefix) {
    g_auto(GStrv) items = g_strsplit(features ? features : "", ",", -1);
    gint64 highest = -1;
    for (char **item = items; *item; item++)
        if (**item == '+' && g_str_has_prefix(*item + 1, prefix))
            highest = MAX(highest, g_ascii_strtoll(*item + 1 + strlen(prefix), NULL, 10));
    return highest;
}

static gint64 highest_feature_in_module(LLVMModuleRef module, const char *prefix) {
    gint64 highest = -1;
    FOR_EACH_FUNCTION (function, module) {
        const char *features = attribute_of_definition(function, "target-features");
        gint64 own = highest_feature(features, prefix);
        highest = MAX(highest, own);
    }
    return highest;
}

bool device_has_feature(const Request *request, LLVMModuleRef module, const char *feature) {
    return highest_feature(request->features, feature) >= 0 ||
           highest_feature_in_module(module, feature) >= 0;
}

static void collect_ptx_version(void *versions, const char *feature) {
    size_t length = strlen(feature);
    if (g_str_has_prefix(feature, "ptx") && length > strlen("ptx0"))
        g_ptr_array_add(versions,
                        g_strdup_printf("%.*s.%c", (int)(length - 4), feature + 3, feature[length - 1]));
}

/* "8.0" for both 8.0 and 80. */
static char *dotted(const char *version) {
    size_t length = strlen(version);
    return strchr(version, '.') || length < 2
               ? g_strdup(version)
               : g_strdup_printf("%.*s.%c", (int)length - 1, version, version[length - 1]);
}

/* NVPTX reads the PTX version from the target machine alone, whatever the functions say. */
static void settle_ptx_version(const Request *request, LLVMModuleRef module) {
    gint64 in_module = highest_feature_in_module(module, "ptx");
    bool from_module =
        request->emit == EMIT_PTX && in_module > 0 && highest_feature(request->features, "ptx") < 0;
    if (!request->ptx_version && !from_module)
        return;
    g_autofree char *digits = g_strdup_printf("%" G_GINT64_FORMAT, in_module);
    g_autofree char *version = dotted(request->ptx_version ? request->ptx_version : digits);

    const char *triple = LLVMGetTarget(module), *error = NULL;
    LLVMTargetRef target = ext_target_find(NULL, &triple, &error);
    g_autoptr(GPtrArray) versions = g_ptr_array_new_null_terminated(1, g_free, true);
    if (target)
        ext_target_each_feature(target, triple, collect_ptx_version, versions);
    const char *const *known = (const char *const *)versions->pdata;
    if (g_strv_contains(known, version)) {
        g_autoptr(GString) feature = g_string_prepend(g_string_new(version), "+ptx");
        g_string_replace(feature, ".", "", 1);
        add_feature(feature->str);
    } else if (request->ptx_version) {
        events_refuse(problem_with_hint(problem_in_field("invalid_value", "ptx_version",
                                                         "LLVM %d knows no PTX version %s",
                                                         LLVM_VERSION_MAJOR, version),
                                        nearest_hint_among(version, known)));
    }
}

void device_check_ptx_version(const Request *request, ExtBytes ptx) {
    static const char directive[] = "\n.version ";
    const char *found =
        request->ptx_version ? memmem(ptx.bytes, ptx.size, directive, strlen(directive)) : NULL;
    if (!found)
        return;
    found += strlen(directive);
    g_autofree char *written = g_strndup(found, strcspn(found, "\n")), *pinned = dotted(request->ptx_version);
    if (strcmp(written, pinned) != 0)
        events_end_in_error(NULL, "ptx_version is %s, but this CPU with these features needs %s", pinned,
                            written);
}

unsigned device_code_object_version(LLVMModuleRef module) {
    unsigned in_module = ext_module_flag(module, CODE_OBJECT_FLAG);
    return in_module ? in_module : DEFAULT_CODE_OBJECT_VERSION * 100;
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

static void require_kind(bool is_asked, const char *field, const char *what, DeviceKind needed,
                         const char *triple) {
    if (is_asked && device_kind(triple) != needed)
        events_refuse(problem_in_field("wrong_target", field, "%s needs an %s module, and this one is for %s",
                                       what, needed == DEVICE_NVPTX ? "NVPTX" : "AMDGPU",
                                       *triple ? triple : "no target"));
}

bool device_settle(const Request *request, LLVMModuleRef module, bool links_libraries) {
    const char *triple = LLVMGetTarget(module);
    all_features = g_string_new(request->features);
    added_options = json_array();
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

    DeviceKind kind = device_kind(triple);
    bool needs_cpu = request->emit == EMIT_PTX || request->emit == EMIT_HSACO || (links_libraries && kind);
    if (needs_cpu)
        settle_cpu(module);
    /* Library functions must have the wavefront size of their callers. */
    if (needs_cpu && kind == DEVICE_AMDGPU && highest_feature_in_module(module, "wavefrontsize64") >= 0)
        add_feature("+wavefrontsize64");
    if (kind == DEVICE_NVPTX)
        settle_ptx_version(request, module);
    if (kind == DEVICE_NVPTX && request->gpu_math == GPU_MATH_FAST) {
        add_option("nvptx-prec-divf32", "0");
        add_option("nvptx-prec-sqrtf32", "0");
    }
    if (request->code_object_version)
        settle_code_object_version(request, module);
    describe_target_for_failures(triple);
    return needs_cpu || request->ptx_version;
}
