/* /v1/links: the playground's share links. */
#include "server/compile/held_files.h"
#include "server/http/json_body.h"
#include "server/http/routes.h"
#include "server/storage/kept_files.h"
#include "server/storage/links.h"

/* A link may name a toolchain or library that this server lacks today, but not a field that no request has.
 */
static Problem *check_link(const json_t *link, Request *request) {
    const json_t *view = json_object_get(link, "view"), *bitcode = json_object_get(link, "bitcode");
    if (view && !json_is_object(view))
        return problem_in_field("invalid_value", "view", "view must be an object");
    if (json_is_string(json_object_get(link, "ir")) == json_is_string(bitcode))
        return problem_in_field("missing_input", "ir", "a link needs one of ir and bitcode, as a string");
    g_autoptr(Blob) decoded = json_is_string(bitcode) ? json_base64_decode(bitcode) : NULL;
    if (json_is_string(bitcode) && !decoded)
        return problem_in_field("invalid_value", "bitcode", "bitcode must be a string of base64");
    g_autoptr(json_t) fields = json_copy((json_t *)link);
    json_object_del(fields, "view");
    json_object_del(fields, "ir");
    json_object_del(fields, "bitcode");
    Problem *problem = request_set_from_json(request, fields);
    return problem ? problem : request_check(request);
}

static Problem *storage_failed(const GError *error) {
    return problem_new(503, "storage_failed", "the database failed: %s", error->message);
}

static Problem *no_such_link(const Exchange *exchange) {
    return problem_new(404, "unknown_link", "there is no link '%s'", exchange_parameter(exchange, "id"));
}

static Blob *text_of(const json_t *json) {
    char *text = json_to_text(json);
    return blob_take(text, strlen(text), NULL);
}

/* A link opens with its files' contents in it, so that it compiles as it is, on any node. */
static Blob *opened(json_t *link, const FileSet *files) {
    json_t *contents = json_object();
    FOR_EACH_FILE (file, files) {
        const char *bytes = blob_bytes(file->bytes);
        size_t size = blob_size(file->bytes);
        json_object_set_new(contents, file->name,
                            g_utf8_validate_len(bytes, size, NULL)
                                ? json_pack("{so}", "text", json_stringn_nocheck(size ? bytes : "", size))
                                : json_pack("{so}", "base64", json_base64(bytes, size)));
    }
    json_object_set_new(link, "files", contents);
    return text_of(link);
}

/* Gives the files their bytes, and leaves only their digests in the link. */
static Problem *take_files(const Exchange *exchange, json_t *link, FileSet *files) {
    HeldFiles *held = NULL;
    Problem *problem =
        held_files_gather(&exchange_service(exchange)->compiler, &exchange_caller(exchange)->owner,
                          exchange_namespace(exchange), files, &held);
    held_files_unref(held);
    if (problem)
        return problem;
    size_t limit = link_body_limit(exchange);
    g_autoptr(Blob) whole = file_set_size(files) <= limit ? opened(link, files) : NULL;
    json_object_set_new(link, "files", file_set_to_json(files));
    if (whole && blob_size(whole) <= limit)
        return NULL;
    return problem_new(413, "body_too_large", "with its files, the link has more than %zu bytes of JSON",
                       limit);
}

static Problem *save(const Exchange *exchange, char **id) {
    const Service *service = exchange_service(exchange);
    Problem *problem = NULL;
    g_autoptr(json_t) json = json_body_parse(exchange_body(exchange), &problem);
    g_autoptr(Request) request = request_new();
    problem = problem ? problem : check_link(json, request);
    /* Whoever opens a link compiles it with their own rights, which its maker must not borrow. */
    problem = problem ? problem : owner_check_request(&exchange_caller(exchange)->owner, request);
    if (!problem && request->files.count)
        problem = take_files(exchange, json, &request->files);
    if (problem)
        return problem;
    g_autoptr(Blob) body = text_of(json);
    NewLink link = {caller_name(exchange_caller(exchange)), service->settings->node, body, &request->files,
                    service->settings->link_storage_size};
    g_autoptr(GError) error = NULL;
    if (!links_add(service->database, &link, id, &error))
        return storage_failed(error);
    return *id ? NULL
               : problem_with_hint(problem_new(507, "links_full", "this server has no room for more links"),
                                   g_strdup("its operator can raise --link-storage-size"));
}

