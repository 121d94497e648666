#include "client/toolchain_list.h"

static Problem *add_named(const json_t *offered, const char *name, json_t *chosen) {
    g_autoptr(GString) hint = g_string_new("it has");
    json_t *toolchain;
    for (size_t i = 0; (toolchain = json_array_get(offered, i)); i++) {
        if (g_str_equal(json_text_or_empty(toolchain, "llvm"), name)) {
            json_array_append(chosen, toolchain);
            return NULL;
        }
        g_string_append_printf(hint, "%s %s", i ? "," : "", json_text_or_empty(toolchain, "llvm"));
    }
    return problem_with_hint(problem_new(0, "usage", "the server has no LLVM '%s'", name),
                             g_strdup(hint->str));
}

Problem *toolchain_list_ask(Connection *connection, const char *names, json_t **toolchains) {
    g_autoptr(json_t) info = NULL;
    Problem *problem = connection_get(connection, "/v1/info", &info);
    json_t *offered = json_object_get(info, "toolchains");
    const json_t *broken = json_object_get(info, "broken_toolchains");
    for (size_t i = 0; i < json_array_size(broken); i++)
        json_array_append_new(offered, json_pack("{sO sO sb}", "llvm", json_array_get(broken, i),
                                                 "llvm_version", json_array_get(broken, i), "broken", true));
    *toolchains = json_array();
    if (problem || g_str_equal(names, "all")) {
        json_array_extend(*toolchains, offered);
        return problem;
    }
    g_auto(GStrv) list = g_strsplit(names, ",", -1);
    for (char **name = list; *name && !problem; name++)
        problem = add_named(offered, g_strstrip(*name), *toolchains);
    return problem;
}
