#include "server/worker/native/loaded_code.h"

#include "passes/ir.h"
#include "server/worker/native/arena.h"
#include "server/worker/native/host_library.h"
#include "server/worker/native/runner.h"
#include "server/worker/native/thunks.h"

/* A name that begins with this byte is in the object without it. */
#define UNMANGLED "\1"

static void note_error(LLVMDiagnosticInfoRef diagnostic, void *failed) {
    *(bool *)failed |= LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError;
}

/* Disposes of the module. Empty if it does not compile, which is no fault of the request. */
static ExtBytes object_of(LoadedCode *loaded, LLVMModuleRef module) {
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMDiagnosticHandler handler = LLVMContextGetDiagnosticHandler(context);
    void *handler_state = LLVMContextGetDiagnosticContext(context);
    bool has_errors = false;
    LLVMContextSetDiagnosticHandler(context, note_error, &has_errors);
    char *fault = NULL;
    LLVMMemoryBufferRef object = NULL;
    has_errors |=
        LLVMTargetMachineEmitToMemoryBuffer(loaded->machine, module, LLVMObjectFile, &fault, &object);
    LLVMContextSetDiagnosticHandler(context, handler, handler_state);
    LLVMDisposeMessage(fault);
    LLVMDisposeModule(module);
    g_ptr_array_add(loaded->objects, object);
    return has_errors ? (ExtBytes){"", 0} : (ExtBytes){LLVMGetBufferStart(object), LLVMGetBufferSize(object)};
}

static uint64_t lacking(LoadedCode *loaded, const char *name) {
    g_ptr_array_add(loaded->lacking, g_strdup(name));
    return image_jump_with((uintptr_t)runner_lack_symbol, loaded->lacking->len - 1);
}

static uint64_t from_host(void *loaded, const char *name, bool is_thread_local) {
    uint64_t function = host_library_function(name);
    return is_thread_local ? 0 : function ? image_jump_to(function) : lacking(loaded, name);
}

static Image *link_thunks(LoadedCode *loaded, LLVMModuleRef thunks) {
    ExtBytes object = object_of(loaded, thunks);
    g_autofree char *fault = NULL;
    return image_is_possible(object) ? image_link(object, from_host, loaded, &fault) : NULL;
}

static bool is_builtin(Machine *m, LLVMValueRef function) {
    return m->find_builtin(m, &(Function){.llvm = function, .name = ir_name(function)});
}

static char *stub_name(unsigned number) {
    return g_strdup_printf("stub%u", number);
}

static void link_stubs(LoadedCode *loaded, Machine *m) {
    LLVMModuleRef thunks = thunks_new(m->module);
    FOR_EACH_FUNCTION (function, m->module) {
        if (!LLVMIsDeclaration(function) || !LLVMGetFirstUse(function) || LLVMGetIntrinsicID(function) ||
            is_builtin(m, function) || !thunks_suit(function))
            continue;
        g_autofree char *name = stub_name(loaded->stubs->len);
        thunks_add_stub(thunks, name, function, loaded->stubs->len);
        g_ptr_array_add(loaded->stubs, function);
    }
    loaded->stub_image = link_thunks(loaded, thunks);
}

typedef struct {
    LoadedCode *loaded;
    Machine *machine;
} Loading;

static uint64_t function_for(const Loading *loading, LLVMValueRef function, const char *symbol) {
    LoadedCode *loaded = loading->loaded;
    guint number;
    if (loaded->stub_image && g_ptr_array_find(loaded->stubs, function, &number)) {
        g_autofree char *name = stub_name(number);
        return image_symbol(loaded->stub_image, name);
    }
    return LLVMIsDeclaration(function) && is_builtin(loading->machine, function)
               ? from_host(loaded, symbol, false)
               : lacking(loaded, symbol);
}

