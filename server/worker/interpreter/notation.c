#include "server/worker/interpreter/notation.h"

#include "server/worker/interpreter/entry.h"
#include "server/worker/interpreter/library/library.h"

enum { MOST_SHOWN_ELEMENTS = 4096, MOST_BUFFERS = 1000 };

static const char *brackets_of(const Type *type) {
    return type->kind == TYPE_VECTOR ? "<>" : type->kind == TYPE_ARRAY ? "[]" : "{}";
}

void notation_append_pointer(Machine *m, GString *text, Cell pointer) {
    const Object *object = object_with_id(m, pointer.object);
    if (!pointer.object) {
        g_string_append_printf(text, pointer.bits ? "0x%" G_GINT64_MODIFIER "x" : "null", pointer.bits);
        return;
    }
    g_autofree char *name = object ? object_describe(object) : g_strdup("freed memory");
    g_string_append(text, name);
    if (object && pointer.bits != object->base)
        g_string_append_printf(text, "%+" G_GINT64_FORMAT, (int64_t)(pointer.bits - object->base));
}

void notation_append(Machine *m, GString *text, const Type *type, const Cell *value) {
    Cell summary = cells_summary(value, type->cells);
    if (!type_is_scalar(type)) {
        g_string_append_c(text, brackets_of(type)[0]);
        for (uint64_t i = 0; i < MIN(type->count, MOST_SHOWN_ELEMENTS); i++)
            notation_append(m, g_string_append(text, i ? ", " : ""), type_member(type, i).type,
                            value + type_member(type, i).first_cell);
        g_string_append_printf(text, "%s%c", type->count > MOST_SHOWN_ELEMENTS ? ", ..." : "",
                               brackets_of(type)[1]);
    } else if (summary.flags & (CELL_POISON | CELL_UNDEF)) {
        g_string_append(text, summary.flags & CELL_POISON ? "poison" : "undef");
    } else if (type->kind == TYPE_POINTER) {
        notation_append_pointer(m, text, *value);
    } else if (type->kind == TYPE_FLOAT) {
        g_string_append(text, ext_float_to_text(type->llvm, value_words(type, value, 0)));
    } else {
        g_string_append(text, type->bits == 1
                                  ? (value->bits ? "true" : "false")
                                  : ext_int_to_text(type->bits, value_words(type, value, 0), true));
    }
}

typedef struct {
    Machine *machine;
    WrittenArguments *written;
    const char *at;
    unsigned parameter; /* from 1 */
} Reader;

static noreturn void complain(const Reader *r, const char *expected) {
    r->written->complaint =
        *r->at ? g_strdup_printf("argument %u needs %s at '%.20s'", r->parameter, expected, r->at)
               : g_strdup_printf("argument %u needs %s, and the arguments end there", r->parameter, expected);
    UNSUPPORTED(r->machine, "%s", r->written->complaint);
}

static bool accept(Reader *r, char character) {
    r->at += strspn(r->at, " \t\r\n");
    return *r->at == character && (!character || r->at++);
}

static void expect(Reader *r, char character) {
    if (!accept(r, character))
        complain(r, (char[]){'\'', character, '\'', 0});
}

/* It lasts until the next word. */
static const char *peek_word(Reader *r) {
    r->at += strspn(r->at, " \t\r\n");
    const char *ends = g_str_has_prefix(r->at, "buffer") ? "+,>]} \t\r\n" : ",<>[]{}*\" \t\r\n";
    GString *word = g_string_truncate(library_of(r->machine)->text, 0);
    return g_string_append_len(word, r->at, (gssize)strcspn(r->at, ends))->str;
}

static Object *new_memory(const Reader *r, uint64_t size, unsigned pointer_bits) {
    Object *object = object_new(r->machine, OBJECT_GIVEN, size, BUFFER_ALIGN, pointer_bits);
    object->name = g_strdup_printf("memory%u", r->machine->run.memories_given++ + 1);
    return object;
}

static Cell give_text(const Reader *r, const char *text, size_t length, unsigned pointer_bits) {
    Cell pointer = object_pointer(new_memory(r, length + 1, pointer_bits));
    text_write(r->machine, pointer, text, length);
    return pointer;
}

