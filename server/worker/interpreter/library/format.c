#include "server/worker/interpreter/library/format.h"

#include "server/worker/interpreter/library/library.h"
#include "server/worker/interpreter/variadic.h"

enum { MOST_WIDTH = 1 << 16, INT_BITS = 32 };

typedef struct {
    Machine *machine;
    const Invocation *call;
    size_t next; /* the index of an argument */
    bool takes_list;
    Cell cursor, format;
    uint64_t at;
    GString *text;
    size_t certain;
} Printer;

typedef struct {
    char flags[8], length[3], letter;
    int width, precision;
} Conversion;

static char peek(const Printer *p) {
    return (char)text_byte(p->machine, p->format, p->at);
}

static void note_open(Printer *p, Cell value) {
    if (value.flags & (CELL_POISON | CELL_UNDEF))
        machine_check_open(p->machine, value, "printing");
    if (value.open)
        p->certain = MIN(p->certain, p->text->len);
}

/* `value` has room for two cells. Gives the type that was passed, which is of the same kind. */
static const Type *take(Printer *p, LLVMTypeRef wanted, Cell *value) {
    Machine *m = p->machine;
    const Type *type = machine_type(m, wanted);
    if (p->takes_list) {
        variadic_take(m, &p->cursor, type, value);
    } else {
        if (p->next == p->call->step->call->count)
            UNDEFINED(m, "a format asks for more arguments than @%s gets", p->call->callee->name);
        const Type *passed = argument_type(p->call, p->next);
        if (passed->kind != type->kind || passed->cells > 2 ||
            (type->kind == TYPE_INTEGER && passed->bits < type->bits))
            UNSUPPORTED(m, "an argument of @%s that does not fit its format", p->call->callee->name);
        cells_copy(value, argument_cells(p->call, p->next++), (type = passed)->cells);
    }
    note_open(p, cells_summary(value, type->cells));
    return type;
}

static LLVMContextRef context_of(const Printer *p) {
    return LLVMGetModuleContext(p->machine->module);
}

static uint64_t take_integer(Printer *p, unsigned bits) {
    Cell value[2] = {0};
    take(p, LLVMIntTypeInContext(context_of(p), MAX(bits, MIN(INT_BITS, p->machine->pointer_bits))), value);
    return value->bits & low_bits(bits);
}

static Cell take_pointer(Printer *p) {
    Cell value[2] = {0};
    take(p, LLVMPointerType(LLVMInt8TypeInContext(context_of(p)), 0), value);
    return *value;
}

static int read_count(Printer *p) {
    int64_t count = 0;
    if (peek(p) == '*') {
        p->at++;
        count = sign_extend(take_integer(p, INT_BITS), INT_BITS);
    }
    for (; g_ascii_isdigit(peek(p)) && count <= MOST_WIDTH; p->at++)
        count = count * 10 + (peek(p) - '0');
    if (count > MOST_WIDTH || count < -MOST_WIDTH)
        UNSUPPORTED(p->machine, "a width or precision of more than %d in a format", MOST_WIDTH);
    return (int)count;
}

static void read_letters(Printer *p, const char *allowed, char *letters, size_t size) {
    for (size_t i = 0; i < size - 1 && peek(p) && strchr(allowed, peek(p)); p->at++)
        letters[i++] = peek(p);
}

static Conversion read_conversion(Printer *p) {
    Conversion c = {.precision = -1};
    read_letters(p, "-+ #0", c.flags, sizeof c.flags);
    c.width = read_count(p);
    if (peek(p) == '.') {
        p->at++;
        c.precision = read_count(p);
    }
    read_letters(p, "hlLzjt", c.length, sizeof c.length);
    c.letter = peek(p);
    p->at++;
    return c;
}

static unsigned integer_bits(const Machine *m, const char *length) {
    bool has_short_long = strstr(LLVMGetTarget(m->module), "windows") || m->pointer_bits < CELL_BITS;
    return !*length                                     ? MIN(INT_BITS, m->pointer_bits)
           : *length == 'h'                             ? (length[1] ? 8 : 16)
           : *length == 'z' || *length == 't'           ? m->pointer_bits
           : g_str_equal(length, "l") && has_short_long ? INT_BITS
                                                        : CELL_BITS;
}

