/* Turns a crash record into a case for the stock tools, which have neither irmill's passes nor its device
 * libraries. */
#pragma once

#include "server/compile/job.h"
#include "server/triage/bundles/stock_case.h"

/* Blocks for as long as its jobs take; `owner` and `cancel_fd` are theirs. NULL, or why the server could not
 * run one. */
Problem *reproducer_make(const Compiler *compiler, const Owner *owner, const CrashRecord *record,
                         int cancel_fd, Reproducer *reproducer);
void reproducer_clear(Reproducer *reproducer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reproducer, reproducer_clear)
