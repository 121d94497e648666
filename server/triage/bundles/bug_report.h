/* The Markdown report in a bundle. */
#pragma once

#include "server/triage/bundles/reproducer.h"

/* `file` is the name of the reproducer's module in the bundle. For g_free. */
char *bug_report(const CrashRecord *record, const Reproducer *reproducer, const char *file);

/* The crash's frames, numbered and one to a line. For g_free. */
char *bug_report_stack(const Crash *crash);
