/* Chooses target machines and data layouts, each as the tool that it stands in for would. A request or module
 * that names no usable target ends the job. */
#pragma once

#include "schema/request.h"
#include "server/worker/drivers/drivers.h"

typedef struct {
    const Request *request;
    const ExtToolFlags *flags;
    LLVMTargetMachineRef for_passes, for_codegen; /* made on first use */
} Machines;

/* The triple that the request puts in place of the module's, or NULL. */
const char *target_triple_override(const Request *request, const char *module_triple);

/* Making a machine checks -mcpu too. This is for what relies on it earlier. */
void target_check_cpu(const Request *request, const char *triple);

/* opt's machine. NULL if the module has no target, or one that this LLVM lacks. */
LLVMTargetMachineRef target_machine_for_passes(Machines *machines, const char *module_triple);

/* llc's machine, for the default triple if there is no other. */
LLVMTargetMachineRef target_machine_for_codegen(Machines *machines, const char *module_triple);

/* ExtLayoutChoosers over Machines. A layout that came after parsing would be too late for default alignments.
 */
const char *target_layout_as_opt(void *machines, const char *module_triple, const char *module_layout);
const char *target_layout_as_llc(void *machines, const char *module_triple, const char *module_layout);

/* Call it when a module has been read and is whole. Drops the machines that parsing made, unless they are
 * still right. */
void target_settle(Machines *machines, LLVMModuleRef module, bool options_changed);
