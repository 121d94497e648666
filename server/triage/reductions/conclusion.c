#include "server/triage/reductions/conclusion.h"

#include "schema/history.h"
#include "server/compile/key.h"
#include "server/triage/reductions/versions.h"

static Entry *record(const Search *search) {
    Task best = search->best;
    best.id.key = key_of(&best, blob_digest(best.module));
    g_autoptr(Entry) entry = task_entry(&best, search->witness->result);
    return crash_store_add(search->compiler->crashes, entry, best.request, best.module, CRASH_REDUCED);
}

void conclusion_record_and_compare(Search *search, int variants, json_t *result) {
    g_autoptr(Entry) recorded = record(search);
    const Crash crash = result_crash(recorded->result);
    search_enter_phase(search, "versions");
    json_object_set_new(result, "crash", crash_to_json(&crash));
    json_t *versions = versions_try(search, variants);
    json_object_set_new(result, "versions", versions);
    json_object_set_new(result, "history", history_bounds(versions));
}
