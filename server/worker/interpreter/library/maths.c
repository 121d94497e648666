/* Mathematics, for the intrinsics and the C library alike. An entry without a signature is only an intrinsic.
 */
#include "server/worker/interpreter/floats.h"
#include "server/worker/interpreter/library/library.h"

#include <math.h>

static const Cell *lane_of(const Invocation *call, size_t index, size_t lane) {
    if (index >= call->step->call->count)
        return NULL;
    const Type *type = argument_type(call, index);
    return argument_cells(call, index) + (type_is_scalar(type) ? 0 : lane * type->element->cells);
}

static void check_types(Machine *m, const Invocation *call, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (argument_type(call, i) != call->step->type)
            UNSUPPORTED(m, "a call of @%s with other types than it has", call->callee->name);
}

/* Whether a function sets errno is up to the library. */
static void note_error(Machine *m, const Invocation *call, const Cell *result) {
    const Type *type = call->step->type;
    if (!call->callee->is_intrinsic && !(call->step->call->effects & EXT_WRITES_NOTHING) &&
        ext_float_class(type->llvm, value_words(type, result, 0)) &
            (CLASS_NAN | CLASS_INFINITE | CLASS_ZERO | CLASS_SUBNORMAL))
        library_set_errno(
            m, cell_chosen(memory_get(m, (Place){library_object(m, LIBRARY_ERRNO), 0}, sizeof(int32_t)).bits,
                           UINT32_MAX));
}

static void exact(Machine *m, const Invocation *call) {
    const Type *type = call->step->type;
    check_types(m, call, call->step->call->count);
    for (size_t i = 0; i < type->count; i++)
        float_operate(m, call->detail, call->step->flags, type->element, lane_of(call, 0, i),
                      lane_of(call, 1, i), lane_of(call, 2, i), call->result + i * type->element->cells);
    if (call->detail == FLOAT_SQRT || call->detail == FLOAT_REM)
        note_error(m, call, call->result);
}

static double power_of_ten(double exponent) {
    return pow(10, exponent);
}

/* clang-format off */
#define ONE_ARGUMENT(X) \
    X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(exp) \
    X(exp2) X(expm1) X(log) X(log2) X(log10) X(log1p) X(cbrt) X(erf) X(erfc) X(tgamma) X(logb)
/* clang-format on */
#define TWO_ARGUMENTS(X) X(pow) X(atan2) X(hypot) X(fdim) X(remainder)
#define AS_NUMBER(name) MATHS_##name,
#define AS_FUNCTION(name) name,

enum { ONE_ARGUMENT(AS_NUMBER) MATHS_exp10, TWO_ARGUMENTS(AS_NUMBER) };

static double as_double(const Type *type, const Cell *value) {
    return type->kind == TYPE_FLOAT ? ext_float_to_double(type->llvm, value_words(type, value, 0))
                                    : (double)sign_extend(value->bits, MIN(type->bits, CELL_BITS));
}

/* No two libraries round these alike, so the result is one of several. */
static void inexact(Machine *m, const Invocation *call) {
    static double (*const of_one[])(double) = {ONE_ARGUMENT(AS_FUNCTION) power_of_ten};
    static double (*const of_two[])(double, double) = {TWO_ARGUMENTS(AS_FUNCTION)};
    const Type *type = call->step->type->element,
               *second = argument_type(call, call->step->call->count - 1)->element;
    bool has_two = call->detail >= MATHS_pow;
    check_types(m, call, 1);
    for (size_t i = 0; i < call->step->type->count; i++) {
        const Cell *a = lane_of(call, 0, i), *b = has_two ? lane_of(call, 1, i) : a;
        Cell summary = float_inspect(call->step->flags, type, a, cell_chosen(0, 1));
        if (has_two && second->kind == TYPE_FLOAT)
            summary = float_inspect(call->step->flags, second, b, summary);
        summary.flags |= has_two ? b->flags : 0;
        uint64_t words[2];
        ext_float_from_double(has_two
                                  ? of_two[call->detail - MATHS_pow](as_double(type, a), as_double(second, b))
                                  : of_one[call->detail](as_double(type, a)),
                              type->llvm, words);
        float_conclude(call->step->flags, type, words, summary, call->result + i * type->cells);
    }
    note_error(m, call, call->result);
}

