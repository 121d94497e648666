#include "client/dropin/flags.h"

#include <glib.h>

const Flag flag_table[] = {
    {"o", TOOL_BOTH, FLAG_OUTPUT, "FILE", NULL},
    {"mtriple", TOOL_BOTH, FLAG_FIELD, "TRIPLE", "triple"},
    {"march", TOOL_BOTH, FLAG_FORWARD, "TARGET", NULL},
    {"mcpu", TOOL_BOTH, FLAG_FIELD, "CPU", "cpu"},
    {"mattr", TOOL_BOTH, FLAG_FEATURES, "+A,-B", NULL},
    {"disable-verify", TOOL_BOTH, FLAG_FORWARD, NULL, NULL},
    {"help", TOOL_BOTH, FLAG_HELP, NULL, NULL},
    {"h", TOOL_BOTH, FLAG_HELP, NULL, NULL},
    {"version", TOOL_BOTH, FLAG_VERSION, NULL, NULL},

    {"passes", TOOL_OPT, FLAG_FIELD, "PIPELINE", "passes"},
    {"p", TOOL_OPT, FLAG_FIELD, "PIPELINE", "passes"},
    {"O0", TOOL_OPT, FLAG_OPT_LEVEL, NULL, NULL},
    {"O1", TOOL_OPT, FLAG_OPT_LEVEL, NULL, NULL},
    {"O2", TOOL_OPT, FLAG_OPT_LEVEL, NULL, NULL},
    {"O3", TOOL_OPT, FLAG_OPT_LEVEL, NULL, NULL},
    {"Os", TOOL_OPT, FLAG_OPT_LEVEL, NULL, NULL},
    {"Oz", TOOL_OPT, FLAG_OPT_LEVEL, NULL, NULL},
    {"S", TOOL_OPT, FLAG_TEXT, NULL, NULL},
    {"f", TOOL_OPT, FLAG_FORCE, NULL, NULL},
    {"disable-output", TOOL_OPT, FLAG_NO_OUTPUT, NULL, NULL},
    {"aa-pipeline", TOOL_OPT, FLAG_FIELD, "PIPELINE", "aa_pipeline"},
    {"data-layout", TOOL_OPT, FLAG_FIELD, "LAYOUT", "data_layout"},
    {"verify-each", TOOL_OPT, FLAG_FIELD, NULL, "verify_each"},
    {"codegen-opt-level", TOOL_OPT, FLAG_FORWARD, "LEVEL", NULL},
    {"disable-builtin", TOOL_OPT, FLAG_FORWARD, "FUNCTION", NULL},
    {"passes-ep-*", TOOL_OPT, FLAG_FORWARD, "PIPELINE", NULL},
    {"debugify-each", TOOL_OPT, FLAG_FORWARD, NULL, NULL},
    {"enable-debugify", TOOL_OPT, FLAG_FORWARD, NULL, NULL},
    {"disable-debug-info-type-map", TOOL_OPT, FLAG_FORWARD, NULL, NULL},
    {"disable-loop-unrolling", TOOL_OPT, FLAG_FORWARD, NULL, NULL},
    {"module-hash", TOOL_OPT, FLAG_FORWARD, NULL, NULL},
    {"module-summary", TOOL_OPT, FLAG_FORWARD, NULL, NULL},
    {"strip-debug", TOOL_OPT, FLAG_FORWARD, NULL, NULL},

    {"O", TOOL_LLC, FLAG_FIELD, "LEVEL", "codegen_opt_level"},
    /* opt takes this one too, and does not use it. */
    {"filetype", TOOL_BOTH, FLAG_FILETYPE, "asm|obj|null", NULL},
    {"x", TOOL_LLC, FLAG_LANGUAGE, "ir", NULL},
    {"M", TOOL_LLC, FLAG_FORWARD, "OPTION", NULL},
    {"output-asm-variant", TOOL_LLC, FLAG_FORWARD, "N", NULL},
    {"binutils-version", TOOL_LLC, FLAG_FORWARD, "VERSION", NULL},
    {"asm-verbose", TOOL_LLC, FLAG_FORWARD, NULL, NULL},
    {"dwarf-directory", TOOL_LLC, FLAG_FORWARD, NULL, NULL},
    {"preserve-as-comments", TOOL_LLC, FLAG_FORWARD, NULL, NULL},
    {"show-mc-encoding", TOOL_LLC, FLAG_FORWARD, NULL, NULL},

    /* The worker would refuse these too, but only after a round trip, and less clearly. */
    {"help-*", TOOL_BOTH, FLAG_LOCAL, NULL, NULL},
    {"load", TOOL_BOTH, FLAG_LOCAL, NULL, NULL},
    {"load-pass-plugin", TOOL_BOTH, FLAG_LOCAL, NULL, NULL},
    {"pass-remarks-output", TOOL_BOTH, FLAG_LOCAL, NULL, NULL},
    {"time-trace*", TOOL_BOTH, FLAG_LOCAL, NULL, NULL},
    {"print-passes", TOOL_OPT, FLAG_LOCAL, NULL, NULL},
    {"run-twice", TOOL_OPT, FLAG_LOCAL, NULL, NULL},
    {"thinlto-*", TOOL_OPT, FLAG_LOCAL, NULL, NULL},
    {"compile-twice", TOOL_LLC, FLAG_LOCAL, NULL, NULL},
    {"enable-new-pm", TOOL_LLC, FLAG_LOCAL, NULL, NULL},
    {"passes", TOOL_LLC, FLAG_LOCAL, NULL, NULL},
    {"run-pass", TOOL_LLC, FLAG_LOCAL, NULL, NULL},
    {"split-dwarf-*", TOOL_LLC, FLAG_LOCAL, NULL, NULL},

    /* LLVM 14's opt has a flag of its own by this name. */
    {"enable-new-pm", TOOL_OPT, FLAG_FORWARD, NULL, NULL},

    /* The worker would take these, and not do what the tool does. */
    {"print-options", TOOL_BOTH, FLAG_LOCAL, NULL, NULL},
    {"print-all-options", TOOL_BOTH, FLAG_LOCAL, NULL, NULL},
    {"disable-auto-upgrade-debug-info", TOOL_BOTH, FLAG_LOCAL, NULL, NULL},
    {"pgo-kind", TOOL_BOTH, FLAG_LOCAL, NULL, NULL},
    {"print-pipeline-passes", TOOL_LLC, FLAG_LOCAL, NULL, NULL},
    {"print-pipeline-passes", TOOL_OPT, FLAG_FORWARD, NULL, NULL},
};

const size_t flag_count = G_N_ELEMENTS(flag_table);

const char *tool_name(Tool tool) {
    return tool == TOOL_OPT ? "opt" : "llc";
}

const Flag *flag_named(Tool tool, const char *name) {
    const Flag *of_other_tool = NULL;
    for (const Flag *flag = flag_table; flag < flag_table + flag_count; flag++) {
        if (!g_pattern_match_simple(flag->name, name))
            continue;
        if (flag->tools & tool)
            return flag;
        of_other_tool = flag;
    }
    return of_other_tool;
}
