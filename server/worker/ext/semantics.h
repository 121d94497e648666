/* What an interpreter must know of the IR, and LLVM-C does not tell. */
#pragma once

#include "server/worker/ext/ext.h"

#include <llvm-c/Target.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    EXT_NSW = 1 << 0, /* nusw, for a getelementptr */
    EXT_NUW = 1 << 1,
    EXT_EXACT = 1 << 2,
    EXT_DISJOINT = 1 << 3,
    EXT_NNEG = 1 << 4,
    EXT_SAMESIGN = 1 << 5,
    EXT_INBOUNDS = 1 << 6,
    EXT_NNAN = 1 << 7,
    EXT_NINF = 1 << 8,
    EXT_NSZ = 1 << 9,
    EXT_CONTRACT = 1 << 10,
    EXT_APPROXIMATE = 1 << 11, /* reassoc, arcp, afn or !fpmath */
    EXT_FIRST_FREE_FLAG = 1 << 12
};

/* These take an instruction or a constant expression. */
unsigned ext_operation_flags(LLVMValueRef operation);
LLVMTypeRef ext_gep_source_type(LLVMValueRef gep);

const char *ext_opcode_name(LLVMValueRef instruction);

/* Whether it is inline assembly without any text. */
bool ext_is_empty_assembly(LLVMValueRef value);

/* The name of an atomicrmw's operation, such as "umax". */
const char *ext_atomic_operation(LLVMValueRef instruction);

/* Of a scalar integer or floating-point constant, the lowest word first. */
const uint64_t *ext_constant_words(LLVMValueRef constant);

/* NULL if the constant has no elements of its own. */
LLVMValueRef ext_constant_element(LLVMValueRef constant, unsigned index);

/* The global behind dso_local_equivalent and no_cfi, or NULL. */
LLVMValueRef ext_constant_stands_for(LLVMValueRef constant);

LLVMValueRef ext_switch_case_value(LLVMValueRef instruction, unsigned index);
unsigned ext_index_bits(LLVMTargetDataRef layout, unsigned address_space);

/* Such as "llvm.memcpy", without its types. NULL for a function that is no intrinsic. */
const char *ext_intrinsic_name(LLVMValueRef function);

/* Whether LLVM knows a function of this name from the C or C++ library. */
bool ext_is_library_function(LLVMValueRef function);

/* What attributes or metadata promise of one value. */
typedef struct {
    bool noundef, nonnull, noalias, readonly, readnone, returned;
    uint64_t align, dereferenceable, dereferenceable_or_null;
    unsigned nofpclass;
    LLVMTypeRef byval;
    unsigned range_count;
    const uint64_t *ranges; /* each a first value and one past its last, in as many words as the type has */
} ExtPromises;

enum { EXT_OF_RESULT = -1 };

/* Of a parameter or the result of a function or call, or of the result of a load. False if nothing is
 * promised. */
bool ext_promises(LLVMValueRef holder, int parameter, ExtPromises *promises);

enum {
    EXT_READS_NOTHING = 1 << 0, /* and writes nothing */
    EXT_WRITES_NOTHING = 1 << 1,
    EXT_ONLY_ARGUMENTS = 1 << 2, /* of the memory that the module can reach */
    EXT_NO_FREE = 1 << 3,
    EXT_NO_UNWIND = 1 << 4,
    EXT_NO_RETURN = 1 << 5,
    EXT_NO_RECURSE = 1 << 6,
    EXT_WILL_RETURN = 1 << 7,
    EXT_IS_TAIL_CALL = 1 << 9,
    EXT_MAY_VANISH =
        1 << 8 /* passes may drop a call, although it may write: an allocation, or a speculatable one */
};

/* Of a function, or of a call together with the function that it names. */
unsigned ext_effects(LLVMValueRef holder);

/* The operand bundles of a call. An operand's index counts among all of the call's. */
typedef struct {
    const char *tag;
    unsigned first_operand, operand_count;
} ExtBundle;
bool ext_call_bundle(LLVMValueRef call, unsigned index, ExtBundle *bundle);

#ifdef __cplusplus
}
#endif
