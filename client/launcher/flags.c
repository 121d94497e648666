#include "client/launcher/flags.h"

#include <glib.h>

/* A flag joins these tables once clang's back end is known to read nothing else of it. */
static const Cc1Flag back_end_flags[] = {
    {"-emit-obj", EFFECT_ACTION, NULL},
    {"-o *", EFFECT_OUTPUT, NULL},
    {"-triple *", EFFECT_TRIPLE, NULL},
    {"-O0", EFFECT_LEVEL, NULL},
    {"-O1", EFFECT_LEVEL, NULL},
    {"-O2", EFFECT_LEVEL, NULL},
    {"-O3", EFFECT_LEVEL, NULL},
    {"-Os", EFFECT_LEVEL, NULL},
    {"-Oz", EFFECT_LEVEL, NULL},
    {"-target-cpu *", EFFECT_CPU, NULL},
    {"-target-feature *", EFFECT_FEATURE, NULL},
    {"-femulated-tls", EFFECT_EMULATED_TLS, NULL},
    {"-enable-tlsdesc", EFFECT_TLS_DESCRIPTORS, NULL},
    {"-mrelocation-model pic", EFFECT_RELOCATION, "-relocation-model=pic"},
    {"-mrelocation-model static", EFFECT_RELOCATION, "-relocation-model=static"},
    {"-debug-info-kind=*", EFFECT_DEBUG_INFO, NULL},
    {"-funroll-loops", EFFECT_UNROLLING, NULL},
    {"-fno-unroll-loops", EFFECT_UNROLLING, NULL},
    {"-vectorize-loops", EFFECT_VECTORIZE_LOOPS, NULL},
    {"-vectorize-slp", EFFECT_VECTORIZE_SLP, NULL},
    {"-discard-value-names", EFFECT_LLVM_ARG, "-discard-value-names"},
    {"-faddrsig", EFFECT_LLVM_ARG, "-addrsig"},
    {"-ffunction-sections", EFFECT_LLVM_ARG, "-function-sections"},
    {"-fdata-sections", EFFECT_LLVM_ARG, "-data-sections"},
    {"-fno-unique-section-names", EFFECT_LLVM_ARG, "-unique-section-names=false"},
    {"-fno-zero-initialized-in-bss", EFFECT_LLVM_ARG, "-nozero-initialized-in-bss"},
    {"-ffp-contract=fast", EFFECT_LLVM_ARG, "-fp-contract=fast"},
    {"-debugger-tuning=gdb", EFFECT_LLVM_ARG, "-debugger-tune=gdb"},
    {"-mrelax-all", EFFECT_LLVM_ARG, "-mc-relax-all"},
    {"-mcmodel=small", EFFECT_LLVM_ARG, "-code-model=small"},
    {"-mcmodel=kernel", EFFECT_LLVM_ARG, "-code-model=kernel"},
};

/* clang-format off */
static const char *const front_end_flags[] = {
    /* What the driver always says */
    "-disable-free", "-clear-ast-before-backend", "-disable-llvm-verifier", "-main-file-name *",
    "-resource-dir *", "-dumpdir *", "-fgnuc-version=*", "-fskip-odr-check-in-gmf", "-fdwarf2-cfi-asm",
    "-mconstructor-aliases", "-fcoverage-compilation-dir=*", "-x c", "-x c++", "-x cpp-output", "-x c++-cpp-output",
    /* The preprocessor and dependency files */
    "-D *", "-D*", "-U *", "-U*", "-I *", "-I*", "-include *", "-include-pch *", "-imacros *", "-iquote *",
    "-isystem *", "-idirafter *", "-isysroot *", "-c-isystem *", "-cxx-isystem *", "-internal-isystem *",
    "-internal-externc-isystem *", "-nostdsysteminc", "-nostdinc++", "-nobuiltininc", "-undef",
    "-fmacro-prefix-map=*", "-fcoverage-prefix-map=*", "-ffile-reproducible", "-source-date-epoch *",
    "-fno-pch-timestamp", "-dependency-file *", "-MT *", "-MP", "-sys-header-deps",
    /* Diagnostics */
    "-W*", "-w", "-pedantic*", "-ferror-limit *", "-fmessage-length=*", "-fcolor-diagnostics",
    "-fansi-escape-codes", "-fdiagnostics-absolute-paths", "-fdiagnostics-format *", "-fno-caret-diagnostics",
    "-fno-diagnostics-show-option", "-fno-show-column", "-fmacro-backtrace-limit=*",
    "-ftemplate-backtrace-limit=*", "-fwarn-stack-size=*",
    /* The language */
    "-std=*", "-pthread", "-ffreestanding", "-fno-builtin*", "-fcommon", "-fgnu89-inline", "-fms-extensions",
    "-fdeprecated-macro", "-fexceptions", "-fcxx-exceptions", "-fno-rtti", "-fno-threadsafe-statics",
    "-fno-use-cxa-atexit", "-fsized-deallocation", "-fno-sized-deallocation", "-faligned-allocation",
    "-fno-implicit-modules", "-fchar8_t", "-fno-char8_t", "-fno-signed-char", "-fshort-enums",
    "-fconst-strings", "-fwrapv", "-fwrapv-pointer", "-relaxed-aliasing", "-fstrict-enums",
    "-fstrict-flex-arrays=*", "-fno-delete-null-pointer-checks", "-ftemplate-depth=*", "-fconstexpr-depth=*",
    "-fconstexpr-steps=*", "-fmath-errno", "-fno-rounding-math", "-ffp-contract=on", "-ffp-contract=off",
    "-ffp-exception-behavior=ignore",
    /* Attributes and flags of the module */
    "-pic-level *", "-pic-is-pie", "-fhalf-no-semantic-interposition", "-fno-plt", "-fvisibility=*",
    "-fvisibility-inlines-hidden", "-ftls-model=*", "-mframe-pointer=*",
    "-funwind-tables=*", "-tune-cpu *", "-target-abi aapcs", "-mprefer-vector-width=*",
    "-disable-red-zone", "-fno-jump-tables", "-fno-inline", "-fno-inline-functions",
    "-fno-optimize-sibling-calls", "-stack-protector *", "-stack-protector-buffer-size *",
    "-fstack-clash-protection", "-fcf-protection=*", "-ftrivial-auto-var-init=*",
    /* Debug information in the module */
    "-dwarf-version=*", "-fdebug-compilation-dir=*", "-fdebug-prefix-map=*", "-gkey-instructions",
    "-gno-column-info", "-debug-info-macro",
};
/* clang-format on */

static bool word_matches(const char *pattern, size_t length, const char *word) {
    bool open = pattern[length - 1] == '*';
    return strncmp(pattern, word, length - open) == 0 && (open || !word[length]);
}

static bool matches(const char *pattern, char *const *arguments, const char **value) {
    size_t length = strcspn(pattern, " ");
    const char *rest = pattern + length;
    *value = arguments[*rest ? 1 : 0];
    return word_matches(pattern, length, arguments[0]) &&
           (!*rest || (*value && word_matches(rest + 1, strlen(rest + 1), *value)));
}

const Cc1Flag *flags_find(char *const *arguments, const char **value) {
    static const Cc1Flag front_end_flag = {"*", EFFECT_NONE, NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(back_end_flags); i++)
        if (matches(back_end_flags[i].pattern, arguments, value))
            return &back_end_flags[i];
    for (size_t i = 0; i < G_N_ELEMENTS(front_end_flags); i++)
        if (matches(front_end_flags[i], arguments, value))
            return &front_end_flag;
    return NULL;
}
