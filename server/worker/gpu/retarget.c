#include "server/worker/gpu/retarget.h"

#include "passes/ir.h"
#include "passes/kernels.h"
#include "server/worker/gpu/features.h"
#include "server/worker/gpu/makers.h"
#include "server/worker/gpu/ptx_version.h"
#include "server/worker/gpu/waves.h"
#include "server/worker/report/events.h"
#include "server/worker/report/failure.h"

enum { GENERATION = 1000, FIRST_WITH_APERTURES = 9000, FIRST_WITH_CLUSTERS = 90 };
enum { MODEL = 100, FAMILY_WITH_OWN_FP8 = 94 };

/* The features that are choices on any AMD GPU. The others say what the old GPU has. */
static const char *const amd_choices[] = {
    "+cumode",         "+enable-ds128", "+load-store-opt",        "+precise-memory",
    "+promote-alloca", "+si-scheduler", "+unaligned-access-mode", NULL};

/* These are patterns. LLVM compiles each for any GPU, without a word, though it means something else there.
 */
static const char *const bound_to_wave_size[] = {"llvm.amdgcn.ballot*",
                                                 "llvm.amdgcn.fcmp*",
                                                 "llvm.amdgcn.icmp*",
                                                 "llvm.amdgcn.inverse.ballot*",
                                                 "llvm.amdgcn.mbcnt*",
                                                 "llvm.amdgcn.ds.bpermute*",
                                                 "llvm.amdgcn.ds.permute*",
                                                 "llvm.amdgcn.readlane*",
                                                 "llvm.amdgcn.writelane*",
                                                 "llvm.amdgcn.swmmac*",
                                                 "llvm.amdgcn.wmma*",
                                                 "llvm.read_register*",
                                                 NULL};
static const char *const bound_to_generation[] = {"llvm.amdgcn.make.buffer.rsrc*",
                                                  "llvm.amdgcn.raw.buffer.*",
                                                  "llvm.amdgcn.struct.buffer.*",
                                                  "llvm.amdgcn.s.getreg*",
                                                  "llvm.amdgcn.s.setreg*",
                                                  "llvm.amdgcn.s.waitcnt*",
                                                  NULL};
static const char *const permutations[] = {"llvm.amdgcn.ds.bpermute*", "llvm.amdgcn.ds.permute*", NULL};
static const char *const with_small_floats[] = {"llvm.amdgcn.*fp8*", "llvm.amdgcn.*bf8*", NULL};

typedef struct {
    const char *triple, *cpu;
    unsigned lowest_ptx; /* 0 until it is needed */
    LLVMValueRef function;
    const char *old_cpu, *old_features;
} Move;

static const char *moved_from;

G_GNUC_PRINTF(3, 4) static noreturn void refuse(const Move *move, char *hint, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    events_refuse(problem_with_hint(
        problem_in_field("cannot_retarget", "retarget", "the function '%s' cannot move from %s to %s: %s",
                         ir_name(move->function), move->old_cpu, move->cpu, reason),
        hint ? hint : g_strdup_printf("have the front end compile for %s", move->cpu)));
}

/* The first intrinsic with one of these patterns that the function calls, or NULL. */
static const char *call_among(LLVMValueRef function, const char *const *patterns) {
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (call, block)
            for (const char *const *pattern = patterns; ir_is_call(call) && *pattern; pattern++)
                if (g_pattern_match_simple(*pattern, ir_name(LLVMGetCalledValue(call))))
                    return ir_name(LLVMGetCalledValue(call));
    return NULL;
}

static bool permutes_half_waves(const char *cpu) {
    unsigned generation = ext_amdgpu_isa_version(cpu) / GENERATION;
    return generation == 10 || generation == 11;
}

/* A front end writes the wave size into the code as a plain number, so only the user can say that it is free.
 */
static void move_wave_size(const Move *move, GString *features) {
    unsigned named = waves_named(move->old_features), asked = waves_named(ext_option_features());
    unsigned size = named ? named : waves_default(move->old_cpu);
    bool is_definition = !LLVMIsDeclaration(move->function);
    const char *witness = asked && asked != size ? call_among(move->function, bound_to_wave_size) : NULL;
    if (witness)
        refuse(move, NULL, "it calls %s, which is written for waves of %u lanes and not %u", witness, size,
               asked);
    bool changes_reach = size == 64 && permutes_half_waves(move->cpu) != permutes_half_waves(move->old_cpu);
    if (changes_reach && (witness = call_among(move->function, permutations)))
        refuse(move, NULL, "%s reaches only half of a wave of 64 lanes on gfx10 and gfx11", witness);
    if (!asked && !waves_are_possible(move->cpu, size) && is_definition)
        refuse(
            move,
            g_strdup_printf("have the front end compile for that wave size; or, if the code does not depend "
                            "on it, put %s in features",
                            waves_feature(waves_default(move->cpu))),
            "it is compiled for waves of %u lanes, which %s does not have", size, move->cpu);
    if (!asked && waves_are_possible(move->cpu, size) && (named || size != waves_default(move->cpu)))
        features_append(features, waves_feature(size));
}

