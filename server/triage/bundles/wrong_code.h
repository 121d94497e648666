/* The jobs that turn the record of a miscompile into a case for one stock tool, which can be run. */
#pragma once

#include "server/storage/crash_store.h"
#include "server/triage/bundles/stand_in.h"

/* Moves the reproducer on to the text that the guilty pass gets, with that pass alone, or to the text that
 * the back end gets. It starts as the record's request and module. */
void wrong_code_isolate(Runner *runner, const CrashRecord *record, Reproducer *reproducer);

/* Checks the reproducer, and fills in its showing. NULL, or what was seen in place of the miscompile. */
char *wrong_code_find_showing(Runner *runner, const CrashRecord *record, Reproducer *reproducer);

void showing_clear(Showing *showing);
