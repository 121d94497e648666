#include "server/jobs/signature.h"
#include "support/text.h"

enum { FRAMES_USED = 3, WORDS_USED = 6, REPEATS_OF_RECURSION = 4, HASH_DIGITS = 16 };

#define WORD_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z
#define NAME_CHARACTERS WORD_CHARACTERS G_CSET_DIGITS "_.:"

/* Frames that only carry the news of a failure. "[" starts a frame of a shared library. */
static const char *const messengers[] = {"[",
                                         "llvm::report_fatal_error",
                                         "llvm::reportFatal",
                                         "llvm::llvm_unreachable_internal",
                                         "llvm::ExitOnError",
                                         "ext_on_failure",
                                         "__cxa_pure_virtual",
                                         "std::__throw_",
                                         "std::terminate",
                                         "__cxxabiv1::",
                                         "__gnu_cxx::",
                                         "__cxa_throw",
                                         NULL};

/* The worker's own way into the C library's heap. */
static const char *const allocator[] = {"malloc", "calloc", "realloc", "aligned_alloc", "free", NULL};

/* From here outwards a stack tells how the pass was reached, which changes with the pipeline. */
static const char *const drivers[] = {
    "llvm::detail::PassModel", "llvm::PassManager", "llvm::FPPassManager", "llvm::legacy::", "ext_", NULL};

static bool has_any_prefix(const char *name, const char *const *prefixes) {
    while (*prefixes && !g_str_has_prefix(name, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

/* Without template arguments and parameters, which depend on the types that the input happened to use. */
static char *bare_name(const char *frame) {
    GString *name = g_string_new(NULL);
    int depth = 0;
    for (const char *c = frame; *c; c++) {
        if (*c == '<' || *c == '(')
            depth++;
        else if ((*c == '>' || *c == ')') && depth > 0)
            depth--;
        else if (depth == 0)
            g_string_append_c(name, *c);
    }
    return g_string_free(name, false);
}

static void add_innermost_frames(GString *facts, const Crash *crash) {
    g_autoptr(GHashTable) used = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; crash_frame(crash, i) && g_hash_table_size(used) < FRAMES_USED; i++) {
        g_autofree char *name = bare_name(crash_frame(crash, i));
        /* Which of a plugin's functions have frames changes with the flags that it was built with. */
        if (g_str_has_prefix(name, PLUGIN_FRAME_PREFIX))
            return;
        /* How deep a recursion went depends on the input. */
        if (has_any_prefix(name, messengers) || g_strv_contains(allocator, name) ||
            g_hash_table_contains(used, name))
            continue;
        if (has_any_prefix(name, drivers))
            return;
        g_string_append_printf(facts, "%s\n", name);
        g_hash_table_add(used, g_steal_pointer(&name));
    }
}

/* Where in a cycle the stack runs out is chance; the functions of the cycle are not. */
static void add_recursing_frames(GString *facts, const Crash *crash) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; crash_frame(crash, i); i++)
        if (!g_str_has_prefix(crash_frame(crash, i), PLUGIN_FRAME_PREFIX))
            g_ptr_array_add(names, bare_name(crash_frame(crash, i)));
    g_ptr_array_sort(names, text_compare_items);
    for (guint i = 0, repeats = 0; i < names->len; i++) {
        repeats = i > 0 && strcmp(names->pdata[i - 1], names->pdata[i]) == 0 ? repeats + 1 : 1;
        if (repeats == REPEATS_OF_RECURSION)
            g_string_append_printf(facts, "%s\n", (char *)names->pdata[i]);
    }
}

/* The words before the first thing that may be the user's: a quote, a number, a value or the function's name.
 */
static void add_leading_words(GString *facts, const char *line, const char *function) {
    for (size_t words = 0; words < WORDS_USED; words++) {
        size_t length = strspn(line, WORD_CHARACTERS), whole = strcspn(line, " :!,");
        bool follows_on = words > 0 && g_str_has_suffix(facts->str, " on ");
        bool is_function = function && strlen(function) == whole && strncmp(line, function, whole) == 0;
        if (length == 0 || length != whole || follows_on || (is_function && whole > strlen("not")))
            return;
        g_string_append_printf(facts, "%.*s ", (int)length, line);
        if (line[length] != ' ')
            return;
        line += length + 1;
    }
}

/* "Cannot select" and "unable to legalize" are as many bugs as there are operations. */
static void add_operation(GString *facts, const char *line) {
    static const char *const marks[] = {"intrinsic %", " G_", " = "};
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        const char *mark = strstr(line, marks[i]);
        if (mark) {
            const char *name = mark + strlen(marks[i]);
            g_string_append_len(facts, name, (gssize)strspn(name, NAME_CHARACTERS));
            return;
        }
    }
}

static void add_message(GString *facts, const Crash *crash) {
    const char *message = crash->message;
    g_autofree char *line = message ? g_strndup(message, strcspn(message, "\n")) : g_strdup("");
    add_leading_words(facts, line, crash->function);
    add_operation(facts, line);
    g_string_append_c(facts, '\n');
}

char *signature_of(const Crash *crash) {
    const char *stage = crash_stage_name(crash), *pass = crash->pass;
    FailureKind kind = crash->kind;
    g_autoptr(GString) facts = g_string_new(NULL);
    g_string_printf(facts, "%s\n%s\n", stage ? stage : "", pass ? pass : "");
    if (kind == FAILURE_FATAL_ERROR || kind == FAILURE_INVALID_IR)
        add_message(facts, crash);
    /* The stack at the moment when time or memory ran out is only a sample. */
    if (kind == FAILURE_STACK_OVERFLOW)
        add_recursing_frames(facts, crash);
    else if (!crash_met_a_limit(crash))
        add_innermost_frames(facts, crash);
    Digest digest = digest_of(facts->str, facts->len);
    return g_strdup_printf("s1:%s:%.*s", failure_kind_names[kind], HASH_DIGITS, digest.hex);
}
