#include "server/worker/gpu/ptx_maths.h"

#include "passes/ir.h"
#include "server/worker/gpu/makers.h"
#include "server/worker/report/events.h"

enum { FIRST_WITH_TANH = 75, MOST_STEPS_OF_SMALL_POWER = 7 };

typedef enum {
    PLAIN,      /* arguments and result are those of libdevice's function */
    TO_INTEGER, /* libdevice gives 64 bits */
    SINE_AND_COSINE,
    FRACTION_AND_WHOLE
} Shape;

typedef struct {
    const char *intrinsic, *in_libdevice; /* without "llvm." and "__nv_"; the latter is NULL if they agree */
    Shape shape;
} Maths;

static const Maths known[] = {
    {"acos", NULL, PLAIN},
    {"asin", NULL, PLAIN},
    {"atan", NULL, PLAIN},
    {"atan2", NULL, PLAIN},
    {"cos", NULL, PLAIN},
    {"cosh", NULL, PLAIN},
    {"exp", NULL, PLAIN},
    {"exp10", NULL, PLAIN},
    {"exp2", NULL, PLAIN},
    {"log", NULL, PLAIN},
    {"log10", NULL, PLAIN},
    {"log2", NULL, PLAIN},
    {"pow", NULL, PLAIN},
    {"powi", NULL, PLAIN},
    {"sin", NULL, PLAIN},
    {"sinh", NULL, PLAIN},
    {"tan", NULL, PLAIN},
    {"tanh", NULL, PLAIN},
    {"llrint", NULL, TO_INTEGER},
    {"llround", NULL, TO_INTEGER},
    {"lrint", "llrint", TO_INTEGER},
    {"lround", "llround", TO_INTEGER},
    {"sincos", NULL, SINE_AND_COSINE},
    {"sincospi", NULL, SINE_AND_COSINE},
    {"modf", NULL, FRACTION_AND_WHOLE},
};

static const Maths *maths_of(LLVMValueRef function) {
    const char *name = ir_name(function);
    if (!g_str_has_prefix(name, "llvm.") || !LLVMCountParams(function))
        return NULL;
    name += strlen("llvm.");
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (g_str_has_prefix(name, known[i].intrinsic) && name[strlen(known[i].intrinsic)] == '.')
            return &known[i];
    return NULL;
}

static bool is_vector(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind;
}

static LLVMTypeRef scalar_of(LLVMTypeRef type) {
    return is_vector(type) ? LLVMGetElementType(type) : type;
}

/* libdevice's type for the call's numbers, or NULL if it has none. */
static LLVMTypeRef working_type(LLVMValueRef call) {
    LLVMTypeRef type = scalar_of(LLVMTypeOf(LLVMGetOperand(call, 0)));
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    bool fits_float = kind == LLVMFloatTypeKind || kind == LLVMHalfTypeKind || kind == LLVMBFloatTypeKind;
    return fits_float ? LLVMFloatTypeInContext(ir_context(call)) : kind == LLVMDoubleTypeKind ? type : NULL;
}

/* LLVM multiplies a constant power out, but in code that should be small only if that takes few steps. */
static bool is_multiplied_out(LLVMValueRef call) {
    LLVMValueRef exponent = LLVMIsAConstantInt(LLVMGetOperand(call, 1)), function = ir_function_of(call);
    if (!exponent || !(ir_has_attribute(function, "optsize") || ir_has_attribute(function, "minsize")))
        return exponent;
    long long value = (int32_t)LLVMConstIntGetSExtValue(exponent);
    uint32_t size = (uint32_t)(SMALL_CODE_EXPANDS_NEGATIVE_POWERS ? llabs(value) : value);
    return __builtin_popcount(size) + g_bit_storage(size) <= MOST_STEPS_OF_SMALL_POWER;
}

