#include "client/launcher/flags.h"

#include <fnmatch.h>
#include <glib.h>
#include <stdbool.h>

/* Each pattern is as for fnmatch with FNM_EXTMATCH. After a space comes that of a value in a word of its own.
 */

#define UNDEFINED_BEHAVIOUR                                                                                  \
    "+(@(alignment|array-bounds|bool|builtin|enum|float-cast-overflow|float-divide-by-zero|function|"        \
    "integer-divide-by-zero|nonnull-attribute|null|object-size|pointer-overflow|return|returns-nonnull-"     \
    "attribute|"                                                                                             \
    "shift-base|shift-exponent|signed-integer-overflow|unreachable|vla-bound|vptr)?(,))"

/* clang-format off */
static const char *const local_flags[][2] = {
    /* Outputs that are no object */
    {"-emit-llvm*", "@(-flto*|-emit-llvm|-fgpu-rdc|-foffload-lto*)"}, {"-flto*", "@(-flto*|-ffat-lto-objects)"},
    {"-fmodule-output*", NULL}, {"-x *", "-x*"},
    /* What clang tells about the back end */
    {"-R*", "-R*"}, {"-opt-record-*", "-f*optimization-record*"}, {"-ftime-*", "-ftime-*"}, {"-v", NULL},
    {"-stats-file*", "*-save-stats*"}, {"-print-stats", NULL}, {"-Wmisexpect", NULL}, {"-verify*", NULL},
    {"-serialize-diagnostic-file", "*-serialize-diagnostics"}, {"-mdebug-pass", "-fdebug-pass-*"},
    {"-fdebug-pass-manager", NULL},
    /* Work between the front end and the back end */
    {"-fembed-*", "-fembed-*"}, {"-mlink-builtin-bitcode-postopt", NULL}, {"-fclangir", NULL},
    {"-load", "-fplugin=*"}, {"-plugin*", "-fplugin*"}, {"-add-plugin", NULL}, {"-fmodules", NULL},
    {"-dependency-file @(-|/dev/std*)", "-MF*"},
};

/* These sanitizers put the names of local values into the object. Inlining numbers those with a counter of each
 * function, which no form of IR stores. gcov and DataFlowSanitizer look at the user's files. */
static const char *const local_passes_flags[] = {
    "-fsanitize=*@(address|memory|dataflow)*", "-coverage-@(notes|data)-file=*", NULL};

static const char *const front_end_flags[] = {
    /* Places */
    "-main-file-name *", "-resource-dir *", "-dumpdir *", "-f@(debug|coverage)-compilation-dir=*",
    "-f@(debug|macro|coverage)-prefix-map=*", "-ffile-reproducible", "-dwarf-debug-flags *", "-record-command-line *",
    "-cuid=*", "-fsanitize-?(system-)ignorelist=*", "-fprofile-list=*", "-fdepfile-entry=*",
    /* The preprocessor and dependency files */
    "-[DUI] *", "-[DUI]?*", "-include *", "-include-pch *", "-imacros *", "-iquote *", "-isystem *", "-idirafter *",
    "-isysroot *", "-c-isystem *", "-cxx-isystem *", "-internal-isystem *", "-internal-externc-isystem *",
    "-nostdsysteminc", "-nostdinc++", "-nobuiltininc", "-undef", "-source-date-epoch *", "-fno-pch-timestamp",
    "-dependency-file *", "-MT *", "-MP", "-sys-header-deps",
    /* Diagnostics */
    "-W*", "-w", "-pedantic*", "-ferror-limit *", "-fmessage-length=*", "-fcolor-diagnostics",
    "-fansi-escape-codes", "-fdiagnostics-absolute-paths", "-fdiagnostics-format *", "-fno-caret-diagnostics",
    "-fno-diagnostics-show-option", "-fno-show-column", "-fmacro-backtrace-limit=*", "-ftemplate-backtrace-limit=*",
    NULL};

