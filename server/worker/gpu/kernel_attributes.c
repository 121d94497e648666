#include "server/worker/gpu/kernel_attributes.h"

#include "passes/kernels.h"
#include "server/worker/report/events.h"
#include "support/nearest.h"

enum { AXES = 3, LIKELY_TYPO_DISTANCE = 2 };

#define FIELD "kernel_attributes"

/* LLVM passes over a name that it does not know, and often a value that it cannot read, in silence. */
typedef struct {
    const char *name;
    unsigned fewest, most; /* numbers in its value */
    const char
        *annotation; /* what older NVPTX back ends read instead; with x, y or z after it, for an extent */
} Tunable;

static const Tunable tunables[] = {
    {"amdgpu-num-vgpr", 1, 1, NULL},
    {"amdgpu-num-sgpr", 1, 1, NULL},
    {"amdgpu-waves-per-eu", 1, 2, NULL},
    {"amdgpu-flat-work-group-size", 2, 2, NULL},
    {"amdgpu-max-num-workgroups", AXES, AXES, NULL},
    {"amdgpu-agpr-alloc", 1, 2, NULL},
    {"amdgpu-unroll-threshold", 1, 1, NULL},
    {"nvvm.maxnreg", 1, 1, "maxnreg"},
    {"nvvm.minctasm", 1, 1, "minctasm"},
    {"nvvm.maxclusterrank", 1, 1, "maxclusterrank"},
    {"nvvm.maxntid", 1, AXES, "maxntid"},
    {"nvvm.reqntid", 1, AXES, "reqntid"},
    {"nvvm.cluster_dim", 1, AXES, "cluster_dim_"},
};

/* Those of LLVM's own attributes that promise nothing about what the code does. */
static const char *const keywords[] = {"optsize", "minsize", "cold", "hot", NULL};

/* An item is [KERNEL:]NAME[=VALUE]. */
typedef struct {
    char *kernel; /* NULL for all */
    char *name;
    const char *value;
    const Tunable *tunable; /* may be NULL */
    uint32_t numbers[AXES];
} Setting;

