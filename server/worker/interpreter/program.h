/* A function, flattened once into steps that one loop runs. */
#pragma once

#include "server/worker/interpreter/value.h"

typedef struct Machine Machine;
typedef struct Function Function;

/* The index of a value's first cell, doubled. The low bit is set if that is among the constants, not the
 * frame. */
typedef uint32_t Operand;

typedef struct {
    Cell *cells[2]; /* of the frame, and the function's constants */
} Registers;

static inline Cell *operand_cells(const Registers *registers, Operand operand) {
    return registers->cells[operand & 1] + (operand >> 1);
}

typedef enum {
    /* These only compute, so constant expressions use them too. `detail` has the operation or predicate. */
    STEP_INTEGER,
    STEP_ICMP,
    STEP_RESIZE,
    STEP_FLOAT,
    STEP_FCMP,
    STEP_CONVERT,
    STEP_PTR_TO_INT,
    STEP_INT_TO_PTR,
    STEP_CAST_SPACE,
    STEP_REPACK,
    STEP_GEP,
    STEP_SELECT,
    STEP_FREEZE,
    STEP_EXTRACT_LANE,
    STEP_INSERT_LANE,
    STEP_SHUFFLE,
    STEP_MOVE,
    STEP_INSERT_MEMBER,
    STEP_FLOAT_FLAGS, /* applies the fast-math flags of a phi */

    STEP_ALLOCA,
    STEP_LOAD,
    STEP_STORE,
    STEP_ATOMIC_CHANGE,
    STEP_COMPARE_EXCHANGE,
    STEP_VA_ARG,
    STEP_LANDING_PAD,
    STEP_NOTHING,

    STEP_JUMP,
    STEP_BRANCH,
    STEP_SWITCH,
    STEP_INDIRECT_JUMP,
    STEP_CALL,
    STEP_RETURN,
    STEP_RESUME,
    STEP_UNREACHABLE,
    STEP_UNSUPPORTED
} StepKind;

/* Besides the flags of semantics.h. */
enum {
    STEP_FLUSHES_SUBNORMALS = EXT_FIRST_FREE_FLAG << 2,
    STEP_MAY_SPIN = EXT_FIRST_FREE_FLAG << 3,    /* an access by which a thread may be waiting for another */
    STEP_STARTS_DEAD = EXT_FIRST_FREE_FLAG << 4, /* an alloca that waits for llvm.lifetime.start */
    STEP_IGNORES_SPECIALS = EXT_FIRST_FREE_FLAG << 5, /* NaNs, infinities and zeros may give anything */
    STEP_IS_CLEANUP = EXT_FIRST_FREE_FLAG << 6,       /* of a landing pad */
    STEP_HAS_FILTER = EXT_FIRST_FREE_FLAG << 7        /* one that lets no exception pass */
};

typedef struct {
    Operand from, to;
    uint32_t cells;
} Move;

/* The way into a block, with the moves that its phis stand for. */
typedef struct {
    uint32_t target, move_count;
    const Move *moves;
    LLVMBasicBlockRef block;
    Operand case_value; /* of a switch */
} Edge;

typedef struct {
    Operand operand;
    const Type *type;
    uint64_t scale; /* in bytes */
} Index;

typedef struct {
    Operand operand;
    uint32_t first_cell; /* among all of the call's arguments */
    const Type *type;
    const ExtPromises *promises; /* may be NULL */
} Argument;

typedef struct {
    Function *callee; /* NULL if only the step's operand `a` tells */
    bool fits_callee;
    unsigned convention, effects;
    uint32_t count, cells; /* of the arguments */
    uint32_t fixed_count;  /* those before the dots */
    Argument *arguments;
    const Edge *normal, *unwind; /* of an invoke */
} Call;

typedef struct {
    StepKind kind;
    int detail;
    unsigned flags;
    bool is_narrow; /* the result and `a` are scalars of one cell */
    Operand result, a, b, c;
    uint32_t count;          /* of the edges, indices or clauses; or the first cell of a member */
    const Type *type, *from; /* of the result, and of `a` or the value that is stored */
    uint64_t align;
    const ExtPromises *promises; /* of the result; may be NULL */
    union {
        const Edge *edges;
        const Index *indices;
        const int *shuffle;
        const Call *call;
        const Operand *clauses;
        const Type *other_type; /* what an alloca holds, an index's type, or a condition's */
        const char *text;       /* an atomicrmw's operation, or what is unsupported */
    };
    LLVMValueRef source;
} Step;

/* A call of a function that the interpreter has itself. The cells move if it calls back. */
typedef struct {
    const Step *step;
    const Function *callee;
    const Cell *cells; /* of all arguments */
    Cell *result;
    int detail;
} Invocation;

typedef struct {
    const char *name;
    /* The result and then the parameters: v for void, i for an integer, p for a pointer, f for a float, and a
     * dot for any more. NULL for an intrinsic, which the verifier has checked. */
    const char *signature;
    void (*run)(Machine *m, const Invocation *call);
    int detail;
} Builtin;

static inline const Cell *argument_cells(const Invocation *call, size_t index) {
    return call->cells + call->step->call->arguments[index].first_cell;
}

static inline const Type *argument_type(const Invocation *call, size_t index) {
    return call->step->call->arguments[index].type;
}

static inline void step_follow(const Edge *edge, const Registers *registers) {
    for (const Move *move = edge->moves; move < edge->moves + edge->move_count; move++)
        cells_copy(operand_cells(registers, move->to), operand_cells(registers, move->from), move->cells);
}

struct Function {
    LLVMValueRef llvm;
    const char *name; /* an intrinsic's is without its types */
    bool is_defined, is_variadic, is_intrinsic;
    bool has_library_name; /* passes think that they know what it does */
    unsigned convention, effects;
    uint32_t parameter_count, parameter_cells;
    Argument *parameters; /* they are a frame's first cells */
    const Type *result_type;
    const ExtPromises *result_promises;
    const Builtin *builtin;
    bool has_looked_for_builtin;

    /* From its first call on. */
    Step *steps;
    Cell *constants;
    uint32_t frame_cells;
    unsigned activations;
};
