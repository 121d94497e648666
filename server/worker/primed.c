#include "server/worker/primed.h"

#include "passes/ir.h"
#include "server/worker/events.h"
#include "server/worker/options.h"
#include "server/worker/pages.h"

typedef struct {
    TargetProfile profile;
    LLVMTargetMachineRef for_passes, for_codegen;
    ExtCodegen *generators[LLVMObjectFile + 1]; /* by file type; only a machine's first entry has them */
} Primed;

static Primed primed[MOST_PROFILES];
static size_t primed_count;

/* The targets whose subtargets are known to depend on nothing but what this file looks at. */
static const struct {
    const char *triple, *convention, *index_function;
} targets[] = {
    {"x86_64-pc-linux-gnu", "", "index"},
    {"x86_64-unknown-linux-gnu", "", "index"},
    {"amdgcn-amd-amdhsa", "amdgpu_kernel", "llvm.amdgcn.workitem.id.x"},
    {"nvptx64-nvidia-cuda", "ptx_kernel", "llvm.nvvm.read.ptx.sreg.tid.x"},
    {"nvptx64-unknown-nvidiacl", "ptx_kernel", "llvm.nvvm.read.ptx.sreg.tid.x"},
};

/* The attributes by which a machine finds a function's subtarget, in the order of a TargetProfile. */
static const char *const attribute_names[PROFILE_ATTRIBUTES] = {"target-cpu", "tune-cpu", "target-features",
                                                                "min-legal-vector-width"};

/* These reach a subtarget only if it is built for a function or a module that has them. */
static const char *const unsuitable_attributes[] = {"unsafe-fp-math", "no-infs-fp-math", "no-nans-fp-math",
                                                    "no-signed-zeros-fp-math", "approx-func-fp-math"};
static const char *const unsuitable_flags[] = {"override-stack-alignment", "Code Model",
                                               "Large Data Threshold"};

#define WARM_UP                                                                                              \
    "target triple = \"%s\"\n"                                                                               \
    "declare i32 @%s()\n"                                                                                    \
    "define %s void @scale(float addrspace(1)* %%values, i64 %%count, float %%factor) nounwind {\n"          \
    "entry:\n"                                                                                               \
    "  %%slot = alloca i32%s\n"                                                                              \
    "  %%index = call i32 @%s()\n"                                                                           \
    "  %%first = zext i32 %%index to i64\n"                                                                  \
    "  br label %%loop\n"                                                                                    \
    "loop:\n"                                                                                                \
    "  %%i = phi i64 [ %%first, %%entry ], [ %%next, %%loop ]\n"                                             \
    "  %%at = getelementptr inbounds float, float addrspace(1)* %%values, i64 %%i\n"                         \
    "  %%value = load float, float addrspace(1)* %%at\n"                                                     \
    "  %%scaled = fmul float %%value, %%factor\n"                                                            \
    "  store float %%scaled, float addrspace(1)* %%at\n"                                                     \
    "  %%next = add nuw i64 %%i, 1\n"                                                                        \
    "  %%more = icmp ult i64 %%next, %%count\n"                                                              \
    "  br i1 %%more, label %%loop, label %%done\n"                                                           \
    "done:\n"                                                                                                \
    "  ret void\n"                                                                                           \
    "}\n"

static bool find_target(const char *triple, size_t *index) {
    for (*index = 0; *index < G_N_ELEMENTS(targets); ++*index)
        if (strcmp(targets[*index].triple, triple) == 0)
            return true;
    return false;
}

static void collect_name(void *names, const char *name) {
    g_hash_table_add(names, g_strdup(name));
}

static bool are_features(GHashTable *known, const char *list) {
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    for (char **item = items; *item; item++)
        if ((**item != '+' && **item != '-') || !g_hash_table_contains(known, *item + 1))
            return false;
    return true;
}

static bool is_cpu(LLVMTargetRef target, const char *triple, const char *cpu) {
    return !*cpu || ext_target_has_cpu(target, triple, cpu);
}