static void create_link(Exchange *exchange) {
    g_autofree char *id = NULL;
    Problem *problem = save(exchange, &id);
    if (problem) {
        exchange_refuse(exchange, problem);
        return;
    }
    g_autofree char *url =
        g_strdup_printf("/nodes/%s/v1/links/%s", exchange_service(exchange)->settings->node, id);
    exchange_add_header(exchange, "Location", url);
    exchange_reply_json(exchange, 201, json_pack("{ss ss}", "id", id, "url", url));
}

void handle_create_link(Exchange *exchange) {
    unsigned wait =
        rate_limit_take(exchange_service(exchange)->link_rate, exchange_caller(exchange)->owner.name);
    if (wait)
        exchange_refuse_for(exchange, wait,
                            problem_new(429, "rate_limited", "too many links; try again in %u s", wait));
    else
        exchange_defer(exchange, create_link);
}

size_t link_body_limit(const Exchange *exchange) {
    return (size_t)exchange_limits(exchange)->max_link_size;
}

static Problem *load_file(const void *exchange, const Digest *digest, Blob **bytes) {
    const char *id = exchange_parameter(exchange, "id");
    g_autoptr(GError) error = NULL;
    if (!links_get_file(exchange_service(exchange)->database, id, digest, bytes, &error))
        return storage_failed(error);
    return *bytes
               ? NULL
               : problem_new(404, "unknown_file", "there is no link '%s' with the file %s", id, digest->hex);
}

static Problem *load(const Exchange *exchange, Blob **link) {
    g_autoptr(Blob) body = NULL;
    g_autoptr(GError) error = NULL;
    if (!links_get(exchange_service(exchange)->database, exchange_parameter(exchange, "id"), &body, &error))
        return storage_failed(error);
    if (!body)
        return no_such_link(exchange);
    g_autoptr(json_t) json = json_loadb(blob_bytes(body), blob_size(body), JSON_ALLOW_NUL, NULL);
    g_auto(FileSet) files = {0};
    Problem *problem = file_set_add_json(&files, json_object_get(json, "files"));
    problem = problem ? problem : kept_files_read(&files, load_file, exchange);
    if (!problem)
        *link = files.count ? opened(json, &files) : blob_ref(body);
    return problem;
}

static void read_link(Exchange *exchange) {
    g_autoptr(Blob) link = NULL;
    Problem *problem = load(exchange, &link);
    if (problem)
        exchange_refuse(exchange, problem);
    else
        exchange_reply(exchange, 200, "application/json", link);
}

void handle_get_link(Exchange *exchange) {
    exchange_defer(exchange, read_link);
}

static void read_file(Exchange *exchange) {
    g_autoptr(Blob) bytes = NULL;
    Digest digest;
    Problem *problem =
        digest_parse(exchange_parameter(exchange, "sha256"), &digest)
            ? load_file(exchange, &digest, &bytes)
            : problem_new(404, "unknown_file", "a file is named by its SHA-256, in 64 hex digits");
    if (problem)
        exchange_refuse(exchange, problem);
    else
        exchange_reply(exchange, 200, "application/octet-stream", bytes);
}

void handle_get_link_file(Exchange *exchange) {
    exchange_defer(exchange, read_file);
}

static void delete_link(Exchange *exchange) {
    Database *database = exchange_service(exchange)->database;
    const Caller *caller = exchange_caller(exchange);
    const char *id = exchange_parameter(exchange, "id");
    bool found = false;
    g_autoptr(Blob) anothers = NULL;
    g_autoptr(GError) error = NULL;
    if (!links_delete(database, caller->role == ROLE_ADMIN ? NULL : caller_name(caller), id, &found,
                      &error) ||
        (!found && !links_get(database, id, &anothers, &error)))
        exchange_refuse(exchange, storage_failed(error));
    else if (found)
        exchange_reply(exchange, 204, NULL, NULL);
    else if (anothers)
        exchange_refuse(exchange, access_refusal(caller, "delete another's link"));
    else
        exchange_refuse(exchange, no_such_link(exchange));
}

void handle_delete_link(Exchange *exchange) {
    exchange_defer(exchange, delete_link);
}
