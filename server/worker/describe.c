#include "server/worker/describe.h"

#include "passes/llvm_compat.h"
#include "schema/request.h"
#include "server/worker/compile/catalog.h"
#include "server/worker/gpu/link.h"
#include "server/worker/process/symbols.h"

ExtBytes describe_worker(void) {
    json_t *emit = json_array();
    for (const char *const *name = emit_names; *name; name++)
        if (ext_has_lld || name != &emit_names[EMIT_HSACO])
            json_array_append_new(emit, json_string(*name));
    g_autofree char *build_id = symbols_build_id();
    g_autoptr(json_t) description = json_pack(
        "{sisssssssosososo}", "protocol", JOB_PROTOCOL_VERSION, "llvm_version", LLVM_VERSION_STRING,
        "build_id", build_id, "default_triple", LLVMGetDefaultTargetTriple(), "emit", emit, "libraries",
        link_readable_libraries(), "targets", catalog_targets(), "passes", catalog_passes());
    const char *text = json_to_text(description);
    return (ExtBytes){text, strlen(text)};
}