static void move_to_amd(const Move *move, GString *features) {
    unsigned isa = ext_amdgpu_isa_version(move->cpu), old_isa = ext_amdgpu_isa_version(move->old_cpu);
    bool is_same_gpu = g_str_equal(move->cpu, move->old_cpu);
    if (!old_isa)
        refuse(move, g_strdup("choose a newer LLVM"), "LLVM %d does not know %s", LLVM_VERSION_MAJOR,
               move->old_cpu);
    const char *witness =
        isa / GENERATION != old_isa / GENERATION ? call_among(move->function, bound_to_generation) : NULL;
    if (witness)
        refuse(move, NULL, "the operands of %s have another encoding there", witness);
    bool changes_floats = (isa / MODEL == FAMILY_WITH_OWN_FP8) != (old_isa / MODEL == FAMILY_WITH_OWN_FP8);
    if (changes_floats && (witness = call_among(move->function, with_small_floats)))
        refuse(move, NULL, "it calls %s, and gfx94x has other floats of 8 bits than any other GPU", witness);
    g_auto(GStrv) items = g_strsplit(move->old_features, ",", -1);
    for (char **item = items; *item; item++) {
        bool is_settled_anew =
            strstr(*item, "wavefrontsize") || strstr(*item, "xnack") || strstr(*item, "sramecc");
        if (!is_settled_anew && (is_same_gpu || **item == '-' || g_strv_contains(amd_choices, *item)))
            features_append(features, *item);
    }
    move_wave_size(move, features);
    /* Older GPUs find their address spaces through these, whatever was inferred for a newer one. */
    if (isa < FIRST_WITH_APERTURES && old_isa >= FIRST_WITH_APERTURES) {
        ir_remove_string_attribute(move->function, "amdgpu-no-queue-ptr");
        ir_remove_string_attribute(move->function, "amdgpu-no-implicitarg-ptr");
    }
}

static void move_to_nvidia(Move *move, GString *features) {
    bool has_clusters = ir_string_attribute(move->function, "nvvm.cluster_dim") ||
                        kernel_annotation(move->function, "cluster_dim_x");
    if (has_clusters && device_nvidia_model(move->cpu) < FIRST_WITH_CLUSTERS)
        refuse(move, NULL, "it is launched in clusters, which %s does not have", move->cpu);
    g_auto(GStrv) items = g_strsplit(move->old_features, ",", -1);
    for (char **item = items; *item; item++) {
        gint64 version = features_highest(*item, "ptx");
        if (version >= 0 && !move->lowest_ptx)
            move->lowest_ptx = ptx_version_lowest(move->triple, move->cpu);
        if (!strstr(*item, "sm_") && (version < 0 || version >= move->lowest_ptx))
            features_append(features, *item);
    }
}

static void move_function(Move *move) {
    g_autoptr(GString) features = g_string_new(NULL);
    if (device_kind(move->triple) == DEVICE_AMDGPU)
        move_to_amd(move, features);
    else
        move_to_nvidia(move, features);
    if (!g_str_equal(move->cpu, move->old_cpu))
        moved_from = move->old_cpu;
    LLVMAddTargetDependentFunctionAttr(move->function, "target-cpu", move->cpu);
    ir_remove_string_attribute(move->function, "tune-cpu");
    ir_remove_string_attribute(move->function, "target-features");
    if (features->len)
        LLVMAddTargetDependentFunctionAttr(move->function, "target-features", features->str);
}

/* clang has linked ROCm's libraries already, and they still ask which GPU they are for. */
static void move_linked_libraries(LLVMModuleRef module, const char *cpu) {
    LLVMValueRef control = LLVMGetNamedGlobal(module, "__oclc_ISA_version");
    if (control && LLVMIsAConstantInt(LLVMGetInitializer(control)))
        LLVMSetInitializer(control,
                           LLVMConstInt(LLVMGlobalGetValueType(control), ext_amdgpu_isa_version(cpu), false));
}

void retarget_module(LLVMModuleRef module, const char *triple) {
    Move move = {.triple = triple, .cpu = ext_option_cpu()};
    if (!*move.cpu)
        events_refuse(problem_in_field("missing_cpu", "cpu", "retarget needs the cpu to compile for"));
    FOR_EACH_FUNCTION (function, module) {
        const char *features = ir_string_attribute(function, "target-features");
        move.function = function;
        move.old_cpu = ir_string_attribute(function, "target-cpu");
        move.old_features = features ? features : "";
        if (move.old_cpu && *move.old_cpu && !g_str_has_prefix(move.old_cpu, "generic"))
            move_function(&move);
    }
    if (device_kind(triple) == DEVICE_AMDGPU)
        move_linked_libraries(module, move.cpu);
}

static Problem *blame_move(FailureKind kind, const char *message) {
    static const char lack[] = "^Cannot select: (?:intrinsic %(\\S+)|[^\\n]* = AMDGPUISD::(\\w+))";
    if (kind != FAILURE_FATAL_ERROR || !message)
        return NULL;
    g_autoptr(GRegex) pattern = g_regex_new(lack, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, message, 0, &match))
        return NULL;
    g_autofree char *operation = g_match_info_fetch(match, g_match_info_get_match_count(match) - 1);
    ExtRunningPass running;
    ext_running_pass(&running);
    return problem_with_hint(problem_in_field("cannot_retarget", "retarget",
                                              "the function '%s' cannot move from %s to %s, which lacks %s",
                                              running.function, moved_from, ext_option_cpu(), operation),
                             g_strdup_printf("have the front end compile for %s", ext_option_cpu()));
}

void retarget_watch_codegen(void) {
    if (moved_from)
        failure_excuse_with(blame_move);
}
