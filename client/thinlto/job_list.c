#include "client/thinlto/job_list.h"

#include "schema/stock_tools.h"
#include "support/text.h"

static void clear_job(void *data) {
    ThinJob *job = data;
    g_strfreev(job->command);
    g_strfreev(job->inputs);
    g_clear_pointer(&job->modules, g_ptr_array_unref);
}

void job_list_clear(JobList *list) {
    g_clear_pointer(&list->linked, g_free);
    g_clear_pointer(&list->common, g_strfreev);
    g_clear_pointer(&list->jobs, g_array_unref);
}

/* NULL unless the member is a list of one string or more. */
static GStrv words_of(const json_t *object, const char *member) {
    const json_t *list = json_object_get(object, member);
    g_auto(GStrv) words = json_to_texts(list);
    return words && *words && g_strv_length(words) == json_array_size(list) ? g_steal_pointer(&words) : NULL;
}

static GPtrArray *sorted_modules(const ThinJob *job) {
    GPtrArray *paths = g_ptr_array_new();
    g_ptr_array_add(paths, (char *)job->module);
    for (char **path = job->inputs; *path; path++)
        if (!g_str_equal(*path, job->index) && !g_str_equal(*path, job->module))
            g_ptr_array_add(paths, *path);
    g_ptr_array_sort(paths, text_compare_items);
    return paths;
}

static bool add_job(JobList *list, const json_t *given) {
    g_auto(GStrv) own = words_of(given, "args"), inputs = words_of(given, "inputs");
    if (!own || !inputs)
        return false;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)list->common);
    g_strv_builder_addv(builder, (const char **)own);
    ThinJob job = {.command = g_strv_builder_end(builder), .inputs = g_steal_pointer(&inputs)};
    char **words = job.command + g_strv_length(list->common);
    if (g_strv_length(words) == 4 && g_str_has_prefix(words[1], CC1_INDEX_FLAG) &&
        g_str_equal(words[2], "-o")) {
        job.module = words[0];
        job.index = words[1] + strlen(CC1_INDEX_FLAG);
        job.output = words[3];
        job.modules = sorted_modules(&job);
    }
    g_array_append_val(list->jobs, job);
    return true;
}

Problem *job_list_parse(const Blob *text, JobList *list) {
    json_error_t error;
    g_autoptr(json_t) json = json_loadb(blob_bytes(text), blob_size(text), 0, &error);
    if (!json)
        return problem_new(0, "unreadable", "the file of jobs is not JSON: %s", error.text);
    const json_t *common = json_object_get(json, "common"), *jobs = json_object_get(json, "jobs");
    *list = (JobList){.linked = g_strdup(json_text_or_empty(common, "linker_output")),
                      .common = words_of(common, "args"),
                      .jobs = g_array_new(false, false, sizeof(ThinJob))};
    g_array_set_clear_func(list->jobs, clear_job);
    bool is_valid = list->common && json_is_array(jobs);
    for (size_t i = 0; is_valid && i < json_array_size(jobs); i++)
        is_valid = add_job(list, json_array_get(jobs, i));
    return is_valid
               ? NULL
               : problem_new(0, "unreadable",
                             "the file of jobs needs common.args, and jobs that each have args and inputs");
}
