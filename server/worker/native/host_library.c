#include "server/worker/native/host_library.h"

#include "passes/llvm_features.h"
#include "server/worker/interpreter/library/library.h"
#include "server/worker/native/arena.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>

typedef void AnyFunction(void);

typedef struct {
    void (*function)(void *);
    void *argument;
} Handler;

static void *maths, *helpers;
static FILE *streams[PRINTED_STREAMS];
static GArray *handlers;
static void (*end_run)(int status);

static ssize_t print(void *stream, const char *bytes, size_t size) {
    Printed *printed = stream;
    if (printed->size < MOST_PRINTED)
        memcpy(printed->bytes + printed->size, bytes, MIN(size, MOST_PRINTED - printed->size));
    printed->size += size;
    return (ssize_t)size;
}

void host_library_load(void (*end)(int status)) {
    end_run = end;
    maths = dlopen(LIBM_SO, RTLD_NOW);
    helpers = dlopen(LIBGCC_S_SO, RTLD_NOW);
    handlers = g_array_new(false, false, sizeof(Handler));
    for (size_t i = 0; arena_is_usable() && i < PRINTED_STREAMS; i++)
        streams[i] = fopencookie(&arena_exchange()->printed[i], "w", (cookie_io_functions_t){.write = print});
}

bool host_library_take_streams(void) {
    for (size_t i = 0; i < PRINTED_STREAMS; i++)
        if (!streams[i] || setvbuf(streams[i], NULL, _IONBF, 0))
            return false;
    stdout = streams[STREAM_OUT];
    stderr = streams[STREAM_ERROR];
    return true;
}

uint64_t host_library_stream(const char *variable) {
    return (uintptr_t)(g_str_equal(variable, "stdout")   ? streams[STREAM_OUT]
                       : g_str_equal(variable, "stderr") ? streams[STREAM_ERROR]
                       : g_str_equal(variable, "stdin")  ? stdin
                                                         : NULL);
}

void host_library_start_run(void) {
    g_array_set_size(handlers, 0);
    errno = 0;
}

static int add_handler(void (*function)(void *), void *argument) {
    g_array_append_vals(handlers, &(Handler){function, argument}, 1);
    return 0;
}

int host_library_at_exit(void (*handler)(void)) {
    return add_handler((void (*)(void *))handler, NULL);
}

static noreturn void exit_at_once(int status) {
    end_run(status);
    g_assert_not_reached();
}

void host_library_exit(int status) {
    while (handlers->len) {
        Handler last = g_array_index(handlers, Handler, handlers->len - 1);
        g_array_set_size(handlers, handlers->len - 1);
        last.function(last.argument);
    }
    exit_at_once(status);
}

static void end_as_aborted(void) {
    exit_at_once(SIGNAL_STATUS + SIGABRT);
}

static ssize_t write_to(int descriptor, const char *bytes, size_t size) {
    return print(&arena_exchange()->printed[descriptor == 1 ? STREAM_OUT : STREAM_ERROR], bytes, size);
}

static long give_zero(void) {
    return 0;
}

static int give_end_of_file(void) {
    return EOF;
}

static void *new_aligned(size_t size, size_t align) {
    return memalign(align, size);
}

static int guard_is_open(const char *guard) {
    return !*guard;
}

static void close_guard(char *guard) {
    *guard = 1;
}

/* image.c has put the variable's address there. */
static void *thread_variable(void *const *entry) {
    return *entry;
}

static AnyFunction *replacement_of(const char *name) {
    static const struct {
        const char *names;
        AnyFunction *function;
    } replacements[] = {
        {"exit", (AnyFunction *)host_library_exit},
        {"_[eE]xit", (AnyFunction *)exit_at_once},
        {"abort|__assert_fail|_ZSt9terminatev|__cxa_pure_virtual", end_as_aborted},
        {"atexit", (AnyFunction *)host_library_at_exit},
        {"__cxa_atexit", (AnyFunction *)add_handler},
        {"write", (AnyFunction *)write_to},
        {"getenv|fflush|setv?buf|sched_yield|(u|nano)?sleep|__cxa_guard_abort", (AnyFunction *)give_zero},
        {"getchar", (AnyFunction *)give_end_of_file},
        {"_Zn[wa]m(RKSt9nothrow_t)?", (AnyFunction *)malloc},
        {"_Zn[wa]mSt11align_val_t", (AnyFunction *)new_aligned},
        {"_Zd[la]Pvm?(St11align_val_t)?", (AnyFunction *)free},
        {"__cxa_guard_acquire", (AnyFunction *)guard_is_open},
        {"__cxa_guard_release", (AnyFunction *)close_guard},
        {"__tls_get_addr", (AnyFunction *)thread_variable}};
    for (size_t i = 0; i < G_N_ELEMENTS(replacements); i++) {
        g_autofree char *pattern = g_strdup_printf("^(%s)\\z", replacements[i].names);
        if (g_regex_match_simple(pattern, name, G_REGEX_RAW, 0))
            return replacements[i].function;
    }
    return NULL;
}

/* Not threads, exceptions or rand, which the interpreter has in a way of its own. */
static bool is_alike_in_interpreter(const char *name) {
    static const Builtin *const tables[] = {heap_builtins, string_builtins, stream_builtins};
    static const char *const others[] = {
        "abs", "labs", "llabs", "qsort", "bsearch", "__errno_location", "__stack_chk_fail", NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const Builtin *builtin = tables[i]; builtin->name; builtin++)
            if (g_str_equal(builtin->name, name))
                return true;
    return g_strv_contains(others, name);
}

bool host_library_is_helper(const char *name) {
    return g_regex_match_simple(
        "^(__[a-z]+[qhsdtxb][ifc][234]?|__(atomic|sync)_\\w+|__gnu_\\w+_ieee|sincos[fl]?)$", name,
        G_REGEX_RAW, 0);
}

/* dlsym alone would also search the libraries that this one needs. */
static void *defined_by(void *library, const char *name) {
    void *address = library ? dlsym(library, name) : NULL, *own = NULL, *owner = NULL;
    bool is_known = address && dlinfo(library, RTLD_DI_LINKMAP, (void *)&own) == 0 &&
                    dladdr1(address, &(Dl_info){0}, &owner, RTLD_DL_LINKMAP);
    return is_known && own == owner ? address : NULL;
}

uint64_t host_library_function(const char *name) {
    AnyFunction *replacement = replacement_of(name);
    if (replacement)
        return (uintptr_t)replacement;
    if (is_alike_in_interpreter(name))
        return (uintptr_t)dlsym(RTLD_DEFAULT, name);
    void *address = defined_by(maths, name);
    if (!address && host_library_is_helper(name) && (X86_PASSES_HALF_AS_FLOAT || !strstr(name, "hf")))
        address = defined_by(helpers, name);
    return (uintptr_t)address;
}
