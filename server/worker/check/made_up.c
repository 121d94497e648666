#include "server/worker/check/made_up.h"

#include "passes/ir.h"
#include "server/worker/interpreter/memory.h"

#include <math.h>

enum { LEAST_EDGE = 4, GREATEST_EDGE = 5, NEIGHBOURS = 3 };

static void add_integer(Constants *constants, int64_t number) {
    for (unsigned i = 0; i < constants->integer_count; i++)
        if (constants->integers[i] == number)
            return;
    if (constants->integer_count < MOST_CONSTANTS && (number < -1 || number > 1))
        constants->integers[constants->integer_count++] = number;
}

static void add_constant(Constants *constants, LLVMValueRef value) {
    if (LLVMIsAConstant(value) && LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVectorTypeKind)
        value = ext_constant_element(value, 0);
    LLVMBool loses = false;
    if (!value || LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMScalableVectorTypeKind)
        return;
    if (LLVMIsAConstantInt(value) && LLVMGetIntTypeWidth(LLVMTypeOf(value)) <= CELL_BITS)
        add_integer(constants, LLVMConstIntGetSExtValue(value));
    else if (LLVMIsAConstantFP(value) && constants->float_count < MOST_CONSTANTS)
        constants->floats[constants->float_count++] = LLVMConstRealGetDouble(value, &loses);
}

static void add_operands(Constants *constants, LLVMValueRef instruction) {
    if (LLVMIsASwitchInst(instruction))
        for (unsigned i = 1; i < LLVMGetNumSuccessors(instruction); i++)
            add_constant(constants, ext_switch_case_value(instruction, i - 1));
    else
        for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
            add_constant(constants, LLVMGetOperand(instruction, (unsigned)i));
}

void made_up_collect_constants(LLVMValueRef function, Constants *constants) {
    *constants = (Constants){0};
    /* Those that decide a branch come first. */
    for (int wants_others = 0; wants_others <= 1; wants_others++)
        FOR_EACH_BLOCK (block, function)
            FOR_EACH_INSTRUCTION (instruction, block)
                if (wants_others == !(LLVMIsACmpInst(instruction) || LLVMIsASwitchInst(instruction)))
                    add_operands(constants, instruction);
}

static void set_integer(const Type *type, int64_t number, Cell *value) {
    for (size_t i = 0; i < type->cells; i++)
        value[i] = cell_of((i ? -(uint64_t)(number < 0) : (uint64_t)number) & type_cell_mask(type, i));
}

static void set_float(const Type *type, double number, Cell *value) {
    uint64_t words[2];
    ext_float_from_double(number, type->llvm, words);
    value_set_words(type, value, words, cell_of(0));
}

static void flip_bit(Cell *value, unsigned bit) {
    value[bit / CELL_BITS].bits ^= 1ULL << bit % CELL_BITS;
}

static void set_edge(const Type *type, unsigned which, Cell *value) {
    static const int64_t integers[EDGE_TRIES] = {0, 1, -1, 2, 0, -1, 7, 33};
    static const double floats[EDGE_TRIES] = {0.0, 1.0, -1.0, -0.0, INFINITY, NAN, 0.5, -INFINITY};
    if (type->kind == TYPE_FLOAT) {
        set_float(type, floats[which], value);
        return;
    }
    set_integer(type, integers[which], value);
    if (which == LEAST_EDGE || which == GREATEST_EDGE)
        flip_bit(value, type->bits - 1);
}

/* Each constant has three numbers in a row: itself and its neighbours. False if there is none of the kind. */
static bool set_constant(const Constants *constants, const Type *type, uint64_t which, Cell *value) {
    static const int offsets[NEIGHBOURS] = {0, -1, 1};
    unsigned count = type->kind == TYPE_FLOAT ? constants->float_count : constants->integer_count;
    int offset = offsets[which % NEIGHBOURS];
    size_t index = count ? which / NEIGHBOURS % count : 0;
    if (count && type->kind == TYPE_FLOAT)
        set_float(type, constants->floats[index] + offset * 0.5, value);
    else if (count)
        set_integer(type, (int64_t)((uint64_t)constants->integers[index] + (uint64_t)offset), value);
    return count;
}

static void set_random_float(const Type *type, uint64_t kind, uint64_t bits, Cell *value) {
    double fraction = ldexp((double)(int64_t)bits, -63);
    set_float(type,
              kind < 2   ? round(fraction * 32) / 4
              : kind < 4 ? fraction * 100
                         : ldexp(fraction, (int)(bits % 80) - 20),
              value);
}