/* The instructions are approximations, of 32 bits at most. */
static bool has_instruction(const Maths *maths, LLVMValueRef call) {
    const char *name = maths->intrinsic;
    if (g_str_equal(name, "powi"))
        return is_multiplied_out(call);
    if (LLVMGetTypeKind(working_type(call)) != LLVMFloatTypeKind)
        return false;
    bool is_allowed = ext_call_may_approximate(call);
    if (g_str_equal(name, "sin") || g_str_equal(name, "cos"))
        return (NVPTX_HEEDS_APPROXIMATE_FLAG && is_allowed) ||
               (NVPTX_HEEDS_UNSAFE_MATH &&
                (ext_option_is_true("enable-unsafe-fp-math") ||
                 g_strcmp0(ir_string_attribute(ir_function_of(call), "unsafe-fp-math"), "true") == 0));
    return (NVPTX_SELECTS_EXP2_AND_LOG2 && g_str_equal(name, "exp2")) ||
           (NVPTX_SELECTS_EXP2_AND_LOG2 && g_str_equal(name, "log2") &&
            ext_option_is_true("nvptx-approx-log2f32")) ||
           (NVPTX_SELECTS_TANH && g_str_equal(name, "tanh") && is_allowed &&
            device_nvidia_model(ext_option_cpu()) >= FIRST_WITH_TANH);
}

static GPtrArray *unselectable_calls(LLVMValueRef function) {
    GPtrArray *calls = g_ptr_array_new();
    const Maths *maths = maths_of(function);
    for (LLVMUseRef use = maths ? LLVMGetFirstUse(function) : NULL; use; use = LLVMGetNextUse(use)) {
        LLVMValueRef call = LLVMIsACallInst(LLVMGetUser(use));
        if (call && LLVMGetCalledValue(call) == function && working_type(call) &&
            !has_instruction(maths, call))
            g_ptr_array_add(calls, call);
    }
    return calls;
}

/* ---- Calling libdevice ---- */

typedef struct {
    LLVMBuilderRef builder;
    const Maths *maths;
    LLVMValueRef call;
    LLVMTypeRef number; /* float or double */
} Lowering;

static LLVMValueRef build_call(const Lowering *l, const char *stem, LLVMTypeRef result,
                               LLVMValueRef *arguments, unsigned count) {
    LLVMModuleRef module = LLVMGetGlobalParent(ir_function_of(l->call));
    g_autofree char *name =
        g_strconcat("__nv_", stem, LLVMGetTypeKind(l->number) == LLVMFloatTypeKind ? "f" : "", NULL);
    LLVMTypeRef parameters[] = {LLVMTypeOf(arguments[0]), LLVMTypeOf(arguments[count - 1])};
    LLVMTypeRef type = LLVMFunctionType(result, parameters, count, false);
    LLVMValueRef callee = LLVMGetNamedFunction(module, name);
    if (callee && LLVMGlobalGetValueType(callee) != type)
        events_end_in_error(NULL, "the module has '%s' with another type than libdevice", name);
    return LLVMBuildCall2(l->builder, type, callee ? callee : LLVMAddFunction(module, name, type), arguments,
                          count, "");
}

static LLVMValueRef build_argument(const Lowering *l, unsigned index, LLVMValueRef lane) {
    LLVMValueRef value = LLVMGetOperand(l->call, index);
    if (is_vector(LLVMTypeOf(value)))
        value = LLVMBuildExtractElement(l->builder, value, lane, "");
    return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMIntegerTypeKind
               ? LLVMBuildIntCast2(l->builder, value, LLVMInt32TypeInContext(ir_context(value)), true, "")
               : LLVMBuildFPCast(l->builder, value, l->number, "");
}

static LLVMValueRef build_slot(const Lowering *l) {
    g_autoptr(IrBuilder) builder = LLVMCreateBuilderInContext(ir_context(l->call));
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(ir_function_of(l->call));
    LLVMPositionBuilderBefore(builder, LLVMGetFirstInstruction(entry));
    return LLVMBuildAlloca(builder, l->number, "");
}

/* Fills one result, or two for an intrinsic that returns a pair. */
static void build_lane(const Lowering *l, LLVMValueRef lane, LLVMValueRef results[2]) {
    const char *stem = l->maths->in_libdevice ? l->maths->in_libdevice : l->maths->intrinsic;
    unsigned count = MIN(LLVMGetNumArgOperands(l->call), 2);
    LLVMValueRef arguments[] = {build_argument(l, 0, lane), count == 2 ? build_argument(l, 1, lane) : NULL};
    switch (l->maths->shape) {
    case PLAIN:
        results[0] = build_call(l, stem, l->number, arguments, count == 2 ? 2 : 1);
        break;
    case TO_INTEGER:
        results[0] = build_call(l, stem, LLVMInt64TypeInContext(ir_context(l->call)), arguments, 1);
        break;
    case SINE_AND_COSINE:
        results[0] = build_call(l, g_str_has_suffix(stem, "pi") ? "sinpi" : "sin", l->number, arguments, 1);
        results[1] = build_call(l, g_str_has_suffix(stem, "pi") ? "cospi" : "cos", l->number, arguments, 1);
        break;
    case FRACTION_AND_WHOLE:
        arguments[1] = build_slot(l);
        results[0] = build_call(l, stem, l->number, arguments, 2);
        results[1] = LLVMBuildLoad2(l->builder, l->number, arguments[1], "");
        break;
    }
}

