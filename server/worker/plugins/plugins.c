#include "server/worker/plugins/plugins.h"

#include "passes/llvm_features.h"
#include "server/worker/process/files.h"
#include "server/worker/process/sandbox.h"
#include "server/worker/process/symbols.h"
#include "server/worker/report/events.h"
#include "server/worker/report/failure.h"

#include <dlfcn.h>
#include <link.h>

#define REBUILD "build it with this LLVM's llvm-config --cxxflags, or choose the LLVM that it was built for"

static Plugin plugins[MOST_LOADED_LIBRARIES + 1];
static struct link_map *libraries[MOST_LOADED_LIBRARIES];
static size_t library_count;
static const char *busy_with; /* the file whose code is being loaded or registered */

static Problem *bad_plugin(const char *file, const char *hint, const char *complaint) {
    return problem_with_hint(problem_in_field("bad_plugin", "plugins", "%s %s", file, complaint),
                             g_strdup(hint));
}

static Problem *blame_plugin(FailureKind kind, const char *message) {
    if (kind == FAILURE_MEMORY)
        return NULL;
    if (message && strstr(message, "registered CommandLine options"))
        return bad_plugin(busy_with,
                          "do not link LLVM's static libraries into a plugin, and give its options new names",
                          "declares an option that exists already");
    return bad_plugin(busy_with, "a plugin for another LLVM fails in this way; " REBUILD,
                      g_strdup_printf("failed as it was being set up for LLVM %d%s%s", LLVM_VERSION_MAJOR,
                                      message ? ": " : "", message ? message : ""));
}

static void check_format(const char *file, ExtBytes content) {
    const ElfW(Ehdr) *header = (const void *)content.bytes;
    if (content.size < sizeof *header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_type != ET_DYN)
        events_refuse(bad_plugin(file, "a plugin is built for Linux, with -fPIC -shared",
                                 "is no plugin, as it is not an ELF shared library"));
    if (header->e_shoff + (uint64_t)header->e_shnum * sizeof(ElfW(Shdr)) > content.size)
        events_refuse(bad_plugin(file, NULL, "has been cut short"));
    if (header->e_machine != EM_X86_64)
        events_refuse(bad_plugin(file, NULL, "is for another processor than this server's x86-64"));
}

/* Nothing in a plugin must say which LLVM it is for. But the library that it is linked to does, and so do the
 * paths of Debian's or `make toolchain`'s headers in its assertions and debug info. */
static void check_llvm_version(const char *file, ExtBytes content) {
    static const char *const marks[] = {"libLLVM.so.", "libLLVM-", "/usr/lib/llvm-", "/usr/include/llvm-",
                                        "/toolchains/"};
    const char *end = content.bytes + content.size;
    guint64 other = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        for (const char *at = content.bytes;
             (at = memmem(at, (size_t)(end - at), marks[i], strlen(marks[i])));) {
            char *rest = NULL;
            at += strlen(marks[i]);
            guint64 version = g_ascii_strtoull(at, &rest, 10);
            bool is_telling = version > 1 && (*marks[i] != '/' || g_str_has_prefix(rest, "/include/llvm") ||
                                              g_str_has_prefix(rest, "/llvm/"));
            if (is_telling && IS_THIS_LLVM(version))
                return;
            other = is_telling ? version : other;
        }
    if (other)
        events_refuse(bad_plugin(
            file, REBUILD,
            g_strdup_printf("was built for LLVM %d, not for LLVM %d", (int)other, LLVM_VERSION_MAJOR)));
}

static bool is_of_llvm(const char *symbol) {
    return g_regex_match_simple("^(_Z[A-Z]*4llvm|LLVM)", symbol, G_REGEX_RAW, 0);
}

/* A release build declares dump() and need not define it. Any other gap tells of another LLVM. */
static bool is_missing_from_llvm(const char *symbol) {
    return is_of_llvm(symbol) && !strstr(symbol, "4dumpE") && !dlsym(RTLD_DEFAULT, symbol);
}

static Problem *explain_symbol(const char *file, const char *mangled) {
    g_autofree char *symbol = g_strndup(mangled, strcspn(mangled, ","));
    g_autofree char *demangled = symbols_demangle(symbol);
    const char *hint = strstr(symbol, "ABIBreakingChecks")
                           ? "it was built for an LLVM whose assertions differ; " REBUILD
                       : g_str_has_prefix(symbol, "_ZTIN4llvm")
                           ? "this LLVM has no RTTI for that class; build with -fno-rtti"
                       : is_missing_from_llvm(symbol) ? "it is probably for another LLVM; " REBUILD
                       : is_of_llvm(symbol) ? "only a build with assertions has dump(); use print(errs())"
                                            : MISSING_SYMBOL_HINT;
    return bad_plugin(file, hint,
                      is_of_llvm(symbol) ? g_strdup_printf("needs the symbol %s, which LLVM %d lacks",
                                                           demangled ? demangled : symbol, LLVM_VERSION_MAJOR)
                                         : g_strdup_printf("needs the symbol %s, which nothing defines",
                                                           demangled ? demangled : symbol));
}

