/* The run-time functions of C++: exceptions, and the guards of static variables. */
#include "server/worker/interpreter/execute.h"
#include "server/worker/interpreter/library/heap.h"
#include "server/worker/interpreter/library/library.h"
#include "server/worker/interpreter/unwind.h"

enum { MOST_EXCEPTIONS = 1000 };

static void allocate(Machine *m, const Invocation *call) {
    give(m, call, heap_allocate(m, number_argument(m, call, 0), 0));
}

static void release(Machine *m, const Invocation *call) {
    heap_free(m, *call->cells);
}

static void throw_new(Machine *m, const Invocation *call) {
    if (!call->cells[0].object || !call->cells[1].object)
        UNSUPPORTED(m, "a throw of an object or a type that is not known");
    if (m->exceptions->len == MOST_EXCEPTIONS)
        UNSUPPORTED(m, "more than %d exceptions at once", MOST_EXCEPTIONS);
    const Exception exception = {.pointer = call->cells[0],
                                 .type = call->cells[1],
                                 .destructor = call->cells[2],
                                 .thread = m->thread->number};
    g_array_append_val(m->exceptions, exception);
    m->thread->thrown = exception.pointer;
}

static Exception *last_caught(Machine *m) {
    Exception *last = NULL;
    for (guint i = 0; i < m->exceptions->len; i++) {
        Exception *exception = &g_array_index(m->exceptions, Exception, i);
        if (exception->handlers && exception->thread == m->thread->number &&
            (!last || exception->caught_at > last->caught_at))
            last = exception;
    }
    if (!last)
        UNSUPPORTED(m, "the end of a catch, or a throw without an object, where nothing is caught");
    return last;
}

static void throw_again(Machine *m, G_GNUC_UNUSED const Invocation *call) {
    Exception *exception = last_caught(m);
    exception->is_thrown_again = true;
    m->thread->thrown = exception->pointer;
}

static void begin_catch(Machine *m, const Invocation *call) {
    Exception *exception = exception_at(m, *call->cells);
    exception->handlers++;
    exception->is_thrown_again = false;
    exception->caught_at = m->run.steps;
    give(m, call, exception->pointer);
}

static void end_catch(Machine *m, G_GNUC_UNUSED const Invocation *call) {
    Exception *caught = last_caught(m);
    if (--caught->handlers || caught->is_thrown_again)
        return;
    const Exception exception = *caught;
    g_array_remove_index(m->exceptions, (guint)(caught - (Exception *)m->exceptions->data));
    if (exception.destructor.bits)
        execute_callback(m, exception.destructor, &exception.pointer, 1);
    object_free(m, memory_reach(m, exception.pointer, 0, 1, ACCESS_READ).object);
}

static void tell_selector(Machine *m, const Invocation *call) {
    give(m, call, exception_selector(*call->cells));
}

static void test_guard(Machine *m, const Invocation *call) {
    give_number(m, call, !text_byte(m, *call->cells, 0));
}

static void set_guard(Machine *m, const Invocation *call) {
    memory_write(m, *call->cells, 1, cell_of(1));
}

const Builtin exception_builtins[] = {{"__cxa_allocate_exception", "pi", allocate, 0},
                                      {"__cxa_free_exception", "vp", release, 0},
                                      {"__cxa_throw", "vppp", throw_new, 0},
                                      {"__cxa_rethrow", "v", throw_again, 0},
                                      {"__cxa_begin_catch", "pp", begin_catch, 0},
                                      {"__cxa_end_catch", "v", end_catch, 0},
                                      {"__cxa_get_exception_ptr", "pp", give_first_argument, 0},
                                      {"llvm.eh.typeid.for", NULL, tell_selector, 0},
                                      {"__cxa_guard_acquire", "ip", test_guard, 0},
                                      {"__cxa_guard_release", "vp", set_guard, 0},
                                      {"__cxa_guard_abort", "vp", do_nothing, 0},
                                      {"_ZNSt9exceptionD2Ev", "vp", do_nothing, 0},
                                      {NULL, NULL, NULL, 0}};
