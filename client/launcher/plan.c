#include "client/launcher/plan.h"

#include "client/files.h"
#include "client/launcher/flags.h"

/* Where the tables are tested. Other releases and targets set their back ends up in other ways. */
static const char *const known_releases[] = {"19", "22", NULL};
static const char *const known_triples[] = {
    "x86_64-*-linux-gnu",  "x86_64-*-linux-gnux32", "x86_64-*-linux-musl",     "x86_64-*-linux-android*",
    "aarch64-*-linux-gnu", "aarch64-*-linux-musl",  "aarch64-*-linux-android*"};

#define NAME_MARKER "-fembed-offload-object=/dev/null"

typedef struct {
    const char *said[EFFECT_COUNT]; /* the last value of each kind of flag */
    GStrvBuilder *front_end, *llvm_args;
    GString *features;
} Reading;

void plan_clear(Plan *plan) {
    g_clear_pointer(&plan->front_end, g_strfreev);
    g_clear_pointer(&plan->request, request_free);
}

/* Reads up to the last argument, which is the input. */
static char *read_flags(char *const *arguments, Reading *reading) {
    while (arguments[0] && arguments[1]) {
        const char *value;
        const Cc1Flag *flag = flags_find(arguments, &value);
        if (!flag && g_strv_contains((const char *[]){"-x", "-mllvm", NULL}, arguments[0]))
            return g_strdup_printf("the flag %s %s is not known to be safe", arguments[0], arguments[1]);
        if (!flag)
            return g_strdup_printf("the flag %s is not known to be safe", arguments[0]);
        if (strcmp(arguments[0], "-dependency-file") == 0 &&
            (files_is_standard(value) || g_str_has_prefix(value, "/dev/std")))
            return g_strdup("the dependencies go to a standard stream");
        bool has_value = value != arguments[0];
        reading->said[flag->effect] = value;
        if (flag->effect == EFFECT_FEATURE)
            g_string_append_printf(reading->features, ",%s", value);
        if (flag->llvm_arg)
            g_strv_builder_add(reading->llvm_args, flag->llvm_arg);
        if (flag->effect != EFFECT_ACTION && flag->effect != EFFECT_OUTPUT)
            g_strv_builder_add_many(reading->front_end, arguments[0], has_value ? value : NULL, NULL);
        arguments += 1 + has_value;
    }
    return NULL;
}

static bool is_known_triple(const char *triple) {
    for (size_t i = 0; i < G_N_ELEMENTS(known_triples); i++)
        if (g_pattern_match_simple(known_triples[i], triple))
            return true;
    return false;
}

static char *check_reading(const Reading *reading, const char *source) {
    const char *const *said = reading->said;
    if (!said[EFFECT_ACTION] || !said[EFFECT_OUTPUT] || !said[EFFECT_TRIPLE] || !said[EFFECT_RELOCATION])
        return g_strdup("the command makes no object");
    if (!is_known_triple(said[EFFECT_TRIPLE]))
        return g_strdup_printf("the target %s is not known to be safe", said[EFFECT_TRIPLE]);
    /* A local compile must be able to read it again. */
    if (files_is_standard(source) || g_str_has_prefix(source, "/dev/") ||
        !g_file_test(source, G_FILE_TEST_IS_REGULAR))
        return g_strdup("the input is not a regular file");
    return NULL;
}

static char *pipeline_for(const char *const *said, char level) {
    bool unrolls =
        said[EFFECT_UNROLLING] ? strcmp(said[EFFECT_UNROLLING], "-funroll-loops") == 0 : level > '1';
    return g_strdup_printf("clang<O%c;keep-attributes%s%s%s>", level, unrolls ? ";unroll-loops" : "",
                           said[EFFECT_VECTORIZE_LOOPS] ? ";vectorize-loops" : "",
                           said[EFFECT_VECTORIZE_SLP] ? ";vectorize-slp" : "");
}

static Problem *fill_request(const Reading *reading, Request *request) {
    const char *const *said = reading->said;
    const char *level = said[EFFECT_LEVEL] ? said[EFFECT_LEVEL] + strlen("-O") : "0";
    request->passes = pipeline_for(said, *level);
    request->emit = EMIT_OBJ;
    request->codegen_opt_level = *level == '0'   ? CODEGEN_O0
                                 : *level == '1' ? CODEGEN_O1
                                 : *level == '3' ? CODEGEN_O3
                                                 : CODEGEN_O2;
    if (*level != '0' && said[EFFECT_DEBUG_INFO] && !strstr(said[EFFECT_DEBUG_INFO], "=line-"))
        g_strv_builder_add(reading->llvm_args, "-emit-call-site-info");
    /* Where cc1 is silent these are off, but LLVM's options would take the target's default. */
    g_strv_builder_add_many(reading->llvm_args,
                            said[EFFECT_EMULATED_TLS] ? "-emulated-tls" : "-emulated-tls=false",
                            said[EFFECT_TLS_DESCRIPTORS] ? "-enable-tlsdesc" : "-enable-tlsdesc=false", NULL);
    g_strv_builder_add_many(reading->llvm_args, "-disable-verify", "-disable-debug-info-type-map", NULL);
    request->llvm_args = g_strv_builder_end(reading->llvm_args);
    /* These serve the code that has no attributes of its own: thunks, resolvers and top-level assembly. */
    Problem *problem = request_set_from_text(request, "cpu", said[EFFECT_CPU]);
    return problem ? problem : request_set_from_text(request, "features", reading->features->str);
}

char *plan_make(const DriverAnswer *answer, Plan *plan) {
    plan->request = request_new();
    plan->request->llvm = g_strndup(answer->version, strcspn(answer->version, "."));
    if (!g_strv_contains(known_releases, plan->request->llvm))
        return g_strdup_printf("clang %s is not known to be safe", answer->version);

    g_autoptr(GStrvBuilder) front_end = g_strv_builder_new();
    g_autoptr(GStrvBuilder) llvm_args = g_strv_builder_new();
    g_autoptr(GString) features = g_string_new(NULL);
    Reading reading = {.front_end = front_end, .llvm_args = llvm_args, .features = features};
    /* The order of each value's uses steers some passes, so the bitcode must keep it. */
    g_strv_builder_add_many(front_end, answer->cc1[0], "-cc1", "-emit-llvm-bc", "-emit-llvm-uselists",
                            "-disable-llvm-passes", "-o", "-", NULL);
    /* Two empty markers, whose names tell the pass `clang<>` how far the numbering of clashing names had got.
     */
    g_strv_builder_add_many(front_end, NAME_MARKER, NAME_MARKER, NULL);
    plan->source = answer->cc1[g_strv_length(answer->cc1) - 1];
    char *reason = read_flags(answer->cc1 + 2, &reading);
    if (reason || (reason = check_reading(&reading, plan->source)))
        return reason;
    g_strv_builder_add(front_end, plan->source);
    plan->front_end = g_strv_builder_end(front_end);
    plan->object = reading.said[EFFECT_OUTPUT];
    g_autoptr(Problem) problem = fill_request(&reading, plan->request);
    return problem ? g_strdup(problem->message) : NULL;
}
