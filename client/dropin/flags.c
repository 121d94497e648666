#include "client/dropin/flags.h"

#include <glib.h>

const Flag flag_table[] = {
    {"o", TOOL_BOTH, FLAG_OUTPUT, "FILE", NULL},
    {"mtriple", TOOL_BOTH, FLAG_FIELD, "TRIPLE", "triple"},
    {"march", TOOL_BOTH, FLAG_FORWARD, "TARGET", NULL},
    {"mcpu", TOOL_BOTH, FLAG_FIELD, "CPU", "cpu"},
    {"mattr", TOOL_BOTH, FLAG_FEATURES, "+A,-B", NULL},
    {"disable-verify", TOOL_BOTH, FLAG_FORWARD, NULL, NULL},
    {"load", TOOL_BOTH, FLAG_LOADS, "LIBRARY", "load"},
    {"load-pass-plugin", TOOL_BOTH, FLAG_LOADS, "LIBRARY", "plugins"},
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
    {"verify-each", TOOL_BOTH, FLAG_FIELD, NULL, "verify_each"},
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
    {"thinlto-bc", TOOL_OPT, FLAG_FORWARD, NULL, NULL},
    {"thinlto-split-lto-unit", TOOL_OPT, FLAG_FORWARD, NULL, NULL},
    {"unified-lto", TOOL_OPT, FLAG_FORWARD, NULL, NULL},
    {"pgo-kind", TOOL_BOTH, FLAG_FORWARD, "KIND", NULL},
    {"cspgo-kind", TOOL_BOTH, FLAG_FORWARD, "KIND", NULL},

    {"O", TOOL_LLC, FLAG_FIELD, "LEVEL", "codegen_opt_level"},
    /* opt takes this one too, and does not use it. */
    {"filetype", TOOL_BOTH, FLAG_FILETYPE, "asm|obj|null", NULL},
    {"x", TOOL_LLC, FLAG_LANGUAGE, "ir|mir", NULL},
    {"run-pass", TOOL_LLC, FLAG_FORWARD, "PASS", NULL},
    {"passes", TOOL_LLC, FLAG_FORWARD, "PIPELINE", NULL},
    {"p", TOOL_LLC, FLAG_FORWARD, "PIPELINE", NULL},
    {"split-dwarf-file", TOOL_LLC, FLAG_FORWARD, "NAME", NULL},
    {"M", TOOL_LLC, FLAG_FORWARD, "OPTION", NULL},
    {"output-asm-variant", TOOL_LLC, FLAG_FORWARD, "N", NULL},
    {"binutils-version", TOOL_LLC, FLAG_FORWARD, "VERSION", NULL},
    {"asm-verbose", TOOL_LLC, FLAG_FORWARD, NULL, NULL},
    {"dwarf-directory", TOOL_LLC, FLAG_FORWARD, NULL, NULL},
    {"preserve-as-comments", TOOL_LLC, FLAG_FORWARD, NULL, NULL},
    {"show-mc-encoding", TOOL_LLC, FLAG_FORWARD, NULL, NULL},

    {"enable-new-pm", TOOL_BOTH, FLAG_FORWARD, NULL, NULL},

    /* A file for an option that is not listed costs a second request. */
    {"basic-block-sections", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"cgscc-inline-replay", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"chr-function-list", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"chr-module-list", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"codegen-data-use-path", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"dfsan-abilist", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"extract-blocks-file", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"forceattrs-csv-path", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"fs-profile-file", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"fs-remapping-file", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"internalize-public-api-file", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"ir2vec-vocab-path", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"lowertypetests-read-summary", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"memory-profile-file", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"memprof-import-summary", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"mir2vec-vocab-path", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"ms-secure-hotpatch-functions-file", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"pgo-test-profile-file", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"pgo-test-profile-remapping-file", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"profile-file", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"profile-remapping-file", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"rewrite-map-file", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"sample-profile-file", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"sample-profile-inline-replay", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"sample-profile-remapping-file", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"summary-file", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"thinlto-workload-def", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"use-ctx-profile", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"wholeprogramdevirt-read-summary", TOOL_BOTH, FLAG_READS, "FILE", NULL},
    {"I", TOOL_LLC, FLAG_SEARCHES, "FOLDER", NULL},

    /* Only these let the server name a file to write. */
    {"amdgpu-module-splitting-print-module-dotcfg", TOOL_BOTH, FLAG_WRITES, "FILE", NULL},
    {"amdgpu-module-splitting-print-partition-summaries", TOOL_BOTH, FLAG_WRITES, "FILE", NULL},
    {"debugify-export", TOOL_BOTH, FLAG_WRITES, "FILE", NULL},
    {"dot-cfg-mssa", TOOL_BOTH, FLAG_WRITES, "FILE", NULL},
    {"lowertypetests-write-summary", TOOL_BOTH, FLAG_WRITES, "FILE", NULL},
    {"module-summary-dot-file", TOOL_BOTH, FLAG_WRITES, "FILE", NULL},
    {"opt-bisect-print-ir-path", TOOL_BOTH, FLAG_WRITES, "FILE", NULL},
    {"pass-remarks-output", TOOL_BOTH, FLAG_WRITES, "FILE", NULL},
    {"wholeprogramdevirt-write-summary", TOOL_BOTH, FLAG_WRITES, "FILE", NULL},
    {"thin-link-bitcode-file", TOOL_OPT, FLAG_WRITES, "FILE", NULL},
    {"split-dwarf-output", TOOL_LLC, FLAG_WRITES, "FILE", NULL},
    {"*-dot-filename-prefix", TOOL_BOTH, FLAG_WRITES_GRAPHS, "PREFIX", NULL},
    {"dot-ddg-filename-prefix", TOOL_BOTH, FLAG_WRITES_GRAPHS, "PREFIX", NULL},
    {"memprof-dot-file-path-prefix", TOOL_BOTH, FLAG_WRITES_GRAPHS, "PREFIX", NULL},
    {"ir-dump-directory", TOOL_BOTH, FLAG_WRITES_DUMPS, "FOLDER", NULL},

    /* The worker would refuse these too, but only after a round trip. */
    {"help-*", TOOL_BOTH, FLAG_LOCAL, NULL, NULL},
    {"time-trace*", TOOL_BOTH, FLAG_LOCAL, NULL, NULL},
    {"print-passes", TOOL_OPT, FLAG_LOCAL, NULL, NULL},
    {"run-twice", TOOL_OPT, FLAG_LOCAL, NULL, NULL},
    {"compile-twice", TOOL_LLC, FLAG_LOCAL, NULL, NULL},

    /* These add to a file, which other commands may be adding to as well. */
    {"as-secure-log-file", TOOL_BOTH, FLAG_LOCAL, NULL, NULL},
    {"info-output-file", TOOL_BOTH, FLAG_LOCAL, NULL, NULL},
    {"verify-di-preserve-export", TOOL_BOTH, FLAG_LOCAL, NULL, NULL},

    /* The worker would take these, and not do what the tool does. */
    {"print-options", TOOL_BOTH, FLAG_LOCAL, NULL, NULL},
    {"print-all-options", TOOL_BOTH, FLAG_LOCAL, NULL, NULL},
    {"disable-auto-upgrade-debug-info", TOOL_BOTH, FLAG_LOCAL, NULL, NULL},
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
