/* Blocks of memory, texts and characters. */
#include "server/worker/interpreter/library/library.h"

#include <ctype.h>
#include <errno.h>

enum { MAY_OVERLAP = 1, GIVES_END = 2, IS_BOUNDED = 4, ONLY_EQUALITY = 8, FROM_END = 16, IS_NEGATED = 32 };

/* With a size of 0 nothing is touched, so the pointers may be anything. */
static void copy(Machine *m, const Invocation *call) {
    Cell to = call->cells[0], from = call->cells[1];
    uint64_t size = number_argument(m, call, 2);
    /* The intrinsic may copy a block onto itself. */
    if (!(call->detail & MAY_OVERLAP) && to.object == from.object && to.bits != from.bits &&
        MIN(to.bits - from.bits, from.bits - to.bits) < size && !(to.open | from.open))
        UNDEFINED(m, "a memcpy between blocks that overlap");
    memory_copy(m, to, from, size);
    give(m, call, pointer_plus(to, call->detail & GIVES_END ? size : 0));
}

static void fill(Machine *m, const Invocation *call) {
    memory_fill(m, call->cells[0], call->cells[1], number_argument(m, call, 2));
    give(m, call, call->cells[0]);
}

static void clear(Machine *m, const Invocation *call) {
    memory_fill(m, call->cells[0], cell_of(0), number_argument(m, call, 1));
}

static void repeat_pattern(Machine *m, const Invocation *call) {
    uint64_t size = number_argument(m, call, 2), width = (uint64_t)call->detail;
    for (uint64_t done = 0; done < size; done += width, machine_spend(m, 1))
        memory_copy(m, pointer_plus(call->cells[0], done), call->cells[1], MIN(width, size - done));
}

static void repeat_value(Machine *m, const Invocation *call) {
    const Type *type = argument_type(call, 1);
    for (uint64_t i = 0, count = number_argument(m, call, 2); i < count; i++, machine_spend(m, 1))
        memory_store(m, type, pointer_plus(call->cells[0], i * type->size), 1, argument_cells(call, 1));
}

/* Only the sign is certain. */
static void give_order(Machine *m, const Invocation *call, int difference) {
    uint64_t open = low_bits(call->step->type->bits - !(call->detail & ONLY_EQUALITY));
    give(m, call,
         difference ? (Cell){.bits = (uint64_t)difference, .open = open, .flags = CELL_NONZERO} : cell_of(0));
}

static void compare_memory(Machine *m, const Invocation *call) {
    uint64_t size = number_argument(m, call, 2);
    Cell all = cell_of(0);
    int difference = 0;
    for (size_t i = 0; size && i < 2; i++)
        memory_reach(m, call->cells[i], size, 1, ACCESS_READ);
    for (uint64_t i = 0; i < size && !difference; i++) {
        const Cell a = memory_read(m, pointer_plus(call->cells[0], i), 1),
                   b = memory_read(m, pointer_plus(call->cells[1], i), 1);
        all = cells_summary((Cell[]){all, a, b}, 3);
        difference = (int)a.bits - (int)b.bits;
    }
    if (all.open)
        give(m, call, cell_blurred((uint64_t)difference, UINT64_MAX, all.flags ? CELL_UNSURE : 0));
    else
        give_order(m, call, difference);
}

static uint64_t bound_of(Machine *m, const Invocation *call) {
    return call->detail & IS_BOUNDED ? number_argument(m, call, call->step->call->count - 1) : UINT64_MAX;
}

static void compare_texts(Machine *m, const Invocation *call) {
    int a = 1, b = 1;
    for (uint64_t i = 0, most = bound_of(m, call); i < most && a && a == b; i++) {
        a = text_byte(m, call->cells[0], i);
        b = text_byte(m, call->cells[1], i);
    }
    give_order(m, call, a - b);
}

static void measure(Machine *m, const Invocation *call) {
    give_number(m, call, text_length(m, call->cells[0], bound_of(m, call)));
}

static void copy_text(Machine *m, const Invocation *call) {
    uint64_t most = bound_of(m, call), length = text_length(m, call->cells[1], most);
    bool appends = call->detail & FROM_END;
    Cell to = pointer_plus(call->cells[0], appends ? text_length(m, call->cells[0], UINT64_MAX) : 0);
    if (to.object == call->cells[1].object &&
        MIN(to.bits - call->cells[1].bits, call->cells[1].bits - to.bits) < MIN(length + 1, most))
        UNDEFINED(m, "a copy between texts that overlap");
    memory_copy(m, to, call->cells[1], length);
    memory_fill(m, pointer_plus(to, length), cell_of(0),
                call->detail & IS_BOUNDED && !appends ? most - length : 1);
    give(m, call, call->detail & GIVES_END ? pointer_plus(to, length) : call->cells[0]);
}