/* Small numbers are likeliest, since they keep loops short and indices within their buffers. */
static void set_random(const Try *try, uint64_t seed, const Type *type, Cell *value) {
    enum { SMALL, SMALL_SIGNED, MIDDLING, ANY_LENGTH, ANY_BITS, NEAR_POWER, EDGE, CONSTANT, KINDS };
    uint64_t kind = seed_with(seed, 1) % KINDS, bits = seed_with(seed, 2), more = seed_with(seed, 3);
    if (kind == CONSTANT && set_constant(&try->constants, type, bits, value))
        return;
    if (kind == EDGE) {
        set_edge(type, bits % EDGE_TRIES, value);
    } else if (type->kind == TYPE_FLOAT) {
        set_random_float(type, kind, bits, value);
    } else if (kind == ANY_BITS) {
        for (size_t i = 0; i < type->cells; i++)
            value[i] = cell_of(seed_with(bits, i) & type_cell_mask(type, i));
    } else if (kind == NEAR_POWER) {
        set_integer(type, (int64_t)((1ULL << more % MIN(type->bits, CELL_BITS)) + bits % 3 - 1), value);
    } else {
        set_integer(type,
                    kind == ANY_LENGTH     ? sign_extend(bits, 1 + more % MIN(type->bits, CELL_BITS))
                    : kind == SMALL_SIGNED ? sign_extend(bits, 5)
                                           : (int64_t)(bits % (kind == MIDDLING ? 300 : 10)),
                    value);
    }
}

void made_up_argument(const Try *try, uint64_t seed, const Type *scalar, Cell *value) {
    unsigned later = try->number - EDGE_TRIES - 1;
    const Constants *constants = &try->constants;
    bool takes_constant =
        later % 2 == 0 && later / 2 < NEIGHBOURS * MAX(constants->integer_count, constants->float_count);
    if (try->number <= EDGE_TRIES)
        set_edge(scalar, try->number - 1, value);
    else if (!takes_constant || !set_constant(constants, scalar, later / 2, value))
        set_random(try, seed, scalar, value);
}

/* Zero often, which is what ends a loop, or stands for success. */
void made_up_answer(const Try *try, uint64_t seed, const Type *scalar, Cell *value) {
    if (seed_with(seed, 0) % 4)
        set_random(try, seed, scalar, value);
    else
        set_edge(scalar, 0, value);
}

void made_up_fit(const ExtPromises *promises, const Type *scalar, Cell *value) {
    if (!promises || !promises->range_count || scalar->kind != TYPE_INTEGER)
        return;
    const uint64_t *first = promises->ranges, mask = low_bits(scalar->bits);
    uint64_t length = (first[scalar->cells] - *first) & mask;
    if (scalar->cells > 1 || !length)
        value_set_words(scalar, value, first, cell_of(0));
    else
        value->bits = (*first + ((value->bits - *first) & mask) % length) & mask;
}

uint64_t made_up_address(uint64_t seed) {
    enum { PAGES = 1 << 18 };
    return 2ULL * LEAST_MADE_UP_ADDRESS + seed % PAGES * PAGE_BYTES;
}

typedef enum {
    FILL_ZEROS,
    FILL_BYTES,
    FILL_TEXT,
    FILL_INTS,
    FILL_WORDS,
    FILL_FLOATS,
    FILL_DOUBLES,
    FILL_ADDRESSES,
    FILL_MIXED,
    FILL_KINDS
} FillKind;

static uint64_t item_of(FillKind kind, uint64_t bits) {
    union {
        uint64_t bits;
        uint32_t half;
        float single;
        double twice;
    } number = {0};
    switch (kind) {
    case FILL_BYTES:
        return bits;
    case FILL_TEXT:
        return bits % 8 ? 'a' + (bits >> 8) % 26 : 0;
    case FILL_INTS:
        return (uint64_t)sign_extend(bits, 4) + 5;
    case FILL_WORDS:
        return bits % 6;
    case FILL_FLOATS:
        number.single = (float)sign_extend(bits, 8) / 4;
        return number.half;
    case FILL_DOUBLES:
        number.twice = (double)sign_extend(bits, 8) / 4;
        return number.bits;
    case FILL_ADDRESSES:
        return made_up_address(bits);
    case FILL_MIXED:
        return bits % 2 ? made_up_address(bits >> 8) : (bits >> 8) % 3;
    default:
        return 0;
    }
}

/* Nothing tells what the memory is for, so each try takes it for something else. */
void made_up_fill(Machine *m, uint64_t seed, uint64_t style, Object *object) {
    FillKind kind = (style + 1) % FILL_KINDS;
    size_t width = kind == FILL_TEXT                          ? 1
                   : kind == FILL_INTS || kind == FILL_FLOATS ? sizeof(uint32_t)
                   : kind >= FILL_ADDRESSES                   ? m->pointer_bits / 8
                                                              : sizeof(uint64_t);
    for (uint64_t at = 0; kind != FILL_ZEROS && at + width <= object->size; at += width)
        memory_put(m, (Place){object, at}, width, cell_of(item_of(kind, seed_with(seed, at + 1))));
    memset(object->states, BYTE_DEFINED, object->size);
}
