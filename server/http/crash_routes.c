/* /v1/crashes: crash records and their bundles. */
#include "server/common/lock.h"
#include "server/http/routes.h"
#include "server/triage/bundles/bundle.h"
#include "support/io.h"
#include "support/nearest.h"

#include <sys/eventfd.h>

enum { USUAL_PAGE = 100, LARGEST_PAGE = 1000, MOST_BUNDLES_AT_ONCE = 64, MOST_BUNDLES_OF_ONE = 16 };

typedef struct {
    int64_t limit;
    char *after;
    /* Only on demand, since older programs know neither their kind nor their request. */
    bool with_miscompiles;
} Page;

static CrashStore *store_of(const Exchange *exchange) {
    return exchange_service(exchange)->crashes;
}

static Problem *read_page_parameter(void *data, const char *name, const char *value) {
    Page *page = data;
    if (g_str_equal(name, "after")) {
        g_free(page->after);
        page->after = g_strdup(value);
        return NULL;
    }
    if (g_str_equal(name, "include")) {
        page->with_miscompiles = g_strcmp0(value, "miscompiles") == 0;
        return page->with_miscompiles
                   ? NULL
                   : problem_in_field("invalid_value", name, "include must be miscompiles");
    }
    if (!g_str_equal(name, "limit"))
        return problem_with_hint(
            problem_in_field("unknown_field", name, "there is no parameter '%s'", name),
            nearest_hint_among(name, (const char *[]){"limit", "after", "include", NULL}));
    if (!value || !*value || g_ascii_string_to_signed(value, 10, 1, LARGEST_PAGE, &page->limit, NULL))
        return NULL;
    return problem_in_field("invalid_value", name, "limit must be a whole number from 1 to %d", LARGEST_PAGE);
}

static void list_crashes(Exchange *exchange) {
    Page page = {.limit = USUAL_PAGE};
    Problem *problem = exchange_visit_query(exchange, read_page_parameter, &page);
    g_autofree char *after = page.after;
    g_autoptr(json_t) groups = json_array();
    /* One more than was asked for shows whether there is a next page. */
    if (!problem)
        problem = crash_store_list(store_of(exchange), exchange_namespace(exchange), after ? after : "",
                                   page.limit + 1, page.with_miscompiles, groups);
    if (problem) {
        exchange_refuse(exchange, problem);
        return;
    }
    bool has_more = json_array_remove(groups, (size_t)page.limit) == 0;
    const char *next =
        has_more ? json_get_text(json_array_get(groups, (size_t)page.limit - 1), "signature") : NULL;
    exchange_reply_json(exchange, 200,
                        json_pack("{ss sO ss*}", "node", exchange_service(exchange)->settings->node, "groups",
                                  groups, "next", next));
}

void handle_list_crashes(Exchange *exchange) {
    exchange_defer(exchange, list_crashes);
}

static void get_crash(Exchange *exchange) {
    json_t *summary = NULL;
    Problem *problem = crash_store_load_summary(store_of(exchange), exchange_namespace(exchange),
                                                exchange_parameter(exchange, "id"), &summary);
    if (problem)
        exchange_refuse(exchange, problem);
    else
        exchange_reply_json(exchange, 200, summary);
}

void handle_get_crash(Exchange *exchange) {
    exchange_defer(exchange, get_crash);
}

static void delete_crash(Exchange *exchange) {
    Problem *problem = crash_store_delete(store_of(exchange), exchange_namespace(exchange),
                                          exchange_parameter(exchange, "id"));
    if (problem)
        exchange_refuse(exchange, problem);
    else
        exchange_reply(exchange, 204, NULL, NULL);
}

void handle_delete_crash(Exchange *exchange) {
    exchange_defer_deletion(exchange, delete_crash);
}

static size_t size_of(const json_t *described) {
    return (size_t)json_integer_value(json_object_get(described, "size"));
}

static Problem *reserve(Exchange *exchange, size_t size, size_t copies) {
    claim_reserve(exchange_claim(exchange), size > LARGEST_FREE_REPLY ? copies * size : 0);
    return claim_refusal(exchange_claim(exchange));
}

/* A bundle holds the module and the files once more. */
static Problem *load_record(Exchange *exchange, CrashRecord **record) {
    const char *space = exchange_namespace(exchange), *id = exchange_parameter(exchange, "id");
    g_autoptr(json_t) summary = NULL;
    Problem *problem = crash_store_load_summary(store_of(exchange), space, id, &summary);
    if (problem)
        return problem;
    const json_t *files = json_object_get(summary, "files");
    size_t size = size_of(json_object_get(summary, "input"));
    for (size_t i = 0; i < json_array_size(files); i++)
        size += size_of(json_array_get(files, i));
    problem = reserve(exchange, size, 2);
    return problem ? problem : crash_store_load(store_of(exchange), space, id, record);
}

