#include "server/worker/gpu/link.h"

#include "passes/ir.h"
#include "passes/llvm_compat.h"
#include "server/worker/gpu/controls.h"
#include "server/worker/gpu/library_attributes.h"
#include "server/worker/gpu/makers.h"
#include "server/worker/gpu/ptx_maths.h"
#include "server/worker/gpu/work_items.h"
#include "server/worker/process/files.h"
#include "server/worker/report/events.h"

#include <llvm-c/Comdat.h>

/* ocml and ockl call each other. */
enum { MOST_ROUNDS = 3 };

static const struct {
    DeviceKind device;
    const char *prefix; /* of the symbols that it defines */
} contents[LIBRARY_FILE_COUNT] = {
    [LIBRARY_LIBCLC_AMDGPU] = {DEVICE_AMDGPU, "_Z"}, [LIBRARY_LIBCLC_NVPTX] = {DEVICE_NVPTX, "_Z"},
    [LIBRARY_OPENCL] = {DEVICE_AMDGPU, "_Z"},        [LIBRARY_OCML] = {DEVICE_AMDGPU, "__ocml_"},
    [LIBRARY_OCKL] = {DEVICE_AMDGPU, "__ockl_"},     [LIBRARY_LIBDEVICE] = {DEVICE_NVPTX, "__nv_"},
};

/* LLVM turns printf into calls of this, in the passes or else as it generates code. */
#define PRINTF_HELPER "__printf_alloc"

void link_each_global(LLVMModuleRef module, GlobalVisitor *visit, void *user) {
    FOR_EACH_FUNCTION (global, module)
        visit(user, global, ir_name(global));
    for (LLVMValueRef global = LLVMGetFirstGlobal(module); global; global = LLVMGetNextGlobal(global))
        visit(user, global, ir_name(global));
    for (LLVMValueRef global = LLVMGetFirstGlobalAlias(module); global;
         global = LLVMGetNextGlobalAlias(global))
        visit(user, global, ir_name(global));
}

typedef struct {
    GlobalVisitor *visit;
    void *user;
} Filter;

static void visit_if_undefined(void *user, LLVMValueRef global, const char *name) {
    const Filter *filter = user;
    bool is_intrinsic = LLVMIsAFunction(global) && LLVMGetIntrinsicID(global);
    if (LLVMIsDeclaration(global) && !is_intrinsic && ext_global_is_used(global))
        filter->visit(filter->user, global, name);
}

void link_each_undefined(LLVMModuleRef module, GlobalVisitor *visit, void *user) {
    link_each_global(module, visit_if_undefined, &(Filter){visit, user});
}

const char *link_library_defining(const char *symbol) {
    if (g_str_equal(symbol, PRINTF_HELPER))
        return library_files[LIBRARY_OPENCL].library;
    for (LibraryFile file = LIBRARY_OCML; file < LIBRARY_FILE_COUNT; file++)
        if (g_str_has_prefix(symbol, contents[file].prefix))
            return library_files[file].library;
    return NULL;
}

/* 0 for bitcode so old that it does not say; G_MAXUINT64 for what is no bitcode. */
static guint64 producing_version(ExtBytes file) {
    const char *producer = ext_bitcode_producer(file);
    if (!producer)
        return G_MAXUINT64;
    return g_str_has_prefix(producer, "LLVM") ? g_ascii_strtoull(producer + strlen("LLVM"), NULL, 10) : 0;
}

static void find_files(ExtBytes files[LIBRARY_FILE_COUNT]) {
    for (LibraryFile file = 0; file < LIBRARY_FILE_COUNT; file++)
        files[file] = files_content(library_files[file].name);
}

json_t *link_readable_libraries(void) {
    ExtBytes files[LIBRARY_FILE_COUNT];
    find_files(files);
    json_t *names = json_array();
    const char *last = "";
    for (LibraryFile file = 0; file < LIBRARY_FILE_COUNT; file++)
        if (files[file].bytes && strcmp(library_files[file].library, last) != 0 &&
            !IS_LATER_LLVM(producing_version(files[file]))) {
            last = library_files[file].library;
            json_array_append_new(names, json_string(last));
        }
    return names;
}

