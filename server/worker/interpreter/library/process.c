#include "server/worker/interpreter/library/process.h"

#include "server/worker/interpreter/execute.h"
#include "server/worker/interpreter/integers.h"
#include "server/worker/interpreter/library/heap.h"
#include "server/worker/interpreter/library/library.h"

enum { STATUS_OF_TRAP = 128 + 4, STATUS_OF_ABORT = 128 + 6, MOST_EXIT_HANDLERS = 100000 };

static gint by_priority(gconstpointer a, gconstpointer b) {
    uint64_t first = LLVMConstIntGetZExtValue(ext_constant_element(*(LLVMValueRef const *)a, 0));
    uint64_t second = LLVMConstIntGetZExtValue(ext_constant_element(*(LLVMValueRef const *)b, 0));
    return (first > second) - (first < second);
}

Function **process_listed_functions(Machine *m, const char *name) {
    static Function *none[] = {NULL};
    LLVMValueRef list = LLVMGetNamedGlobal(m->module, name), items = list ? LLVMGetInitializer(list) : NULL;
    if (!items || !LLVMIsAConstantArray(items))
        return none;
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    for (int i = 0; i < LLVMGetNumOperands(items); i++) {
        LLVMValueRef entry = LLVMGetOperand(items, (unsigned)i), function = ext_constant_element(entry, 1);
        if (!function || LLVMIsNull(function))
            continue;
        if (!LLVMIsAFunction(function) || LLVMIsDeclaration(function) || LLVMCountParams(function) ||
            !LLVMIsAConstantInt(ext_constant_element(entry, 0)))
            UNSUPPORTED(m, "an entry of @%s that is no plain function of the module", name);
        g_ptr_array_add(entries, entry);
    }
    g_ptr_array_sort(entries, by_priority);
    Function **functions = machine_keep(m, (entries->len + 1) * sizeof *functions);
    for (guint i = 0; i < entries->len; i++)
        functions[i] = machine_function(m, ext_constant_element(entries->pdata[i], 1));
    return functions;
}

void process_exit(Machine *m, Cell status) {
    GArray *handlers = library_of(m)->exit_handlers;
    while (handlers->len) {
        ExitHandler handler = g_array_index(handlers, ExitHandler, handlers->len - 1);
        g_array_set_size(handlers, handlers->len - 1);
        execute_callback(m, handler.function, &handler.argument, 1);
    }
    Function **destructors = process_listed_functions(m, "llvm.global_dtors");
    for (guint i = g_strv_length((char **)destructors); i--;)
        execute_callback(m, object_pointer(g_hash_table_lookup(m->globals, destructors[i]->llvm)), NULL, 0);
    machine_exit(m, status);
}

static void leave(Machine *m, const Invocation *call) {
    if (call->detail)
        process_exit(m, *call->cells);
    machine_exit(m, *call->cells);
}

static void die(Machine *m, const Invocation *call) {
    m->run.message = g_strdup_printf("the program was ended by @%s", call->callee->name);
    machine_exit(m, cell_of((uint64_t)call->detail));
}

static void fail_assertion(Machine *m, const Invocation *call) {
    char *message = g_strdup_printf("an assertion failed: %s", text_read(m, *call->cells, 1000));
    m->run.message = message;
    machine_exit(m, cell_of(STATUS_OF_ABORT));
}

static void add_exit_handler(Machine *m, const Invocation *call) {
    GArray *handlers = library_of(m)->exit_handlers;
    if (handlers->len == MOST_EXIT_HANDLERS)
        UNSUPPORTED(m, "more than %d functions to run at exit", MOST_EXIT_HANDLERS);
    g_array_append_vals(handlers, &(ExitHandler){call->cells[0], call->detail ? call->cells[1] : cell_of(0)},
                        1);
    give_number(m, call, 0);
}

static void locate_errno(Machine *m, const Invocation *call) {
    give(m, call, object_pointer(library_object(m, LIBRARY_ERRNO)));
}

static void take_absolute(Machine *m, const Invocation *call) {
    if (argument_type(call, 0) != call->step->type)
        UNSUPPORTED(m, "a call of @%s with other types than it has", call->callee->name);
    integer_operate(m, INT_ABS, EXT_NSW, call->step->type, call->cells, NULL, NULL, call->result);
}

