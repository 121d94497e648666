#include "server/worker/compile/primed.h"

#include "passes/ir.h"
#include "server/worker/compile/options.h"
#include "server/worker/process/pages.h"

#include <err.h>
#include <signal.h>
#include <unistd.h>

/* The attributes by which a machine finds a function's subtarget. */
enum { CPU, TUNE, FEATURES, VECTOR_WIDTH, SELECTOR_COUNT };
static const char *const selector_names[SELECTOR_COUNT] = {"target-cpu", "tune-cpu", "target-features",
                                                           "min-legal-vector-width"};

/* NULL for an attribute that is absent, which is not the same as an empty one. */
typedef struct {
    const char *values[SELECTOR_COUNT];
} Selectors;

/* All else in a module that may use a primed machine. No subtarget is built from any of these. */
static const char *const harmless_attributes[] = {"alloc-family",
                                                  "amdgpu-agpr-alloc",
                                                  "amdgpu-flat-work-group-size",
                                                  "amdgpu-no-*",
                                                  "amdgpu-waves-per-eu",
                                                  "frame-pointer",
                                                  "no-builtin*",
                                                  "no-trapping-math",
                                                  "stack-protector-buffer-size",
                                                  "uniform-work-group-size",
                                                  NULL};
static const char *const harmless_flags[] = {"amdhsa_code_object_version",
                                             "debug-info-assignment-tracking",
                                             "Debug Info Version",
                                             "Dwarf Version",
                                             "frame-pointer",
                                             "nvvm-reflect-ftz",
                                             "PIC Level",
                                             "PIE Level",
                                             "uwtable",
                                             "wchar_size",
                                             NULL};

/* The targets whose subtargets are known to depend on nothing else. */
typedef struct {
    const char *arch, *convention, *index_function, *alloca_space;
    bool is_gpu;
} Family;

static const Family families[] = {
    {"x86_64-", "", "index", "", false},
    {"amdgcn-", "amdgpu_kernel", "llvm.amdgcn.workitem.id.x", ", addrspace(5)", true},
    {"nvptx64-", "ptx_kernel", "llvm.nvvm.read.ptx.sreg.tid.x", "", true},
};

typedef struct {
    const Family *family;
    const char *triple, *cpu; /* `cpu` is the request's, and may be empty */
    GArray *subtargets;       /* of Selectors */
    LLVMTargetMachineRef for_passes, for_codegen;
    ExtCodegen *generators[LLVMObjectFile + 1]; /* by file type */
} Primed;

static GSList *primed;

#define WARM_UP                                                                                              \
    "define %s void @scale%u(float addrspace(1)* %%values, i64 %%count, float %%factor) nounwind {\n"        \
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

static Primed *find_primed(const char *triple, const char *cpu) {
    for (const GSList *item = primed; item; item = item->next) {
        Primed *entry = item->data;
        if (strcmp(entry->triple, triple) == 0 && strcmp(entry->cpu, cpu) == 0)
            return entry;
    }
    return NULL;
}

static bool has_subtarget(const Primed *entry, const Selectors *wanted) {
    for (guint i = 0; i < entry->subtargets->len; i++) {
        const Selectors *known = &g_array_index(entry->subtargets, Selectors, i);
        size_t equal = 0;
        while (equal < SELECTOR_COUNT && g_strcmp0(known->values[equal], wanted->values[equal]) == 0)
            equal++;
        if (equal == SELECTOR_COUNT)
            return true;
    }
    return false;
}

/* ---- In the warm process ---- */

static void add_subtarget(Primed *entry, Selectors selectors) {
    if (!has_subtarget(entry, &selectors))
        g_array_append_val(entry->subtargets, selectors);
}

/* Functions without attributes, and those of clang, whose declarations have no vector width. */
static void add_machine(const Family *family, const char *triple, const char *request_cpu, const char *cpu,
                        const char *features) {
    Primed *entry = find_primed(triple, request_cpu);
    if (!entry) {
        entry = g_new(Primed, 1);
        *entry =
            (Primed){family, triple, request_cpu, .subtargets = g_array_new(false, false, sizeof(Selectors))};
        primed = g_slist_append(primed, entry);
    }
    add_subtarget(entry, (Selectors){{NULL}});
    add_subtarget(entry, (Selectors){{cpu}});
    const char *tune = strcmp(cpu, "x86-64") == 0 ? "generic" : NULL;
    if (features)
        add_subtarget(entry, (Selectors){{cpu, tune, features}});
    if (features && !family->is_gpu)
        add_subtarget(entry, (Selectors){{cpu, tune, features, "0"}});
}

static void collect_name(void *names, const char *name) {
    g_hash_table_add(names, g_strdup(name));
}

static bool has_features(LLVMTargetRef target, const char *triple, char *const *features) {
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    ext_target_each_feature(target, triple, collect_name, known);
    while (*features && g_hash_table_contains(known, *features))
        features++;
    return !*features;
}