static void read_value(Reader *r, const Type *type, Cell *value);

static const Type *element_named(const Reader *r, const char *name) {
    LLVMContextRef context = LLVMGetModuleContext(r->machine->module);
    guint64 bits = 0;
    LLVMTypeRef type = g_str_equal(name, "float")    ? LLVMFloatTypeInContext(context)
                       : g_str_equal(name, "double") ? LLVMDoubleTypeInContext(context)
                       : g_str_equal(name, "half")   ? LLVMHalfTypeInContext(context)
                       : *name == 'i' && g_ascii_string_to_unsigned(name + 1, 10, 1, CELL_BITS, &bits, NULL)
                           ? LLVMIntTypeInContext(context, (unsigned)bits)
                           : NULL;
    return type ? machine_type(r->machine, type) : NULL;
}

/* The list is read twice: for its size, and into the object. */
static uint64_t read_elements(Reader *r, const Type *element, Object *object) {
    uint64_t size = 0;
    expect(r, '[');
    do {
        Cell value;
        guint64 count = 1;
        read_value(r, element, &value);
        if (accept(r, '*')) {
            const char *word = peek_word(r);
            if (!g_ascii_string_to_unsigned(word, 10, 1, (MOST_MEMORY / 4 - size) / element->size, &count,
                                            NULL))
                complain(r, "a count that keeps it under 64 MiB");
            r->at += strlen(word);
        }
        if (count * element->size > MOST_MEMORY / 4 - size)
            complain(r, "an end, to stay under 64 MiB,");
        for (uint64_t i = 0; object && i < count; i++)
            memory_put_value(r->machine, element, (Place){object, size + i * element->size}, &value);
        size += count * element->size;
    } while (accept(r, ','));
    expect(r, ']');
    return size;
}

static Cell read_typed_memory(Reader *r, const Type *element, unsigned pointer_bits) {
    const char *list = r->at;
    Object *object = new_memory(r, read_elements(r, element, NULL), pointer_bits);
    object_touch(r->machine, object);
    r->at = list;
    read_elements(r, element, object);
    g_array_append_vals(r->written->typed, &(TypedBuffer){object->id, element}, 1);
    return object_pointer(object);
}

static Cell read_pointer(Reader *r, const Type *type) {
    if (accept(r, '"')) {
        const char *text = r->at;
        r->at += strcspn(text, "\"");
        size_t length = (size_t)(r->at - text);
        expect(r, '"');
        return give_text(r, text, length, type->bits);
    }
    const char *word = peek_word(r),
               *number_text = word + (g_str_has_prefix(word, "buffer") ? strlen("buffer") : 0);
    const Type *element = element_named(r, word);
    guint64 number = r->parameter;
    bool is_buffer =
        number_text != word &&
        (!*number_text || g_ascii_string_to_unsigned(number_text, 10, 1, MOST_BUFFERS, &number, NULL));
    if (!is_buffer && !element && !g_str_equal(word, "null"))
        complain(r, "a pointer, such as null, buffer, \"text\" or i32[1, 2],");
    r->at += strlen(word);
    if (!is_buffer)
        return element ? read_typed_memory(r, element, type->bits) : cell_of(0);
    guint64 offset = 0;
    if (accept(r, '+')) {
        word = peek_word(r);
        if (!g_ascii_string_to_unsigned(word, 10, 0, BUFFER_BYTES, &offset, NULL))
            complain(r, "an offset within the buffer");
        r->at += strlen(word);
    }
    return pointer_plus(
        object_pointer(r->written->make_buffer(r->machine, (unsigned)number, type->bits, r->written->user)),
        offset);
}