static bool names_are_known(LLVMTargetRef target, const TargetProfile *profile) {
    const char *triple = profile->triple;
    const ProfileText *attributes = profile->attributes;
    g_autoptr(GHashTable) features = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    ext_target_each_feature(target, triple, collect_name, features);
    return profile->level <= LLVMCodeGenLevelAggressive && is_cpu(target, triple, profile->cpu) &&
           are_features(features, profile->features) && is_cpu(target, triple, attributes[0]) &&
           is_cpu(target, triple, attributes[1]) && are_features(features, attributes[2]) &&
           (!*attributes[3] || g_ascii_string_to_unsigned(attributes[3], 10, 0, 4096, NULL, NULL));
}

static void ignore_diagnostic(const ExtDiagnostic *diagnostic G_GNUC_UNUSED) {}

static const char *layout_of(void *machine, const char *triple G_GNUC_UNUSED,
                             const char *layout G_GNUC_UNUSED) {
    return ext_machine_layout(machine);
}

static LLVMModuleRef warm_up(const Primed *entry, size_t target, const ExtToolFlags *flags,
                             LLVMCodeGenFileType type) {
    const char *triple = targets[target].triple, *index = targets[target].index_function;
    g_autofree char *text =
        g_strdup_printf(WARM_UP, triple, index, targets[target].convention,
                        g_str_has_prefix(triple, "amdgcn") ? ", addrspace(5)" : "", index);
    LLVMContextRef context = LLVMContextCreate();
    ext_context_configure(context, flags, NULL, ignore_diagnostic);
    ExtDiagnostic error;
    LLVMModuleRef module = ext_module_parse(context, (ExtBytes){text, strlen(text)}, "warm-up", layout_of,
                                            entry->for_codegen, &error);
    for (size_t i = 0; i < PROFILE_ATTRIBUTES; i++)
        if (*entry->profile.attributes[i])
            LLVMAddTargetDependentFunctionAttr(LLVMGetNamedFunction(module, "scale"), attribute_names[i],
                                               entry->profile.attributes[i]);
    ext_module_apply_flags(module);
    ExtPipeline *pipeline = ext_pipeline_create(module, entry->for_passes, flags, false);
    ext_pipeline_choose_alias_analyses(pipeline, "default");
    ext_pipeline_parse(pipeline, "default<O2>");
    ext_pipeline_run(pipeline);
    ext_pipeline_print_module(pipeline);
    ext_codegen_run(ext_codegen_create(entry->for_codegen, module, type, flags), module);
    return module;
}

static const Primed *find_primed(const char *triple, const char *cpu, const char *features,
                                 const uint64_t *level) {
    for (const Primed *entry = primed; entry < primed + primed_count; entry++)
        if (strcmp(entry->profile.triple, triple) == 0 && strcmp(entry->profile.cpu, cpu) == 0 &&
            strcmp(entry->profile.features, features) == 0 && (!level || entry->profile.level == *level))
            return entry;
    return NULL;
}

void primed_add(const TargetProfile *profile) {
    const char *triple = profile->triple, *error = NULL;
    size_t index = 0;
    LLVMTargetRef target = find_target(triple, &index) ? ext_target_find(NULL, &triple, &error) : NULL;
    if (!target || primed_count == MOST_PROFILES || !names_are_known(target, profile))
        return;
    static ExtToolFlags flags; /* a pipeline keeps its address */
    flags = options_apply(&(Request){.cpu = (char *)profile->cpu,
                                     .features = *profile->features ? (char *)profile->features : NULL});
    /* One machine holds the subtargets of many functions. */
    Primed entry = {.profile = *profile,
                    .for_passes = primed_or_new_machine(target, triple, LLVMCodeGenLevelNone, NULL),
                    .for_codegen =
                        primed_or_new_machine(target, triple, (LLVMCodeGenOptLevel)profile->level, &flags)};
    LLVMCodeGenFileType last_type = g_str_has_prefix(triple, "nvptx") ? LLVMAssemblyFile : LLVMObjectFile;
    for (LLVMCodeGenFileType type = LLVMAssemblyFile; type <= last_type; type++) {
        LLVMModuleRef module = warm_up(&entry, index, &flags, type);
        if (!primed_codegen(entry.for_codegen, module, type))
            entry.generators[type] = ext_codegen_create(entry.for_codegen, module, type, &flags);
    }
    ext_option_reset("mcpu");
    ext_option_reset("mattr");
    if (primed_count == 0)
        pages_hand_down();
    primed[primed_count++] = entry;
}

