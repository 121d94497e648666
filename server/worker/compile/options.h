/* Turns a request into LLVM's global options, which a job has to itself. A bad one ends the job in a refusal.
 */
#pragma once

#include "schema/stock_tools.h"
#include "server/worker/drivers/drivers.h"

/* What holds for the whole job: cpu, features and llvm_args. */
ExtToolFlags options_apply(const Request *request, const StockTools *tools);

/* The fields that `opt | llc` would give to llc alone. */
void options_apply_to_codegen(const Request *request);
