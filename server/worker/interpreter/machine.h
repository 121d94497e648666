/* The state of one run of a module, and the ways in which a run ends. What is decoded outlasts a run. */
#pragma once

#include "server/worker/interpreter/program.h"

#include <setjmp.h>
#include <stdnoreturn.h>

enum {
    MOST_MEMORY = 256 << 20, /* of the objects that have been touched, and of the frames */
    MOST_OUTPUT = 4 << 20,
    MOST_CALL_DEPTH = 100000,
    MOST_THREADS = 1024,
    OBJECT_SLOT_BITS = 22,
};

typedef enum {
    OBJECT_GLOBAL,
    OBJECT_CODE,
    OBJECT_STACK,
    OBJECT_HEAP,
    OBJECT_GIVEN /* by the surroundings */
} ObjectKind;

typedef struct {
    uint32_t object, tag;
} Origin;

typedef struct Object Object;
struct Object {
    uint32_t id; /* its slot, and above that how often the slot has been used */
    ObjectKind kind;
    bool is_freed, is_asleep /* outside its lifetime markers */, is_constant, may_be_merged, is_per_thread;
    bool has_fixed_address; /* pointers into it are plain numbers */
    bool may_be_larger;     /* it is defined elsewhere */
    uint64_t base, size, align, serial;
    /* NULL until it is touched. memory.h has the states; `open` counts only in some of them. */
    uint8_t *bytes, *states, *open;
    Origin *origins;                          /* of the pointers in it; may be NULL */
    void (*fill)(Machine *m, Object *object); /* gives the first contents; NULL leaves them undef */
    LLVMValueRef llvm;                        /* a global, a block or an alloca; may be NULL */
    char *name;                               /* by which it is known outside the module; may be NULL */
};

typedef struct {
    Function *function;
    const Step *step;
    size_t first_cell, first_alloca, first_guard;
    unsigned effects;
    uint64_t objects_before; /* the objects with a higher serial are the call's own */
    bool is_called_back;     /* by the interpreter itself, which gets the result */
    Cell variadic_area;
} Frame;

typedef struct {
    unsigned number;
    GArray *frames, *allocas /* of ids */, *guards;
    Cell *cells;
    size_t cells_used, cell_capacity;
    GArray *value; /* the cells that its last outermost call returned */
    bool is_joined, has_left /* by pthread_exit */;
    Cell thrown;           /* it has an object while the thread must unwind */
    const char *waits_for; /* NULL if it can run */
    uint64_t phase;        /* of a call that it must repeat after waiting */
    unsigned callbacks;
    GHashTable *variables; /* from a thread-local object to its own copy */
    unsigned position[3];  /* in its block, on a GPU */
} Thread;

typedef struct {
    Cell pointer, type, destructor;
    unsigned handlers, thread;
    uint64_t caught_at; /* the number of steps by then */
    bool is_thrown_again;
} Exception;

typedef enum {
    OUTCOME_FINISHED,
    OUTCOME_UNDEFINED,
    OUTCOME_DEADLOCK,
    OUTCOME_STEP_LIMIT,
    OUTCOME_UNSUPPORTED
} Outcome;

/* What lies outside the module. Without it, whatever is only declared is unsupported. */
typedef struct {
    void (*call)(Machine *m, const Invocation *call);
    void (*fill)(Machine *m, Object *object);
    Object *(*object_at)(Machine *m, uint64_t address); /* for a pointer that is only a number */
    void *user;
    /* The module before the passes. They may drop what alone shows that it is for a GPU. */
    LLVMModuleRef original;
} Surroundings;

/* All of this is zero when a run starts. */
typedef struct {
    Outcome outcome;
    char *message;
    bool has_exited; /* by exit, abort or a function that never returns; or from main */
    Cell exit_status;
    const char *doubt; /* why the run may have undefined behaviour that was not seen, or NULL */
    bool has_chosen;   /* its way depended on a chosen value */
    bool was_preempted;
    bool is_unlike_native; /* real machine code may rightly do otherwise: it has threads, or calls rand */
    size_t
        certain_output[2]; /* for a stream, 1 more than the bytes before the first that might differ; or 0 */
    uint64_t steps, spins, memory_used, objects_made;
    unsigned memories_given;
    bool must_switch; /* to another thread */
    struct Library *library;
} Run;