LLVMTargetMachineRef primed_or_new_machine(LLVMTargetRef target, const char *triple,
                                           LLVMCodeGenOptLevel level, const ExtToolFlags *llc_flags) {
    const Primed *entry = primed_count ? find_primed(triple, ext_option_cpu(), ext_option_features(),
                                                     llc_flags ? &(uint64_t){level} : NULL)
                                       : NULL;
    if (!entry)
        return ext_machine_create(target, triple, level, llc_flags);
    return llc_flags ? entry->for_codegen : entry->for_passes;
}

ExtCodegen *primed_codegen(LLVMTargetMachineRef machine, LLVMModuleRef module, LLVMCodeGenFileType type) {
    for (const Primed *entry = primed; entry < primed + primed_count; entry++)
        if (entry->for_codegen == machine && strcmp(entry->profile.triple, LLVMGetTarget(module)) == 0)
            return entry->generators[type];
    return NULL;
}

static LLVMAttributeRef attribute_of(LLVMValueRef function, const char *name) {
    return LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, name, (unsigned)strlen(name));
}

static const char *value_of(LLVMAttributeRef attribute) {
    const char *value = attribute ? LLVMGetStringAttributeValue(attribute, &(unsigned){0}) : NULL;
    return value ? value : "";
}

static bool is_suitable(LLVMModuleRef module) {
    for (size_t i = 0; i < G_N_ELEMENTS(unsuitable_flags); i++)
        if (ext_module_flag(module, unsuitable_flags[i]))
            return false;
    FOR_EACH_FUNCTION (function, module)
        for (size_t i = 0; i < G_N_ELEMENTS(unsuitable_attributes); i++) {
            const char *value = ir_string_attribute(function, unsuitable_attributes[i]);
            if (value && strcmp(value, "false") != 0)
                return false;
        }
    return true;
}

static bool fits(ProfileText text, const char *value) {
    return g_strlcpy(text, value, sizeof(ProfileText)) < sizeof(ProfileText);
}

static void ask_unless_primed(const char *triple, LLVMCodeGenOptLevel level,
                              const LLVMAttributeRef *attributes) {
    TargetProfile profile = {.level = level};
    bool is_wanted = fits(profile.triple, triple) && fits(profile.cpu, ext_option_cpu()) &&
                     fits(profile.features, ext_option_features());
    for (size_t i = 0; is_wanted && i < PROFILE_ATTRIBUTES; i++)
        is_wanted = fits(profile.attributes[i], value_of(attributes[i]));
    for (size_t i = 0; is_wanted && i < primed_count; i++)
        is_wanted = memcmp(&primed[i].profile, &profile, sizeof profile) != 0;
    if (is_wanted)
        events_send(EVENT_PROFILE, &profile, sizeof profile);
}

/* Functions that came from a library often have other features than the module's own. */
static void ask_for_profiles(LLVMModuleRef module, const char *triple, LLVMCodeGenOptLevel level) {
    LLVMAttributeRef seen[MOST_PROFILES_OF_A_JOB][PROFILE_ATTRIBUTES];
    size_t count = 0;
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function && count < MOST_PROFILES_OF_A_JOB;
         function = LLVMGetNextFunction(function)) {
        for (size_t i = 0; i < PROFILE_ATTRIBUTES; i++)
            seen[count][i] = attribute_of(function, attribute_names[i]);
        size_t first = 0;
        while (memcmp(seen[first], seen[count], sizeof *seen) != 0)
            first++;
        if (first == count && !LLVMGetIntrinsicID(function))
            ask_unless_primed(triple, level, seen[count++]);
    }
}

bool primed_suit(LLVMModuleRef module, LLVMCodeGenOptLevel level) {
    if (!is_suitable(module)) {
        primed_count = 0;
        return false;
    }
    const char *triple = *LLVMGetTarget(module) ? LLVMGetTarget(module) : LLVMGetDefaultTargetTriple();
    if (find_target(triple, &(size_t){0}))
        ask_for_profiles(module, triple, level);
    return true;
}

bool primed_has_any(void) {
    return primed_count > 0;
}