static void read_value(Reader *r, const Type *type, Cell *value) {
    const char *word = peek_word(r);
    uint64_t *words = value_buffer(0);
    if (g_str_equal(word, "poison") || g_str_equal(word, "undef")) {
        cells_fill(value, POISON, type->cells);
        if (*word == 'u')
            value_set_undef(type, value);
        r->at += strlen(word);
    } else if (!type_is_scalar(type)) {
        expect(r, brackets_of(type)[0]);
        for (uint64_t i = 0; i < type->count; i++) {
            if (i)
                expect(r, ',');
            read_value(r, type_member(type, i).type, value + type_member(type, i).first_cell);
        }
        expect(r, brackets_of(type)[1]);
    } else if (type->kind == TYPE_POINTER) {
        *value = read_pointer(r, type);
    } else {
        const char *number = g_str_equal(word, "true") ? "1" : g_str_equal(word, "false") ? "0" : word;
        char expected[48];
        g_snprintf(expected, sizeof expected, "%s of %u bits",
                   type->kind == TYPE_FLOAT ? "a floating-point number" : "an integer", type->bits);
        if (type->kind == TYPE_FLOAT ? !ext_float_from_text(type->llvm, word, words)
                                     : !ext_int_from_text(type->bits, number, words))
            complain(r, expected);
        value_set_words(type, value, words, cell_of(0));
        r->at += strlen(word);
    }
}

static void read_command_line(Reader *r, const Function *main, Cell *cells) {
    Machine *m = r->machine;
    unsigned count = *r->at ? 2 : 1, pointer_size = m->pointer_bits / 8;
    for (const char *at = r->at; *at; at++)
        count += *at == ',';
    Cell list = object_pointer(new_memory(r, (count + 2ULL) * pointer_size, m->pointer_bits));
    memory_fill(m, list, cell_of(0), (count + 2ULL) * pointer_size);
    memory_write_pointer(m, list, give_text(r, "main", strlen("main"), m->pointer_bits));
    for (uint64_t i = 1; i < count; i++) {
        size_t length = strcspn(r->at, ",");
        memory_write_pointer(m, pointer_plus(list, i * pointer_size),
                             give_text(r, r->at, length, m->pointer_bits));
        r->at += length + (r->at[length] == ',');
    }
    const Cell all[] = {cell_of(main->parameter_count ? count & low_bits(main->parameters->type->bits) : 0),
                        list, pointer_plus(list, (count + 1ULL) * pointer_size)};
    cells_copy(cells, all, MIN(main->parameter_count, G_N_ELEMENTS(all)));
}

void notation_read_arguments(Machine *m, const Function *function, Cell *cells, void *user) {
    WrittenArguments *written = user;
    Reader r = {m, written, written->text ? written->text : "", 0};
    written_arguments_clear(written);
    written->typed = g_array_new(false, false, sizeof(TypedBuffer));
    if (function_is_main(function->llvm)) {
        read_command_line(&r, function, cells);
        return;
    }
    bool is_short = false;
    for (const Argument *parameter = function->parameters;
         !is_short && r.parameter++ < function->parameter_count; parameter++) {
        if ((is_short = accept(&r, 0)))
            break;
        if (r.parameter > 1)
            expect(&r, ',');
        read_value(&r, parameter->type, cells + parameter->first_cell);
    }
    if (is_short || !accept(&r, 0)) {
        written->complaint = g_strdup_printf(
            "@%s takes %u argument%s, and %s given", function->name, function->parameter_count,
            function->parameter_count == 1 ? "" : "s", is_short ? "fewer are" : "more are");
        UNSUPPORTED(m, "%s", written->complaint);
    }
}

void written_arguments_clear(WrittenArguments *written) {
    g_clear_pointer(&written->complaint, g_free);
    g_clear_pointer(&written->typed, g_array_unref);
}

char *notation_of_buffer(Machine *m, const TypedBuffer *buffer) {
    Object *object = object_with_id(m, buffer->object);
    const Type *element = buffer->element;
    if (!object || object->is_freed)
        return g_strdup("freed");
    char *name = LLVMPrintTypeToString(element->llvm);
    GString *text = g_string_append_c(g_string_new(name), '[');
    LLVMDisposeMessage(name);
    for (uint64_t i = 0; i < MIN(object->size / element->size, MOST_SHOWN_ELEMENTS); i++) {
        Cell value = memory_get(m, (Place){object, i * element->size}, element->store_size);
        value.bits &= low_bits(element->bits);
        notation_append(m, g_string_append(text, i ? ", " : ""), element, &value);
    }
    return g_string_free(
        g_string_append(text, object->size / element->size > MOST_SHOWN_ELEMENTS ? ", ...]" : "]"), false);
}