static void scale(Machine *m, const Invocation *call) {
    const Type *type = call->step->type->element, *exponent_type = argument_type(call, 1)->element;
    check_types(m, call, 1);
    for (size_t i = 0; i < call->step->type->count; i++) {
        const Cell *exponent = lane_of(call, 1, i);
        uint64_t words[2];
        int64_t power = sign_extend(exponent->bits, MIN(exponent_type->bits, CELL_BITS));
        ext_float_ldexp(type->llvm, value_words(type, lane_of(call, 0, i), 0),
                        (int)CLAMP(power, INT16_MIN * 4, INT16_MAX * 4), words);
        float_conclude(call->step->flags, type, words,
                       float_inspect(call->step->flags, type, lane_of(call, 0, i), *exponent),
                       call->result + i * type->cells);
    }
    note_error(m, call, call->result);
}

static void split(Machine *m, const Invocation *call) {
    const Type *whole = argument_type(call, 0), *type = whole->element;
    bool is_intrinsic = call->callee->is_intrinsic;
    unsigned bits = is_intrinsic ? call->step->type->members[1].type->element->bits : 32;
    if (is_intrinsic ? bits > CELL_BITS
                     : call->step->call->count != 2 || call->step->type != whole || whole->kind != TYPE_FLOAT)
        UNSUPPORTED(m, "a call of @%s with these types", call->callee->name);
    for (size_t i = 0; i < whole->count; i++) {
        uint64_t fraction[2];
        const uint64_t *words = value_words(type, lane_of(call, 0, i), 0);
        Cell summary = float_inspect(call->step->flags, type, lane_of(call, 0, i), cell_of(0));
        bool is_finite = !(ext_float_class(type->llvm, words) & (CLASS_NAN | CLASS_INFINITE));
        uint64_t power = (uint64_t)ext_float_frexp(type->llvm, words, fraction) & low_bits(bits);
        Cell exponent = cell_blurred(is_finite ? power : 0, is_finite && !summary.open ? 0 : low_bits(bits),
                                     summary.flags | (is_finite ? 0 : CELL_UNDEF));
        float_conclude(call->step->flags, type, fraction, summary, call->result + i * type->cells);
        if (is_intrinsic)
            call->result[whole->cells + i] = exponent;
        else
            memory_write(m, *argument_cells(call, 1), sizeof(int32_t), exponent);
    }
}

/* The intrinsics give both results, and the library stores the second, or both. */
static void give_pair(Machine *m, const Invocation *call, size_t lane, const Cell *first,
                      const Cell *second) {
    const Type *whole = argument_type(call, 0), *type = whole->element;
    if (call->callee->is_intrinsic) {
        cells_copy(call->result + lane * type->cells, first, type->cells);
        cells_copy(call->result + whole->cells + lane * type->cells, second, type->cells);
        return;
    }
    if (call->step->type->cells) {
        check_types(m, call, 1);
        cells_copy(call->result, first, type->cells);
    } else {
        memory_store(m, type, *argument_cells(call, 1), 1, first);
    }
    memory_store(m, type, *argument_cells(call, call->step->call->count - 1), 1, second);
}

static void take_sine_and_cosine(Machine *m, const Invocation *call) {
    const Type *type = argument_type(call, 0)->element;
    for (size_t i = 0; i < argument_type(call, 0)->count; i++) {
        const Cell *angle = lane_of(call, 0, i);
        Cell results[2][2], summary = float_inspect(call->step->flags, type, angle, cell_chosen(0, 1));
        for (size_t k = 0; k < G_N_ELEMENTS(results); k++) {
            uint64_t words[2];
            ext_float_from_double((k ? cos : sin)(as_double(type, angle)), type->llvm, words);
            float_conclude(call->step->flags, type, words, summary, results[k]);
        }
        give_pair(m, call, i, results[0], results[1]);
    }
}

static void take_fraction(Machine *m, const Invocation *call) {
    const Type *type = argument_type(call, 0)->element;
    unsigned flags = call->step->flags;
    for (size_t i = 0; i < argument_type(call, 0)->count; i++) {
        const Cell *number = lane_of(call, 0, i);
        Cell whole[2], fraction[2] = {0};
        float_operate(m, FLOAT_TRUNC, flags, type, number, NULL, NULL, whole);
        Cell is_infinite = float_is_in(CLASS_INFINITE, type, number);
        if (!is_infinite.bits || is_infinite.open)
            float_operate(m, FLOAT_SUB, flags, type, number, whole, NULL, fraction);
        float_operate(m, FLOAT_COPYSIGN, flags, type, fraction, number, NULL, fraction);
        give_pair(m, call, i, fraction, whole);
    }
}

