/* Code between a row of words and a function's calling convention. LLVM compiles it, as a module of its own,
 * so nothing here knows how a value is passed, and the code under test is not changed by it. */
#pragma once

#include "server/worker/ext/ext.h"

/* Whether thunks can pass this function's parameters and result. */
bool thunks_suit(LLVMValueRef function);

/* Whether a call passes its values in the way in which this function takes them. */
bool thunks_call_agrees(LLVMValueRef call, LLVMValueRef function);

/* An empty module with the target of `subject`. */
LLVMModuleRef thunks_new(LLVMModuleRef subject);

/* `void name(address)` calls the function at that address, with the exchange's words, and leaves its result
 * there. */
void thunks_add_caller(LLVMModuleRef thunks, const char *name, LLVMValueRef function);

/* `name` stands for a function that is only declared. It leaves its arguments in the words, calls
 * runner_call_out(number), and returns what it then finds there. */
void thunks_add_stub(LLVMModuleRef thunks, const char *name, LLVMValueRef function, unsigned number);
