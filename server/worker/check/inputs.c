#include "server/worker/check/inputs.h"

#include "passes/ir.h"
#include "passes/kernels.h"
#include "server/worker/interpreter/memory.h"
#include "server/worker/interpreter/notation.h"

enum { MOST_PAGES = 256 };

void inputs_fill(Machine *m, Object *object) {
    Trial *trial = m->surroundings.user;
    const char *name = object->llvm ? ir_name(object->llvm) : object->name;
    LLVMValueRef original = object->llvm ? LLVMGetNamedGlobal(trial->source->module, name) : NULL;
    if (object->llvm && (!original || !LLVMIsDeclaration(original)))
        UNSUPPORTED(m, "the contents of @%s, which only the passes have declared", name);
    LLVMValueRef later = original && trial->target ? LLVMGetNamedGlobal(trial->target->module, name) : NULL;
    if (later && !LLVMIsDeclaration(later))
        machine_doubt(m, "a variable that only the passes have defined");
    trial->used_made_up_input = true;
    /* In half of the tries all memory is of one kind, as that of a linked structure must be. */
    made_up_fill(m, trial_seed(trial, name),
                 trial->try.number % 2 ? trial->try.number / 2 : trial_seed(trial, name), object);
    if (trial->rival)
        trial->rival->on_fill(m, object, trial->rival->user);
}

static Object *give_memory(Trial *trial, Machine *m, uint64_t key, char *name, unsigned pointer_bits) {
    Object *object = object_new(m, OBJECT_GIVEN, BUFFER_BYTES, BUFFER_ALIGN, pointer_bits);
    object->name = name;
    object->fill = inputs_fill;
    object->may_be_larger = true;
    g_hash_table_insert(trial->given[m == trial->target], GSIZE_TO_POINTER(key), object);
    return object;
}

Object *inputs_buffer(Machine *m, unsigned number, unsigned pointer_bits, void *user) {
    Trial *trial = user;
    Object *object = g_hash_table_lookup(trial->given[m == trial->target], GSIZE_TO_POINTER(number));
    return object ? object : give_memory(trial, m, number, g_strdup_printf("buffer%u", number), pointer_bits);
}

/* A pointer that comes from made-up memory is only a number. Some memory might well lie there, so it does. */
Object *inputs_page_at(Machine *m, uint64_t address) {
    G_STATIC_ASSERT((int)PAGE_BYTES == (int)BUFFER_BYTES);
    Trial *trial = m->surroundings.user;
    GHashTable *given = trial->given[m == trial->target];
    uint64_t start = address & -(uint64_t)PAGE_BYTES;
    Object *page = g_hash_table_lookup(given, GSIZE_TO_POINTER(start));
    if (page || start < MAX(LEAST_MADE_UP_ADDRESS, m->next_address) || g_hash_table_size(given) >= MOST_PAGES)
        return page;
    page = give_memory(trial, m, start, g_strdup_printf("the memory at 0x%" G_GINT64_MODIFIER "x", start),
                       m->pointer_bits);
    page->base = start;
    page->align = PAGE_BYTES;
    page->serial = 0;
    page->has_fixed_address = m->run.is_unlike_native = true;
    return page;
}

typedef struct {
    Trial *trial;
    Machine *machine;
    unsigned index;
    Cell *cells; /* of all parameters */
} Maker;

static bool has_own_memory(const Function *function, unsigned index) {
    static const char *const names[] = {"noalias",      "byval",      "byref",          "sret", "inalloca",
                                        "preallocated", "swifterror", "dead_on_return", NULL};
    return ir_has_any_attribute(function->llvm, index + 1, names);
}

static bool may_be_null(const Function *function, unsigned index) {
    static const char *const names[] = {"nonnull", "dereferenceable", NULL};
    return !has_own_memory(function, index) && !ir_has_any_attribute(function->llvm, index + 1, names);
}

static bool is_constant_memory(const Machine *m, const Type *pointer) {
    return pointer->address_space == GPU_CONSTANT_SPACE && m->is_for_gpu;
}

/* A place at or just after the nearest earlier argument that may share its memory, or null. */
static Cell alias_of_earlier(const Maker *maker, const Type *type, uint64_t seed) {
    const Function *function = maker->trial->function;
    const ExtPromises *promises = function->parameters[maker->index].promises;
    uint64_t offset = seed % 2 ? 0 : MAX(promises ? promises->align : 0, sizeof(uint64_t));
    if (!maker->trial->may_alias || has_own_memory(function, maker->index))
        return cell_of(0);
    for (unsigned other = maker->index; other--;) {
        const Argument *parameter = &function->parameters[other];
        if (parameter->type->kind == TYPE_POINTER && parameter->type->address_space == type->address_space &&
            !has_own_memory(function, other) && maker->cells[parameter->first_cell].object)
            return pointer_plus(maker->cells[parameter->first_cell], offset);
    }
    return cell_of(0);
}

static Cell make_pointer(const Maker *maker, const Type *type, uint64_t seed) {
    enum { ONE_IN = 12, ALIASES = 3 };
    Trial *trial = maker->trial;
    uint64_t kind = seed % ONE_IN;
    if (!kind && !type->address_space && may_be_null(trial->function, maker->index))
        return cell_of(0);
    Cell alias = kind <= ALIASES ? alias_of_earlier(maker, type, seed / ONE_IN) : cell_of(0);
    if (alias.object)
        return alias;
    Object *buffer = inputs_buffer(maker->machine, maker->index + 1, type->bits, trial);
    buffer->is_constant = is_constant_memory(maker->machine, type);
    return object_pointer(buffer);
}

static void make_scalar(void *user, const Type *scalar, size_t first_cell) {
    const Maker *maker = user;
    const Trial *trial = maker->trial;
    uint64_t seed = seed_with(seed_with(trial->try.number, maker->index),
                              first_cell - trial->function->parameters[maker->index].first_cell);
    Cell *value = maker->cells + first_cell;
    if (scalar->kind == TYPE_POINTER) {
        *value = make_pointer(maker, scalar, seed);
        return;
    }
    /* In the later tries a constant goes to only some of the arguments, so that they differ. */
    if (trial->function->parameter_cells > 1 && trial->try.number > EDGE_TRIES && seed_with(seed, 4) % 3 == 0)
        made_up_answer(&trial->try, seed, scalar, value);
    else
        made_up_argument(&trial->try, seed, scalar, value);
    made_up_fit(trial->function->parameters[maker->index].promises, scalar, value);
}

void inputs_make_arguments(Trial *trial, Machine *m, Cell *cells) {
    const Function *function = trial->function;
    trial->used_made_up_input |= function->parameter_cells != 0;
    for (Maker maker = {trial, m, 0, cells}; maker.index < function->parameter_count; maker.index++)
        type_each_scalar(function->parameters[maker.index].type, function->parameters[maker.index].first_cell,
                         make_scalar, &maker);
}
