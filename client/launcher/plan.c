#include "client/launcher/plan.h"

#include "client/files.h"
#include "client/launcher/flags.h"
#include "schema/stock_tools.h"
#include "support/shell.h"

#include <fnmatch.h>

/* Other object formats record more of the command, and other releases have no worker. */
#define KNOWN_TRIPLES "@(*-linux-*|*-freebsd*|*-none-*|*-elf|nvptx*|amdgcn-*)"
#define GPU_TRIPLES "@(nvptx*|amdgcn-*)"
static const char *const known_releases[] = {"19", "22", NULL};

/* Two empty ones tell the job how far the numbering of clashing names had got. */
#define NAME_MARKER "-fembed-offload-object=/dev/null"

typedef struct {
    const PlanOrder *order;
    Plan *plan;
    GStrvBuilder *front_end, *plugins;
    const char *action, *triple;
    const char *local_passes, *needs_passes; /* flags that want the passes to run here, and in the job */
} Reading;

void plan_clear(Plan *plan) {
    g_clear_pointer(&plan->front_end, g_strfreev);
    g_clear_pointer(&plan->request, request_free);
    g_clear_pointer(&plan->reads, g_ptr_array_unref);
    g_clear_pointer(&plan->writes, g_ptr_array_unref);
}

static char *add_to_request(Plan *plan, const char *field, const char *value) {
    if (!*value)
        return g_strdup("an argument is empty");
    g_autoptr(Problem) problem = request_set_from_text(plan->request, field, value);
    return problem ? g_strdup_printf("the flags cannot be sent: %s", problem->message) : NULL;
}

static char *refuse_flag(const Reading *reading, const Cc1Flag *flag, char *const *words) {
    if (g_str_equal(words[0], "-x"))
        return g_strdup_printf("the language %s needs the local compiler", flag->value);
    return g_strdup_printf("the flag %s needs the local compiler",
                           flags_as_typed(flag, words[0], reading->order->arguments));
}

static void note_flag(Reading *reading, const Cc1Flag *flag, const char *word) {
    Plan *plan = reading->plan;
    FlagKind kind = flag->kind;
    if (kind == FLAG_ACTION)
        reading->action = word;
    if (kind == FLAG_OUTPUT)
        plan->output = flag->value;
    if (kind == FLAG_TRIPLE)
        reading->triple = flag->value;
    if (kind == FLAG_LOCAL_PASSES)
        reading->local_passes = word;
    if (kind == FLAG_PLUGIN || kind == FLAG_LIBRARY)
        reading->needs_passes = word;
    if (kind == FLAG_PLUGIN)
        g_strv_builder_add(reading->plugins, word);
    if (kind == FLAG_PLUGIN || kind == FLAG_LIBRARY || kind == FLAG_READS)
        g_ptr_array_add(plan->reads, (char *)flag->value);
    if (kind == FLAG_WRITES)
        g_ptr_array_add(plan->writes, (char *)flag->value);
    if (kind == FLAG_OTHER || kind == FLAG_LLVM_OPTION || plan->reads->len ||
        g_str_equal(word, "-stack-usage-file"))
        plan->ignores_folder = false;
}

static char *take_flag(Reading *reading, const Cc1Flag *flag, char *const *words) {
    FlagKind kind = flag->kind;
    if (kind == FLAG_LOCAL || (kind == FLAG_THIN && !reading->order->is_thin))
        return refuse_flag(reading, flag, words);
    note_flag(reading, flag, words[0]);
    if (kind == FLAG_ACTION || kind == FLAG_OUTPUT)
        return NULL;
    if (kind != FLAG_PLUGIN && kind != FLAG_LIBRARY)
        g_strv_builder_add_many(reading->front_end, words[0], flag->words > 1 ? words[1] : NULL, NULL);
    if (kind == FLAG_PLUGIN || kind == FLAG_LLVM_OPTION)
        return add_to_request(reading->plan, kind == FLAG_PLUGIN ? "plugins" : "llvm_args", flag->value);
    char *reason = NULL;
    for (size_t i = 0; i < flag->words && kind != FLAG_FRONT_END && !reason; i++)
        reason = add_to_request(reading->plan, "cc1", words[i]);
    return reason;
}

