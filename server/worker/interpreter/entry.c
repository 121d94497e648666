#include "server/worker/interpreter/entry.h"

#include "passes/ir.h"
#include "server/worker/interpreter/constants.h"
#include "server/worker/interpreter/execute.h"
#include "server/worker/interpreter/frames.h"
#include "server/worker/interpreter/library/builtins.h"
#include "server/worker/interpreter/library/gpu.h"
#include "server/worker/interpreter/library/library.h"
#include "server/worker/interpreter/library/process.h"
#include "server/worker/interpreter/library/streams.h"

typedef struct {
    LLVMValueRef function;
    ArgumentMaker *make_arguments;
    void *user;
    Cell *cells;
} Entry;

static void fill_declared(Machine *m, Object *object) {
    if (streams_fill_variable(m, object))
        return;
    if (!m->surroundings.fill)
        UNSUPPORTED(m, "the contents of @%s, which the module only declares", ir_name(object->llvm));
    m->surroundings.fill(m, object);
}

static void make_globals(Machine *m, G_GNUC_UNUSED void *user) {
    constants_make_globals(m, fill_declared);
}

Machine *machine_new(LLVMModuleRef module, const Surroundings *surroundings) {
    Machine *m = g_new(Machine, 1);
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(module);
    *m = (Machine){.module = module,
                   .layout = layout,
                   .is_big_endian = LLVMByteOrder(layout) == LLVMBigEndian,
                   .pointer_bits = MIN(8 * LLVMPointerSize(layout), CELL_BITS),
                   .types = g_hash_table_new_full(NULL, NULL, NULL, type_free),
                   .functions = g_hash_table_new(NULL, NULL),
                   .globals = g_hash_table_new(NULL, NULL),
                   .kept = g_ptr_array_new_with_free_func(g_free),
                   .surroundings = surroundings ? *surroundings : (Surroundings){0},
                   .find_builtin = builtin_for,
                   .tag_parents = g_array_new(false, true, sizeof(uint32_t)),
                   .exceptions = g_array_new(false, false, sizeof(Exception)),
                   .threads = g_ptr_array_new_with_free_func(thread_free),
                   .output = {g_string_new(NULL), g_string_new(NULL)}};
    m->is_for_gpu = gpu_suits_module(m);
    objects_start(m);
    if (!machine_attempt(m, make_globals, NULL))
        g_ptr_array_add(m->kept, m->why_unfit = g_steal_pointer(&m->run.message));
    objects_make_lasting(m);
    return m;
}

static void end_run(Machine *m) {
    for (guint i = 0; i < m->threads->len; i++) {
        const GArray *frames = ((const Thread *)m->threads->pdata[i])->frames;
        for (guint k = 0; k < frames->len; k++)
            g_array_index(frames, Frame, k).function->activations = 0;
    }
    g_ptr_array_set_size(m->threads, 0);
    objects_reset(m);
    library_end(m);
    g_free(m->run.message);
    m->run = (Run){0};
}

void machine_free(Machine *m) {
    end_run(m);
    objects_end(m);
    g_hash_table_unref(m->types);
    g_hash_table_unref(m->functions);
    g_hash_table_unref(m->globals);
    g_ptr_array_unref(m->kept);
    g_ptr_array_unref(m->threads);
    g_array_unref(m->tag_parents);
    g_array_unref(m->exceptions);
    for (size_t i = 0; i < G_N_ELEMENTS(m->output); i++)
        g_string_free(m->output[i], true);
    g_free(m);
}

bool function_is_main(LLVMValueRef function) {
    unsigned count = LLVMCountParams(function);
    for (unsigned i = 0; i < count; i++) {
        LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(function, i));
        if (i ? LLVMGetTypeKind(type) != LLVMPointerTypeKind
              : LLVMGetTypeKind(type) != LLVMIntegerTypeKind || LLVMGetIntTypeWidth(type) > CELL_BITS)
            return false;
    }
    LLVMTypeKind result = LLVMGetTypeKind(LLVMGetReturnType(LLVMGlobalGetValueType(function)));
    return g_str_equal(ir_name(function), "main") && count <= 3 &&
           (result == LLVMIntegerTypeKind || result == LLVMVoidTypeKind) &&
           LLVMGetFunctionCallConv(function) == LLVMCCallConv;
}

static void run_to_end(Machine *m, Thread *thread, Function *function, const Cell *arguments) {
    execute_start(m, thread, function, arguments);
    execute_until_end(m, thread);
    if (thread->has_left) {
        execute_until_end(m, NULL);
        process_exit(m, cell_of(0));
    }
}

static void enter(Machine *m, void *user) {
    Entry *entry = user;
    Thread *first = m->thread = thread_new(m);
    if (m->why_unfit)
        UNSUPPORTED(m, "%s", m->why_unfit);
    Function *function = machine_function(m, entry->function);
    for (Function **constructor = process_listed_functions(m, "llvm.global_ctors"); *constructor;
         constructor++)
        run_to_end(m, first, *constructor, NULL);
    entry->cells = g_new0(Cell, function->parameter_cells + 1);
    entry->make_arguments(m, function, entry->cells, entry->user);
    if (gpu_is_kernel(m, entry->function)) {
        gpu_launch(m, function, entry->cells);
        m->thread = first;
        return;
    }
    run_to_end(m, first, function, entry->cells);
    if (function_is_main(entry->function))
        process_exit(m, first->value->len ? g_array_index(first->value, Cell, 0) : cell_of(0));
}

void machine_run(Machine *m, LLVMValueRef function, ArgumentMaker *make_arguments, void *user,
                 uint64_t most_steps) {
    end_run(m);
    g_array_set_size(m->tag_parents, 1);
    g_array_set_size(m->exceptions, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(m->output); i++)
        g_string_truncate(m->output[i], 0);
    m->most_steps = most_steps;
    Entry entry = {function, make_arguments, user, NULL};
    machine_attempt(m, enter, &entry);
    g_free(entry.cells);
}

const Cell *machine_result(const Machine *m) {
    const GArray *value = m->thread->value;
    return m->run.outcome == OUTCOME_FINISHED && !m->run.has_exited && value->len ? (const Cell *)value->data
                                                                                  : NULL;
}