static LLVMValueRef build_result(const Lowering *l) {
    LLVMTypeRef whole = LLVMTypeOf(l->call);
    bool is_pair = LLVMGetTypeKind(whole) == LLVMStructTypeKind;
    LLVMTypeRef type = is_pair ? LLVMStructGetTypeAtIndex(whole, 0) : whole;
    LLVMValueRef parts[] = {LLVMGetUndef(type), LLVMGetUndef(type)};
    for (unsigned i = 0; i < (is_vector(type) ? LLVMGetVectorSize(type) : 1); i++) {
        LLVMValueRef lane = LLVMConstInt(LLVMInt32TypeInContext(ir_context(l->call)), i, false);
        LLVMValueRef results[2] = {NULL, NULL};
        build_lane(l, lane, results);
        for (size_t part = 0; part < 2 && results[part]; part++) {
            LLVMValueRef value = l->maths->shape == TO_INTEGER
                                     ? LLVMBuildIntCast2(l->builder, results[part], scalar_of(type), true, "")
                                     : LLVMBuildFPCast(l->builder, results[part], scalar_of(type), "");
            parts[part] =
                is_vector(type) ? LLVMBuildInsertElement(l->builder, parts[part], value, lane, "") : value;
        }
    }
    if (!is_pair)
        return parts[0];
    LLVMValueRef first = LLVMBuildInsertValue(l->builder, LLVMGetUndef(whole), parts[0], 0, "");
    return LLVMBuildInsertValue(l->builder, first, parts[1], 1, "");
}

void ptx_maths_call_libdevice(LLVMModuleRef module) {
    g_autoptr(IrBuilder) builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    FOR_EACH_FUNCTION (function, module) {
        const Maths *maths = maths_of(function);
        /* The verifier has checked the types of no other. */
        if (!maths || !LLVMGetIntrinsicID(function))
            continue;
        g_autoptr(GPtrArray) calls = unselectable_calls(function);
        for (guint i = 0; i < calls->len; i++) {
            LLVMValueRef call = calls->pdata[i];
            LLVMPositionBuilderBefore(builder, call);
            LLVMReplaceAllUsesWith(call, build_result(&(Lowering){builder, maths, call, working_type(call)}));
            LLVMInstructionEraseFromParent(call);
        }
    }
}

/* ---- Without libdevice ---- */

/* With fast maths, LLVM makes square roots of two powers. For a vector it is left to try. */
static bool may_become_roots(LLVMValueRef call) {
    if (!g_str_has_prefix(ir_name(LLVMGetCalledValue(call)), "llvm.pow.") || !ext_call_may_approximate(call))
        return false;
    LLVMValueRef exponent = LLVMGetOperand(call, 1);
    if (!LLVMIsAConstantFP(exponent) || is_vector(LLVMTypeOf(exponent)))
        return LLVMIsConstant(exponent);
    LLVMBool is_inexact = false;
    double quarters = LLVMConstRealGetDouble(exponent, &is_inexact) * 4;
    return quarters == 1 || quarters == 3;
}

/* LLVM drops a call without a use, and folds one of constants. */
static bool reaches_selection(LLVMValueRef call) {
    bool is_constant = true;
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
        is_constant &= LLVMIsConstant(LLVMGetOperand(call, i)) != 0;
    return LLVMGetFirstUse(call) && !is_constant && !may_become_roots(call);
}

void ptx_maths_report(LLVMModuleRef module) {
    FOR_EACH_FUNCTION (function, module) {
        g_autoptr(GPtrArray) calls = unselectable_calls(function);
        guint first = 0;
        while (first < calls->len && !reaches_selection(calls->pdata[first]))
            first++;
        if (first == calls->len || !LLVMGetIntrinsicID(function))
            continue;
        events_say(LLVMDSError, ir_name(ir_function_of(calls->pdata[first])), "add libdevice to link",
                   "NVPTX has no instruction for %s", ir_name(function));
    }
}
