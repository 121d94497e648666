#include "server/triage/module_form.h"

static bool starts_with(const Blob *module, const char *magic) {
    return blob_size(module) >= strlen(magic) && memcmp(blob_bytes(module), magic, strlen(magic)) == 0;
}

bool module_is_bitcode(const Blob *module) {
    return starts_with(module, "BC\xc0\xde") || starts_with(module, "\xde\xc0\x17\x0b");
}

bool module_is_mir(const Request *request, const Blob *module) {
    return stock_tools_of(request, blob_bytes(module), blob_size(module)).reads_mir;
}

const char *module_extension(const Request *request, const Blob *module) {
    return module_is_bitcode(module) ? "bc" : module_is_mir(request, module) ? "mir" : "ll";
}
