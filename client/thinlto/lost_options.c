#include "client/thinlto/lost_options.h"

#include "client/fallback.h"

#include <fnmatch.h>
#include <unistd.h>

/* Below -O2, lld still generates code as for -O2, which no command of clang does. */
#define SHAPES_BACK_ENDS                                                                                     \
    "-?(-)@(plugin-opt=*|mllvm*|lto-@(O[01]|CGO*|cs-*|newpm-*|basic-block*)|opt-remarks*|load-pass-plugin*)"
#define ARRIVES                                                                                              \
    "-?(-)plugin-opt=@(mcpu=*|O[23]|thinlto|jobs=*|sample-profile=*|-@(function|data)-sections*|obj-path=*)"

void lost_options_warn(void) {
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", getppid()), *line = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &line, &size, NULL))
        return;
    g_autoptr(GString) lost = g_string_new(NULL);
    for (const char *word = line; word < line + size; word += strlen(word) + 1) {
        if (strstr(word, "thinlto-remote-compiler-arg"))
            return;
        if (fnmatch(SHAPES_BACK_ENDS, word, FNM_EXTMATCH) == 0 && fnmatch(ARRIVES, word, FNM_EXTMATCH) != 0)
            g_string_append_printf(lost, " %s", word);
    }
    if (lost->len)
        fallback_tell(
            "irmill: warning: lld gives a distributor no way to obey%s, so this binary may differ from its "
            "own\n"
            "irmill: note: -Wl,--thinlto-remote-compiler-arg=FLAG gives the back ends a flag of clang\n",
            lost->str);
}
