/* check-allocas: warns of allocas that have a fixed size and are dynamic all the same. */
#include "passes/allocas.h"
#include "passes/registry.h"

static char *describe(const char *kind, LLVMValueRef value) {
    return *ir_name(value) ? g_strdup_printf("%s %%%s", kind, ir_name(value))
                           : g_strdup_printf("an unnamed %s", kind);
}

static bool run(const PassRun *run, LLVMValueRef function) {
    FOR_EACH_BLOCK (block, function) {
        if (block == LLVMGetEntryBasicBlock(function))
            continue;
        FOR_EACH_INSTRUCTION (instruction, block) {
            if (!alloca_has_fixed_size(instruction))
                continue;
            g_autofree char *what = describe("alloca", instruction);
            g_autofree char *place = describe("block", LLVMBasicBlockAsValue(block));
            pass_diagnose(run, LLVMDSWarning, instruction,
                          "move it to the entry block: here it takes more stack each time it runs, and "
                          "mem2reg and sroa ignore it",
                          "%s has a fixed size but is not static, because it is in %s", what, place);
        }
    }
    return false;
}

const Pass check_allocas_pass = {
    .name = "check-allocas",
    .summary = "Warns of allocas that have a fixed size but are not static",
    .run_on_function = run,
};