/* NULL, or why it cannot be primed. */
static const char *add_target(const char *text) {
    char **parts = g_strsplit(text, "/", 3);
    const char *triple = ext_triple_normalize(parts[0]), *cpu = parts[1], *error = NULL;
    const Family *family = families;
    while (family < families + G_N_ELEMENTS(families) && !g_str_has_prefix(triple, family->arch))
        family++;
    LLVMTargetRef target = ext_target_find(NULL, &triple, &error);
    if (!target || family == families + G_N_ELEMENTS(families))
        return "only x86_64, amdgcn and nvptx64 can be primed";
    if (!cpu || !ext_target_has_cpu(target, triple, cpu))
        return "this LLVM has no such CPU";
    g_auto(GStrv) names = g_strsplit(parts[2] ? parts[2] : "", "+", -1);
    if (!has_features(target, triple, names))
        return "this LLVM lacks one of its features";
    g_autofree char *joined = g_strjoinv(",+", names);
    const char *features = *names ? g_strconcat("+", joined, NULL) : NULL;
    add_machine(family, triple, cpu, cpu, features);
    if (!family->is_gpu)
        add_machine(family, triple, "", cpu, features);
    return NULL;
}

static void ignore_diagnostic(const ExtDiagnostic *diagnostic G_GNUC_UNUSED) {}

static const char *layout_of(void *machine, const char *triple G_GNUC_UNUSED,
                             const char *layout G_GNUC_UNUSED) {
    return ext_machine_layout(machine);
}

/* A module with a function for each subtarget. */
static LLVMModuleRef warm_up_module(const Primed *entry) {
    const Family *family = entry->family;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "target triple = \"%s\"\ndeclare i32 @%s()\n", entry->triple,
                    family->index_function);
    for (guint i = 0; i < entry->subtargets->len; i++)
        g_string_append_printf(text, WARM_UP, family->convention, i, family->alloca_space,
                               family->index_function);
    LLVMContextRef context = LLVMContextCreate();
    ext_context_configure(context, (ExtContextOptions){.uniques_debug_types = true}, NULL, ignore_diagnostic);
    LLVMModuleRef module = ext_module_parse(context, (ExtBytes){text->str, text->len}, "warm-up", layout_of,
                                            entry->for_codegen, &(ExtDiagnostic){0});
    const Selectors *selectors = (const Selectors *)entry->subtargets->data;
    FOR_EACH_FUNCTION (function, module) {
        if (LLVMIsDeclaration(function))
            continue;
        for (size_t i = 0; i < SELECTOR_COUNT; i++)
            if (selectors->values[i])
                LLVMAddTargetDependentFunctionAttr(function, selector_names[i], selectors->values[i]);
        selectors++;
    }
    ext_module_apply_flags(module, true);
    return module;
}

static void warm_up(Primed *entry) {
    static ExtToolFlags flags; /* a pipeline keeps its address */
    flags = options_apply(&(Request){.cpu = (char *)entry->cpu},
                          &(StockTools){.runs_opt = true, .runs_llc = true});
    const char *triple = entry->triple, *error = NULL;
    LLVMTargetRef target = ext_target_find(NULL, &triple, &error);
    entry->for_passes = ext_machine_create(target, triple, LLVMCodeGenLevelNone, NULL);
    entry->for_codegen = ext_machine_create(target, triple, LLVMCodeGenLevelDefault, &flags);
    LLVMModuleRef module = warm_up_module(entry);
    ExtPipeline *pipeline = ext_pipeline_create(module, entry->for_passes, &flags, false);
    ext_pipeline_choose_alias_analyses(pipeline, "default");
    ext_pipeline_parse(pipeline, "default<O2>");
    ext_pipeline_run(pipeline);
    ext_pipeline_write(pipeline, EXT_WRITE_BITCODE);
    LLVMCodeGenFileType last_type = g_str_has_prefix(triple, "nvptx") ? LLVMAssemblyFile : LLVMObjectFile;
    ExtCodegenOrder order = {entry->for_codegen, module, last_type, &flags, false};
    ext_codegen_run(ext_codegen_create(&order, &error), module);
    for (order.type = LLVMAssemblyFile; order.type <= last_type; order.type++)
        entry->generators[order.type] = ext_codegen_create(&order, &error);
    ext_option_reset("mcpu");
}

/* LLVM knows some CPUs for which it cannot compile, and then ends the process. Jobs need a worker all the
 * same. */
static const Primed *warming_up;
static char *const *arguments_without_priming;

static void start_again_unprimed(void) {
    if (!warming_up)
        return;
    warnx("nothing is primed, since LLVM cannot compile for one of the CPUs of %s", warming_up->triple);
    execv("/proc/self/exe", arguments_without_priming);
    _exit(1);
}

static void on_crash(int number G_GNUC_UNUSED) {
    start_again_unprimed();
}