static void setting_clear(Setting *setting) {
    g_free(setting->kernel);
    g_free(setting->name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Setting, setting_clear)

static void read_numbers(Setting *setting) {
    const Tunable *tunable = setting->tunable;
    g_auto(GStrv) items = g_strsplit(setting->value, ",", -1);
    guint count = g_strv_length(items);
    bool is_valid = count >= tunable->fewest && count <= tunable->most;
    for (guint i = 0; i < count && is_valid; i++) {
        guint64 number = 0;
        is_valid =
            g_ascii_string_to_unsigned(items[i], 10, tunable->annotation != NULL, G_MAXINT32, &number, NULL);
        setting->numbers[i] = (uint32_t)number;
    }
    if (is_valid)
        return;
    g_autofree char *wanted = tunable->most == 1 ? g_strdup("a whole number")
                              : tunable->most == tunable->fewest
                                  ? g_strdup_printf("%u whole numbers between commas", tunable->most)
                                  : g_strdup_printf("1 to %u whole numbers between commas", tunable->most);
    events_refuse(problem_in_field("invalid_value", FIELD, "%s is '%s', but must be %s%s", setting->name,
                                   setting->value, wanted, tunable->annotation ? ", above 0" : ""));
}

static void look_up_name(Setting *setting) {
    Nearest nearest = {.typed = setting->name};
    for (const Tunable *tunable = tunables; tunable < tunables + G_N_ELEMENTS(tunables); tunable++) {
        nearest_consider(&nearest, tunable->name);
        if (g_str_equal(tunable->name, setting->name))
            setting->tunable = tunable;
        else if (g_strcmp0(tunable->annotation, setting->name) == 0)
            nearest = (Nearest){.typed = setting->name, .best = tunable->name};
    }
    if (setting->tunable)
        read_numbers(setting);
    else if (nearest.distance <= LIKELY_TYPO_DISTANCE)
        events_refuse(problem_with_hint(
            problem_in_field("invalid_value", FIELD, "no back end reads the attribute '%s'", setting->name),
            nearest_hint(&nearest)));
    else if (ir_attribute_kind(setting->name) &&
             (*setting->value || !g_strv_contains(keywords, setting->name)))
        events_refuse(problem_in_field("invalid_value", FIELD,
                                       "of LLVM's keywords, " FIELD " takes only optsize, minsize, cold and "
                                       "hot, without a value; '%s' belongs in the module",
                                       setting->name));
}

static Setting parse_setting(const char *item) {
    size_t end = strcspn(item, "=");
    const char *colon = memrchr(item, ':', end), *name = colon ? colon + 1 : item;
    Setting setting = {.kernel = colon ? g_strndup(item, (size_t)(colon - item)) : NULL,
                       .name = g_strndup(name, (size_t)(item + end - name)),
                       .value = item[end] ? item + end + 1 : ""};
    if (!*setting.name)
        events_refuse(problem_in_field("invalid_value", FIELD,
                                       "'%s' is neither NAME=VALUE nor KERNEL:NAME=VALUE", item));
    look_up_name(&setting);
    return setting;
}

static void set_annotations(LLVMValueRef kernel, const Setting *setting) {
    const Tunable *tunable = setting->tunable;
    for (unsigned i = 0; i < tunable->most; i++) {
        g_autofree char *key = g_strdup_printf("%s%.*s", tunable->annotation, tunable->most > 1, &"xyz"[i]);
        ext_function_set_annotation(kernel, key, setting->numbers[i]);
    }
}

static void set_on(LLVMValueRef kernel, const Setting *setting) {
    LLVMContextRef context = ir_context(kernel);
    unsigned keyword = ir_attribute_kind(setting->name);
    if (setting->tunable && setting->tunable->annotation && !PARSER_UPGRADES_NVVM_ANNOTATIONS)
        set_annotations(kernel, setting);
    else
        LLVMAddAttributeAtIndex(
            kernel, LLVMAttributeFunctionIndex,
            keyword ? LLVMCreateEnumAttribute(context, keyword, 0)
                    : LLVMCreateStringAttribute(context, setting->name, (unsigned)strlen(setting->name),
                                                setting->value, (unsigned)strlen(setting->value)));
}

static void apply(const Setting *setting, const GPtrArray *kernels) {
    Nearest nearest = {.typed = setting->kernel};
    LLVMValueRef last = NULL;
    for (guint i = 0; i < kernels->len; i++)
        if (!setting->kernel || g_str_equal(setting->kernel, ir_name(kernels->pdata[i])))
            set_on(last = kernels->pdata[i], setting);
        else
            nearest_consider(&nearest, ir_name(kernels->pdata[i]));
    if (setting->kernel && !last)
        events_refuse(problem_with_hint(
            problem_in_field("invalid_value", FIELD, "the module defines no kernel '%s'", setting->kernel),
            nearest_hint(&nearest)));
    if (!last) {
        events_say(LLVMDSWarning, NULL, NULL, "the module defines no kernel, so '%s' has no effect",
                   setting->name);
        return;
    }
    bool is_amd = LLVMGetFunctionCallConv(last) == LLVMAMDGPUKERNELCallConv;
    if (LLVMGetFunctionCallConv(last) != LLVMSPIRKERNELCallConv &&
        g_str_has_prefix(setting->name, is_amd ? "nvvm." : "amdgpu-"))
        events_say(LLVMDSWarning, NULL, NULL, "'%s' has no effect on %s kernels", setting->name,
                   is_amd ? "AMD's" : "NVIDIA's");
}

void kernel_attributes_apply(const Request *request, LLVMModuleRef module) {
    g_autoptr(GPtrArray) kernels = g_ptr_array_new();
    FOR_EACH_FUNCTION (function, module)
        if (!LLVMIsDeclaration(function) && function_is_kernel(function))
            g_ptr_array_add(kernels, function);
    for (char **item = request->kernel_attributes; *item; item++) {
        g_auto(Setting) setting = parse_setting(*item);
        apply(&setting, kernels);
    }
}
