/* LLVM cannot list a plugin's passes; it can only try a name. So we try the words in the plugin's file and
 * the usual spellings of its classes. That makes passes which opt would not make, so no job that runs passes
 * may do it. */
#pragma once

#include "server/worker/plugins/plugins.h"

/* The value of `passes` that asks for the report "plugins". */
#define LIST_PLUGINS "list-plugins"

json_t *plugin_names_report(void);

/* Has the pipeline's text spell the plugins' passes as they are parsed, and not by their classes. */
void plugin_names_teach(ExtPipeline *pipeline, const char *passes);

/* The plugins' passes of this class, each with its "name" and "level". `passes` may be NULL. */
json_t *plugin_names_of_class(const char *pass_class, const char *passes);
