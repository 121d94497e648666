#include "server/worker/interpreter/execute.h"

#include "server/worker/interpreter/atomics.h"
#include "server/worker/interpreter/calls.h"
#include "server/worker/interpreter/floats.h"
#include "server/worker/interpreter/frames.h"
#include "server/worker/interpreter/integers.h"
#include "server/worker/interpreter/memory.h"
#include "server/worker/interpreter/operations.h"
#include "server/worker/interpreter/promises.h"
#include "server/worker/interpreter/unwind.h"
#include "server/worker/interpreter/variadic.h"

enum { SPINS_IN_A_TURN = 200, MOST_CALLBACK_DEPTH = 200 };

void execute_note_spin(Machine *m) {
    if (m->threads->len > 1 && !m->thread->callbacks && ++m->run.spins >= SPINS_IN_A_TURN)
        m->run.must_switch = true;
}

static Cell allocate(Machine *m, const Step *step, const Cell *count) {
    uint64_t size = 0;
    if (count->open)
        machine_doubt(m, "an alloca whose size is not certain");
    if (step->from->cells > 1 || __builtin_mul_overflow(count->bits, step->other_type->size, &size))
        UNSUPPORTED(m, "an alloca that is larger than any memory");
    Object *object = frames_allocate(m, size, step->align, step->type->bits);
    object->llvm = step->source;
    object->is_asleep = step->flags & STEP_STARTS_DEAD;
    return object_pointer(object);
}

static const Edge *choose_case(Machine *m, const Step *step, const Registers *registers) {
    const Cell *value = operand_cells(registers, step->a);
    machine_use(m, cells_summary(value, step->from->cells), "a switch on");
    machine_spend(m, step->count / 16);
    for (const Edge *edge = step->edges + 1; edge < step->edges + step->count; edge++) {
        const Cell *label = operand_cells(registers, edge->case_value);
        size_t same = 0;
        while (same < step->from->cells && label[same].bits == value[same].bits)
            same++;
        if (same == step->from->cells)
            return edge;
    }
    return step->edges;
}

static const Edge *choose_label(Machine *m, const Step *step, Cell address) {
    machine_use(m, address, "a jump to");
    const Object *label = memory_object_of(m, address);
    if (!label || label->kind != OBJECT_CODE || address.bits != label->base)
        UNSUPPORTED(m, "a jump to an address that is no known label");
    for (const Edge *edge = step->edges; edge < step->edges + step->count; edge++)
        if (LLVMBasicBlockAsValue(edge->block) == label->llvm)
            return edge;
    UNDEFINED(m, "an indirectbr to a block that it does not list");
}

/* Most steps have plain numbers. False leaves the step to `operate`. */
static inline bool compute_quickly(const Step *step, const Cell *a, const Cell *b, Cell *result) {
    if (!step->is_narrow || a->open | b->open)
        return false;
    uint64_t bits = 0;
    if (step->kind == STEP_INTEGER) {
        unsigned broken = narrow_operate(step->detail, step->type->bits, a->bits, b->bits, &bits);
        bool divides = step->detail >= INT_UDIV && step->detail <= INT_SREM;
        if (broken & (step->flags | EXT_SHIFTS_TOO_FAR | (divides ? EXT_DIVIDES_BY_ZERO | EXT_NSW : 0)))
            return false;
    } else if (step->kind == STEP_ICMP) {
        if (a->object | b->object || (step->flags && (a->bits ^ b->bits) >> (step->from->bits - 1)))
            return false;
        bits = narrow_compare(step->detail, step->from->bits, a->bits, b->bits);
    } else {
        /* No flag of a cast is broken by a number that is positive in both types. */
        if (step->flags && a->bits >> (MIN(step->from->bits, step->type->bits) - 1))
            return false;
        bits = (step->detail ? (uint64_t)sign_extend(a->bits, step->from->bits) : a->bits) &
               low_bits(step->type->bits);
    }
    *result = cell_of(bits);
    return true;
}

static void access_rarely(Machine *m, const Step *step, const Registers *registers) {
    Cell *result = operand_cells(registers, step->result);
    if (step->kind == STEP_ALLOCA)
        *result = allocate(m, step, operand_cells(registers, step->a));
    else if (step->kind == STEP_ATOMIC_CHANGE)
        atomic_change(m, step, registers);
    else if (step->kind == STEP_COMPARE_EXCHANGE)
        atomic_compare_and_exchange(m, step, registers);
    else if (step->kind == STEP_VA_ARG)
        variadic_next(m, *operand_cells(registers, step->a), step->type, result);
}

