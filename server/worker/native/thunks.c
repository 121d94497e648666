#include "server/worker/native/thunks.h"

#include "passes/ir.h"
#include "server/worker/native/arena.h"
#include "server/worker/native/runner.h"

#include <llvm-c/Target.h>

enum { WORD_BITS = 64, MOST_DEPTH = 32 };

/* Those that say how a value is passed. Any other might let the thunk assume what is being tested. */
static const char *const passing_attributes[] = {"zeroext", "signext",    "inreg", "byval",     "sret",
                                                 "align",   "alignstack", "nest",  "swiftself", "swiftasync"};

/* They decide in which registers a vector travels. */
static const char *const target_attributes[] = {"target-cpu", "target-features", "prefer-vector-width",
                                                "min-legal-vector-width", "tune-cpu"};

/* 0 for what is no scalar that a thunk can pass. */
static unsigned bits_of(LLVMTypeRef type) {
    switch (LLVMGetTypeKind(type)) {
    case LLVMIntegerTypeKind:
        return LLVMGetIntTypeWidth(type);
    case LLVMHalfTypeKind:
    case LLVMBFloatTypeKind:
        return 16;
    case LLVMFloatTypeKind:
        return 32;
    case LLVMDoubleTypeKind:
    case LLVMPointerTypeKind:
        return 64;
    case LLVMX86_FP80TypeKind:
        return 80;
    case LLVMFP128TypeKind:
        return 128;
    default:
        return 0;
    }
}

static bool is_vector(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind;
}

static unsigned count_of(LLVMTypeRef type) {
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    return kind == LLVMStructTypeKind  ? LLVMCountStructElementTypes(type)
           : kind == LLVMArrayTypeKind ? LLVMGetArrayLength(type)
           : is_vector(type)           ? LLVMGetVectorSize(type)
                                       : 0;
}

static LLVMTypeRef member_of(LLVMTypeRef type, unsigned index) {
    return LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMStructGetTypeAtIndex(type, index)
                                                       : LLVMGetElementType(type);
}

/* Takes the type's words from `room`. An empty member costs one too, which bounds the work. */
static bool fits(LLVMTypeRef type, int *room, int depth) {
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    unsigned bits = bits_of(type), count = count_of(type);
    *room -= bits ? (int)((bits + WORD_BITS - 1) / WORD_BITS) : !count;
    bool is_known =
        bits || count || kind == LLVMVoidTypeKind || kind == LLVMStructTypeKind || kind == LLVMArrayTypeKind;
    for (unsigned i = 0; i < count; i++)
        if (depth == MOST_DEPTH || !fits(member_of(type, i), room, depth + 1))
            return false;
    return is_known && *room >= 0;
}

static LLVMAttributeRef attribute_at(LLVMValueRef function, unsigned index, const char *name) {
    unsigned kind = ir_attribute_kind(name);
    return kind ? LLVMGetEnumAttributeAtIndex(function, index, kind) : NULL;
}

static bool has_plain_convention(LLVMValueRef function) {
    enum { TAIL = 18, SWIFT_TAIL = 20, PRESERVE_NONE = 21 };
    static const unsigned conventions[] = {LLVMCCallConv,
                                           LLVMFastCallConv,
                                           LLVMColdCallConv,
                                           LLVMPreserveMostCallConv,
                                           LLVMPreserveAllCallConv,
                                           LLVMSwiftCallConv,
                                           TAIL,
                                           SWIFT_TAIL,
                                           PRESERVE_NONE,
                                           LLVMX8664SysVCallConv,
                                           LLVMWin64CallConv,
                                           LLVMX86RegCallCallConv};
    for (size_t i = 0; i < G_N_ELEMENTS(conventions); i++)
        if (conventions[i] == LLVMGetFunctionCallConv(function))
            return true;
    return false;
}

bool thunks_suit(LLVMValueRef function) {
    int room = MOST_WORDS;
    for (unsigned i = 0; i < LLVMCountParams(function); i++)
        if (!fits(LLVMTypeOf(LLVMGetParam(function, i)), &room, 0) ||
            attribute_at(function, i + 1, "inalloca") || attribute_at(function, i + 1, "preallocated") ||
            attribute_at(function, i + 1, "swifterror"))
            return false;
    room = MOST_WORDS;
    return has_plain_convention(function) &&
           fits(LLVMGetReturnType(LLVMGlobalGetValueType(function)), &room, 0);
}

