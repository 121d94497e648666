#include "server/jobs/priming.h"

#include "server/common/error.h"

enum { MOST_ENTRIES = 32 };

#define NAME "[A-Za-z0-9_.][A-Za-z0-9_.-]*"

static bool names_nothing(const char *entry) {
    return !*entry || strcmp(entry, "none") == 0;
}

bool priming_check(char *const *entries, GError **error) {
    static const char form[] = "^(" NAME ":)?" NAME "/" NAME "(/" NAME "(\\+" NAME ")*)?$";
    for (size_t count = 0; *entries; entries++) {
        if (names_nothing(*entries))
            continue;
        if (!g_regex_match_simple(form, *entries, G_REGEX_DOLLAR_ENDONLY, 0))
            return fail(error, "--prime has '%s', but takes [LLVM:]TRIPLE/CPU[/FEATURE+FEATURE...] or none",
                        *entries);
        if (++count > MOST_ENTRIES)
            return fail(error, "--prime has more than %d targets", MOST_ENTRIES);
    }
    return true;
}

GStrv priming_targets(char *const *entries, const char *toolchain, bool is_default) {
    g_autoptr(GStrvBuilder) targets = g_strv_builder_new();
    g_autofree char *prefix = g_strconcat(toolchain, ":", NULL);
    for (; *entries; entries++)
        if (g_str_has_prefix(*entries, prefix))
            g_strv_builder_add(targets, *entries + strlen(prefix));
        else if (is_default && !strchr(*entries, ':') && !names_nothing(*entries))
            g_strv_builder_add(targets, *entries);
    g_auto(GStrv) list = g_strv_builder_end(targets);
    return *list ? g_steal_pointer(&list) : NULL;
}

bool priming_suits(const Request *request) {
    static const char *const harmless[] = {
        "name",        "passes", "triple",  "cpu",         "features", "emit", "codegen_opt_level",
        "ptx_version", "link",   "remarks", "verify_each", "trace",    NULL};
    g_autoptr(json_t) fields = request_key_fields(request);
    for (void *field = json_object_iter(fields); field; field = json_object_iter_next(fields, field))
        if (!g_strv_contains(harmless, json_object_iter_key(field)))
            return false;
    return !request->fresh_worker;
}
