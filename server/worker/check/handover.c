#include "server/worker/check/handover.h"

static unsigned convention_of(Handover handover) {
    return handover.call ? LLVMGetInstructionCallConv(handover.call)
                         : LLVMGetFunctionCallConv(handover.function);
}

static bool has_attribute(Handover handover, LLVMAttributeIndex index, const char *name) {
    const char *const names[] = {name, NULL};
    return ir_has_any_attribute(handover.function, index, names) ||
           (handover.call && ir_has_any_attribute(handover.call, index, names));
}

bool handovers_are_alike(Handover before, Handover after, unsigned count) {
    static const char *const names[] = {"signext", "zeroext",   "inreg",      "byval",      "byref",   "sret",
                                        "nest",    "swiftself", "swiftasync", "swifterror", "inalloca"};
    for (LLVMAttributeIndex index = LLVMAttributeReturnIndex; index <= count; index++)
        for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
            if (has_attribute(before, index, names[i]) != has_attribute(after, index, names[i]))
                return false;
    return convention_of(before) == convention_of(after);
}
