#include "client/examination.h"

#include "client/files.h"
#include "client/inputs.h"
#include "client/job.h"
#include "client/terminal.h"

static Problem *fetch(Connection *connection, Examination *made) {
    Problem *problem = made->module ? NULL : files_read(made->path, &made->module);
    problem = problem ? problem : inputs_name_request(made->request, made->path);
    problem = problem ? problem : job_run_in_full(connection, made->request, made->module, &made->result);
    if (problem || made->result->status != STATUS_OK)
        return problem;
    const char *action = action_names[made->request->action];
    made->report = json_object_get(json_object_get(made->result->details, "reports"), action);
    if (json_is_object(made->report))
        return NULL;
    made->report = NULL;
    g_clear_pointer(&made->result, result_unref);
    return problem_new(0, "no_answer", "the server's reply has no report of a %s", action);
}

Examination examination_make(Connection *connection, const Request *request, const char *path,
                             Blob *standard_input) {
    Examination made = {.path = path,
                        .request = request_copy(request),
                        .module =
                            standard_input && files_is_standard(path) ? blob_ref(standard_input) : NULL};
    made.problem = fetch(connection, &made);
    return made;
}

void examination_clear(Examination *examination) {
    request_free(examination->request);
    blob_unref(examination->module);
    result_unref(examination->result);
    problem_free(examination->problem);
}

Outcome examination_tell_compile(const Examination *examination) {
    if (examination->problem)
        return report_problem(problem_copy(examination->problem));
    const Request *request = examination->request;
    terminal_print(stderr, "%s", json_text_or_empty(examination->result->details, "stdout"));
    return report_result(examination->result, request_module_name(request), examination->module,
                         &request->files);
}

json_t *examination_to_json(const Examination *examination) {
    json_t *line = json_pack("{so}", "input", json_text(examination->path));
    json_object_update(line, examination->report);
    g_autoptr(json_t) reply = examination->problem ? problem_to_json(examination->problem)
                                                   : json_copy(examination->result->details);
    if (examination->report) {
        json_t *reports = json_copy(json_object_get(reply, "reports"));
        json_object_del(reports, action_names[examination->request->action]);
        json_object_set_new(reply, "reports", reports);
        json_object_del(reply, "output");
    }
    /* In a run's line, the plain names are for what the program printed. */
    if (examination->report && examination->request->action == ACTION_RUN) {
        json_object_set(line, "compiler_stdout", json_object_get(reply, "stdout"));
        json_object_set(line, "compiler_stderr", json_object_get(reply, "stderr"));
        json_object_del(reply, "stdout");
        json_object_del(reply, "stderr");
    }
    json_object_update_missing(line, reply);
    return line;
}

char *examination_place(const Examination *examination) {
    const char *file = json_get_text(examination->report, "file");
    json_int_t line = json_integer_value(json_object_get(examination->report, "line"));
    const char *name = request_module_name(examination->request);
    return line > 0 ? g_strdup_printf("%s:%" JSON_INTEGER_FORMAT, file ? file : name, line) : g_strdup(name);
}
