#include "server/jobs/missing_symbol.h"

#include "schema/job_protocol.h"

enum { LONGEST_SYMBOL = 1000 };

static const char *name_of_file(const Request *request, const char *path) {
    FOR_EACH_FILE (file, &request->files)
        if (g_str_has_prefix(path, PLUGIN_FOLDER) &&
            g_str_has_prefix(path + strlen(PLUGIN_FOLDER), file->digest.hex))
            return file->name;
    return "a plugin's library";
}

Problem *missing_symbol_refusal(const Request *request, const char *printed) {
    static const char mark[] = "symbol lookup error: ";
    const char *line = g_strrstr(printed, mark), *symbol = line ? strstr(line, MISSING_SYMBOL_MARK) : NULL;
    if (!symbol)
        return NULL;
    symbol += strlen(MISSING_SYMBOL_MARK);
    int length = (int)MIN(strspn(symbol, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.$"), LONGEST_SYMBOL);
    return problem_with_hint(problem_in_field("bad_plugin", "plugins",
                                              "%s needs the symbol %.*s, which it calls and nothing defines",
                                              name_of_file(request, line + strlen(mark)), length, symbol),
                             g_strdup(MISSING_SYMBOL_HINT));
}
