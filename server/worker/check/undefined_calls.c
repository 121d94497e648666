#include "server/worker/check/undefined_calls.h"

#include "passes/ir.h"
#include "server/worker/check/handover.h"
#include "server/worker/check/inputs.h"
#include "server/worker/check/refinement.h"
#include "server/worker/interpreter/guards.h"
#include "server/worker/interpreter/memory.h"
#include "server/worker/interpreter/notation.h"

enum { MOST_CALLS = 20000, MOST_RECORDED_CELLS = 1024, SEEN_BYTES = 64, STEPS_FOR_A_CALL = 50 };

typedef enum {
    CALLEE_NEW = 1, /* the source has no call of it */
    CALLEE_KNOWN_TO_PASSES,
    CALLEE_QUIET, /* passes may drop, merge or move its calls */
    CALLEE_RECORDED
} CalleeKind;

/* The first bytes behind a pointer. */
typedef struct {
    uint8_t bytes[SEEN_BYTES];
    uint64_t defined; /* a bit for each */
} Pointee;

typedef struct {
    const Step *step;
    const Function *callee;
    Cell *cells;
    Pointee *pointees; /* for each argument */
    bool never_returns;
} Record;

static void clear_record(void *record) {
    g_free(((Record *)record)->cells);
    g_free(((Record *)record)->pointees);
}

void undefined_calls_start(Trial *trial) {
    trial->callees = g_hash_table_new(NULL, NULL);
    trial->calls = g_array_new(false, false, sizeof(Record));
    g_array_set_clear_func(trial->calls, clear_record);
}

void undefined_calls_end(Trial *trial) {
    g_hash_table_unref(trial->callees);
    g_array_unref(trial->calls);
}

void undefined_calls_forget(Trial *trial) {
    g_array_set_size(trial->calls, 0);
    trial->calls_matched = 0;
}

static bool is_quiet(LLVMValueRef holder) {
    static const char *const names[] = {"memory", "writeonly", NULL};
    return ext_effects(holder) & (EXT_WRITES_NOTHING | EXT_ONLY_ARGUMENTS | EXT_MAY_VANISH) ||
           ir_has_any_attribute(holder, LLVMAttributeFunctionIndex, names);
}

/* Rust's main only hands the program to its runtime, so a made-up answer would skip all of it. */
static bool starts_the_program(const Function *callee) {
    return strstr(callee->name, "3std2rt19lang_start_internal");
}

static bool is_known_to_passes(const Machine *m, const Function *callee) {
    static const char *const prefixes[] = {"__kmpc_", "__tgt_", "omp_",    "objc_",     "__cxa_", "_Unwind_",
                                           "__ocml_", "__nv_",  "__nvvm_", "__atomic_", "__sync_"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(callee->name, prefixes[i]))
            return true;
    /* OpenCL's library has mangled names. */
    return callee->has_library_name || starts_the_program(callee) ||
           ir_has_attribute(callee->llvm, "returns_twice") ||
           (machine_targets(m, "amdgcn") && g_str_has_prefix(callee->name, "_Z") &&
            g_ascii_isdigit(callee->name[2]));
}

static CalleeKind classify(const Trial *trial, const Machine *m, const Function *callee) {
    LLVMValueRef original = LLVMGetNamedFunction(trial->source->module, callee->name);
    LLVMValueRef later = trial->target ? LLVMGetNamedFunction(trial->target->module, callee->name) : NULL;
    if (is_known_to_passes(m, callee) || !*callee->name || (original && !LLVMIsDeclaration(original)) ||
        (later && !LLVMIsDeclaration(later)))
        return CALLEE_KNOWN_TO_PASSES;
    if (!original || !LLVMGetFirstUse(original))
        return CALLEE_NEW;
    bool is_used = false;
    FOR_EACH_USE (use, original) {
        LLVMValueRef user = LLVMGetUser(use);
        if (ir_is_call(user) && LLVMGetCalledValue(user) == original && is_quiet(user))
            return CALLEE_QUIET;
        is_used |= LLVMIsAInstruction(user) != NULL;
    }
    /* A vector form of a function is only listed in a table until a pass calls it. */
    return !is_used && is_quiet(original) ? CALLEE_KNOWN_TO_PASSES
           : is_quiet(original)           ? CALLEE_QUIET
                                          : CALLEE_RECORDED;
}

static CalleeKind kind_of(Trial *trial, const Machine *m, const Function *callee) {
    CalleeKind kind = GPOINTER_TO_UINT(g_hash_table_lookup(trial->callees, callee));
    if (!kind)
        g_hash_table_insert(trial->callees, (void *)callee,
                            GUINT_TO_POINTER(kind = classify(trial, m, callee)));
    return kind;
}