static void find_byte(Machine *m, const Invocation *call) {
    uint8_t wanted = (uint8_t)number_argument(m, call, 1);
    Cell found = cell_of(0);
    for (uint64_t i = 0, most = bound_of(m, call); i < most; i++) {
        uint8_t byte = text_byte(m, call->cells[0], i);
        found = byte == wanted ? pointer_plus(call->cells[0], i) : found;
        if ((byte == wanted && !(call->detail & FROM_END)) || (!byte && !(call->detail & IS_BOUNDED)))
            break;
    }
    give(m, call, found);
}

static void find_text(Machine *m, const Invocation *call) {
    const char *wanted = g_string_assign(library_of(m)->text, text_read(m, call->cells[1], UINT64_MAX))->str;
    const char *text = text_read(m, call->cells[0], UINT64_MAX), *found = strstr(text, wanted);
    give(m, call, found ? pointer_plus(call->cells[0], (uint64_t)(found - text)) : cell_of(0));
}

static void span(Machine *m, const Invocation *call) {
    const char *set = text_read(m, call->cells[1], UINT64_MAX);
    uint64_t length = 0;
    uint8_t byte = 0;
    while ((byte = text_byte(m, call->cells[0], length)) &&
           !strchr(set, byte) == !!(call->detail & IS_NEGATED))
        length++;
    give(m, call,
         !(call->detail & GIVES_END) ? cell_of(length)
         : byte                      ? pointer_plus(call->cells[0], length)
                                     : cell_of(0));
}

static void note_end(Machine *m, const Invocation *call, uint64_t length) {
    if (call->step->call->count > 1 && machine_use(m, call->cells[1], "a write through"))
        memory_write_pointer(m, call->cells[1], pointer_plus(call->cells[0], length));
}

/* `detail` says whether it is signed. */
static void read_integer(Machine *m, const Invocation *call) {
    int base = call->step->call->count > 2 ? (int)signed_argument(m, call, 2) : 10;
    const char *text = text_read(m, call->cells[0], UINT64_MAX);
    char *end = (char *)text;
    unsigned bits = call->step->type->bits;
    errno = 0;
    uint64_t number = call->detail ? (uint64_t)strtoll(text, &end, base) : strtoull(text, &end, base);
    if (errno || (call->detail ? (uint64_t)sign_extend(number, bits) : number & low_bits(bits)) != number)
        UNSUPPORTED(m, "@%s of a number that does not fit", call->callee->name);
    note_end(m, call, (uint64_t)(end - text));
    give_number(m, call, number);
}

static void read_float(Machine *m, const Invocation *call) {
    const char *text = text_read(m, call->cells[0], UINT64_MAX);
    char *end = NULL;
    uint64_t words[2];
    const Type *type = call->step->type;
    ext_float_from_double(type->format == LLVMFloatTypeKind ? strtof(text, &end) : strtod(text, &end),
                          type->llvm, words);
    note_end(m, call, (uint64_t)(end - text));
    value_set_words(type, call->result, words, cell_of(0));
}

static void classify(Machine *m, const Invocation *call) {
    uint64_t character = number_argument(m, call, 0);
    bool holds = character <= INT8_MAX && (g_ascii_table[character] & call->detail ||
                                           (character == '\v' && call->detail == G_ASCII_SPACE));
    give(m, call, holds ? (Cell){.bits = 1, .open = UINT64_MAX, .flags = CELL_NONZERO} : cell_of(0));
}

static void change_case(Machine *m, const Invocation *call) {
    uint64_t character = number_argument(m, call, 0);
    give_number(m, call,
                character > INT8_MAX
                    ? character
                    : (uint64_t)(call->detail ? g_ascii_toupper : g_ascii_tolower)((char)character));
}

/* glibc's macros index these tables, from -128 on. Each function gives the address of a pointer to its own.
 */
