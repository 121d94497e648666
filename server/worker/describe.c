#include "server/worker/describe.h"

#include "passes/llvm_compat.h"
#include "schema/request.h"
#include "server/worker/compile/catalog.h"
#include "server/worker/gpu/link.h"
#include "server/worker/process/symbols.h"

ExtBytes describe_worker(void) {
    json_t *emit = json_array();
    for (Emit kind = 0; emit_names[kind]; kind++)
        if (!emit_is_planned(kind) && (ext_has_lld || kind != EMIT_HSACO))
            json_array_append_new(emit, json_string(emit_names[kind]));
    g_autofree char *build_id = symbols_build_id();
    g_autoptr(json_t) description = json_pack(
        "{sisssssssosososo}", "protocol", JOB_PROTOCOL_VERSION, "llvm_version", LLVM_VERSION_STRING,
        "build_id", build_id, "default_triple", LLVMGetDefaultTargetTriple(), "emit", emit, "libraries",
        link_readable_libraries(), "targets", catalog_targets(), "passes", catalog_passes());
    const char *text = json_to_text(description);
    return (ExtBytes){text, strlen(text)};
}
