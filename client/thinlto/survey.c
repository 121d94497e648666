#include "client/thinlto/survey.h"

#include "client/files.h"
#include "client/thinlto/index.h"
#include "client/thinlto/module.h"

/* A global is local if all its definitions are. */
static void note_summaries(GHashTable *is_local, const GArray *summaries) {
    for (guint i = 0; i < summaries->len; i++) {
        const Summary *summary = &g_array_index(summaries, Summary, i);
        if (!summary->is_local || !g_hash_table_contains(is_local, &summary->guid))
            g_hash_table_insert(is_local, g_memdup2(&summary->guid, sizeof summary->guid),
                                GINT_TO_POINTER(summary->is_local));
    }
}

static bool note_index(GHashTable *is_local, const char *path) {
    g_autoptr(Blob) index = NULL;
    problem_free(files_read(path, &index));
    g_autoptr(GArray) summaries = index ? index_summaries(index) : NULL;
    if (summaries)
        note_summaries(is_local, summaries);
    return summaries != NULL;
}

static bool note_module(GHashTable *survey, GHashTable *is_local, const char *path) {
    if (g_hash_table_contains(survey, path))
        return true;
    g_autoptr(Blob) bitcode = NULL;
    problem_free(files_read(path, &bitcode));
    ModuleFacts *facts = bitcode ? module_read_facts(bitcode) : NULL;
    if (!facts)
        return false;
    g_hash_table_insert(survey, g_strdup(path), facts);
    note_summaries(is_local, facts->split_off);
    return true;
}

/* Leaves those that the link resolves locally. */
static void keep_local(G_GNUC_UNUSED void *path, void *facts, void *is_local) {
    GArray *guids = ((ModuleFacts *)facts)->preemptible;
    guint kept = 0;
    for (guint i = 0; i < guids->len; i++)
        if (g_hash_table_lookup(is_local, &g_array_index(guids, uint64_t, i)))
            g_array_index(guids, uint64_t, kept++) = g_array_index(guids, uint64_t, i);
    g_array_set_size(guids, kept);
}

GHashTable *survey_take(const JobList *list) {
    g_autoptr(GHashTable) is_local = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_autoptr(GHashTable) survey =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)module_facts_free);
    for (guint i = 0; i < list->jobs->len; i++) {
        const ThinJob *job = &g_array_index(list->jobs, ThinJob, i);
        if (!job->index || !note_index(is_local, job->index))
            return NULL;
        for (guint j = 0; j < job->modules->len; j++)
            if (!note_module(survey, is_local, job->modules->pdata[j]))
                return NULL;
    }
    g_hash_table_foreach(survey, keep_local, is_local);
    return g_steal_pointer(&survey);
}

static Blob *with_true_paths(GHashTable *survey, const ThinJob *job, Blob *index) {
    g_autofree ModuleHash *hashes = g_new(ModuleHash, job->modules->len);
    bool is_spoilt = false;
    for (guint i = 0; i < job->modules->len; i++) {
        hashes[i] = ((const ModuleFacts *)g_hash_table_lookup(survey, job->modules->pdata[i]))->hash;
        is_spoilt |= !g_str_is_ascii(job->modules->pdata[i]);
    }
    return is_spoilt ? index_replace_modules(index, job->modules, hashes) : blob_ref(index);
}

/* An imported function brings declarations from its module along. */
static Blob *with_locals(GHashTable *survey, const ThinJob *job, Blob *index) {
    g_autoptr(GArray) guids = g_array_new(false, false, sizeof(uint64_t));
    for (guint i = 0; i < job->modules->len; i++) {
        const ModuleFacts *facts = g_hash_table_lookup(survey, job->modules->pdata[i]);
        g_array_append_vals(guids, facts->preemptible->data, facts->preemptible->len);
    }
    guint rank = 0;
    g_ptr_array_find(job->modules, job->module, &rank);
    return guids->len ? index_add_locals(index, rank, guids) : blob_ref(index);
}

Problem *survey_mend_index(GHashTable *survey, const ThinJob *job) {
    g_autoptr(Blob) given = NULL;
    Problem *problem = files_read(job->index, &given);
    if (problem)
        return problem;
    g_autoptr(Blob) named = with_true_paths(survey, job, given),
                    mended = named ? with_locals(survey, job, named) : NULL;
    if (!mended)
        return problem_new(0, "unreadable", "'%s' is no index of the job's inputs", job->index);
    return mended == given ? NULL : files_write(job->index, mended);
}
