#include "client/thinlto/linker.h"

#include "client/dropin/response_files.h"
#include "client/fallback.h"

#include <fnmatch.h>
#include <unistd.h>

enum { MOST_ANCESTORS = 4, LARGEST_RESPONSE_FILE = 256 << 20 };

/* Below -O2, lld still generates code as for -O2, which no command of clang does. With a cache of its own, it
 * lists only some of the jobs. */
#define SHAPES_BACK_ENDS                                                                                     \
    "-?(-)@(plugin-opt=*|mllvm*|lto-@(O[01]|CGO*|cs-*|emit-*|newpm-*|basic-block*)|opt-remarks*|load-pass-"  \
    "plugin*|"                                                                                               \
    "thinlto-cache-dir*)"
#define ARRIVES                                                                                              \
    "-?(-)plugin-opt=@(mcpu=*|O[23]|thinlto|jobs=*|sample-profile=*|-@(function|data)-sections*|obj-path=*|" \
    "-enable-tlsdesc)"

static bool matches(const char *pattern, const char *word) {
    return fnmatch(pattern, word, FNM_EXTMATCH) == 0;
}

static const char *last_match(char *const *arguments, const char *pattern) {
    const char *last = NULL;
    for (; arguments && *arguments; arguments++)
        last = matches(pattern, *arguments) ? *arguments : last;
    return last;
}

/* -plugin-opt may have its value in a word of its own. */
static GStrv with_values_joined(char *const *words) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (; *words; words++) {
        bool has_value = words[1] && matches("-?(-)plugin-opt", *words);
        g_autofree char *word = g_strjoin("=", words[0], has_value ? words[1] : NULL, NULL);
        g_strv_builder_add(builder, word);
        words += has_value;
    }
    return g_strv_builder_end(builder);
}

static GStrv arguments_of(long process) {
    g_autofree char *path = g_strdup_printf("/proc/%ld/cmdline", process), *line = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &line, &size, NULL))
        return NULL;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (const char *word = line; word < line + size; word += strlen(word) + 1)
        g_strv_builder_add(builder, word);
    g_auto(GStrv) given = g_strv_builder_end(builder), expanded = NULL;
    g_autoptr(Problem) problem = response_files_expand(given, LARGEST_RESPONSE_FILE, &expanded);
    return problem ? NULL : with_values_joined(expanded);
}

static long parent_of(long process) {
    g_autofree char *path = g_strdup_printf("/proc/%ld/status", process), *status = NULL;
    const char *line = g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, "\nPPid:") : NULL;
    return line ? g_ascii_strtoll(line + strlen("\nPPid:"), NULL, 10) : 0;
}

/* A script may stand between lld and this process. */
GStrv linker_find_arguments(void) {
    long process = getppid();
    for (int i = 0; i < MOST_ANCESTORS && process > 0; i++, process = parent_of(process)) {
        g_auto(GStrv) arguments = arguments_of(process);
        if (last_match(arguments, "-?(-)thinlto-distributor?(=*)"))
            return g_steal_pointer(&arguments);
    }
    return NULL;
}

bool linker_is_relocatable(char *const *arguments) {
    return last_match(arguments, "-@(r|?(-)relocatable)");
}

bool linker_uses_tls_descriptors(char *const *arguments) {
    return last_match(arguments, "-?(-)plugin-opt=-enable-tlsdesc");
}

const char *linker_cpu(char *const *arguments) {
    const char *option = last_match(arguments, "-?(-)plugin-opt=mcpu=?*");
    return option ? strrchr(option, '=') + 1 : NULL;
}

void linker_warn_of_lost_options(char *const *arguments) {
    if (!arguments) {
        fallback_tell(
            "irmill: warning: lld's command line cannot be read, so this binary may differ from its "
            "own\n");
        return;
    }
    g_autoptr(GString) lost = g_string_new(NULL);
    for (; *arguments; arguments++)
        if (matches(SHAPES_BACK_ENDS, *arguments) && !matches(ARRIVES, *arguments))
            g_string_append_printf(lost, " %s", *arguments);
    if (lost->len)
        fallback_tell(
            "irmill: warning: lld gives a distributor no way to obey%s, so this binary may differ from its "
            "own\n"
            "irmill: note: -Wl,--thinlto-remote-compiler-arg=FLAG gives the back ends a flag of clang, and "
            "-Xthinlto-distributor=--quiet ends this warning\n",
            lost->str);
}