/* A direct call has the function's attributes besides its own. An alignment matters only with byval. */
static bool agrees_at(LLVMValueRef call, LLVMValueRef function, unsigned index) {
    for (size_t i = 0; i < G_N_ELEMENTS(passing_attributes); i++) {
        const char *name = passing_attributes[i];
        unsigned kind = ir_attribute_kind(name);
        LLVMAttributeRef own = kind ? LLVMGetCallSiteEnumAttribute(call, index, kind) : NULL;
        bool matters = !g_str_equal(name, "align") || attribute_at(function, index, "byval");
        if (matters && own != attribute_at(function, index, name) &&
            (own || LLVMGetCalledValue(call) != function))
            return false;
    }
    return true;
}

bool thunks_call_agrees(LLVMValueRef call, LLVMValueRef function) {
    for (unsigned index = LLVMAttributeReturnIndex; index <= LLVMCountParams(function); index++)
        if (!agrees_at(call, function, index))
            return false;
    return LLVMGetInstructionCallConv(call) == LLVMGetFunctionCallConv(function) &&
           (LLVMIsFunctionVarArg(LLVMGetCalledFunctionType(call)) ||
            !LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function)));
}

LLVMModuleRef thunks_new(LLVMModuleRef subject) {
    LLVMModuleRef thunks = LLVMModuleCreateWithNameInContext("thunks", LLVMGetModuleContext(subject));
    LLVMSetTarget(thunks, LLVMGetTarget(subject));
    LLVMSetDataLayout(thunks, LLVMGetDataLayoutStr(subject));
    return thunks;
}

typedef struct {
    LLVMBuilderRef builder;
    LLVMContextRef context;
    LLVMTypeRef word;
    size_t next_word;
} Writer;

static LLVMValueRef pointer_to(const Writer *w, uint64_t address, LLVMTypeRef type) {
    return LLVMConstIntToPtr(LLVMConstInt(w->word, address, false), LLVMPointerType(type, 0));
}

/* The integer type that fills the scalar's words, and where those are. */
static LLVMValueRef take_words(Writer *w, LLVMTypeRef scalar, LLVMTypeRef *whole) {
    unsigned count = (bits_of(scalar) + WORD_BITS - 1) / WORD_BITS;
    *whole = LLVMIntTypeInContext(w->context, count * WORD_BITS);
    w->next_word += count;
    return pointer_to(w, (uintptr_t)&arena_exchange()->words[w->next_word - count], *whole);
}

/* Volatile, so that the code generator joins and widens nothing: its faults belong in the code under test. */
static LLVMValueRef as_plain_access(LLVMValueRef access) {
    LLVMSetAlignment(access, sizeof(uint64_t));
    LLVMSetVolatile(access, true);
    return access;
}

static LLVMValueRef load(Writer *w, LLVMTypeRef type) {
    if (bits_of(type)) {
        LLVMTypeRef whole;
        LLVMValueRef place = take_words(w, type, &whole),
                     words = as_plain_access(LLVMBuildLoad2(w->builder, whole, place, ""));
        LLVMValueRef bits =
            LLVMBuildTrunc(w->builder, words, LLVMIntTypeInContext(w->context, bits_of(type)), "");
        return LLVMBuildCast(w->builder,
                             LLVMGetTypeKind(type) == LLVMPointerTypeKind ? LLVMIntToPtr : LLVMBitCast, bits,
                             type, "");
    }
    LLVMValueRef value = LLVMGetUndef(type);
    for (unsigned i = 0; i < count_of(type); i++) {
        LLVMValueRef member = load(w, member_of(type, i));
        value = is_vector(type)
                    ? LLVMBuildInsertElement(w->builder, value, member, LLVMConstInt(w->word, i, false), "")
                    : LLVMBuildInsertValue(w->builder, value, member, i, "");
    }
    return value;
}

static void store(Writer *w, LLVMValueRef value) {
    LLVMTypeRef type = LLVMTypeOf(value), whole;
    if (bits_of(type)) {
        LLVMValueRef place = take_words(w, type, &whole);
        LLVMValueRef bits = LLVMBuildCast(
            w->builder, LLVMGetTypeKind(type) == LLVMPointerTypeKind ? LLVMPtrToInt : LLVMBitCast, value,
            LLVMIntTypeInContext(w->context, bits_of(type)), "");
        as_plain_access(LLVMBuildStore(w->builder, LLVMBuildZExt(w->builder, bits, whole, ""), place));
    }
    for (unsigned i = 0; i < count_of(type); i++)
        store(w, is_vector(type)
                     ? LLVMBuildExtractElement(w->builder, value, LLVMConstInt(w->word, i, false), "")
                     : LLVMBuildExtractValue(w->builder, value, i, ""));
}

