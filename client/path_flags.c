#include "client/path_flags.h"

#include "client/files.h"

typedef struct {
    const char *field, *flag;
    const char *const *server_names; /* values that are no paths, but what the server has */
} PathFlag;

static const char *const device_libraries[] = {"libdevice", "rocm", "libclc", NULL};

static const PathFlag path_flags[] = {
    {"files", "file", NULL},     {"with", "with", NULL}, {"link", "link", device_libraries},
    {"plugins", "plugin", NULL}, {"load", "load", NULL},
};

static const PathFlag *path_flag_of(const RequestField *field) {
    for (size_t i = 0; i < G_N_ELEMENTS(path_flags); i++)
        if (g_str_equal(path_flags[i].field, field->name))
            return &path_flags[i];
    return NULL;
}

char *request_flag_name(const RequestField *field) {
    const PathFlag *flag = path_flag_of(field);
    return g_strdelimit(g_strdup(flag ? flag->flag : field->name), "_", '-');
}

/* A bare word that names no file is left to the server, which knows what it may have been meant for. */
static bool is_for_server(const PathFlag *flag, const char *value) {
    return flag->server_names && (g_strv_contains(flag->server_names, value) ||
                                  (!strpbrk(value, "./") && !g_file_test(value, G_FILE_TEST_EXISTS)));
}

/* A request tells the two apart only by whether it has a file of that name. */
static Problem *check_no_file_hides_library(const Request *request) {
    for (char **item = request->link; item && *item; item++)
        if (g_strv_contains(device_libraries, *item) && !request_links_from_server(request, *item))
            return problem_with_hint(
                problem_new(0, "usage", "'%s' would name both the server's library and your file", *item),
                g_strdup("give the file by its absolute path"));
    return NULL;
}

Problem *path_flag_attach(FileSet *files, const char *flag, const char *path) {
    if (!*path || files_is_standard(path))
        return problem_new(0, "usage", "--%s takes the path of a file, not '%s'", flag, path);
    g_autoptr(Blob) bytes = NULL;
    Problem *problem = files_read(path, &bytes);
    return problem ? problem : file_set_add(files, path, bytes, NULL);
}

Problem *request_set_from_flag(Request *request, const RequestField *field, const char *value) {
    const PathFlag *flag = path_flag_of(field);
    Problem *problem =
        flag && !is_for_server(flag, value) ? path_flag_attach(&request->files, flag->flag, value) : NULL;
    if (!problem && field->type != FIELD_FILES)
        problem = request_set_from_text(request, field->name, value);
    return problem ? problem : check_no_file_hides_library(request);
}