#define THREAD_ORDER "the order in which threads take turns"

/* Why another run of the same IR might go another way, or NULL. It follows "it depends on". */
static inline const char *run_doubt(const Run *run) {
    return run->doubt           ? run->doubt
           : run->has_chosen    ? "an address, a frozen value or an inexact floating-point result"
           : run->was_preempted ? THREAD_ORDER
                                : NULL;
}

struct Machine {
    LLVMModuleRef module;
    LLVMTargetDataRef layout;
    bool is_for_gpu, is_big_endian, has_valid_null /* some function has null_pointer_is_valid */;
    unsigned pointer_bits, origin_shift;
    GHashTable *types, *functions, *globals; /* from LLVM's to a Type, a Function and an Object */
    GPtrArray *kept;                         /* memory that is freed with the machine */
    char *why_unfit;                         /* why nothing of the module can run, or NULL */
    Surroundings surroundings;
    const Builtin *(*find_builtin)(const Machine *m, const Function *function);

    GPtrArray *objects; /* by slot */
    GQueue free_slots;
    size_t lasting_objects; /* the first slots, whose addresses are among the constants */
    uint64_t next_address, first_free_address;
    GArray *tag_parents;
    GArray *exceptions; /* of Exception */

    GPtrArray *threads;
    Thread *thread;
    GString *output[2];
    uint64_t most_steps;
    jmp_buf *escape;
    Run run;
};

noreturn void machine_end(Machine *m, Outcome outcome, const char *format, ...) G_GNUC_PRINTF(3, 4);
noreturn void machine_exit(Machine *m, Cell status);

#define UNDEFINED(m, ...) machine_end(m, OUTCOME_UNDEFINED, __VA_ARGS__)
#define UNSUPPORTED(m, ...) machine_end(m, OUTCOME_UNSUPPORTED, __VA_ARGS__)

/* `reason` is a constant, and follows "it depends on". */
static inline void machine_doubt(Machine *m, const char *reason) {
    if (!m->run.doubt)
        m->run.doubt = reason;
}

/* For a value that decides what happens next, such as a condition. `use` is such as "a branch on". */
void machine_check_open(Machine *m, Cell cell, const char *use);

static inline uint64_t machine_use(Machine *m, Cell cell, const char *use) {
    if (G_UNLIKELY(cell.open))
        machine_check_open(m, cell, use);
    return cell.bits;
}

static inline void machine_spend(Machine *m, uint64_t steps) {
    if (G_UNLIKELY((m->run.steps += steps) > m->most_steps))
        machine_end(m, OUTCOME_STEP_LIMIT, "the run took more than %" G_GUINT64_FORMAT " steps",
                    m->most_steps);
}

void machine_take_memory(Machine *m, uint64_t bytes);

/* Runs `work` until it returns or the run ends. False in the second case. */
bool machine_attempt(Machine *m, void (*work)(Machine *m, void *user), void *user);

/* Zeroed memory that lasts as long as the machine. */
void *machine_keep(Machine *m, size_t size);

/* The run ends if no value can have the type. */
const Type *machine_type(Machine *m, LLVMTypeRef type);

/* The same, for the types of objects, which may be larger. */
const Type *machine_object_type(Machine *m, LLVMTypeRef type);

Function *machine_function(Machine *m, LLVMValueRef function);

/* NULL if it promises nothing. */
const ExtPromises *machine_promises(Machine *m, LLVMValueRef holder, int parameter);

static inline Frame *thread_frame(const Thread *thread) {
    return &g_array_index(thread->frames, Frame, thread->frames->len - 1);
}

/* The instruction at which the run stands, or NULL. */
static inline LLVMValueRef machine_place(const Machine *m) {
    return m->thread->frames->len ? thread_frame(m->thread)->step->source : NULL;
}

static inline Registers thread_registers(const Thread *thread) {
    const Frame *frame = thread_frame(thread);
    return (Registers){{thread->cells + frame->first_cell, frame->function->constants}};
}

static inline bool machine_targets(const Machine *m, const char *prefix) {
    return g_str_has_prefix(LLVMGetTarget(m->module), prefix);
}