static void locate_table(Machine *m, const Invocation *call) {
    enum { FIRST = -128, COUNT = 384 };
    Object *holder = library_object(m, call->detail);
    if (!holder->is_constant) {
        bool has_classes = call->detail == LIBRARY_CHARACTER_CLASSES;
        size_t width = has_classes ? sizeof(uint16_t) : sizeof(int32_t);
        Object *table = object_new(m, OBJECT_GIVEN, COUNT * width, width, m->pointer_bits);
        object_touch(m, table);
        for (int character = FIRST; character < FIRST + COUNT; character++) {
            uint16_t classes = (*__ctype_b_loc())[character];
            int other_case = (call->detail == LIBRARY_UPPER_CASES ? toupper : tolower)(character);
            memory_put(m, (Place){table, (size_t)(character - FIRST) * width}, width,
                       cell_of(!has_classes       ? (uint32_t)other_case
                               : m->is_big_endian ? GUINT16_SWAP_LE_BE(classes)
                                                  : classes));
        }
        memory_put(m, (Place){holder, 0}, m->pointer_bits / 8,
                   pointer_plus(object_pointer(table), -FIRST * width));
        holder->is_constant = table->is_constant = true;
    }
    give(m, call, object_pointer(holder));
}

const Builtin string_builtins[] = {{"llvm.memcpy", NULL, copy, 0},
                                   {"llvm.memcpy.inline", NULL, copy, 0},
                                   {"llvm.memmove", NULL, copy, MAY_OVERLAP},
                                   {"llvm.memset", NULL, fill, 0},
                                   {"llvm.memset.inline", NULL, fill, 0},
                                   {"llvm.experimental.memset.pattern", NULL, repeat_value, 0},
                                   {"memcpy", "pppi", copy, 0},
                                   {"mempcpy", "pppi", copy, GIVES_END},
                                   {"memmove", "pppi", copy, MAY_OVERLAP},
                                   {"memset", "ppii", fill, 0},
                                   {"bzero", "vpi", clear, 0},
                                   {"memset_pattern16", "vppi", repeat_pattern, 16},
                                   {"memcmp", "ippi", compare_memory, 0},
                                   {"bcmp", "ippi", compare_memory, ONLY_EQUALITY},
                                   {"strcmp", "ipp", compare_texts, 0},
                                   {"strncmp", "ippi", compare_texts, IS_BOUNDED},
                                   {"strlen", "ip", measure, 0},
                                   {"strnlen", "ipi", measure, IS_BOUNDED},
                                   {"strcpy", "ppp", copy_text, 0},
                                   {"stpcpy", "ppp", copy_text, GIVES_END},
                                   {"strncpy", "pppi", copy_text, IS_BOUNDED},
                                   {"strcat", "ppp", copy_text, FROM_END},
                                   {"strncat", "pppi", copy_text, FROM_END | IS_BOUNDED},
                                   {"memchr", "ppii", find_byte, IS_BOUNDED},
                                   {"memrchr", "ppii", find_byte, IS_BOUNDED | FROM_END},
                                   {"strchr", "ppi", find_byte, 0},
                                   {"strrchr", "ppi", find_byte, FROM_END},
                                   {"strstr", "ppp", find_text, 0},
                                   {"strspn", "ipp", span, 0},
                                   {"strcspn", "ipp", span, IS_NEGATED},
                                   {"strpbrk", "ppp", span, IS_NEGATED | GIVES_END},
                                   {"atoi", "ip", read_integer, true},
                                   {"atol", "ip", read_integer, true},
                                   {"atoll", "ip", read_integer, true},
                                   {"strtol", "ippi", read_integer, true},
                                   {"strtoll", "ippi", read_integer, true},
                                   {"strtoul", "ippi", read_integer, false},
                                   {"strtoull", "ippi", read_integer, false},
                                   {"atof", "fp", read_float, 0},
                                   {"strtod", "fpp", read_float, 0},
                                   {"strtof", "fpp", read_float, 0},
                                   {"isalpha", "ii", classify, G_ASCII_ALPHA},
                                   {"isdigit", "ii", classify, G_ASCII_DIGIT},
                                   {"isalnum", "ii", classify, G_ASCII_ALNUM},
                                   {"isspace", "ii", classify, G_ASCII_SPACE},
                                   {"isupper", "ii", classify, G_ASCII_UPPER},
                                   {"islower", "ii", classify, G_ASCII_LOWER},
                                   {"isprint", "ii", classify, G_ASCII_PRINT},
                                   {"ispunct", "ii", classify, G_ASCII_PUNCT},
                                   {"isxdigit", "ii", classify, G_ASCII_XDIGIT},
                                   {"__ctype_b_loc", "p", locate_table, LIBRARY_CHARACTER_CLASSES},
                                   {"__ctype_toupper_loc", "p", locate_table, LIBRARY_UPPER_CASES},
                                   {"__ctype_tolower_loc", "p", locate_table, LIBRARY_LOWER_CASES},
                                   {"toupper", "ii", change_case, true},
                                   {"tolower", "ii", change_case, false},
                                   {NULL, NULL, NULL, 0}};
