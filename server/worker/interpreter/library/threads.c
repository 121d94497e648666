/* POSIX threads. A call that must wait is made again whenever something has changed, with `phase` as it left
 * it. */
#include "server/worker/interpreter/execute.h"
#include "server/worker/interpreter/frames.h"
#include "server/worker/interpreter/library/library.h"

#include <errno.h>

enum {
    ONLY_TRIES = 1,
    IS_SHARED = 2,
    MUTEX_RECURSIVE = 1,
    MUTEX_ERROR_CHECK = 2,
    GLIBC_MUTEX_KIND_AT = 16,
    INT_BYTES = 4
};

/* The state of a mutex, a condition, a barrier, a semaphore or a once. */
typedef struct {
    const Thread *owner;
    uint64_t count, limit, passed;
} Lock;

static Lock *lock_at(Machine *m, Cell pointer) {
    memory_reach(m, pointer, 1, 1, ACCESS_READ);
    GHashTable *locks = library_of(m)->locks;
    Lock *lock = g_hash_table_lookup(locks, GSIZE_TO_POINTER(pointer.bits));
    if (!lock) {
        machine_take_memory(m, 2 * sizeof *lock);
        g_hash_table_insert(locks, GSIZE_TO_POINTER(pointer.bits), lock = g_new0(Lock, 1));
    }
    return lock;
}

static void wait_or_fail(Machine *m, const Invocation *call, const char *what, int error) {
    if (!(call->detail & ONLY_TRIES)) {
        m->thread->waits_for = what;
        return;
    }
    execute_note_spin(m);
    give_number(m, call, (uint64_t)error);
}

static void succeed_and_wake(Machine *m, const Invocation *call) {
    threads_wake(m);
    machine_spend(m, m->threads->len / 16);
    give_number(m, call, 0);
}

static void create(Machine *m, const Invocation *call) {
    Function *function = execute_callback_at(m, call->cells[2], 1);
    Thread *thread = thread_new(m);
    memory_write(m, call->cells[0], m->pointer_bits / 8, cell_of(thread->number + 1));
    execute_start(m, thread, function, &call->cells[3]);
    give_number(m, call, 0);
    m->run.is_unlike_native = true;
}

static void join(Machine *m, const Invocation *call) {
    uint64_t number = number_argument(m, call, 0) - 1;
    Thread *thread = number < m->threads->len ? m->threads->pdata[number] : NULL;
    if (!thread || thread->is_joined)
        UNDEFINED(m, "@%s of a thread that does not exist, or is joined or detached already",
                  call->callee->name);
    if (call->detail && thread->frames->len) {
        m->thread->waits_for = "another thread to end";
        return;
    }
    thread->is_joined = true;
    if (call->detail && machine_use(m, call->cells[1], "a write through"))
        memory_write_pointer(m, call->cells[1],
                             thread->value->len ? g_array_index(thread->value, Cell, 0)
                                                : cell_undef(UINT64_MAX));
    give_number(m, call, 0);
}

static void leave(Machine *m, const Invocation *call) {
    Thread *thread = m->thread;
    g_array_append_vals(g_array_set_size(thread->value, 0), call->cells, 1);
    thread->has_left = true;
    while (thread->frames->len)
        frames_pop(m);
}

static void tell_self(Machine *m, const Invocation *call) {
    give_number(m, call, m->thread->number + 1);
}

static void tell_if_equal(Machine *m, const Invocation *call) {
    give_number(m, call, number_argument(m, call, 0) == number_argument(m, call, 1));
}

static void pause_turn(Machine *m, const Invocation *call) {
    m->run.must_switch = m->threads->len > 1 && !m->thread->callbacks;
    give_number(m, call, 0);
}

static void set_attribute(Machine *m, const Invocation *call) {
    memory_write(m, *call->cells, INT_BYTES, call->detail ? call->cells[1] : cell_of(0));
    give_number(m, call, 0);
}

/* `detail` is the index of the argument that has a barrier's or a semaphore's count. */
static void start_lock(Machine *m, const Invocation *call) {
    *lock_at(m, *call->cells) =
        (Lock){.limit = call->detail ? number_argument(m, call, (size_t)call->detail) : 0};
    give_number(m, call, 0);
}

