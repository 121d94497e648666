/* Target machines, and their code generators' pipelines, that are built before any job needs them.
 *
 * A machine's subtarget and its register tables take longer to build than a small module takes to compile. So
 * a second warm process builds them as it starts, by compiling a function of our own for each target that the
 * operator lists, and its jobs inherit them. LLVM reads some options only once, so the daemon sends that
 * process only requests that set none. */
#pragma once

#include "server/worker/drivers/drivers.h"

/* In the warm process. Each target is TRIPLE/CPU[/FEATURE+FEATURE...]; one that LLVM lacks costs a warning.
 * If LLVM crashes on one, the program starts again with `fallback_arguments`. */
void primed_prepare(char *const *targets, char *const *fallback_arguments);

/* In a job: from now on, no machine is ready-made. */
void primed_forget(void);

bool primed_has_any(void);

/* As ext_machine_create, but ready-made if there is one for the current CPU and features. */
LLVMTargetMachineRef primed_or_new_machine(LLVMTargetRef target, const char *triple,
                                           LLVMCodeGenOptLevel level, const ExtToolFlags *llc_flags);

bool primed_owns(LLVMTargetMachineRef machine);

/* What ext_codegen_create would give, if it is ready-made; else NULL. */
ExtCodegen *primed_codegen(LLVMTargetMachineRef machine, LLVMModuleRef module, LLVMCodeGenFileType type);

/* In a job, before a machine works on its module. False unless the module asks for exactly what was primed;
 * then no more ready-made machines are handed out, and those that were must be dropped. */
bool primed_suit(LLVMModuleRef module);
