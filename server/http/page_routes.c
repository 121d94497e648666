/* / and /assets/NAME: the playground, from the files that `make` bundles. */
#include "server/common/random.h"
#include "server/http/routes.h"

enum { LARGEST_ASSET = 32 << 20 };

#define HTML "text/html; charset=utf-8"

/* The editor adds style sheets as it runs, which the nonce allows; Graphviz is WebAssembly. */
#define POLICY                                                                                               \
    "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self' 'nonce-%s'; "                \
    "img-src 'self' blob: data:; connect-src 'self'; worker-src 'self'; base-uri 'none'; "                   \
    "form-action 'none'; frame-ancestors 'none'"

static const char without_playground[] =
    "<!doctype html>\n<html lang=\"en\">\n<title>irmill</title>\n<h1>The playground is not built</h1>\n"
    "<p>irmill is running, but building its playground needs Node.js 18 or later and npm (on Debian: "
    "<code>apt-get install nodejs npm</code>). Install them, run <code>make</code>, and reload this page.\n"
    "<p>The service works without it: see <a href=\"/openapi.json\">/openapi.json</a>.\n";

static const char *const media_types[][2] = {
    {".js", "text/javascript; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".svg", "image/svg+xml"},
    {".wasm", "application/wasm"},
    {".png", "image/png"},
    {".txt", "text/plain; charset=utf-8"},
};

static Blob *read_asset(const Exchange *exchange, const char *name) {
    g_autofree char *path = g_build_filename(exchange_service(exchange)->settings->web_dir, name, NULL);
    return blob_read_file(path, LARGEST_ASSET);
}

/* Returns the nonce, for g_free. A worker's script needs the policy too, since it does not inherit the
 * page's. */
static char *add_policy(Exchange *exchange) {
    char *nonce = random_token();
    g_autofree char *policy = g_strdup_printf(POLICY, nonce);
    exchange_add_header(exchange, "Content-Security-Policy", policy);
    exchange_add_header(exchange, "Referrer-Policy", "no-referrer");
    return nonce;
}

static void send_page(Exchange *exchange) {
    g_autoptr(Blob) file = read_asset(exchange, "index.html");
    GString *page =
        file ? g_string_new_len(blob_bytes(file), (gssize)blob_size(file)) : g_string_new(without_playground);
    g_autofree char *nonce = add_policy(exchange);
    g_string_replace(page, "{{nonce}}", nonce, 0);
    exchange_add_header(exchange, "Cache-Control", "no-store");
    exchange_reply_text(exchange, 200, HTML, g_string_free(page, false));
}

void handle_page(Exchange *exchange) {
    exchange_defer(exchange, send_page);
}

static const char *media_type_of(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(media_types); i++)
        if (g_str_has_suffix(name, media_types[i][0]))
            return media_types[i][1];
    return NULL;
}

/* A parameter holds no '/', and ".." has no media type, so no name leads out of the folder. */
static void send_asset(Exchange *exchange) {
    const char *name = exchange_parameter(exchange, "name"), *type = media_type_of(name);
    g_autoptr(Blob) file = type ? read_asset(exchange, name) : NULL;
    if (!file) {
        exchange_refuse(exchange, problem_new(404, "not_found", "the playground has no file '%s'", name));
        return;
    }
    g_autofree char *tag = g_strdup_printf("\"%s\"", blob_digest(file)->hex);
    const char *known = exchange_header(exchange, "If-None-Match");
    g_free(add_policy(exchange));
    exchange_add_header(exchange, "ETag", tag);
    exchange_add_header(exchange, "Cache-Control", "no-cache");
    /* libmicrohttpd sends a 304 the length of its body, and not the body. */
    exchange_reply(exchange, known && strstr(known, tag) ? 304 : 200, type, file);
}

void handle_asset(Exchange *exchange) {
    exchange_defer(exchange, send_asset);
}