/* A flag joins these once the back end is known to read no more of the source's path than its last part. */
static const char *const plain_flags[] = {
    /* What the driver always says */
    "-disable-free", "-clear-ast-before-backend", "-disable-llvm-verifier", "-discard-value-names",
    "-fgnuc-version=*", "-fskip-odr-check-in-gmf", "-fdwarf2-cfi-asm", "-mconstructor-aliases", "-faddrsig",
    /* The language */
    "-std=*", "-pthread", "-ffreestanding", "-fno-builtin*", "-fcommon", "-fgnu89-inline", "-fms-extensions",
    "-fdeprecated-macro", "-fexceptions", "-fcxx-exceptions", "-fno-rtti", "-fno-threadsafe-statics",
    "-fno-use-cxa-atexit", "-f?(no-)sized-deallocation", "-faligned-allocation", "-fno-implicit-modules",
    "-f?(no-)char8_t", "-fno-signed-char", "-fshort-enums", "-fconst-strings", "-fwrapv", "-fwrapv-pointer",
    "-relaxed-aliasing", "-fstrict-enums", "-fstrict-flex-arrays=*", "-fno-delete-null-pointer-checks",
    "-ftemplate-depth=*", "-fconstexpr-depth=*", "-fconstexpr-steps=*", "-fno-assume-sane-operator-new",
    "-fopenmp", "-fopenmp-version=*", "-fopenmp-simd", "-fno-elide-constructors", "-fbracket-depth=*", "-fblocks",
    "-fno-access-control", "-fwchar-type=*", "-f?(no-)signed-wchar", "-fpack-struct*", "-ftrapv", "-fdeclspec",
    "-Qn",
    /* Floating point */
    "-fmath-errno", "-f?(no-)rounding-math", "-ffp-contract=*", "-ffp-exception-behavior=*", "-ffast-math",
    "-menable-no-infs", "-menable-no-nans", "-fapprox-func", "-funsafe-math-optimizations", "-fno-signed-zeros",
    "-mreassociate", "-freciprocal-math", "-ffinite-math-only", "-complex-range=*", "-fdenormal-fp-math*",
    /* Passes */
    "-O[0123szg]", "-Ofast", "-f?(no-)unroll-loops", "-vectorize-loops", "-vectorize-slp", "-fno-inline",
    "-fno-inline-functions", "-fextend-variable-liveness=*", "-ftrivial-auto-var-init=*",
    "-fsanitize=" UNDEFINED_BEHAVIOUR, "-fsanitize-@(recover|merge|trap)=*", "-fno-sanitize-*",
    "-fsanitize=thread", "-fsanitize-undefined-strip-path-components=*", "-fsanitize-minimal-runtime",
    "-fprofile-instrument=clang", "-fprofile-instrument-path=*", "-fcoverage-mapping",
    /* Code */
    "-target-cpu *", "-tune-cpu *", "-target-feature *", "-target-abi *", "-mfloat-abi *", "-mrelocation-model *",
    "-pic-level *", "-pic-is-pie", "-fhalf-no-semantic-interposition", "-fno-plt", "-fvisibility*", "-ftls-model=*",
    "-femulated-tls", "-enable-tlsdesc", "-mframe-pointer=*", "-funwind-tables=*", "-mprefer-vector-width=*",
    "-disable-red-zone", "-fno-jump-tables", "-fno-optimize-sibling-calls", "-stack-protector *",
    "-stack-protector-buffer-size *", "-fstack-clash-protection", "-fcf-protection=*", "-fwarn-stack-size=*",
    "-mcmodel=*", "-function-alignment *", "-falign-loops=*", "-msign-return-address*", "-mbranch-target-enforce",
    "-mguarded-control-stack", "-msmall-data-limit *", "-ffunction-sections", "-fdata-sections",
    "-fno-unique-section-names", "-fno-zero-initialized-in-bss", "-mrelax-all", "-mnoexecstack",
    "-mstackrealign", "-mstack-alignment=*", "-mretpoline*", "-fzero-call-used-regs=*", "-fmerge-all-constants",
    "-f?(no-)direct-access-external-data", "-fsemantic-interposition", "-fpatchable-function-entry*", "-mfentry", "-pg",
    /* Debug information */
    "-debug-info-kind=*", "-debugger-tuning=*", "-dwarf-version=*", "-gkey-instructions", "-gno-column-info",
    "-debug-info-macro", "-ggnu-pubnames", "--compress-debug-sections*", "-split-dwarf-file *",
    "-gpubnames", "-gstrict-dwarf", "-generate-arange-section", "-fno-eliminate-unused-debug-types",
    NULL};

