/* The intrinsics on integers, lane by lane. */
#include "server/worker/interpreter/integers.h"
#include "server/worker/interpreter/library/library.h"

static const Cell *lane_of(const Invocation *call, size_t index, size_t lane) {
    return index < call->step->call->count
               ? argument_cells(call, index) + lane * argument_type(call, index)->element->cells
               : NULL;
}

static void operate_on_lanes(Machine *m, const Invocation *call) {
    const Type *type = call->step->type;
    for (size_t i = 0; i < type->count; i++)
        integer_operate(m, call->detail, 0, type->element, lane_of(call, 0, i), lane_of(call, 1, i),
                        lane_of(call, 2, i), call->result + i * type->element->cells);
}

/* The second argument says whether the one awkward input gives poison. */
static void operate_with_switch(Machine *m, const Invocation *call) {
    const Type *type = call->step->type;
    for (size_t i = 0; i < type->count; i++)
        integer_operate(m, call->detail, argument_cells(call, 1)->bits ? EXT_NSW : 0, type->element,
                        lane_of(call, 0, i), NULL, NULL, call->result + i * type->element->cells);
}

static void operate_with_overflow(Machine *m, const Invocation *call) {
    const Type *type = argument_type(call, 0), *lane = type->element;
    unsigned overflow = call->callee->name[strlen("llvm.")] == 's' ? EXT_NSW : EXT_NUW;
    for (size_t i = 0; i < type->count; i++) {
        const Cell *a = lane_of(call, 0, i), *b = lane_of(call, 1, i);
        const uint64_t *const operands[] = {value_words(lane, a, 0), value_words(lane, b, 1), NULL};
        bool overflows = ext_int_operate(call->detail, lane->bits, operands, value_buffer(2)) & overflow;
        Cell all = cells_summary((Cell[]){cells_summary(a, lane->cells), cells_summary(b, lane->cells)}, 2);
        call->result[type->cells + i] = cell_blurred(overflows, all.open != 0, all.flags);
        integer_operate(m, call->detail, 0, lane, a, b, NULL, call->result + i * lane->cells);
    }
}

static void compare_three_ways(Machine *m, const Invocation *call) {
    const Type *type = call->step->type->element, *from = argument_type(call, 0)->element;
    for (size_t i = 0; i < call->step->type->count; i++) {
        Cell is_less = integer_compare(m, call->detail, 0, from, lane_of(call, 0, i), lane_of(call, 1, i));
        Cell is_more = integer_compare(m, call->detail, 0, from, lane_of(call, 1, i), lane_of(call, 0, i));
        for (size_t k = 0; k < type->cells; k++)
            call->result[i * type->cells + k] = cell_blurred(
                is_less.bits ? type_cell_mask(type, k) : is_more.bits && !k,
                is_less.open | is_more.open ? type_cell_mask(type, k) : 0, is_less.flags | is_more.flags);
    }
}

static void mask_pointer(Machine *m, const Invocation *call) {
    const Type *type = call->step->type->element;
    for (size_t i = 0; i < call->step->type->count; i++) {
        Cell address = address_of_pointer(m, *lane_of(call, 0, i), type->bits), mask = *lane_of(call, 1, i),
             masked;
        mask.bits |= low_bits(type->bits) & ~low_bits(argument_type(call, 1)->element->bits);
        integer_operate(m, INT_AND, 0, type, &address, &mask, NULL, &masked);
        call->result[i] = pointer_of_address(masked);
        if (!masked.object && !(masked.flags & CELL_POISON))
            call->result[i].object = address.object;
    }
}

static void mark_active_lanes(Machine *m, const Invocation *call) {
    uint64_t base = number_argument(m, call, 0), count = number_argument(m, call, 1);
    if (argument_type(call, 0)->cells > 1)
        UNSUPPORTED(m, "a lane mask from numbers of more than 64 bits");
    for (size_t i = 0; i < call->step->type->count; i++)
        call->result[i] = cell_of(base < count && i < count - base);
}

/* The optimiser picks the answer. The cautious one is always allowed. */
static void tell_object_size(Machine *m, const Invocation *call) {
    give(m, call, cell_chosen(argument_cells(call, 1)->bits ? 0 : UINT64_MAX, UINT64_MAX));
}

static void tell_if_constant(Machine *m, const Invocation *call) {
    give(m, call, cell_chosen((uint64_t)call->detail, 1));
}

const Builtin integer_builtins[] = {{"llvm.umin", NULL, operate_on_lanes, INT_UMIN},
                                    {"llvm.umax", NULL, operate_on_lanes, INT_UMAX},
                                    {"llvm.smin", NULL, operate_on_lanes, INT_SMIN},
                                    {"llvm.smax", NULL, operate_on_lanes, INT_SMAX},
                                    {"llvm.uadd.sat", NULL, operate_on_lanes, INT_UADD_SAT},
                                    {"llvm.sadd.sat", NULL, operate_on_lanes, INT_SADD_SAT},
                                    {"llvm.usub.sat", NULL, operate_on_lanes, INT_USUB_SAT},
                                    {"llvm.ssub.sat", NULL, operate_on_lanes, INT_SSUB_SAT},
                                    {"llvm.ushl.sat", NULL, operate_on_lanes, INT_USHL_SAT},
                                    {"llvm.sshl.sat", NULL, operate_on_lanes, INT_SSHL_SAT},
                                    {"llvm.fshl", NULL, operate_on_lanes, INT_FSHL},
                                    {"llvm.fshr", NULL, operate_on_lanes, INT_FSHR},
                                    {"llvm.ctpop", NULL, operate_on_lanes, INT_CTPOP},
                                    {"llvm.bswap", NULL, operate_on_lanes, INT_BSWAP},
                                    {"llvm.bitreverse", NULL, operate_on_lanes, INT_BITREVERSE},
                                    {"llvm.abs", NULL, operate_with_switch, INT_ABS},
                                    {"llvm.ctlz", NULL, operate_with_switch, INT_CTLZ},
                                    {"llvm.cttz", NULL, operate_with_switch, INT_CTTZ},
                                    {"llvm.sadd.with.overflow", NULL, operate_with_overflow, INT_ADD},
                                    {"llvm.uadd.with.overflow", NULL, operate_with_overflow, INT_ADD},
                                    {"llvm.ssub.with.overflow", NULL, operate_with_overflow, INT_SUB},
                                    {"llvm.usub.with.overflow", NULL, operate_with_overflow, INT_SUB},
                                    {"llvm.smul.with.overflow", NULL, operate_with_overflow, INT_MUL},
                                    {"llvm.umul.with.overflow", NULL, operate_with_overflow, INT_MUL},
                                    {"llvm.scmp", NULL, compare_three_ways, LLVMIntSLT},
                                    {"llvm.ucmp", NULL, compare_three_ways, LLVMIntULT},
                                    {"llvm.ptrmask", NULL, mask_pointer, 0},
                                    {"llvm.get.active.lane.mask", NULL, mark_active_lanes, 0},
                                    {"llvm.objectsize", NULL, tell_object_size, 0},
                                    {"llvm.is.constant", NULL, tell_if_constant, false},
                                    {"llvm.allow.runtime.check", NULL, tell_if_constant, true},
                                    {"llvm.allow.ubsan.check", NULL, tell_if_constant, true},
                                    {NULL, NULL, NULL, 0}};
