#include "server/worker/interpreter/library/library.h"

enum { LIBRARY_OBJECT_BYTES = 256 };

Library *library_of(Machine *m) {
    if (!m->run.library) {
        m->run.library = g_new(Library, 1);
        *m->run.library = (Library){.exit_handlers = g_array_new(false, false, sizeof(ExitHandler)),
                                    .locks = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                    .text = g_string_new(NULL),
                                    .grid = {.blocks = 1, .size = {1, 1, 1}}};
    }
    return m->run.library;
}

void library_end(Machine *m) {
    Library *library = g_steal_pointer(&m->run.library);
    if (!library)
        return;
    g_array_unref(library->exit_handlers);
    g_hash_table_unref(library->locks);
    g_string_free(library->text, true);
    g_clear_pointer(&library->random, g_rand_free);
    g_free(library);
}

Object *library_object(Machine *m, int which) {
    Object **object = &library_of(m)->objects[which];
    if (!*object) {
        *object = object_new(m, OBJECT_GIVEN, LIBRARY_OBJECT_BYTES, 16, m->pointer_bits);
        (*object)->may_be_larger = true;
        object_touch(m, *object);
        memset((*object)->states, BYTE_DEFINED, LIBRARY_OBJECT_BYTES);
    }
    return *object;
}

void library_set_errno(Machine *m, Cell number) {
    memory_put(m, (Place){library_object(m, LIBRARY_ERRNO), 0}, sizeof(int32_t), number);
}

uint64_t number_argument(Machine *m, const Invocation *call, size_t index) {
    if (argument_type(call, index)->cells > 1)
        UNSUPPORTED(m, "a size or count of more than 64 bits");
    return machine_use(m, *argument_cells(call, index), "a size or count that is");
}

int64_t signed_argument(Machine *m, const Invocation *call, size_t index) {
    return sign_extend(number_argument(m, call, index), MIN(argument_type(call, index)->bits, CELL_BITS));
}

void give(Machine *m, const Invocation *call, Cell result) {
    const Type *type = call->step->type;
    const Registers registers = thread_registers(m->thread);
    result.bits &= low_bits(type->bits);
    result.open &= result.flags & (CELL_POISON | CELL_UNSURE) ? UINT64_MAX : low_bits(type->bits);
    if (type->cells)
        *operand_cells(&registers, call->step->result) = result;
}

uint8_t text_byte(Machine *m, Cell text, uint64_t index) {
    return (uint8_t)machine_use(m, memory_read(m, pointer_plus(text, index), 1), "a text that holds");
}

uint64_t text_length(Machine *m, Cell text, uint64_t most) {
    uint64_t length = 0;
    while (length < most && text_byte(m, text, length))
        length++;
    return length;
}

const char *text_read(Machine *m, Cell text, uint64_t most) {
    static GString *read;
    read = read ? g_string_truncate(read, 0) : g_string_new(NULL);
    for (uint8_t byte; read->len < most && (byte = text_byte(m, text, read->len));)
        g_string_append_c(read, (char)byte);
    return read->str;
}

void text_write(Machine *m, Cell to, const char *text, size_t length) {
    for (size_t i = 0; i <= length; i++)
        memory_write(m, pointer_plus(to, i), 1, cell_of(i < length ? (uint8_t)text[i] : 0));
}

void do_nothing(G_GNUC_UNUSED Machine *m, G_GNUC_UNUSED const Invocation *call) {}

void give_first_argument(G_GNUC_UNUSED Machine *m, const Invocation *call) {
    cells_copy(call->result, call->cells, call->step->type->cells);
}

void give_detail(Machine *m, const Invocation *call) {
    give_number(m, call, (uint64_t)call->detail);
}