static char *check_reading(const Reading *reading) {
    const Plan *plan = reading->plan;
    if (!reading->action || !plan->output || !reading->triple)
        return g_strdup("the command makes no object");
    if (fnmatch(KNOWN_TRIPLES, reading->triple, FNM_EXTMATCH) != 0)
        return g_strdup_printf("the target %s needs the local compiler", reading->triple);
    /* A local compile must be able to read it again. */
    if (files_is_standard(plan->source) || g_str_has_prefix(plan->source, "/dev/") ||
        !g_file_test(plan->source, G_FILE_TEST_IS_REGULAR))
        return g_strdup("the input is not a regular file");
    if (reading->order->is_thin)
        return NULL;
    if (reading->local_passes && reading->needs_passes)
        return g_strdup_printf(
            "a sanitizer or gcov beside a plugin or a bitcode library needs the local compiler: %s",
            reading->needs_passes);
    /* The comments of assembly show the numbered names of blocks. */
    if (g_str_equal(reading->action, "-S") &&
        !g_strv_contains((const char *const *)plan->request->cc1, "-discard-value-names"))
        return g_strdup("the flag -fno-discard-value-names needs the local compiler, with -S");
    return NULL;
}

static char *finish(Reading *reading) {
    Plan *plan = reading->plan;
    bool has_local_passes = reading->local_passes && !reading->order->is_thin;
    if (!has_local_passes)
        g_strv_builder_add_many(reading->front_end, CC1_NO_PASSES_FLAG, NAME_MARKER, NAME_MARKER, NULL);
    /* The front end runs no plugin, but must know the options that one declares. */
    g_auto(GStrv) plugins = g_strv_builder_end(reading->plugins);
    if (plan->request->llvm_args)
        g_strv_builder_addv(reading->front_end, (const char **)plugins);
    g_strv_builder_add(reading->front_end, plan->source);
    plan->front_end = g_strv_builder_end(reading->front_end);

    plan->ignores_folder &= fnmatch(GPU_TRIPLES, reading->triple, FNM_EXTMATCH) != 0;
    plan->request->emit = g_strcmp0(reading->action, "-S") == 0 ? EMIT_ASM : EMIT_OBJ;
    g_autofree char *line = shell_line(reading->order->arguments);
    g_autofree char *whole = g_strdup_printf("%s, by: %s", plan->source, line);
    g_autofree char *cut = g_strndup(whole, (size_t)request_field_named("origin")->limit / 4);
    plan->request->origin = g_utf8_make_valid(cut, -1);
    g_autofree char *label = g_utf8_make_valid(basename(plan->source), -1);
    char *reason = add_to_request(plan, "name", plan->ignores_folder ? label : plan->source);
    return reason || !has_local_passes ? reason : add_to_request(plan, "cc1", CC1_NO_PASSES_FLAG);
}

char *plan_make(const PlanOrder *order, Plan *plan) {
    *plan = (Plan){.request = request_new(),
                   .source = order->cc1[g_strv_length((char **)order->cc1) - 1],
                   .reads = g_ptr_array_new(),
                   .writes = g_ptr_array_new(),
                   .ignores_folder = true};
    plan->request->llvm = g_strndup(order->version, strcspn(order->version, "."));
    if (!g_strv_contains(known_releases, plan->request->llvm))
        return g_strdup_printf("clang %s is neither 19 nor 22", order->version);

    g_autoptr(GStrvBuilder) front_end = g_strv_builder_new(), plugins = g_strv_builder_new();
    Reading reading = {.order = order, .plan = plan, .front_end = front_end, .plugins = plugins};
    /* Text would lose parts of the debug info. The order of each value's uses steers some passes. */
    g_strv_builder_add_many(front_end, order->cc1[0], "-cc1", "-emit-llvm-bc", "-emit-llvm-uselists", "-o",
                            "-", NULL);
    char *reason = NULL;
    for (char *const *words = order->cc1 + 2; !reason && words[0] && words[1];) {
        const Cc1Flag flag = flags_find(words);
        reason = take_flag(&reading, &flag, words);
        words += flag.words;
    }
    reason = reason ? reason : check_reading(&reading);
    return reason ? reason : finish(&reading);
}

static bool mentions(const Blob *file, const char *text) {
    return memmem(blob_bytes(file), blob_size(file), text, strlen(text) + 1) != NULL;
}

char *plan_read_files(Plan *plan) {
    Request *request = plan->request;
    for (guint i = 0; i < plan->reads->len; i++) {
        const char *path = plan->reads->pdata[i];
        if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_strdup_printf("a file of the back end is not a regular file: %s", path);
        g_autoptr(Blob) bytes = NULL;
        g_autoptr(Problem) problem = files_read(path, &bytes);
        problem = problem ? problem : file_set_add(&request->files, path, bytes, NULL);
        if (problem)
            return g_strdup_printf("a file of the back end cannot be sent: %s", problem->message);
        if (request_loads_file(request, file_set_find(&request->files, path)) && mentions(bytes, "getenv"))
            return g_strdup_printf("the plugin of -fpass-plugin reads the environment, which a job lacks: %s",
                                   path);
    }
    return NULL;
}