static int compare_items(Machine *m, Cell comparison, Cell a, Cell b) {
    Cell order = execute_callback(m, comparison, (Cell[]){a, b}, 2);
    if (order.open & 1U << 31 || !(order.flags & CELL_NONZERO))
        machine_use(m, order, "a comparison that gives");
    return (int)order.bits;
}

/* A merge sort, so that equal items keep their order as they do with glibc. */
static void sort_part(Machine *m, Cell items, uint64_t count, uint64_t size, Cell comparison, Cell spare) {
    if (count < 2)
        return;
    uint64_t half = count / 2, left = 0, right = half;
    sort_part(m, items, half, size, comparison, spare);
    sort_part(m, pointer_plus(items, half * size), count - half, size, comparison, spare);
    for (uint64_t done = 0; left < half; done++) {
        bool takes_left = right == count || compare_items(m, comparison, pointer_plus(items, left * size),
                                                          pointer_plus(items, right * size)) <= 0;
        memory_copy(m, pointer_plus(spare, done * size),
                    pointer_plus(items, (takes_left ? left++ : right++) * size), size);
    }
    memory_copy(m, items, spare, right * size);
}

static void sort(Machine *m, const Invocation *call) {
    uint64_t count = number_argument(m, call, 1), size = number_argument(m, call, 2);
    Cell spare = heap_allocate(m, count > MOST_MEMORY || size > MOST_MEMORY ? UINT64_MAX : count * size, 0);
    sort_part(m, call->cells[0], count, size, call->cells[3], spare);
    object_free(m, object_with_id(m, spare.object));
}

static void search(Machine *m, const Invocation *call) {
    const Cell key = call->cells[0], items = call->cells[1], comparison = call->cells[4];
    uint64_t low = 0, high = number_argument(m, call, 2), size = number_argument(m, call, 3);
    Cell found = cell_of(0);
    while (low < high && !found.bits) {
        uint64_t middle = low + (high - low) / 2;
        int order = compare_items(m, comparison, key, pointer_plus(items, middle * size));
        found = order ? found : pointer_plus(items, middle * size);
        *(order < 0 ? &high : &low) = middle + (order > 0);
    }
    give(m, call, found);
}

/* The numbers are the same in every run, but not those of any real library. */
static void draw(Machine *m, const Invocation *call) {
    Library *library = library_of(m);
    if (!library->random)
        library->random = g_rand_new_with_seed(1);
    if (call->detail)
        g_rand_set_seed(library->random, (guint32)number_argument(m, call, 0));
    else
        give_number(m, call, g_rand_int(library->random) >> 1);
    m->run.is_unlike_native = true;
}

const Builtin process_builtins[] = {{"exit", "vi", leave, true},
                                    {"_exit", "vi", leave, false},
                                    {"_Exit", "vi", leave, false},
                                    {"abort", "v", die, STATUS_OF_ABORT},
                                    {"_ZSt9terminatev", "v", die, STATUS_OF_ABORT},
                                    {"__cxa_pure_virtual", "v", die, STATUS_OF_ABORT},
                                    {"llvm.trap", NULL, die, STATUS_OF_TRAP},
                                    {"llvm.ubsantrap", NULL, die, STATUS_OF_TRAP},
                                    {"__assert_fail", "vppip", fail_assertion, 0},
                                    {"atexit", "ip", add_exit_handler, false},
                                    {"__cxa_atexit", "ippp", add_exit_handler, true},
                                    {"__errno_location", "p", locate_errno, 0},
                                    {"getenv", "pp", give_detail, 0},
                                    {"abs", "ii", take_absolute, 0},
                                    {"labs", "ii", take_absolute, 0},
                                    {"llabs", "ii", take_absolute, 0},
                                    {"qsort", "vpiip", sort, 0},
                                    {"bsearch", "pppiip", search, 0},
                                    {"rand", "i", draw, false},
                                    {"srand", "vi", draw, true},
                                    {NULL, NULL, NULL, 0}};
