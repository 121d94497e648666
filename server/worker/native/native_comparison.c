#include "server/worker/native/native_comparison.h"

#include "server/worker/native/arena.h"
#include "server/worker/native/caveats.h"
#include "server/worker/native/replay.h"

typedef struct {
    Recording recording; /* first, since the hooks get its address */
    const MachineCode *code;
    char *const *llvm_args;
    LoadedCode *loaded; /* at the first try that counts */
    char *fault, *caveat;
} Contest;

static RivalFinding excuse(Contest *contest, Machine *m, RivalFinding found) {
    if (found.message && !contest->caveat)
        contest->caveat = caveat_of(m, contest->llvm_args);
    if (!found.message || !contest->caveat)
        return found;
    g_free(found.message);
    g_free(found.expected);
    g_free(found.got);
    return (RivalFinding){.why_not = g_strdup_printf("it differs, but %s may allow that", contest->caveat)};
}

static RivalFinding judge(Machine *m, bool counts, void *user) {
    Contest *contest = user;
    RivalFinding found = {0};
    if (counts && !contest->loaded && !contest->fault)
        contest->loaded = loaded_code_new(m, contest->code, &contest->fault);
    if (counts && contest->loaded)
        found = excuse(contest, m, replay(m, contest->loaded, &contest->recording));
    else if (counts)
        found.why_not = g_strdup(contest->fault);
    recording_forget(&contest->recording);
    return found;
}

Comparison compare_with_machine_code(LLVMModuleRef module, const MachineCode *code, char *const *llvm_args,
                                     const CompareOptions *options, char **why_not) {
    Contest contest = {.code = code,
                       .llvm_args = llvm_args,
                       .fault = arena_is_usable() ? NULL : g_strdup("there is no room for it")};
    ArenaMark before_code = arena_mark();
    Rival rival = recording_start(&contest.recording);
    rival.judge = judge;
    Comparison found = compare_with_rival(module, &rival, options);
    *why_not =
        contest.fault ? g_strconcat("the machine code cannot be loaded, since ", contest.fault, NULL) : NULL;
    g_clear_pointer(&contest.loaded, loaded_code_free);
    recording_end(&contest.recording);
    g_free(contest.fault);
    g_free(contest.caveat);
    arena_release(before_code);
    return found;
}
