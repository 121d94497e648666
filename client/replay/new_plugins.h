/* Puts new builds of plugins in the place of those that a case crashed with. */
#pragma once

#include "client/crash_case.h"

/* Changes `request`, which is a copy of the case's. A build replaces the library with its path, or else with
 * its file name, or else the plugin that declares the same name. Appends the replaced names to `replaced`. */
Problem *new_plugins_put(Connection *connection, const CrashCase *crash_case, const FileSet *builds,
                         Request *request, GString *replaced) G_GNUC_WARN_UNUSED_RESULT;

/* Success proves nothing if a pass has left the pipeline, as one at an extension point can without an error.
 * Sets *doubt, for g_free, unless `request` still runs the passes that the case ran. */
Problem *new_plugins_check_passes(Connection *connection, const CrashCase *crash_case, const Request *request,
                                  char **doubt) G_GNUC_WARN_UNUSED_RESULT;