static void start_mutex(Machine *m, const Invocation *call) {
    bool has_attributes = machine_use(m, call->cells[1], "a read through");
    *lock_at(m, *call->cells) =
        (Lock){.limit = has_attributes ? memory_read(m, call->cells[1], INT_BYTES).bits : 0, .passed = true};
    give_number(m, call, 0);
}

/* A mutex that no call has started was initialised statically, as glibc does that. */
static uint64_t kind_of_mutex(Machine *m, const Lock *mutex, Cell pointer) {
    Place place = memory_reach(m, pointer, 1, 1, ACCESS_READ);
    if (mutex->passed || m->pointer_bits != CELL_BITS ||
        place.object->size - place.offset < GLIBC_MUTEX_KIND_AT + INT_BYTES)
        return mutex->limit;
    return memory_read(m, pointer_plus(pointer, GLIBC_MUTEX_KIND_AT), INT_BYTES).bits;
}

/* Readers have a count and no owner. */
static void acquire(Machine *m, const Invocation *call) {
    Lock *lock = lock_at(m, *call->cells);
    uint64_t kind = lock->owner == m->thread && strstr(call->callee->name, "mutex")
                        ? kind_of_mutex(m, lock, *call->cells)
                        : 0;
    bool is_shared = call->detail & IS_SHARED;
    if (kind == MUTEX_ERROR_CHECK && !(call->detail & ONLY_TRIES)) {
        give_number(m, call, EDEADLK);
    } else if (lock->count && kind != MUTEX_RECURSIVE && !(is_shared && !lock->owner)) {
        wait_or_fail(m, call, lock->owner == m->thread ? "a lock that it holds itself" : "a lock", EBUSY);
    } else {
        lock->owner = is_shared ? NULL : m->thread;
        lock->count++;
        execute_note_spin(m);
        give_number(m, call, 0);
    }
}

static void release(Machine *m, const Invocation *call) {
    Lock *lock = lock_at(m, *call->cells);
    if (!lock->count || (lock->owner && lock->owner != m->thread)) {
        if (!strstr(call->callee->name, "mutex") || !kind_of_mutex(m, lock, *call->cells))
            UNDEFINED(m, "@%s of a lock that the thread does not hold", call->callee->name);
        give_number(m, call, EPERM);
        return;
    }
    if (!--lock->count)
        lock->owner = NULL;
    succeed_and_wake(m, call);
}

/* Waiters draw tickets, and a signal lets the lowest one pass. */
static void wait_for_condition(Machine *m, const Invocation *call) {
    Thread *thread = m->thread;
    Lock *condition = lock_at(m, call->cells[0]), *mutex = lock_at(m, call->cells[1]);
    if (!thread->phase) {
        if (mutex->owner != thread)
            UNDEFINED(m, "a wait for a condition by a thread that does not hold the mutex");
        thread->phase = ++condition->count;
        mutex->owner = NULL;
        mutex->count = 0;
        threads_wake(m);
    }
    if (condition->passed < thread->phase || mutex->count) {
        thread->waits_for = condition->passed < thread->phase ? "a condition" : "a lock";
        return;
    }
    mutex->owner = thread;
    mutex->count = 1;
    give_number(m, call, 0);
}

static void signal_condition(Machine *m, const Invocation *call) {
    Lock *condition = lock_at(m, *call->cells);
    condition->passed = call->detail ? condition->count : MIN(condition->passed + 1, condition->count);
    succeed_and_wake(m, call);
}

static void wait_at_barrier(Machine *m, const Invocation *call) {
    Thread *thread = m->thread;
    Lock *barrier = lock_at(m, *call->cells);
    if (!barrier->limit)
        UNDEFINED(m, "a wait at a barrier that has not been initialised");
    bool is_last = !thread->phase && ++barrier->count == barrier->limit;
    thread->phase = thread->phase ? thread->phase : barrier->passed + 1;
    if (is_last) {
        *barrier = (Lock){.limit = barrier->limit, .passed = barrier->passed + 1};
        threads_wake(m);
    }
    if (barrier->passed < thread->phase)
        thread->waits_for = "a barrier";
    else
        give_number(m, call, is_last ? UINT64_MAX : 0);
}