static long double take_float(Printer *p, const Conversion *c) {
    Cell value[2] = {0};
    bool is_long = *c->length == 'L';
    bool is_extended = is_long &&
                       (machine_targets(p->machine, "x86_64") || machine_targets(p->machine, "i686")) &&
                       !strstr(LLVMGetTarget(p->machine->module), "windows");
    if (is_long && !is_extended && p->takes_list)
        UNSUPPORTED(p->machine, "a long double in a va_list on this target");
    const Type *type =
        take(p, (is_extended ? LLVMX86FP80TypeInContext : LLVMDoubleTypeInContext)(context_of(p)), value);
    union {
        uint64_t words[2];
        long double number;
    } extended = {.words = {value[0].bits, value[1].bits}};
    if (type->format == LLVMX86_FP80TypeKind && is_long)
        return extended.number;
    if (type->format != LLVMDoubleTypeKind)
        UNSUPPORTED(p->machine, "printing this type of floating-point number");
    return ext_float_to_double(type->llvm, extended.words);
}

/* The format that the host gets is made of letters from fixed lists alone. */
static void print(Printer *p, const Conversion *c, const char *length, ...) {
    char format[32];
    g_snprintf(format, sizeof format, "%%%s*.*%s%c", c->flags, length, c->letter);
    va_list arguments;
    va_start(arguments, length);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    g_string_append_vprintf(p->text, format, arguments);
#pragma GCC diagnostic pop
    va_end(arguments);
}

static void print_character(Printer *p, Conversion c) {
    char character = (char)take_integer(p, 8);
    size_t start = p->text->len;
    c.letter = 's';
    print(p, &c, "", c.width, -1, "x");
    *strchr(p->text->str + start, 'x') = character; /* which may be NUL */
}

static void convert(Printer *p, Conversion c) {
    Machine *m = p->machine;
    unsigned bits = integer_bits(m, c.length);
    if (c.letter == '%') {
        g_string_append_c(p->text, '%');
    } else if (c.letter && strchr("diuoxX", c.letter)) {
        uint64_t number = take_integer(p, bits);
        print(p, &c, "ll", c.width, c.precision,
              strchr("di", c.letter) ? (long long)sign_extend(number, bits) : (long long)number);
    } else if (c.letter && strchr("fFeEgG", c.letter)) {
        print(p, &c, "L", c.width, c.precision, take_float(p, &c));
    } else if (c.letter && strchr("aA", c.letter) && *c.length != 'L') {
        print(p, &c, "", c.width, c.precision, (double)take_float(p, &c));
    } else if (c.letter == 'c' && !*c.length) {
        print_character(p, c);
    } else if (c.letter == 's' && !*c.length) {
        print(p, &c, "", c.width, -1,
              text_read(m, take_pointer(p), c.precision < 0 ? UINT64_MAX : (uint64_t)c.precision));
    } else if (c.letter == 'p') {
        Cell pointer = take_pointer(p);
        note_open(p, address_of_pointer(m, pointer, m->pointer_bits));
        print(p, &c, "", c.width, -1, (void *)pointer.bits);
    } else {
        UNSUPPORTED(m, "the conversion %%%s%c in a format", c.length,
                    g_ascii_isprint(c.letter) ? c.letter : '?');
    }
}

Formatted format_call(Machine *m, const Invocation *call, size_t index, bool takes_list) {
    Printer p = {.machine = m,
                 .call = call,
                 .next = index + 1,
                 .takes_list = takes_list,
                 .format = *argument_cells(call, index),
                 .text = g_string_truncate(library_of(m)->text, 0),
                 .certain = SIZE_MAX};
    if (takes_list)
        p.cursor = variadic_cursor_of_argument(m, *argument_cells(call, index + 1));
    for (char letter; (letter = peek(&p));) {
        p.at++;
        if (letter == '%')
            convert(&p, read_conversion(&p));
        else
            g_string_append_c(p.text, letter);
        if (p.text->len > MOST_OUTPUT)
            UNSUPPORTED(m, "more than %d MiB of output", MOST_OUTPUT >> 20);
    }
    machine_spend(m, p.text->len / 16);
    return (Formatted){p.text, p.certain};
}