/* The first match counts. The row without patterns stands for `local_flags`. */
static const struct {
    FlagKind kind;
    const char *const *patterns;
} tables[] = {
    {FLAG_PLAIN, (const char *const[]){"-x @(c|c++|cpp-output|c++-cpp-output|cuda|hip)", NULL}},
    {FLAG_THIN, (const char *const[]){"-x ir", "-fthinlto-index=*", NULL}},
    {FLAG_LOCAL, NULL},
    {FLAG_ACTION, (const char *const[]){"-emit-obj", "-S", NULL}},
    {FLAG_OUTPUT, (const char *const[]){"-o *", NULL}},
    {FLAG_TRIPLE, (const char *const[]){"-triple *", NULL}},
    {FLAG_LLVM_OPTION, (const char *const[]){"-mllvm *", NULL}},
    {FLAG_PLUGIN, (const char *const[]){"-fpass-plugin=*", NULL}},
    {FLAG_LIBRARY, (const char *const[]){"-mlink-builtin-bitcode *", "-mlink-bitcode-file *", NULL}},
    {FLAG_READS, (const char *const[]){
        "-fprofile-instrument-use-path=*", "-fprofile-sample-use=*", "-fprofile-remapping-file=*",
        "-fmemory-profile-use=*", "-fsanitize-coverage-@(allow|ignore)list=*", "-fbasic-block-sections=list=*", NULL}},
    {FLAG_WRITES, (const char *const[]){"-split-dwarf-output *", "-stack-usage-file *", NULL}},
    {FLAG_LOCAL_PASSES, local_passes_flags},
    {FLAG_FRONT_END, front_end_flags},
    {FLAG_PLAIN, plain_flags},
};
/* clang-format on */

static bool matches(const char *pattern, char *const *words, Cc1Flag *flag) {
    char name[512];
    const char *space = strchr(pattern, ' '), *last_sign = g_strrstr(pattern, "=*");
    g_strlcpy(name, pattern, space ? (size_t)(space - pattern) + 1 : sizeof name);
    if (fnmatch(name, words[0], FNM_EXTMATCH) != 0 ||
        (space && (!words[1] || fnmatch(space + 1, words[1], FNM_EXTMATCH) != 0)))
        return false;
    flag->words = space ? 2 : 1;
    flag->value = space ? words[1] : words[0];
    for (const char *sign = pattern; last_sign && (sign = strchr(sign, '=')) && sign <= last_sign; sign++)
        flag->value = strchr(flag->value, '=') + 1;
    return true;
}

Cc1Flag flags_find(char *const *words) {
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        Cc1Flag flag = {.kind = tables[i].kind};
        for (size_t j = 0; !tables[i].patterns && j < G_N_ELEMENTS(local_flags); j++)
            if (matches(local_flags[j][0], words, &flag)) {
                flag.typed = local_flags[j][1];
                return flag;
            }
        for (const char *const *pattern = tables[i].patterns; pattern && *pattern; pattern++)
            if (matches(*pattern, words, &flag))
                return flag;
    }
    return (Cc1Flag){.kind = FLAG_OTHER, .words = 1, .value = words[0]};
}

const char *flags_as_typed(const Cc1Flag *flag, const char *word, char *const *arguments) {
    for (; flag->typed && *arguments; arguments++)
        if (fnmatch(flag->typed, *arguments, FNM_EXTMATCH) == 0)
            return *arguments;
    return word;
}