static uint64_t variable_for(const Loading *loading, LLVMValueRef variable) {
    const Object *object = g_hash_table_lookup(loading->machine->globals, variable);
    if (!object || !LLVMIsDeclaration(variable))
        return 0;
    uint64_t stream = host_library_stream(ir_name(variable));
    uint8_t *place = arena_take(object->is_per_thread ? ZONE_THREAD : ZONE_LOW, object->size + sizeof stream,
                                object->align);
    return place ? (uintptr_t)memcpy(place, &stream, sizeof stream) : 0;
}

static uint64_t resolve(void *user, const char *symbol, bool is_thread_local) {
    const Loading *loading = user;
    g_autofree char *unmangled = g_strconcat(UNMANGLED, symbol, NULL);
    const char *const names[] = {symbol, unmangled};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        LLVMValueRef function = LLVMGetNamedFunction(loading->machine->module, names[i]);
        LLVMValueRef variable = LLVMGetNamedGlobal(loading->machine->module, names[i]);
        if (!function && !variable)
            continue;
        uint64_t address =
            function ? function_for(loading, function, symbol) : variable_for(loading, variable);
        g_hash_table_insert(loading->loaded->stand_ins, function ? function : variable, (void *)address);
        return address;
    }
    return from_host(loading->loaded, symbol, is_thread_local);
}

/* LLVM's own assembler reads it, as all that a module holds. */
static ExtBytes assembled(LoadedCode *loaded, LLVMModuleRef subject, ExtBytes text) {
    LLVMModuleRef holder = thunks_new(subject);
    LLVMSetModuleInlineAsm2(holder, text.bytes, text.size);
    return object_of(loaded, holder);
}

LoadedCode *loaded_code_new(Machine *m, const MachineCode *code, char **fault) {
    LoadedCode *loaded = g_new(LoadedCode, 1);
    *loaded =
        (LoadedCode){.machine = code->machine,
                     .stubs = g_ptr_array_new(),
                     .lacking = g_ptr_array_new_with_free_func(g_free),
                     .stand_ins = g_hash_table_new(NULL, NULL),
                     .callers = g_hash_table_new(NULL, NULL),
                     .objects = g_ptr_array_new_with_free_func((GDestroyNotify)LLVMDisposeMemoryBuffer)};
    ExtBytes object = code->is_assembly ? assembled(loaded, m->module, code->bytes) : code->bytes;
    if (image_is_possible(object)) {
        link_stubs(loaded, m);
        loaded->image = image_link(object, resolve, &(Loading){loaded, m}, fault);
    } else {
        *fault = g_strdup(object.size ? "it is no 64-bit ELF object" : "it does not assemble");
    }
    if (!loaded->image)
        g_clear_pointer(&loaded, loaded_code_free);
    return loaded;
}

void loaded_code_free(LoadedCode *loaded) {
    g_clear_pointer(&loaded->image, image_free);
    g_clear_pointer(&loaded->stub_image, image_free);
    g_ptr_array_unref(loaded->stubs);
    g_ptr_array_unref(loaded->lacking);
    g_hash_table_unref(loaded->stand_ins);
    g_hash_table_unref(loaded->callers);
    g_ptr_array_unref(loaded->objects);
    g_free(loaded);
}

uint64_t loaded_code_address(const LoadedCode *loaded, LLVMValueRef global) {
    uint64_t stand_in = (uintptr_t)g_hash_table_lookup(loaded->stand_ins, global);
    const char *name = ir_name(global);
    return stand_in || !*name ? stand_in : image_symbol(loaded->image, name + (*name == *UNMANGLED));
}

uint64_t loaded_code_caller(LoadedCode *loaded, LLVMValueRef function) {
    if (!g_hash_table_contains(loaded->callers, function) && thunks_suit(function)) {
        LLVMModuleRef thunks = thunks_new(LLVMGetGlobalParent(function));
        thunks_add_caller(thunks, "caller", function);
        Image *image = link_thunks(loaded, thunks);
        g_hash_table_insert(loaded->callers, function, (void *)(image ? image_symbol(image, "caller") : 0));
        g_clear_pointer(&image, image_free);
    }
    return (uintptr_t)g_hash_table_lookup(loaded->callers, function);
}