typedef struct {
    const Trial *trial;
    Machine *machine;
    uint64_t seed;
    const ExtPromises *promises[2]; /* of the source's declaration and call; may be NULL */
    Cell *result;
} Answer;

static Cell make_pointer(const Answer *answer, const Type *type) {
    bool is_fresh = false, may_be_null = !type->address_space;
    for (size_t i = 0; i < G_N_ELEMENTS(answer->promises); i++) {
        const ExtPromises *promises = answer->promises[i];
        is_fresh |= promises && promises->noalias;
        may_be_null &= !promises || !(promises->nonnull || promises->dereferenceable);
    }
    if (may_be_null && answer->seed % 8 == 0)
        return cell_of(0);
    if (!is_fresh)
        return cell_of(made_up_address(answer->seed / 8) & low_bits(type->bits));
    Object *block = object_new(answer->machine, OBJECT_HEAP, BUFFER_BYTES, BUFFER_ALIGN, type->bits);
    block->name = g_strdup_printf("block %" G_GINT64_MODIFIER "x", answer->seed);
    block->fill = inputs_fill;
    block->may_be_larger = true;
    return object_pointer(block);
}

static void make_scalar(void *user, const Type *scalar, size_t first_cell) {
    Answer *answer = user;
    Cell *value = answer->result + first_cell;
    answer->seed = seed_with(answer->seed, first_cell);
    if (scalar->kind == TYPE_POINTER) {
        *value = make_pointer(answer, scalar);
        return;
    }
    made_up_answer(&answer->trial->try, answer->seed, scalar, value);
    for (size_t i = 0; i < G_N_ELEMENTS(answer->promises); i++)
        made_up_fit(answer->promises[i], scalar, value);
}

static const ExtPromises *promises_of_parameter(const Function *callee, size_t index) {
    return index < callee->parameter_count ? callee->parameters[index].promises : NULL;
}

/* `step` and `callee` are the source's. */
static void give_answer(Trial *trial, const Invocation *call, const Step *step, const Function *callee,
                        Answer answer) {
    for (uint32_t i = 0; i < step->call->count; i++) {
        const ExtPromises *at_call = step->call->arguments[i].promises,
                          *declared = promises_of_parameter(callee, i);
        if (((at_call && at_call->returned) || (declared && declared->returned)) &&
            argument_type(call, i)->cells == step->type->cells) {
            cells_copy(call->result, argument_cells(call, i), step->type->cells);
            return;
        }
    }
    trial->used_made_up_input |= step->type->cells != 0;
    answer.trial = trial;
    answer.result = call->result;
    answer.promises[0] = callee->result_promises;
    type_each_scalar(step->type, 0, make_scalar, &answer);
}

static Object *object_of_argument(const Machine *m, const Invocation *call, size_t index) {
    const Cell *pointer = argument_cells(call, index);
    Object *object = argument_type(call, index)->kind == TYPE_POINTER && !pointer->open
                         ? object_with_id(m, pointer->object)
                         : NULL;
    return object && !object->is_freed && !object->is_asleep && object->kind != OBJECT_CODE &&
                   pointer->bits - object->base < object->size
               ? object
               : NULL;
}

/* The real function may be what sets them, so using them later is no certain fault. */
static void forget_uninitialised(Trial *trial, Machine *m, const Invocation *call) {
    trial->has_guessed_effects |= m == trial->source;
    for (uint32_t i = 0; i < call->step->call->count; i++) {
        Object *object = object_of_argument(m, call, i);
        if (!object || object->fill)
            continue;
        object_touch(m, object);
        machine_spend(m, object->size / 16);
        for (uint8_t *state = object->states; state < object->states + object->size; state++)
            *state = *state == BYTE_UNINITIALISED ? BYTE_UNSURE : *state;
    }
}

/* The answer follows from the numbers among the arguments, so it does not matter which calls are left. */
static void answer_quietly(Trial *trial, Machine *m, const Invocation *call) {
    const Function *callee =
        machine_function(trial->source, LLVMGetNamedFunction(trial->source->module, call->callee->name));
    const Call *site = call->step->call;
    const ExtPromises *declared = callee->result_promises, *at_call = call->step->promises;
    if (site->effects & EXT_NO_RETURN || (declared && declared->noalias) || (at_call && at_call->noalias) ||
        (site->effects & EXT_MAY_VANISH && call->step->type->kind == TYPE_POINTER) ||
        !types_match(callee->result_type, call->step->type))
        UNSUPPORTED(m, "the undefined function @%s", callee->name);
    uint64_t seed = trial_seed(trial, callee->name), open = 0;
    for (uint32_t i = 0; i < site->count; i++)
        for (size_t k = 0; argument_type(call, i)->kind != TYPE_POINTER && k < argument_type(call, i)->cells;
             k++) {
            seed = seed_with(seed, argument_cells(call, i)[k].bits);
            open |= argument_cells(call, i)[k].open | argument_cells(call, i)[k].object;
        }
    give_answer(trial, call, call->step, callee, (Answer){.machine = m, .seed = seed});
    for (size_t i = 0; open && i < call->step->type->cells; i++)
        call->result[i] = cell_unsure(call->result[i].bits);
    if (!(site->effects & EXT_WRITES_NOTHING))
        forget_uninitialised(trial, m, call);
}