static void check_usable(const char *library, const char *triple, const ExtBytes *files) {
    bool fits = false;
    for (LibraryFile file = 0; file < LIBRARY_FILE_COUNT; file++) {
        if (!files[file].bytes || strcmp(library_files[file].library, library) != 0 ||
            contents[file].device != device_kind(triple))
            continue;
        fits = true;
        if (IS_LATER_LLVM(producing_version(files[file])))
            events_refuse(problem_in_field("unknown_library", "link",
                                           "this server's %s is no bitcode that LLVM %d can read", library,
                                           LLVM_VERSION_MAJOR));
    }
    if (!fits)
        events_refuse(problem_in_field("wrong_target", "link", "this server has no %s for %s", library,
                                       *triple ? triple : "a module without a triple"));
}

static void note_wanted_files(void *wanted, LLVMValueRef global G_GNUC_UNUSED, const char *name) {
    for (LibraryFile file = 0; file < LIBRARY_FILE_COUNT; file++)
        ((bool *)wanted)[file] |= g_str_has_prefix(name, contents[file].prefix);
}

static void link_file(LLVMModuleRef module, ExtBytes bytes, LibraryFile file) {
    const char *library = library_files[file].library;
    const char *fault = ext_module_link_needed(module, bytes, library);
    if (fault)
        events_end_in_error(strstr(fault, "-opaque-pointers") ? "put -opaque-pointers in llvm_args" : NULL,
                            "cannot link %s: %s", library, fault);
}

static void link_libclc_for_amd(const Request *request, LLVMModuleRef module, ExtBytes bytes) {
    work_items_define(request, module);
    g_autoptr(GHashTable) earlier = link_note_definitions(module);
    link_file(module, bytes, LIBRARY_LIBCLC_AMDGPU);
    FOR_EACH_FUNCTION (function, module)
        if (!g_hash_table_contains(earlier, function))
            work_items_check(function);
}

/* Its printf is a placeholder that prints nothing, so the module's calls must not find it. */
static void link_rocm_opencl(LLVMModuleRef module, ExtBytes bytes) {
    LLVMValueRef printf = LLVMGetNamedFunction(module, "printf");
    if (printf)
        LLVMSetValueName2(printf, "", 0);
    link_file(module, bytes, LIBRARY_OPENCL);
    if (printf)
        LLVMSetValueName2(printf, "printf", strlen("printf"));
}

/* Libraries also define a few names without their prefix, so the first round tries each. Only ROCm's OpenCL
 * is too large for that. */
static bool is_worth_linking(LLVMModuleRef module, LibraryFile file, int round) {
    bool wanted[LIBRARY_FILE_COUNT] = {false};
    link_each_undefined(module, note_wanted_files, wanted);
    if (file != LIBRARY_OPENCL)
        return wanted[file] || round == 0;
    LLVMValueRef helper = LLVMGetNamedFunction(module, PRINTF_HELPER);
    return wanted[file] || (helper && LLVMIsDeclaration(helper));
}

static void link_round(const Request *request, LLVMModuleRef module, const ExtBytes *files, int round) {
    for (LibraryFile file = 0; file < LIBRARY_FILE_COUNT; file++) {
        if (!files[file].bytes || contents[file].device != device_kind(LLVMGetTarget(module)))
            continue;
        if (file == LIBRARY_LIBDEVICE)
            ptx_maths_call_libdevice(module);
        if (!is_worth_linking(module, file, round))
            continue;
        if (file == LIBRARY_LIBCLC_AMDGPU)
            link_libclc_for_amd(request, module, files[file]);
        else if (file == LIBRARY_OPENCL)
            link_rocm_opencl(module, files[file]);
        else
            link_file(module, files[file], file);
    }
}

static bool awaits_printf_helper(LLVMModuleRef module) {
    LLVMValueRef printf = LLVMGetNamedFunction(module, "printf");
    return device_kind(LLVMGetTarget(module)) == DEVICE_AMDGPU && printf && LLVMIsDeclaration(printf) &&
           ext_global_is_used(printf);
}

static void declare_printf_helper(LLVMModuleRef module) {
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMTypeRef size = LLVMInt32TypeInContext(context);
    LLVMTypeRef buffer = LLVMPointerType(LLVMInt8TypeInContext(context), 1);
    if (!LLVMGetNamedFunction(module, PRINTF_HELPER))
        LLVMAddFunction(module, PRINTF_HELPER, LLVMFunctionType(buffer, &size, 1, false));
}