/* Runs the newest frame up to a step that leaves it, or until another thread's turn. */
static void run_frame(Machine *m) {
    Frame *frame = thread_frame(m->thread);
    const Registers registers = thread_registers(m->thread);
    const Step *const steps = frame->function->steps;
    for (const Step *step = frame->step;;) {
        const Cell *a = operand_cells(&registers, step->a);
        Cell *result = registers.cells[0] + (step->result >> 1);
        const Edge *edge = NULL;
        frame->step = step;
        machine_spend(m, 1);
        switch (step->kind) {
        case STEP_INTEGER:
        case STEP_ICMP:
        case STEP_RESIZE:
            if (!compute_quickly(step, a, operand_cells(&registers, step->b), result))
                operate(m, step, &registers);
            break;
        case STEP_STORE:
            memory_store(m, step->from, *a, step->align, operand_cells(&registers, step->b));
            break;
        case STEP_LOAD:
            memory_load(m, step->type, *a, step->align, result);
            if (step->promises)
                promises_apply_to_load(m, step, result);
            break;
        case STEP_ALLOCA:
        case STEP_ATOMIC_CHANGE:
        case STEP_COMPARE_EXCHANGE:
        case STEP_VA_ARG:
        case STEP_LANDING_PAD:
        case STEP_NOTHING:
            access_rarely(m, step, &registers);
            break;
        case STEP_JUMP:
            edge = step->edges;
            break;
        case STEP_BRANCH:
            edge = step->edges + !machine_use(m, *a, "a branch on");
            break;
        case STEP_SWITCH:
            edge = choose_case(m, step, &registers);
            break;
        case STEP_INDIRECT_JUMP:
            edge = choose_label(m, step, *a);
            break;
        case STEP_CALL:
        case STEP_RETURN:
        case STEP_RESUME:
            return;
        case STEP_UNREACHABLE:
            UNDEFINED(m, "an unreachable instruction is reached");
        case STEP_UNSUPPORTED:
            UNSUPPORTED(m, "%s", step->text);
        default:
            operate(m, step, &registers);
            break;
        }
        if (edge) {
            step_follow(edge, &registers);
            step = steps + edge->target;
        } else if (G_UNLIKELY(step++->flags & STEP_MAY_SPIN)) {
            execute_note_spin(m);
            frame->step = step;
            if (m->run.must_switch)
                return;
        }
    }
}

/* Runs the current thread until only `floor` frames are left, or its turn is over. */
static void run_thread(Machine *m, guint floor) {
    Thread *thread = m->thread;
    while (thread->frames->len > floor && !thread->waits_for && !m->run.must_switch) {
        run_frame(m);
        if (m->run.must_switch)
            return;
        const Step *step = thread_frame(thread)->step;
        if (step->kind == STEP_CALL) {
            call_begin(m);
        } else if (step->kind == STEP_RETURN) {
            call_return(m);
        } else {
            const Registers registers = thread_registers(thread);
            thread->thrown =
                exception_at(m, step->from->cells ? *operand_cells(&registers, step->a) : cell_of(0))
                    ->pointer;
            unwind(m);
        }
    }
}

void execute_start(Machine *m, Thread *thread, Function *function, const Cell *arguments) {
    Thread *current = m->thread;
    m->thread = thread;
    cells_copy(frames_make_room(m, function->parameter_cells), arguments, function->parameter_cells);
    frames_push(m, function, NULL);
    m->thread = current;
}

/* The next one after the current that can run, which may be the current one. */
static Thread *next_thread(const Machine *m) {
    for (guint i = 1; i <= m->threads->len; i++) {
        Thread *thread = m->threads->pdata[(m->thread->number + i) % m->threads->len];
        if (thread->frames->len && !thread->waits_for)
            return thread;
    }
    return NULL;
}

static void end_if_deadlocked(Machine *m) {
    enum { MOST_NAMED = 8 };
    char text[MOST_NAMED * 80] = "";
    unsigned waiting = 0;
    for (guint i = 0; i < m->threads->len; i++) {
        Thread *thread = m->threads->pdata[i];
        if (!thread->frames->len || waiting++ >= MOST_NAMED)
            continue;
        if (waiting == 1)
            m->thread = thread;
        g_snprintf(text + strlen(text), sizeof text - strlen(text), "%sthread %u waits for %s in @%.32s",
                   waiting > 1 ? "; " : "", thread->number, thread->waits_for,
                   thread_frame(thread)->function->name);
    }
    if (waiting)
        machine_end(m, OUTCOME_DEADLOCK, "no thread can go on: %s%s", text,
                    waiting > MOST_NAMED ? "; and so on" : "");
}

void execute_until_end(Machine *m, const Thread *last) {
    for (;;) {
        run_thread(m, 0);
        if (last && !last->frames->len)
            return;
        Thread *next = next_thread(m);
        if (!next) {
            end_if_deadlocked(m);
            return;
        }
        m->run.was_preempted |= m->run.must_switch && next != m->thread;
        m->run.must_switch = false;
        m->run.spins = 0;
        m->thread = next;
    }
}

Function *execute_callback_at(Machine *m, Cell pointer, size_t count) {
    Function *function = function_at(m, pointer);
    bool fits = function->parameter_count <= count && function->parameter_cells == function->parameter_count;
    if (!function->is_defined || !fits)
        UNSUPPORTED(m, "@%s as a function that the library calls", function->name);
    return function;
}

Cell execute_callback(Machine *m, Cell pointer, const Cell *arguments, size_t count) {
    Thread *thread = m->thread;
    guint floor = thread->frames->len;
    if (thread->callbacks++ == MOST_CALLBACK_DEPTH)
        UNSUPPORTED(m, "calls from the library that are more than %d deep", MOST_CALLBACK_DEPTH);
    execute_start(m, thread, execute_callback_at(m, pointer, count), arguments);
    run_thread(m, floor);
    if (thread->frames->len != floor)
        UNSUPPORTED(m, "a thread that waits or ends within a function that the library calls");
    thread->callbacks--;
    return thread->value->len ? g_array_index(thread->value, Cell, 0) : cell_of(0);
}