/* Such as a hook of an instrumentation, which is taken to leave the program alone. */
static void answer_new_call(Machine *m, const Invocation *call) {
    if (m == ((Trial *)m->surroundings.user)->source || call->step->call->effects & EXT_NO_RETURN ||
        call->step->type->cells)
        UNSUPPORTED(m, "the undefined function @%s", call->callee->name);
    for (uint32_t i = 0; i < call->step->call->count; i++) {
        const Object *object =
            argument_type(call, i)->cells ? object_with_id(m, argument_cells(call, i)->object) : NULL;
        if (object && !object->is_constant)
            machine_doubt(m, "what a function does that the passes have added");
    }
}

static LLVMTypeRef copied_type(const Step *step, const Function *callee, size_t index) {
    const ExtPromises *at_call = step->call->arguments[index].promises,
                      *declared = promises_of_parameter(callee, index);
    return at_call && at_call->byval ? at_call->byval : declared ? declared->byval : NULL;
}

static Pointee pointee_of(Machine *m, const Invocation *call, unsigned index) {
    static const char *const unread[] = {"writeonly", "readnone", "initializes", "sret", NULL};
    Pointee pointee = {0};
    Object *object = object_of_argument(m, call, index);
    if (!object || ir_has_any_attribute(call->step->source, index + 1, unread) ||
        ir_has_any_attribute(call->callee->llvm, index + 1, unread))
        return pointee;
    LLVMTypeRef copied = copied_type(call->step, call->callee, index);
    uint64_t offset = argument_cells(call, index)->bits - object->base;
    uint64_t size = MIN(MIN(object->size - offset, SEEN_BYTES),
                        copied ? machine_object_type(m, copied)->store_size : SEEN_BYTES);
    object_touch(m, object);
    memcpy(pointee.bytes, object->bytes + offset, size);
    for (size_t i = 0; i < size; i++)
        pointee.defined |= (uint64_t)(object->states[offset + i] == BYTE_DEFINED) << i;
    return pointee;
}

static bool never_returns(const Step *step) {
    unsigned effects = step->call->effects;
    return effects & EXT_NO_RETURN ||
           (!step->call->normal && step[1].kind == STEP_UNREACHABLE && !(effects & EXT_WILL_RETURN));
}

static const Record *record(Trial *trial, Machine *m, const Invocation *call) {
    const Call *site = call->step->call;
    if (trial->calls->len == MOST_CALLS)
        UNSUPPORTED(m, "more than %d calls of undefined functions", MOST_CALLS);
    if (is_quiet(call->step->source) || site->cells > MOST_RECORDED_CELLS ||
        site->count > MOST_RECORDED_CELLS)
        UNSUPPORTED(m, "the undefined function @%s", call->callee->name);
    machine_take_memory(m, site->cells * sizeof(Cell) + site->count * sizeof(Pointee));
    const Record new = {call->step, call->callee, g_memdup2(call->cells, site->cells * sizeof(Cell)),
                        g_new0(Pointee, site->count), never_returns(call->step)};
    g_array_append_val(trial->calls, new);
    for (uint32_t i = 0; i < site->count; i++)
        new.pointees[i] = pointee_of(m, call, i);
    return &g_array_index(trial->calls, Record, trial->calls->len - 1);
}

static char *describe_call(Machine *m, const Step *step, const Function *callee, const Cell *cells) {
    GString *text = g_string_new(NULL);
    g_string_printf(text, "@%s(", callee->name);
    for (const Argument *argument = step->call->arguments;
         argument < step->call->arguments + step->call->count; argument++)
        if (argument->type->cells)
            notation_append(m, g_string_append(text, argument > step->call->arguments ? ", " : ""),
                            argument->type, cells + argument->first_cell);
    return g_string_free(g_string_append_c(text, ')'), false);
}

static char *describe_record(Trial *trial, const Record *record) {
    return record ? describe_call(trial->source, record->step, record->callee, record->cells)
                  : g_strdup("no such call");
}

static noreturn void end_with_difference(Trial *trial, char *message, char *expected, char *got) {
    trial_note_difference(trial, message, expected, got);
    machine_exit(trial->target, cell_of(0));
}

