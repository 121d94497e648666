#include "client/thinlto/locality.h"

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
    GArray *preemptible = g_array_new(false, false, sizeof(uint64_t));
    g_hash_table_insert(survey, g_strdup(path), preemptible);
    g_autoptr(GArray) split_off = g_array_new(false, false, sizeof(Summary));
    g_autoptr(Blob) bitcode = NULL;
    problem_free(files_read(path, &bitcode));
    bool is_sound = bitcode && module_list_globals(bitcode, preemptible, split_off);
    note_summaries(is_local, split_off);
    return is_sound;
}

static void keep_local(G_GNUC_UNUSED void *path, void *list, void *is_local) {
    GArray *guids = list;
    guint kept = 0;
    for (guint i = 0; i < guids->len; i++)
        if (g_hash_table_lookup(is_local, &g_array_index(guids, uint64_t, i)))
            g_array_index(guids, uint64_t, kept++) = g_array_index(guids, uint64_t, i);
    g_array_set_size(guids, kept);
}

GHashTable *locality_survey(const JobList *list) {
    g_autoptr(GHashTable) is_local = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_autoptr(GHashTable) survey =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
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

/* An imported function brings declarations from its module along. */
Problem *locality_amend_index(GHashTable *survey, const ThinJob *job) {
    g_autoptr(GArray) guids = g_array_new(false, false, sizeof(uint64_t));
    for (guint i = 0; i < job->modules->len; i++) {
        const GArray *local = g_hash_table_lookup(survey, job->modules->pdata[i]);
        g_array_append_vals(guids, local->data, local->len);
    }
    g_autoptr(Blob) given = NULL;
    Problem *problem = guids->len ? files_read(job->index, &given) : NULL;
    if (!given)
        return problem;
    guint rank = 0;
    g_ptr_array_find(job->modules, job->module, &rank);
    g_autoptr(Blob) amended = index_add_locals(given, rank, guids);
    return amended ? files_write(job->index, amended)
                   : problem_new(0, "unreadable", "'%s' is no index of the job's inputs", job->index);
}