static void take_from_semaphore(Machine *m, const Invocation *call) {
    Lock *semaphore = lock_at(m, *call->cells);
    if (semaphore->limit) {
        semaphore->limit--;
        give_number(m, call, 0);
        return;
    }
    library_set_errno(m, cell_of(EAGAIN));
    wait_or_fail(m, call, "a semaphore", -1);
}

static void post_to_semaphore(Machine *m, const Invocation *call) {
    lock_at(m, *call->cells)->limit++;
    succeed_and_wake(m, call);
}

/* No other thread runs during a callback. */
static void run_once(Machine *m, const Invocation *call) {
    if (!lock_at(m, *call->cells)->count++)
        execute_callback(m, call->cells[1], NULL, 0);
    give_number(m, call, 0);
}

const Builtin thread_builtins[] = {{"pthread_create", "ipppp", create, 0},
                                   {"pthread_join", "iip", join, true},
                                   {"pthread_detach", "ii", join, false},
                                   {"pthread_exit", "vp", leave, 0},
                                   {"pthread_self", "i", tell_self, 0},
                                   {"pthread_equal", "iii", tell_if_equal, 0},
                                   {"pthread_once", "ipp", run_once, 0},
                                   {"pthread_attr_init", "ip", give_detail, 0},
                                   {"pthread_attr_destroy", "ip", give_detail, 0},
                                   {"pthread_attr_setstacksize", "ipi", give_detail, 0},
                                   {"sched_yield", "i", pause_turn, 0},
                                   {"usleep", "ii", pause_turn, 0},
                                   {"sleep", "ii", pause_turn, 0},
                                   {"nanosleep", "ipp", pause_turn, 0},
                                   {"pthread_mutexattr_init", "ip", set_attribute, false},
                                   {"pthread_mutexattr_settype", "ipi", set_attribute, true},
                                   {"pthread_mutexattr_destroy", "ip", give_detail, 0},
                                   {"pthread_mutex_init", "ipp", start_mutex, 0},
                                   {"pthread_mutex_destroy", "ip", give_detail, 0},
                                   {"pthread_mutex_lock", "ip", acquire, 0},
                                   {"pthread_mutex_trylock", "ip", acquire, ONLY_TRIES},
                                   {"pthread_mutex_unlock", "ip", release, 0},
                                   {"pthread_spin_init", "ipi", start_lock, 0},
                                   {"pthread_spin_destroy", "ip", give_detail, 0},
                                   {"pthread_spin_lock", "ip", acquire, 0},
                                   {"pthread_spin_unlock", "ip", release, 0},
                                   {"pthread_rwlock_init", "ipp", start_lock, 0},
                                   {"pthread_rwlock_destroy", "ip", give_detail, 0},
                                   {"pthread_rwlock_rdlock", "ip", acquire, IS_SHARED},
                                   {"pthread_rwlock_wrlock", "ip", acquire, 0},
                                   {"pthread_rwlock_unlock", "ip", release, 0},
                                   {"pthread_cond_init", "ipp", start_lock, 0},
                                   {"pthread_cond_destroy", "ip", give_detail, 0},
                                   {"pthread_cond_wait", "ipp", wait_for_condition, 0},
                                   {"pthread_cond_signal", "ip", signal_condition, false},
                                   {"pthread_cond_broadcast", "ip", signal_condition, true},
                                   {"pthread_barrier_init", "ippi", start_lock, 2},
                                   {"pthread_barrier_destroy", "ip", give_detail, 0},
                                   {"pthread_barrier_wait", "ip", wait_at_barrier, 0},
                                   {"sem_init", "ipii", start_lock, 2},
                                   {"sem_destroy", "ip", give_detail, 0},
                                   {"sem_wait", "ip", take_from_semaphore, 0},
                                   {"sem_trywait", "ip", take_from_semaphore, ONLY_TRIES},
                                   {"sem_post", "ip", post_to_semaphore, 0},
                                   {NULL, NULL, NULL, 0}};
