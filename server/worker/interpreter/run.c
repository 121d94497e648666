#include "server/worker/interpreter/run.h"

#include "passes/ir.h"
#include "server/worker/interpreter/entry.h"
#include "server/worker/interpreter/notation.h"
#include "server/worker/interpreter/objects.h"

enum { MOST_SHOWN_FRAMES = 64 };

static void fill_with_zeros(G_GNUC_UNUSED Machine *m, Object *object) {
    memset(object->states, BYTE_DEFINED, object->size);
}

static Object *make_buffer(Machine *m, unsigned number, unsigned pointer_bits, void *made) {
    Object *object = g_hash_table_lookup(made, GUINT_TO_POINTER(number));
    if (!object) {
        object = object_new(m, OBJECT_GIVEN, BUFFER_BYTES, BUFFER_ALIGN, pointer_bits);
        object->name = g_strdup_printf("buffer%u", number);
        object->fill = fill_with_zeros;
        g_hash_table_insert(made, GUINT_TO_POINTER(number), object);
    }
    return object;
}

static void tell_source(json_t *report, const Frame *frame) {
    LLVMValueRef instruction = frame->step->source;
    unsigned line = LLVMGetDebugLocLine(instruction), length = 0;
    const char *file = line ? LLVMGetDebugLocFilename(instruction, &length) : NULL;
    json_object_set_new(report, "function", json_text(frame->function->name));
    if (!length)
        return;
    json_object_set_new(report, "file", json_text_sized(file, length));
    json_object_set_new(report, "line", json_integer(line));
}

static void tell_fault(json_t *report, const Machine *m) {
    const GArray *frames = m->thread->frames;
    json_t *stack = json_array();
    for (guint i = 0; i < MIN(frames->len, MOST_SHOWN_FRAMES); i++) {
        json_t *frame = json_object();
        tell_source(frame, &g_array_index(frames, Frame, frames->len - 1 - i));
        json_array_append_new(stack, frame);
    }
    tell_source(report, thread_frame(m->thread));
    char *instruction = LLVMPrintValueToString(machine_place(m));
    json_set_text(report, "instruction", g_strchug(instruction));
    LLVMDisposeMessage(instruction);
    json_object_set_new(report, "stack", stack);
    if (m->threads->len > 1)
        json_object_set_new(report, "thread", json_integer(m->thread->number));
}

static const char *dependence_of(Machine *m, const Cell *result, size_t cells) {
    const Run *run = &m->run;
    bool is_open = run->certain_output[0] || run->exit_status.open & UINT8_MAX;
    for (size_t i = 0; result && i < cells; i++)
        is_open |= result[i].open && !(result[i].flags & (CELL_POISON | CELL_UNDEF));
    return run_doubt(run) ? run_doubt(run)
           : is_open      ? "an address, a frozen value, a NaN or an inexact floating-point result"
                          : NULL;
}

static json_t *report_of(Machine *m, LLVMValueRef function, const WrittenArguments *arguments) {
    static const char *const outcomes[] = {"finished", "undefined_behaviour", "deadlock", "step_limit",
                                           "unsupported"};
    const Run *run = &m->run;
    json_t *report = json_pack("{ss so so sI}", "outcome", outcomes[run->outcome], "stdout",
                               json_text_sized(m->output[0]->str, m->output[0]->len), "stderr",
                               json_text_sized(m->output[1]->str, m->output[1]->len), "steps",
                               (json_int_t)MIN(run->steps, m->most_steps));
    if (!g_utf8_validate_len(m->output[0]->str, m->output[0]->len, NULL))
        json_object_set_new(report, "stdout_base64", json_base64(m->output[0]->str, m->output[0]->len));
    const Cell *result = machine_result(m);
    const Type *type = result ? machine_function(m, function)->result_type : NULL;
    if (run->has_exited)
        json_object_set_new(report, "exit_status",
                            json_integer((json_int_t)(run->exit_status.bits & UINT8_MAX)));
    if (result) {
        g_autoptr(GString) value = g_string_new(NULL);
        notation_append(m, value, type, result);
        json_set_text(report, "value", value->str);
    }
    json_set_text(report, "message", run->message);
    json_set_text(report, "depends_on", dependence_of(m, result, type ? type->cells : 0));
    if (machine_place(m) && run->message)
        tell_fault(report, m);
    for (guint i = 0; arguments->typed && i < arguments->typed->len; i++) {
        g_autofree char *text = notation_of_buffer(m, &g_array_index(arguments->typed, TypedBuffer, i));
        if (!i)
            json_object_set_new(report, "memory", json_array());
        json_array_append_new(json_object_get(report, "memory"), json_text(text));
    }
    return report;
}

LLVMValueRef run_find_function(LLVMModuleRef module, const char *name, char **complaint) {
    LLVMValueRef function = LLVMGetNamedFunction(module, name ? name : "main");
    if (!function && name && *name == '@')
        function = LLVMGetNamedFunction(module, name + 1);
    if (function && !LLVMIsDeclaration(function))
        return function;
    *complaint = name ? g_strdup_printf("the module defines no function '%s'", name)
                      : g_strdup("the module defines no main, so the function to call must be named");
    return NULL;
}

json_t *run_module(LLVMModuleRef module, const RunOptions *options, LLVMValueRef *place, char **complaint) {
    LLVMValueRef function = run_find_function(module, options->function, complaint);
    if (!function)
        return NULL;
    g_autoptr(Machine) m = machine_new(module, NULL);
    g_autoptr(GHashTable) buffers = g_hash_table_new(NULL, NULL);
    WrittenArguments arguments = {.text = options->arguments, .make_buffer = make_buffer, .user = buffers};
    machine_run(m, function, notation_read_arguments, &arguments,
                options->most_steps ? options->most_steps : DEFAULT_MOST_STEPS);
    *complaint = g_steal_pointer(&arguments.complaint);
    *place = m->run.message ? machine_place(m) : NULL;
    json_t *report = *complaint ? NULL : report_of(m, function, &arguments);
    written_arguments_clear(&arguments);
    return report;
}