static void handle_crashes_with(void (*handler)(int)) {
    static const int signals[] = {SIGABRT, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        sigaction(signals[i], &(struct sigaction){.sa_handler = handler, .sa_flags = SA_NODEFER}, NULL);
}

void primed_prepare(char *const *targets, char *const *fallback_arguments) {
    arguments_without_priming = fallback_arguments;
    if (atexit(start_again_unprimed) != 0)
        err(1, "cannot watch the priming");
    for (const char *fault; *targets; targets++)
        if ((fault = add_target(*targets)))
            warnx("%s is not primed: %s", *targets, fault);
    handle_crashes_with(on_crash);
    for (const GSList *item = primed; item; item = item->next) {
        warming_up = item->data;
        warm_up(item->data);
    }
    warming_up = NULL;
    handle_crashes_with(SIG_DFL);
    pages_hand_down();
}

/* ---- In a job ---- */

bool primed_has_any(void) {
    return primed != NULL;
}

void primed_forget(void) {
    primed = NULL;
}

static const Primed *primed_for_options(const char *triple) {
    return primed && !*ext_option_features() ? find_primed(triple, ext_option_cpu()) : NULL;
}

LLVMTargetMachineRef primed_or_new_machine(LLVMTargetRef target, const char *triple,
                                           LLVMCodeGenOptLevel level, const ExtToolFlags *llc_flags) {
    const Primed *entry = primed_for_options(triple);
    if (!entry || level != (llc_flags ? LLVMCodeGenLevelDefault : LLVMCodeGenLevelNone))
        return ext_machine_create(target, triple, level, llc_flags);
    return llc_flags ? entry->for_codegen : entry->for_passes;
}

static const Primed *owner_of(LLVMTargetMachineRef machine) {
    for (const GSList *item = primed; item; item = item->next) {
        const Primed *entry = item->data;
        if (machine == entry->for_passes || machine == entry->for_codegen)
            return entry;
    }
    return NULL;
}

bool primed_owns(LLVMTargetMachineRef machine) {
    return owner_of(machine) != NULL;
}

ExtCodegen *primed_codegen(LLVMTargetMachineRef machine, LLVMModuleRef module, LLVMCodeGenFileType type) {
    const Primed *entry = owner_of(machine);
    return entry && strcmp(entry->triple, LLVMGetTarget(module)) == 0 ? entry->generators[type] : NULL;
}

static bool matches_any(const char *const *patterns, const char *name) {
    while (*patterns && !g_pattern_match_simple(*patterns, name))
        patterns++;
    return *patterns != NULL;
}

static bool flags_are_harmless(LLVMModuleRef module) {
    size_t count = 0, harmless = 0;
    LLVMModuleFlagEntry *flags = LLVMCopyModuleFlagsMetadata(module, &count);
    for (unsigned i = 0; i < count; i++) {
        size_t length = 0;
        const char *key = LLVMModuleFlagEntriesGetKey(flags, i, &length);
        harmless += strlen(key) == length && g_strv_contains(harmless_flags, key);
    }
    LLVMDisposeModuleFlagsMetadata(flags);
    return harmless == count;
}

/* `harmless` remembers attributes, which LLVM keeps unique. False for one that is not known. */
static bool sort_attribute(LLVMAttributeRef attribute, Selectors *selectors, GHashTable *harmless) {
    if (!LLVMIsStringAttribute(attribute) || g_hash_table_contains(harmless, attribute))
        return true;
    unsigned name_length = 0, length = 0;
    const char *name = LLVMGetStringAttributeKind(attribute, &name_length);
    const char *value = LLVMGetStringAttributeValue(attribute, &length);
    if (!name || strlen(name) != name_length)
        return false;
    for (size_t i = 0; i < SELECTOR_COUNT; i++)
        if (strcmp(name, selector_names[i]) == 0) {
            selectors->values[i] = value;
            return length && strlen(value) == length;
        }
    return matches_any(harmless_attributes, name) && g_hash_table_add(harmless, attribute);
}

static bool functions_suit(const Primed *entry, LLVMModuleRef module) {
    g_autoptr(GHashTable) harmless = g_hash_table_new(NULL, NULL);
    FOR_EACH_FUNCTION (function, module) {
        unsigned count = LLVMGetAttributeCountAtIndex(function, LLVMAttributeFunctionIndex);
        g_autofree LLVMAttributeRef *attributes = g_new(LLVMAttributeRef, count);
        LLVMGetAttributesAtIndex(function, LLVMAttributeFunctionIndex, attributes);
        Selectors selectors = {{NULL}};
        for (unsigned i = 0; i < count; i++)
            if (!sort_attribute(attributes[i], &selectors, harmless))
                return false;
        if (!has_subtarget(entry, &selectors))
            return false;
    }
    return true;
}

bool primed_suit(LLVMModuleRef module) {
    const Primed *entry =
        primed_for_options(*LLVMGetTarget(module) ? LLVMGetTarget(module) : LLVMGetDefaultTargetTriple());
    if (!entry || !flags_are_harmless(module) || !functions_suit(entry, module))
        primed = NULL;
    return primed != NULL;
}
