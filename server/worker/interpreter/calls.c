#include "server/worker/interpreter/calls.h"

#include "server/worker/interpreter/decode.h"
#include "server/worker/interpreter/floats.h"
#include "server/worker/interpreter/frames.h"
#include "server/worker/interpreter/promises.h"
#include "server/worker/interpreter/unwind.h"

/* The result is in the caller's frame, which is the newest again. */
static void go_on_after_call(Machine *m) {
    Frame *frame = thread_frame(m->thread);
    const Step *step = frame->step;
    const Registers registers = thread_registers(m->thread);
    Cell *result = operand_cells(&registers, step->result);
    if (step->call->effects & EXT_NO_RETURN)
        UNDEFINED(m, "a call that is marked noreturn returns");
    for (size_t lane = 0; step->flags & (EXT_NNAN | EXT_NINF | EXT_NSZ) && step->type->kind <= TYPE_VECTOR &&
                          lane < step->type->count;
         lane++)
        float_apply_flags(step->flags, step->type->element, result + lane * step->type->element->cells);
    promises_apply(m, step->promises, step->type, result, "a result");
    if (step->call->normal)
        step_follow(step->call->normal, &registers);
    frame->step = step->call->normal ? frame->function->steps + step->call->normal->target : step + 1;
}

static bool has_kind(const Type *type, char letter) {
    return letter == 'v'   ? type->kind == TYPE_NOTHING
           : letter == 'p' ? type->kind == TYPE_POINTER
           : letter == 'f' ? type->kind == TYPE_FLOAT
                           : type->kind == TYPE_INTEGER && type->cells == 1;
}

static bool has_signature(const Step *step, const char *signature) {
    const Call *call = step->call;
    size_t count = strcspn(signature + 1, ".");
    if (!has_kind(step->type, *signature) || call->count < count ||
        (call->count > count && !signature[count + 1]))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!has_kind(call->arguments[i].type, signature[i + 1]))
            return false;
    return true;
}

static void call_declared(Machine *m, const Step *step, Function *callee, bool fits, Cell *cells) {
    Thread *thread = m->thread;
    if (!callee->has_looked_for_builtin) {
        callee->builtin = m->find_builtin(m, callee);
        callee->has_looked_for_builtin = true;
    }
    const Builtin *builtin = callee->builtin;
    if (!builtin && (callee->is_intrinsic || !m->surroundings.call))
        UNSUPPORTED(m, "the %s @%s", callee->is_intrinsic ? "intrinsic" : "undefined function", callee->name);
    if (builtin && builtin->signature && !callee->is_intrinsic ? !has_signature(step, builtin->signature)
                                                               : !fits)
        UNSUPPORTED(m, "a call of @%s with other types than it has", callee->name);
    for (uint32_t i = 0; fits && i < callee->parameter_count; i++)
        promises_apply(m, callee->parameters[i].promises, callee->parameters[i].type,
                       cells + callee->parameters[i].first_cell, "an argument");

    Registers registers = thread_registers(thread);
    const Invocation invocation = {step, callee, cells, operand_cells(&registers, step->result),
                                   builtin ? builtin->detail : 0};
    (builtin ? builtin->run : m->surroundings.call)(m, &invocation);
    if (thread->waits_for || !thread->frames->len)
        return;
    thread->phase = 0;
    if (thread->thrown.object) {
        unwind(m);
        return;
    }
    registers = thread_registers(thread);
    if (fits)
        promises_apply(m, callee->result_promises, step->type, operand_cells(&registers, step->result),
                       "a result");
    go_on_after_call(m);
}

void call_begin(Machine *m) {
    const Step *step = thread_frame(m->thread)->step;
    const Call *call = step->call;
    Cell *cells = frames_make_room(m, call->cells);
    const Registers registers = thread_registers(m->thread);
    Function *callee = call->callee ? call->callee : function_at(m, *operand_cells(&registers, step->a));
    bool fits = call->callee ? call->fits_callee : call_fits(step, callee);
    for (const Argument *argument = call->arguments; argument < call->arguments + call->count; argument++) {
        cells_copy(cells + argument->first_cell, operand_cells(&registers, argument->operand),
                   argument->type->cells);
        promises_apply(m, argument->promises, argument->type, cells + argument->first_cell, "an argument");
    }
    if (!callee->is_defined) {
        call_declared(m, step, callee, fits, cells);
        return;
    }
    if (call->convention != callee->convention)
        UNDEFINED(m, "a call of @%s with another calling convention than it has", callee->name);
    if (!fits)
        UNSUPPORTED(m, "a call of @%s with other types than it has", callee->name);
    frames_push(m, callee, call);
}

static void check_returned(Machine *m, const Function *function, const Cell *frame_cells, const Cell *value) {
    for (const Argument *parameter = function->parameters;
         parameter < function->parameters + function->parameter_count; parameter++) {
        const Cell *argument = frame_cells + parameter->first_cell;
        if (parameter->promises && parameter->promises->returned && !(argument->open | value->open) &&
            argument->bits != value->bits)
            UNDEFINED(m, "@%s returns something else than its parameter that is marked returned",
                      function->name);
    }
}

void call_return(Machine *m) {
    Thread *thread = m->thread;
    const Frame *frame = thread_frame(thread);
    const Function *function = frame->function;
    const Type *type = function->result_type;
    Cell *value = frames_make_room(m, type->cells);
    Registers registers = thread_registers(thread);
    if (frame->effects & EXT_NO_RETURN)
        UNDEFINED(m, "@%s is marked noreturn, and returns", function->name);
    cells_copy(value, operand_cells(&registers, frame->step->a), type->cells);
    if (type->cells)
        check_returned(m, function, registers.cells[0], value);
    promises_apply(m, function->result_promises, type, value, "a result");
    bool is_called_back = frame->is_called_back;
    frames_pop(m);
    if (is_called_back) {
        g_array_append_vals(g_array_set_size(thread->value, 0), value, (guint)type->cells);
        return;
    }
    registers = thread_registers(thread);
    cells_copy(operand_cells(&registers, thread_frame(thread)->step->result), value, type->cells);
    go_on_after_call(m);
}
