/* Target machines, and their code generators' pipelines, that are built before any job needs them.
 *
 * A machine's subtarget and its register tables take longer to build than a small module takes to compile. So
 * a second warm process builds them for the targets that were lately used, by compiling a function of our
 * own, and its jobs inherit them. LLVM reads some options only once, so the daemon sends that process only
 * requests that set none. */
#pragma once

#include "schema/job_protocol.h"
#include "server/worker/ext/ext.h"

/* In the warm process. A job wrote the profile, so it is ignored unless LLVM's tables hold each name in it.
 */
void primed_add(const TargetProfile *profile);

/* As ext_machine_create, but ready-made if there is one for the current CPU and features. */
LLVMTargetMachineRef primed_or_new_machine(LLVMTargetRef target, const char *triple,
                                           LLVMCodeGenOptLevel level, const ExtToolFlags *llc_flags);

/* What ext_codegen_create would give, if it is ready-made; else NULL. */
ExtCodegen *primed_codegen(LLVMTargetMachineRef machine, LLVMModuleRef module, LLVMCodeGenFileType type);

/* In a job, once its module is whole. Tells the daemon if priming would have helped. Returns false if
 * ready-made machines would not be exactly those that this module gives; then no more are handed out. */
bool primed_suit(LLVMModuleRef module, LLVMCodeGenOptLevel level);

bool primed_has_any(void);
