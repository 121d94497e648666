#include "server/worker/interpreter/library/streams.h"

#include "server/worker/interpreter/guards.h"
#include "server/worker/interpreter/library/format.h"
#include "server/worker/interpreter/library/library.h"

enum { TAKES_LIST = 1, TAKES_STREAM = 2, IS_BOUNDED = 4, IS_FORTIFIED = 8 };

bool streams_fill_variable(Machine *m, Object *variable) {
    static const char *const names[][2] = {
        {"@stdout", "@__stdoutp"}, {"@stderr", "@__stderrp"}, {"@stdin", "@__stdinp"}};
    for (int i = 0; i < STREAM_COUNT && variable->size == m->pointer_bits / 8; i++)
        if (!g_strcmp0(variable->name, names[i][0]) || !g_strcmp0(variable->name, names[i][1])) {
            memory_put(m, (Place){variable, 0}, variable->size, object_pointer(library_object(m, i)));
            return true;
        }
    return false;
}

static int stream_of(Machine *m, const Invocation *call, size_t index) {
    if (!(call->detail & TAKES_STREAM))
        return STREAM_OUT;
    Cell file = *argument_cells(call, index);
    machine_use(m, file, "output to");
    for (int stream = STREAM_OUT; stream <= STREAM_ERROR; stream++)
        if (file.object == library_object(m, stream)->id)
            return stream;
    UNSUPPORTED(m, "output to another stream than stdout and stderr");
}

/* `certain` is how many of the bytes are the same in every run. */
static void emit(Machine *m, int stream, const char *bytes, size_t size, size_t certain) {
    GString *output = m->output[stream];
    guards_check_outside_effect(m);
    if (output->len + size > MOST_OUTPUT)
        UNSUPPORTED(m, "more than %d MiB of output", MOST_OUTPUT >> 20);
    if (certain <= size && !m->run.certain_output[stream])
        m->run.certain_output[stream] = output->len + certain + 1;
    g_string_append_len(output, bytes, (gssize)size);
}

static void emit_cell(Machine *m, int stream, Cell byte) {
    if (byte.flags & CELL_POISON)
        UNDEFINED(m, "printing poison");
    emit(m, stream, &(char){(char)byte.bits}, 1, byte.open & 0xff ? 0 : SIZE_MAX);
}

static Cell length_of(Formatted formatted) {
    return cell_chosen(formatted.text->len, formatted.certain == SIZE_MAX ? 0 : INT32_MAX);
}

static void print_formatted(Machine *m, const Invocation *call) {
    int stream = stream_of(m, call, 0);
    Formatted formatted =
        format_call(m, call, !!(call->detail & TAKES_STREAM) + !!(call->detail & IS_FORTIFIED),
                    call->detail & TAKES_LIST);
    emit(m, stream, formatted.text->str, formatted.text->len, formatted.certain);
    give(m, call, length_of(formatted));
}

static void print_to_memory(Machine *m, const Invocation *call) {
    bool is_bounded = call->detail & IS_BOUNDED;
    uint64_t room = is_bounded ? number_argument(m, call, 1) : UINT64_MAX;
    Formatted formatted = format_call(m, call, 1 + is_bounded, call->detail & TAKES_LIST);
    if (formatted.certain != SIZE_MAX)
        machine_doubt(m, "a text that is made from an address or an inexact number");
    if (room)
        text_write(m, *call->cells, formatted.text->str, MIN(formatted.text->len, room - 1));
    give(m, call, length_of(formatted));
}

static void put_text(Machine *m, const Invocation *call) {
    const char *text = text_read(m, *call->cells, UINT64_MAX);
    emit(m, stream_of(m, call, 1), text, strlen(text), SIZE_MAX);
    if (!call->detail)
        emit(m, STREAM_OUT, "\n", 1, SIZE_MAX);
    give(m, call, cell_chosen(1, low_bits(call->step->type->bits - 1)));
}

static void put_character(Machine *m, const Invocation *call) {
    Cell character = *call->cells;
    emit_cell(m, stream_of(m, call, 1), character);
    give(m, call, cell_blurred(character.bits & 0xff, character.open & 0xff, character.flags));
}

static void emit_memory(Machine *m, int stream, Cell bytes, uint64_t size) {
    for (uint64_t i = 0; i < size; i++)
        emit_cell(m, stream, memory_read(m, pointer_plus(bytes, i), 1));
}

static void write_items(Machine *m, const Invocation *call) {
    uint64_t size = number_argument(m, call, 1), count = number_argument(m, call, 2);
    emit_memory(m, stream_of(m, call, 3), *call->cells, size * count);
    give_number(m, call, size ? count : 0);
}

static void write_to_descriptor(Machine *m, const Invocation *call) {
    uint64_t descriptor = number_argument(m, call, 0), size = number_argument(m, call, 2);
    if (descriptor != 1 && descriptor != 2)
        UNSUPPORTED(m, "output to another descriptor than 1 and 2");
    emit_memory(m, descriptor == 1 ? STREAM_OUT : STREAM_ERROR, *argument_cells(call, 1), size);
    give_number(m, call, size);
}

const Builtin stream_builtins[] = {{"printf", "ip.", print_formatted, 0},
                                   {"fprintf", "ipp.", print_formatted, TAKES_STREAM},
                                   {"vprintf", "ipp", print_formatted, TAKES_LIST},
                                   {"vfprintf", "ippp", print_formatted, TAKES_STREAM | TAKES_LIST},
                                   {"__printf_chk", "iip.", print_formatted, IS_FORTIFIED},
                                   {"__fprintf_chk", "ipip.", print_formatted, TAKES_STREAM | IS_FORTIFIED},
                                   {"sprintf", "ipp.", print_to_memory, 0},
                                   {"snprintf", "ipip.", print_to_memory, IS_BOUNDED},
                                   {"vsprintf", "ippp", print_to_memory, TAKES_LIST},
                                   {"vsnprintf", "ipipp", print_to_memory, IS_BOUNDED | TAKES_LIST},
                                   {"puts", "ip", put_text, 0},
                                   {"fputs", "ipp", put_text, TAKES_STREAM},
                                   {"putchar", "ii", put_character, 0},
                                   {"fputc", "iip", put_character, TAKES_STREAM},
                                   {"putc", "iip", put_character, TAKES_STREAM},
                                   {"fwrite", "ipiip", write_items, TAKES_STREAM},
                                   {"write", "iipi", write_to_descriptor, 0},
                                   {"fflush", "ip", give_detail, 0},
                                   {"setvbuf", "ippii", give_detail, 0},
                                   {"setbuf", "vpp", do_nothing, 0},
                                   {"getchar", "i", give_detail, -1},
                                   {NULL, NULL, NULL, 0}};