static void note_definition(void *definitions, LLVMValueRef global, const char *name G_GNUC_UNUSED) {
    if (!LLVMIsDeclaration(global) && LLVMGetLinkage(global) != LLVMAvailableExternallyLinkage)
        g_hash_table_add(definitions, global);
}

static void internalize(void *users_own, LLVMValueRef global, const char *name) {
    if (LLVMIsDeclaration(global) || g_hash_table_contains(users_own, global) ||
        g_str_has_prefix(name, "llvm.") || LLVMGetLinkage(global) == LLVMAvailableExternallyLinkage)
        return;
    LLVMSetVisibility(global, LLVMDefaultVisibility);
    LLVMSetLinkage(global, LLVMInternalLinkage);
    if (LLVMIsAGlobalObject(global))
        LLVMSetComdat(global, NULL);
    /* It is compiled for its caller's GPU, whichever one the library was built for. */
    if (LLVMIsAFunction(global) && device_kind(LLVMGetTarget(LLVMGetGlobalParent(global))))
        ir_remove_string_attribute(global, "target-cpu");
}

static void note_strong_name(void *names, LLVMValueRef global, const char *name) {
    if (!LLVMIsDeclaration(global) && LLVMGetLinkage(global) == LLVMExternalLinkage)
        g_hash_table_add(names, (char *)name);
}

/* The linker drops a linkonce definition that nothing uses yet, and refuses a second strong one. */
static void make_mergeable(void *strong_names, LLVMValueRef global, const char *name) {
    LLVMLinkage linkage = LLVMGetLinkage(global);
    bool is_second = linkage == LLVMExternalLinkage && !LLVMIsDeclaration(global) &&
                     g_hash_table_contains(strong_names, name);
    if (linkage == LLVMLinkOnceODRLinkage)
        LLVMSetLinkage(global, LLVMWeakODRLinkage);
    else if (linkage == LLVMLinkOnceAnyLinkage || is_second)
        LLVMSetLinkage(global, LLVMWeakAnyLinkage);
}

void link_prepare_to_merge(LLVMModuleRef library, LLVMModuleRef earlier) {
    g_autoptr(GHashTable) strong_names = g_hash_table_new(g_str_hash, g_str_equal);
    if (earlier)
        link_each_global(earlier, note_strong_name, strong_names);
    link_each_global(library, make_mergeable, strong_names);
}

GHashTable *link_note_definitions(LLVMModuleRef module) {
    GHashTable *definitions = g_hash_table_new(NULL, NULL);
    link_each_global(module, note_definition, definitions);
    return definitions;
}

void link_hide_all_but(LLVMModuleRef module, GHashTable *definitions) {
    link_each_global(module, internalize, definitions);
    /* Nothing calls it yet, so the passes would drop it if it were internal. */
    LLVMValueRef helper = awaits_printf_helper(module) ? LLVMGetNamedFunction(module, PRINTF_HELPER) : NULL;
    if (helper && !LLVMIsDeclaration(helper) && !g_hash_table_contains(definitions, helper)) {
        LLVMSetLinkage(helper, LLVMWeakODRLinkage);
        LLVMSetVisibility(helper, LLVMHiddenVisibility);
    }
}

void link_mark_all_but(LLVMModuleRef module, GHashTable *definitions) {
    FOR_EACH_FUNCTION (function, module)
        if (!LLVMIsDeclaration(function) && !g_hash_table_contains(definitions, function))
            LLVMAddTargetDependentFunctionAttr(function, IR_LIBRARY_MARK, "");
}

void link_device_libraries(const Request *request, LLVMModuleRef module) {
    ExtBytes files[LIBRARY_FILE_COUNT];
    find_files(files);
    for (char *const *library = request->link; *library; library++)
        if (request_links_from_server(request, *library))
            check_usable(*library, LLVMGetTarget(module), files);
    g_autoptr(GHashTable) own = link_note_definitions(module);
    if (files[LIBRARY_OPENCL].bytes && awaits_printf_helper(module))
        declare_printf_helper(module);
    for (int round = 0; round < MOST_ROUNDS; round++)
        link_round(request, module, files, round);
    library_attributes_copy(request, module, own);
    if (device_kind(LLVMGetTarget(module)) == DEVICE_AMDGPU)
        controls_define_for_rocm(request, module);
    else
        controls_answer_libdevice(request, module);
}