static Problem *explain_load_error(const char *file, const char *path, const char *error) {
    const char *symbol = strstr(error, MISSING_SYMBOL_MARK),
               *library_end = strstr(error, ": cannot open shared object");
    if (symbol)
        return explain_symbol(file, symbol + strlen(MISSING_SYMBOL_MARK));
    if (library_end)
        return bad_plugin(file, "send the library in files, as irmill's --file does",
                          g_strdup_printf("needs the library %.*s, which a job does not have",
                                          (int)(library_end - error), error));
    error += g_str_has_prefix(error, path) ? strlen(path) + strlen(": ") : 0;
    return bad_plugin(file, NULL, g_strconcat("cannot be loaded: ", error, NULL));
}

/* The loader would search for some names, and expand others. */
static char *path_for_loader(const NamedFile *file) {
    char *path = g_strconcat(PLUGIN_FOLDER, file->digest.hex, NULL);
    files_add_name(path, file->name);
    return path;
}

/* opt binds a function at its first call, and so takes a plugin that never calls the missing one. Binding all
 * at once comes first, since that shows a plugin for another LLVM before any of its code has run. */
static void *open_library(const Request *request, const char *name, const char *path) {
    void *handle = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    if (handle)
        return handle;
    g_autofree char *error = g_strdup(dlerror());
    const Problem *gap = explain_load_error(name, path, error);
    if (!strstr(error, MISSING_SYMBOL_MARK))
        events_refuse(gap);
    const char *foreign = symbols_find_import(files_content(name).bytes, is_missing_from_llvm);
    if (foreign)
        events_refuse(explain_symbol(name, foreign));
    if (!(handle = dlopen(path, RTLD_LAZY | RTLD_GLOBAL)))
        events_refuse(explain_load_error(name, path, dlerror()));
    if (!request->drop_in)
        events_diagnose(&(ExtDiagnostic){.severity = LLVMDSWarning, .message = gap->message}, gap->hint);
    return handle;
}

static const char *load_library(const Request *request, const char *name) {
    ExtBytes content = files_content(name);
    const char *path = path_for_loader(file_set_find(&request->files, name));
    busy_with = name;
    check_format(name, content);
    check_llvm_version(name, content);
    struct link_map *library = NULL;
    dlinfo(open_library(request, name, path), RTLD_DI_LINKMAP, (void *)&library);
    for (size_t i = 0; i < library_count; i++)
        if (libraries[i] == library)
            return path;
    libraries[library_count++] = library;
    symbols_add_plugin(basename(name), content.bytes, library->l_addr);
    return path;
}

static Plugin load_plugin(const Request *request, const char *name) {
    const char *fault = NULL;
    const char *path = load_library(request, name);
    ExtPlugin *plugin = ext_plugin_add(path, &fault);
    if (fault && strstr(fault, "entry point not found"))
        events_refuse(bad_plugin(name, "a library of legacy passes belongs in load",
                                 "is no pass plugin, as it has no llvmGetPassPluginInfo"));
    if (fault && strstr(fault, "API version"))
        events_refuse(bad_plugin(
            name, REBUILD,
            g_strdup_printf("has the plugin interface of another LLVM than %d", LLVM_VERSION_MAJOR)));
    if (fault)
        events_refuse(bad_plugin(name, NULL, "is no pass plugin, as it registers nothing"));
    return (Plugin){name, path, plugin};
}

/* Puts the shared libraries among the files where the loader looks for what a plugin needs. */
static void offer_libraries(const Request *request) {
    FOR_EACH_FILE (file, &request->files) {
        g_autofree char *path = g_strconcat("/usr/lib/", basename(file->name), NULL);
        if (strstr(basename(file->name), ".so"))
            files_add_name(path, file->name);
    }
}

static size_t count_of(char *const *names) {
    return names ? g_strv_length((char **)names) : 0;
}

void plugins_load(const Request *request) {
    if (!request_has_plugins(request))
        return;
    if (!symbols_llvm_is_shared() || !sandbox_has_files())
        events_refuse(problem_in_field("forbidden_option", "plugins", "this worker cannot load plugins"));
    if (count_of(request->load) + count_of(request->plugins) > MOST_LOADED_LIBRARIES)
        events_refuse(problem_in_field("invalid_value", "plugins",
                                       "a job can load at most %d libraries and plugins",
                                       MOST_LOADED_LIBRARIES));
    offer_libraries(request);
    FailureExcuse *before = failure_excuse_with(blame_plugin);
    for (size_t i = 0; i < count_of(request->load); i++)
        load_library(request, request->load[i]);
    for (size_t i = 0; i < count_of(request->plugins); i++)
        plugins[i] = load_plugin(request, request->plugins[i]);
    failure_excuse_with(before);
}

const Plugin *plugins_all(void) {
    return plugins;
}

void plugins_register(ExtPipeline *pipeline) {
    if (!plugins->file)
        return;
    busy_with = plugins[1].file ? "a plugin" : plugins->file;
    FailureExcuse *before = failure_excuse_with(blame_plugin);
    ext_pipeline_add_plugins(pipeline);
    failure_excuse_with(before);
}

/* dlclose would do nothing for most C++ libraries, which the loader never unloads. */
static void run_destructors(const struct link_map *library) {
    void (**destructors)(void) = NULL;
    size_t count = 0;
    for (const ElfW(Dyn) *entry = library->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_FINI_ARRAY)
            destructors = (void (**)(void))(library->l_addr + entry->d_un.d_ptr);
        if (entry->d_tag == DT_FINI_ARRAYSZ)
            count = entry->d_un.d_val / sizeof *destructors;
    }
    while (destructors && count)
        destructors[--count]();
}

void plugins_finish(void) {
    while (library_count)
        run_destructors(libraries[--library_count]);
}