static bool arguments_refine(Trial *trial, const Record *record, const Invocation *call) {
    const Call *site = record->step->call;
    if (site->count != call->step->call->count || !types_match(record->step->type, call->step->type))
        UNSUPPORTED(trial->target, "a call of @%s with other types than before", call->callee->name);
    for (uint32_t i = 0; i < site->count; i++) {
        const Argument *argument = &site->arguments[i];
        if (!types_match(argument->type, argument_type(call, i)))
            UNSUPPORTED(trial->target, "a call of @%s with other types than before", call->callee->name);
        if (!copied_type(record->step, record->callee, i) &&
            !value_refines(trial, argument->type, record->cells + argument->first_cell,
                           argument_cells(call, i)))
            return false;
    }
    if (!handovers_are_alike((Handover){record->callee->llvm, record->step->source},
                             (Handover){call->callee->llvm, call->step->source}, site->count))
        UNSUPPORTED(trial->target, "a call of @%s with another calling convention than before",
                    call->callee->name);
    return true;
}

static void compare_pointee(Trial *trial, const Record *record, const Invocation *call, unsigned index) {
    Machine *m = trial->target;
    const Pointee *pointee = &record->pointees[index];
    Object *object = pointee->defined ? object_of_argument(m, call, index) : NULL;
    const Cell *pointer = argument_cells(call, index);
    const Object *named = pointee->defined && !pointer->open ? object_with_id(m, pointer->object) : NULL;
    if (named && (named->is_freed || named->is_asleep))
        end_with_difference(trial,
                            g_strdup_printf("in a call of @%s, the memory behind argument %u is gone",
                                            call->callee->name, index + 1),
                            g_strdup("live memory"), g_strdup("memory whose lifetime has ended"));
    if (!object)
        return;
    object_touch(m, object);
    uint64_t offset = pointer->bits - object->base;
    for (size_t i = 0; i < MIN(object->size - offset, SEEN_BYTES); i++) {
        Cell byte = memory_get(m, (Place){object, offset + i}, 1);
        if (pointee->defined >> i & 1 && !cell_refines(trial, cell_of(pointee->bytes[i]), byte))
            end_with_difference(trial,
                                g_strdup_printf("in a call of @%s, byte %zu behind argument %u differs",
                                                call->callee->name, i, index + 1),
                                g_strdup_printf("%u", pointee->bytes[i]),
                                byte.flags ? g_strdup(byte.flags & CELL_POISON ? "poison" : "undef")
                                           : g_strdup_printf("%u", (unsigned)byte.bits));
    }
}

static const Record *next_record(const Trial *trial) {
    return trial->calls_matched < trial->calls->len
               ? &g_array_index(trial->calls, Record, trial->calls_matched)
               : NULL;
}

static char *name_difference(const Trial *trial) {
    return g_strdup_printf("call %u of the undefined functions differs", trial->calls_matched + 1);
}

static const Record *match(Trial *trial, const Invocation *call) {
    const Record *record = next_record(trial);
    if (!record || !g_str_equal(record->callee->name, call->callee->name) ||
        !arguments_refine(trial, record, call))
        end_with_difference(trial, name_difference(trial), describe_record(trial, record),
                            describe_call(trial->target, call->step, call->callee, call->cells));
    for (uint32_t i = 0; i < call->step->call->count; i++)
        compare_pointee(trial, record, call, i);
    trial->calls_matched++;
    return record;
}

static void answer_in_order(Trial *trial, Machine *m, const Invocation *call) {
    guards_check_outside_effect(m);
    const Record *made = m == trial->source ? record(trial, m, call) : match(trial, call);
    if (made->never_returns) {
        m->run.is_unlike_native = true;
        machine_exit(m, cell_of(0));
    }
    uint64_t seed = seed_with(trial_seed(trial, made->callee->name),
                              (uint64_t)(made - (const Record *)trial->calls->data));
    give_answer(trial, call, made->step, made->callee,
                (Answer){.machine = m, .seed = seed, .promises = {NULL, made->step->promises}});
    forget_uninitialised(trial, m, call);
}

void undefined_calls_answer(Machine *m, const Invocation *call) {
    Trial *trial = m->surroundings.user;
    CalleeKind kind = kind_of(trial, m, call->callee);
    machine_spend(m, STEPS_FOR_A_CALL);
    if (kind == CALLEE_KNOWN_TO_PASSES)
        UNSUPPORTED(m, "the undefined function @%s", call->callee->name);
    if (kind == CALLEE_NEW)
        answer_new_call(m, call);
    else if (kind == CALLEE_QUIET)
        answer_quietly(trial, m, call);
    else
        answer_in_order(trial, m, call);
    if (trial->rival)
        trial->rival->on_call(m, call, trial->rival->user);
}

void undefined_calls_check_all_made(Trial *trial) {
    if (next_record(trial))
        trial_note_difference(trial, name_difference(trial), describe_record(trial, next_record(trial)),
                              describe_record(trial, NULL));
}
