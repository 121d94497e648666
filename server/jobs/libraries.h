/* The device libraries on this machine. The daemon holds their bytes without reading into them, and adds
 * them to jobs' files. Any thread may call these functions. */
#pragma once

#include "schema/job_protocol.h"
#include "schema/request.h"
#include "server/common/settings.h"

typedef struct Libraries Libraries;

/* Looks where the settings say, and else in the usual places. NULL, with `error`, if a setting is wrong. */
Libraries *libraries_find(const Settings *settings, GError **error);
void libraries_free(Libraries *libraries);

/* Fills `set` with the files of the device libraries in the request's `link`. A file that has changed is read
 * again first. NULL, or why one of them cannot be had. */
Problem *libraries_select(Libraries *libraries, const Request *request, FileSet *set);
FileSet libraries_select_all(Libraries *libraries);
