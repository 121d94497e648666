/* The intrinsics that compute nothing: assumptions, lifetimes, the stack and its variable arguments. */
#include "server/worker/interpreter/frames.h"
#include "server/worker/interpreter/library/library.h"
#include "server/worker/interpreter/promises.h"
#include "server/worker/interpreter/variadic.h"

static void assume_bundle(Machine *m, const Invocation *call, const ExtBundle *bundle) {
    const char *tag = bundle->tag;
    if (!bundle->operand_count || g_str_equal(tag, "ignore"))
        return;
    const Type *type = argument_type(call, bundle->first_operand);
    uint64_t number = bundle->operand_count > 1 ? argument_cells(call, bundle->first_operand + 1)->bits : 0;
    Cell value = *argument_cells(call, bundle->first_operand);
    ExtPromises promises = {.noundef = true, .nonnull = g_str_equal(tag, "nonnull")};
    if (g_str_equal(tag, "align") && !(number & (number - 1))) {
        promises.align = number;
        value.bits -= bundle->operand_count > 2 ? argument_cells(call, bundle->first_operand + 2)->bits : 0;
    } else if (g_str_equal(tag, "dereferenceable")) {
        promises.dereferenceable = number;
    } else if (!promises.nonnull && !g_str_equal(tag, "noundef")) {
        machine_doubt(m, "an assumption that cannot be checked");
        return;
    }
    if (type->cells == 1)
        promises_apply(m, &promises, type, &value, "an operand of llvm.assume");
}

static void assume(Machine *m, const Invocation *call) {
    if (!machine_use(m, *call->cells, "an assumption of"))
        UNDEFINED(m, "an assumption is false");
    ExtBundle bundle;
    for (unsigned i = 0; ext_call_bundle(call->step->source, i, &bundle); i++)
        assume_bundle(m, call, &bundle);
}

static void mark_lifetime(Machine *m, const Invocation *call) {
    Cell pointer = *argument_cells(call, call->step->call->count - 1);
    Object *object = pointer.open ? NULL : object_with_id(m, pointer.object);
    if (!object || object->is_freed)
        return;
    if (object->kind == OBJECT_STACK && pointer.bits == object->base)
        object->is_asleep = call->detail;
    else
        machine_doubt(m, "a lifetime marker on something other than an alloca");
    if (object->bytes && !object->is_constant) {
        machine_spend(m, object->size / 256);
        memset(object->states, BYTE_UNINITIALISED, object->size);
    }
}

/* The saved pointer is an empty alloca, which marks the place in the stack. */
static void save_stack(Machine *m, const Invocation *call) {
    give(m, call, object_pointer(frames_allocate(m, 0, 1, call->step->type->bits)));
}

static void restore_stack(Machine *m, const Invocation *call) {
    const GArray *allocas = m->thread->allocas;
    for (guint i = allocas->len; i > thread_frame(m->thread)->first_alloca; i--)
        if (g_array_index(allocas, uint32_t, i - 1) == call->cells->object) {
            frames_release(m, i);
            return;
        }
    UNSUPPORTED(m, "llvm.stackrestore to a place that this call has not saved");
}

static void start_arguments(Machine *m, const Invocation *call) {
    const Frame *frame = thread_frame(m->thread);
    if (!frame->function->is_variadic)
        UNSUPPORTED(m, "llvm.va_start in a function without variable arguments");
    variadic_start(m, *call->cells, frame->variadic_area);
}

static void copy_arguments(Machine *m, const Invocation *call) {
    variadic_copy(m, call->cells[0], call->cells[1]);
}

/* The first thread uses the variable itself. */
static void find_thread_variable(Machine *m, const Invocation *call) {
    Thread *thread = m->thread;
    const Object *variable = object_with_id(m, call->cells->object);
    *call->result = *call->cells;
    if (!thread->number || !variable || !variable->is_per_thread)
        return;
    if (!thread->variables)
        thread->variables = g_hash_table_new(NULL, NULL);
    Object *copy = g_hash_table_lookup(thread->variables, variable);
    if (!copy) {
        copy = object_new(m, OBJECT_GLOBAL, variable->size, variable->align, m->pointer_bits);
        copy->llvm = variable->llvm;
        copy->fill = variable->fill;
        g_hash_table_insert(thread->variables, (void *)variable, copy);
    }
    *call->result = pointer_plus(object_pointer(copy), call->cells->bits - variable->base);
}

static void load_relative(Machine *m, const Invocation *call) {
    Cell offset =
        memory_read(m, pointer_plus(*call->cells, (uint64_t)signed_argument(m, call, 1)), sizeof(int32_t));
    uint64_t address =
        (call->cells->bits + (uint64_t)sign_extend(offset.bits, 32)) & low_bits(m->pointer_bits);
    const Object *object = object_at(m, address);
    if (!object || offset.flags)
        UNSUPPORTED(m, "llvm.load.relative of an address that belongs to no known object");
    give(m, call, pointer_plus(object_pointer(object), address - object->base));
}

const Builtin marker_builtins[] = {{"llvm.assume", NULL, assume, 0},
                                   {"llvm.lifetime.start", NULL, mark_lifetime, false},
                                   {"llvm.lifetime.end", NULL, mark_lifetime, true},
                                   {"llvm.stacksave", NULL, save_stack, 0},
                                   {"llvm.stackrestore", NULL, restore_stack, 0},
                                   {"llvm.va_start", NULL, start_arguments, 0},
                                   {"llvm.va_copy", NULL, copy_arguments, 0},
                                   {"llvm.va_end", NULL, do_nothing, 0},
                                   {"llvm.threadlocal.address", NULL, find_thread_variable, 0},
                                   {"llvm.load.relative", NULL, load_relative, 0},
                                   {"llvm.expect", NULL, give_first_argument, 0},
                                   {"llvm.expect.with.probability", NULL, give_first_argument, 0},
                                   {"llvm.annotation", NULL, give_first_argument, 0},
                                   {"llvm.ptr.annotation", NULL, give_first_argument, 0},
                                   {"llvm.ssa.copy", NULL, give_first_argument, 0},
                                   {"llvm.arithmetic.fence", NULL, give_first_argument, 0},
                                   {"llvm.launder.invariant.group", NULL, give_first_argument, 0},
                                   {"llvm.strip.invariant.group", NULL, give_first_argument, 0},
                                   {"llvm.invariant.start", NULL, give_detail, 0},
                                   {"llvm.invariant.end", NULL, do_nothing, 0},
                                   {"llvm.var.annotation", NULL, do_nothing, 0},
                                   {"llvm.donothing", NULL, do_nothing, 0},
                                   {"llvm.sideeffect", NULL, do_nothing, 0},
                                   {"llvm.prefetch", NULL, do_nothing, 0},
                                   {"llvm.pseudoprobe", NULL, do_nothing, 0},
                                   {"llvm.fake.use", NULL, do_nothing, 0},
                                   {"llvm.experimental.noalias.scope.decl", NULL, do_nothing, 0},
                                   {"llvm.experimental.convergence.entry", NULL, do_nothing, 0},
                                   {"llvm.experimental.convergence.anchor", NULL, do_nothing, 0},
                                   {"llvm.experimental.convergence.loop", NULL, do_nothing, 0},
                                   {NULL, NULL, NULL, 0}};
