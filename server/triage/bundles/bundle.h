/* A crash as one .tar.gz, with all that it takes to reproduce and report it. */
#pragma once

#include "server/triage/bundles/reproducer.h"

/* The name of the archive's one folder. For g_free. */
char *bundle_name(const CrashRecord *record);

/* NULL if there is no memory for it. */
Blob *bundle_pack(const CrashRecord *record, const Reproducer *reproducer);