/* lround and its kin give some number, not poison, if the result does not fit. */
static void round_to_integer(Machine *m, const Invocation *call) {
    const Type *type = call->step->type->element, *from = argument_type(call, 0)->element;
    if (from->kind != TYPE_FLOAT || type->kind != TYPE_INTEGER || type->cells > 1)
        UNSUPPORTED(m, "a call of @%s with these types", call->callee->name);
    for (size_t i = 0; i < call->step->type->count; i++) {
        Cell rounded[2];
        float_operate(m, call->detail, call->step->flags, from, lane_of(call, 0, i), NULL, NULL, rounded);
        float_convert(LLVMFPToSI, 0, false, from, rounded, type, &call->result[i]);
        if (call->result[i].flags & CELL_POISON && !(rounded->flags & CELL_POISON))
            call->result[i] = cell_unsure(0);
    }
}

static void convert_saturating(G_GNUC_UNUSED Machine *m, const Invocation *call) {
    const Type *type = call->step->type;
    for (size_t i = 0; i < type->count; i++)
        float_convert(call->detail, call->step->flags, true, argument_type(call, 0)->element,
                      lane_of(call, 0, i), type->element, call->result + i * type->element->cells);
}

static void classify(G_GNUC_UNUSED Machine *m, const Invocation *call) {
    for (size_t i = 0; i < call->step->type->count; i++)
        call->result[i] = float_is_in((unsigned)argument_cells(call, 1)->bits,
                                      argument_type(call, 0)->element, lane_of(call, 0, i));
}

#define OF_ONE(name) {#name, "ff", inexact, MATHS_##name},
#define OF_TWO(name) {#name, "fff", inexact, MATHS_##name},

const Builtin maths_builtins[] = {{"sqrt", "ff", exact, FLOAT_SQRT},
                                  {"fabs", "ff", exact, FLOAT_ABS},
                                  {"floor", "ff", exact, FLOAT_FLOOR},
                                  {"ceil", "ff", exact, FLOAT_CEIL},
                                  {"trunc", "ff", exact, FLOAT_TRUNC},
                                  {"round", "ff", exact, FLOAT_ROUND},
                                  {"rint", "ff", exact, FLOAT_RINT},
                                  {"nearbyint", "ff", exact, FLOAT_RINT},
                                  {"roundeven", "ff", exact, FLOAT_RINT},
                                  {"copysign", "fff", exact, FLOAT_COPYSIGN},
                                  {"fmin", "fff", exact, FLOAT_MINNUM},
                                  {"fmax", "fff", exact, FLOAT_MAXNUM},
                                  {"fmod", "fff", exact, FLOAT_REM},
                                  {"fma", "ffff", exact, FLOAT_FMA},
                                  {"minnum", NULL, exact, FLOAT_MINNUM},
                                  {"maxnum", NULL, exact, FLOAT_MAXNUM},
                                  {"minimum", NULL, exact, FLOAT_MINIMUM},
                                  {"maximum", NULL, exact, FLOAT_MAXIMUM},
                                  {"minimumnum", NULL, exact, FLOAT_MINNUM},
                                  {"maximumnum", NULL, exact, FLOAT_MAXNUM},
                                  {"fmuladd", NULL, exact, FLOAT_MULADD},
                                  {"canonicalize", NULL, exact, FLOAT_CANONICALIZE},
                                  {"powi", NULL, inexact, MATHS_pow},
                                  {"ldexp", "ffi", scale, 0},
                                  {"scalbn", "ffi", scale, 0},
                                  {"frexp", "ffp", split, 0},
                                  {"modf", "ffp", take_fraction, 0},
                                  {"sincos", "vfpp", take_sine_and_cosine, 0},
                                  {"lround", "if", round_to_integer, FLOAT_ROUND},
                                  {"llround", "if", round_to_integer, FLOAT_ROUND},
                                  {"lrint", "if", round_to_integer, FLOAT_RINT},
                                  {"llrint", "if", round_to_integer, FLOAT_RINT},
                                  {"fptosi.sat", NULL, convert_saturating, LLVMFPToSI},
                                  {"fptoui.sat", NULL, convert_saturating, LLVMFPToUI},
                                  {"is.fpclass", NULL, classify, 0},
                                  ONE_ARGUMENT(OF_ONE) OF_ONE(exp10)
                                      TWO_ARGUMENTS(OF_TWO){NULL, NULL, NULL, 0}};