static void copy_passing(LLVMValueRef function, LLVMValueRef to,
                         void (*add)(LLVMValueRef, LLVMAttributeIndex, LLVMAttributeRef)) {
    for (unsigned index = LLVMAttributeReturnIndex; index <= LLVMCountParams(function); index++)
        for (size_t i = 0; i < G_N_ELEMENTS(passing_attributes); i++)
            if (attribute_at(function, index, passing_attributes[i]))
                add(to, index, attribute_at(function, index, passing_attributes[i]));
}

/* `like` is the function on the other side of the call. */
static LLVMValueRef begin(Writer *w, LLVMModuleRef thunks, const char *name, LLVMTypeRef type,
                          LLVMValueRef like) {
    LLVMValueRef thunk = LLVMAddFunction(thunks, name, type);
    for (size_t i = 0; i < G_N_ELEMENTS(target_attributes); i++) {
        const char *key = target_attributes[i];
        LLVMAttributeRef attribute =
            LLVMGetStringAttributeAtIndex(like, LLVMAttributeFunctionIndex, key, (unsigned)strlen(key));
        if (attribute)
            LLVMAddAttributeAtIndex(thunk, LLVMAttributeFunctionIndex, attribute);
    }
    LLVMPositionBuilderAtEnd(w->builder, LLVMAppendBasicBlockInContext(w->context, thunk, ""));
    return thunk;
}

static Writer writer_for(LLVMModuleRef thunks) {
    LLVMContextRef context = LLVMGetModuleContext(thunks);
    return (Writer){LLVMCreateBuilderInContext(context), context, LLVMInt64TypeInContext(context), 0};
}

static LLVMTypeRef taking_a_word(Writer *w) {
    return LLVMFunctionType(LLVMVoidTypeInContext(w->context), &w->word, 1, false);
}

void thunks_add_caller(LLVMModuleRef thunks, const char *name, LLVMValueRef function) {
    Writer w = writer_for(thunks);
    LLVMTypeRef type = LLVMGlobalGetValueType(function);
    LLVMValueRef thunk = begin(&w, thunks, name, taking_a_word(&w), function), arguments[MOST_WORDS];
    for (unsigned i = 0; i < LLVMCountParams(function); i++)
        arguments[i] = load(&w, LLVMTypeOf(LLVMGetParam(function, i)));
    LLVMValueRef callee = LLVMBuildIntToPtr(w.builder, LLVMGetParam(thunk, 0), LLVMPointerType(type, 0), "");
    LLVMValueRef call = LLVMBuildCall2(w.builder, type, callee, arguments, LLVMCountParams(function), "");
    LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(function));
    copy_passing(function, call, LLVMAddCallSiteAttribute);
    w.next_word = 0;
    store(&w, call);
    LLVMBuildRetVoid(w.builder);
    LLVMDisposeBuilder(w.builder);
}

static LLVMValueRef a_caller_of(LLVMValueRef function) {
    FOR_EACH_USE (use, function)
        if (ir_is_call(LLVMGetUser(use)))
            return ir_function_of(LLVMGetUser(use));
    return function;
}

void thunks_add_stub(LLVMModuleRef thunks, const char *name, LLVMValueRef function, unsigned number) {
    Writer w = writer_for(thunks);
    LLVMTypeRef type = LLVMGlobalGetValueType(function), result = LLVMGetReturnType(type),
                hook = taking_a_word(&w);
    LLVMValueRef stub = begin(&w, thunks, name, type, a_caller_of(function)),
                 argument = LLVMConstInt(w.word, number, false);
    LLVMSetFunctionCallConv(stub, LLVMGetFunctionCallConv(function));
    copy_passing(function, stub, LLVMAddAttributeAtIndex);
    for (unsigned i = 0; i < LLVMCountParams(stub); i++)
        store(&w, LLVMGetParam(stub, i));
    LLVMBuildCall2(w.builder, hook, pointer_to(&w, (uintptr_t)runner_call_out, hook), &argument, 1, "");
    w.next_word = 0;
    if (LLVMGetTypeKind(result) == LLVMVoidTypeKind)
        LLVMBuildRetVoid(w.builder);
    else
        LLVMBuildRet(w.builder, load(&w, result));
    LLVMDisposeBuilder(w.builder);
}