/* NULL unless the record has a file with this digest. */
static const json_t *file_of(const json_t *summary, const char *sha256) {
    const json_t *files = json_object_get(summary, "files");
    for (size_t i = 0; i < json_array_size(files); i++)
        if (g_ascii_strcasecmp(json_text_or_empty(json_array_get(files, i), "sha256"), sha256) == 0)
            return json_array_get(files, i);
    return NULL;
}

/* One of the record's files, or without `sha256` its module. */
static Problem *load_content(Exchange *exchange, const char *sha256, Blob **bytes) {
    const char *space = exchange_namespace(exchange), *id = exchange_parameter(exchange, "id");
    g_autoptr(json_t) summary = NULL;
    Problem *problem = crash_store_load_summary(store_of(exchange), space, id, &summary);
    if (problem)
        return problem;
    const json_t *content = sha256 ? file_of(summary, sha256) : json_object_get(summary, "input");
    Digest digest;
    if (!digest_parse(json_text_or_empty(content, "sha256"), &digest))
        return problem_new(404, "unknown_file", "the crash '%s' has no file with that digest", id);
    problem = reserve(exchange, size_of(content), 1);
    return problem ? problem : crash_store_load_content(store_of(exchange), space, id, &digest, bytes);
}

static void get_content(Exchange *exchange) {
    g_autoptr(Blob) bytes = NULL;
    Problem *problem = load_content(exchange, exchange_parameter(exchange, "sha256"), &bytes);
    if (problem)
        exchange_refuse(exchange, problem);
    else
        exchange_reply(exchange, 200, "application/octet-stream", bytes);
}

void handle_get_crash_content(Exchange *exchange) {
    exchange_defer(exchange, get_content);
}

/* Keeps count of the bundles under way. False if there are now too many, in all or for this caller. */
static bool count_bundle(const Exchange *exchange, int change) {
    static GMutex lock;
    static GList *owners; /* a name for each bundle, borrowed from its exchange */
    const Owner *owner = &exchange_caller(exchange)->owner;
    LOCK_UNTIL_RETURN(&lock);
    owners = change > 0 ? g_list_prepend(owners, (char *)owner->name) : g_list_remove(owners, owner->name);
    int own = 0;
    for (const GList *name = owners; name; name = name->next)
        own += g_str_equal(name->data, owner->name);
    return g_list_length(owners) <= MOST_BUNDLES_AT_ONCE && own <= MOST_BUNDLES_OF_ONE;
}

static Problem *make_bundle(Exchange *exchange, Blob **bundle) {
    g_autoptr(CrashRecord) record = NULL;
    g_auto(Reproducer) reproducer = {0};
    const int *cancel_fd = exchange_state(exchange);
    Problem *problem = load_record(exchange, &record);
    problem = problem ? problem
                      : reproducer_make(&exchange_service(exchange)->compiler,
                                        &exchange_caller(exchange)->owner, record, *cancel_fd, &reproducer);
    if (problem)
        return problem;
    *bundle = bundle_pack(record, &reproducer);
    if (!*bundle)
        return problem_new(503, "overloaded", "there is no memory for the bundle");
    g_autofree char *name = bundle_name(record);
    g_autofree char *disposition = g_strdup_printf("attachment; filename=\"%s.tar.gz\"", name);
    exchange_add_header(exchange, "Content-Disposition", disposition);
    return NULL;
}

static void *send_bundle(void *exchange) {
    g_autoptr(Blob) bundle = NULL;
    Problem *problem = make_bundle(exchange, &bundle);
    count_bundle(exchange, -1);
    if (problem)
        exchange_refuse(exchange, problem);
    else
        exchange_reply(exchange, 200, "application/gzip", bundle);
    return NULL;
}

static void cancel_bundle(Exchange *exchange) {
    eventfd_write(*(const int *)exchange_state(exchange), 1);
}

static void free_descriptor(void *fd) {
    io_close(fd);
    g_free(fd);
}

/* A bundle waits for jobs, so it gets a thread of its own rather than one that cache hits need. */
static void start_bundle(Exchange *exchange) {
    int cancel_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    exchange_set_state(exchange, g_memdup2(&cancel_fd, sizeof cancel_fd), free_descriptor);
    exchange_on_hangup(exchange, cancel_bundle);
    bool has_room = count_bundle(exchange, 1) && cancel_fd >= 0;
    g_autoptr(GThread) thread = has_room ? g_thread_try_new("bundle", send_bundle, exchange, NULL) : NULL;
    if (thread)
        return;
    count_bundle(exchange, -1);
    exchange_refuse(exchange, problem_new(503, "overloaded", "too many bundles are being made"));
}

void handle_get_bundle(Exchange *exchange) {
    exchange_defer(exchange, start_bundle);
}
