#include "client/plugin_list.h"

#include "client/job.h"
#include "client/terminal.h"

Problem *plugin_list_run(Connection *connection, const Request *request, Result **result) {
    const Request listing = {.llvm = request->llvm,
                             .passes = "list-plugins",
                             .emit = EMIT_NONE,
                             .files = request->files,
                             .plugins = request->plugins,
                             .load = request->load};
    g_autoptr(Blob) module = blob_copy("\n", 1);
    return job_run_in_full(connection, &listing, module, result);
}

const json_t *plugin_list_of(const Result *result) {
    if (!result || result->status != STATUS_OK)
        return NULL;
    return json_object_get(json_object_get(result->details, "reports"), "plugins");
}

void plugin_list_print(const json_t *plugins) {
    const json_t *plugin, *item;
    for (size_t i = 0; (plugin = json_array_get(plugins, i)); i++) {
        terminal_print_styled(stdout, STYLE_BOLD, "%s: %s %s\n", json_text_or_empty(plugin, "file"),
                              json_text_or_empty(plugin, "name"), json_text_or_empty(plugin, "version"));
        const json_t *passes = json_object_get(plugin, "passes"),
                     *added = json_object_get(plugin, "in_default_pipelines");
        for (size_t j = 0; (item = json_array_get(passes, j)); j++)
            terminal_print(stdout, "  %-10s %s\n", json_text_or_empty(item, "level"),
                           json_text_or_empty(item, "name"));
        if (!json_array_size(passes))
            puts("  LLVM cannot tell the names of its passes");
        for (size_t j = 0; json_is_string(item = json_array_get(added, j)); j++)
            terminal_print(stdout, "  in default pipelines: %s\n", json_string_value(item));
    }
}
