#include "server/worker/compile/hints.h"

#include "passes/llvm_compat.h"
#include "server/worker/compile/catalog.h"
#include "server/worker/gpu/spelling.h"
#include "support/nearest.h"

enum { SNIFFED_BYTES = 4096 };

typedef struct {
    const char *sign, *hint;
} Rule;

#define FIRST_CONTAINED(rules, text) first_contained(rules, G_N_ELEMENTS(rules), text)

static const char *first_contained(const Rule *rules, size_t count, const char *text) {
    for (size_t i = 0; i < count; i++)
        if (strstr(text, rules[i].sign))
            return rules[i].hint;
    return NULL;
}

static const char *hint_for_file_type(ExtBytes input) {
    static const char utf16[] = "this is UTF-16 text; save it as UTF-8";
    static const char object[] = "this is an object file, not IR; get IR with clang -S -emit-llvm";
    static const char packed[] = "this is a compressed file or an archive; send the .ll or .bc file in it";
    static const Rule magics[] = {
        {"\xff\xfe", utf16},          {"\xfe\xff", utf16},          {"\177ELF", object},
        {"\xcf\xfa\xed\xfe", object}, {"\x64\x86", object},         {"!<arch>", packed},
        {"\x1f\x8b", packed},         {"\x28\xb5\x2f\xfd", packed}, {"PK\x03\x04", packed}};
    for (size_t i = 0; i < G_N_ELEMENTS(magics); i++)
        if (g_str_has_prefix(input.bytes, magics[i].sign))
            return magics[i].hint;
    const char *b = input.bytes;
    return input.size >= 4 && ((b[0] && !b[1] && b[2] && !b[3]) || (!b[0] && b[1] && !b[2] && b[3])) ? utf16
                                                                                                     : NULL;
}

static const char *hint_for_language(ExtBytes input) {
    static const char source[] =
        "this looks like C, C++ or CUDA source; turn it into IR with clang -S -emit-llvm";
    static const Rule line_starts[] = {
        {"\n.version ", "this looks like PTX, which is irmill's output; it takes LLVM IR"},
        {"\n#include", source},
        {"\n#define", source},
        {"\nint ", source},
        {"\nvoid ", source},
        {"\nstatic ", source},
        {"\ntypedef ", source},
        {"\nstruct ", source},
        {"\nfloat ", source},
        {"\nextern ", source},
        {"\n__global__", source},
        {"\n__kernel", source},
        {"\nkernel ", source},
        {"\n{\"", "this looks like a JSON request; send it with Content-Type: application/json"}};
    g_autofree char *start = g_strdup_printf("\n%.*s", (int)MIN(input.size, SNIFFED_BYTES), input.bytes);
    return FIRST_CONTAINED(line_starts, start);
}

static const char *hint_for_bitcode(const char *message) {
    static const char mark[] = "Producer: 'LLVM";
    const char *producer = strstr(message, mark);
    guint64 major = producer ? g_ascii_strtoull(producer + strlen(mark), NULL, 10) : 0;
    if (IS_LATER_LLVM(major))
        return g_strdup_printf("this bitcode comes from LLVM %" G_GUINT64_FORMAT
                               ", and LLVM %d cannot read bitcode of a newer version",
                               major, LLVM_VERSION_MAJOR);
    return "the bitcode seems to be cut short or damaged; was it copied as text?";
}

const char *hint_for_parse_error(ExtBytes input, const char *message) {
    static const Rule messages[] = {
        {"constexprs are no longer supported",
         "this IR is from an older LLVM; its bitcode would be upgraded"},
        {"-opaque-pointers mode", "add -opaque-pointers to llvm_args, or choose a newer LLVM"}};
    if (g_str_has_prefix(input.bytes, "BC\xc0\xde") || g_str_has_prefix(input.bytes, "\xde\xc0\x17\x0b"))
        return hint_for_bitcode(message);
    const char *hint = hint_for_file_type(input);
    if (!hint)
        hint = FIRST_CONTAINED(messages, message);
    return hint ? hint : hint_for_language(input);
}

const char *hint_for_pipeline_error(const char *message) {
    const char *quote = strchr(message, '\'');
    if (!quote || !g_str_has_prefix(message, "unknown "))
        return NULL;
    g_autofree char *typed = g_strndup(quote + 1, strcspn(quote + 1, "<'"));
    const char *level_only = typed + (*typed == '-');
    if (level_only[0] == 'O' && strlen(level_only) == 2)
        return g_strdup_printf("did you mean 'default<%s>'?", level_only);

    g_autoptr(json_t) passes = catalog_passes();
    Nearest nearest = {.typed = typed};
    for (size_t i = 0; i < json_array_size(passes); i++) {
        const json_t *pass = json_array_get(passes, i);
        const char *name = json_get_text(pass, "name"), *level = json_get_text(pass, "level");
        if (strcmp(name, typed) != 0)
            nearest_consider(&nearest, name);
        else if (strstr(message, "unknown pass name") || strstr(message, level))
            return g_strdup_printf("'%s' takes no such parameters", name);
        else
            return g_strdup_printf("'%s' is a %s pass, and the first pass of a list sets its level; name the "
                                   "levels, as in 'function(sroa),globaldce'",
                                   name, level);
    }
    return nearest_hint(&nearest);
}

char *hint_for_cpu(LLVMTargetRef target, const char *triple, const char *cpu) {
    char *for_gpu = spelling_hint_for_gpu(target, triple, cpu);
    if (for_gpu)
        return for_gpu;
    g_autoptr(json_t) cpus = catalog_cpus(target, triple);
    Nearest nearest = {.typed = cpu};
    for (size_t i = 0; i < json_array_size(cpus); i++)
        nearest_consider(&nearest, json_string_value(json_array_get(cpus, i)));
    return nearest_hint(&nearest);
}
