/* What the script and the report of a miscompile's bundle say. `file` is the reproducer's name there. */
#pragma once

#include "server/storage/crash_store.h"
#include "server/triage/bundles/stock_case.h"

#define BUNDLE_DRIVER "driver.ll"
#define BUNDLE_EXPECTED "expected.txt"

/* What follows the script's preamble, for g_free. */
char *wrong_code_script(const CrashRecord *record, const Reproducer *reproducer, const char *file);

void wrong_code_add_answers(GString *report, const CrashRecord *record, const Reproducer *reproducer);
void wrong_code_add_steps(GString *report, const CrashRecord *record, const Reproducer *reproducer,
                          const char *file);
