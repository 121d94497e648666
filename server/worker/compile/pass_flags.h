/* opt's old way of naming passes, one flag each, as in -structurizecfg. They arrive among llvm_args. */
#pragma once

#include "schema/request.h"
#include "server/worker/drivers/drivers.h"

/* Whether opt would use the legacy pass manager. Ends the job if it would not take these flags. */
bool pass_flags_choose_legacy_manager(const Request *request, const ExtToolFlags *flags);

/* LLVM 14's opt gives the other flags to the new pass manager, with these alias analyses. */
const char *pass_flags_alias_analyses(const ExtToolFlags *flags);
void pass_flags_translate(const ExtToolFlags *flags, ExtPipeline *pipeline);
