#include "client/wire.h"

#include <curl/curl.h>
#include <dlfcn.h>

// clang-format off
#define CURL_FUNCTIONS(EACH) \
    EACH(global_init) EACH(easy_init) EACH(easy_setopt) EACH(easy_perform) EACH(easy_getinfo) \
    EACH(easy_strerror) EACH(easy_cleanup) EACH(slist_append) EACH(slist_free_all)
// clang-format on
#define DECLARE(name) __typeof__(curl_##name) *(name);
#define LOOK_UP(name) libcurl.name = dlsym(library, "curl_" #name);

static struct {
    CURL_FUNCTIONS(DECLARE)
    char *error; /* NULL once it is loaded */
} libcurl;

struct CurlLink {
    CURL *curl; /* NULL before the first exchange */
    const char *base_url, *ca_file;
    bool skips_proxy;
    char error[CURL_ERROR_SIZE];
};

static void *load_libcurl(G_GNUC_UNUSED void *unused) {
    void *library = dlopen(LIBCURL_SONAME, RTLD_LAZY);
    if (library) {
        CURL_FUNCTIONS(LOOK_UP)
        libcurl.global_init(CURL_GLOBAL_DEFAULT);
    } else {
        libcurl.error = g_strdup(dlerror());
    }
    return NULL;
}

CurlLink *curl_link_new(const char *base_url, const char *ca_file, bool skips_proxy) {
    CurlLink *link = g_new(CurlLink, 1);
    *link = (CurlLink){.base_url = base_url, .ca_file = ca_file, .skips_proxy = skips_proxy};
    return link;
}

void curl_link_free(CurlLink *link) {
    if (link->curl)
        libcurl.easy_cleanup(link->curl);
    g_free(link);
}

static size_t receive_header(char *line, size_t one, size_t size, void *wire) {
    answer_note_header(((Wire *)wire)->answer, line, one * size);
    return size;
}

static size_t receive_body(char *bytes, size_t one, size_t size, void *wire) {
    return wire_receive(wire, bytes, one * size) ? size : 0;
}

static void set_up(CurlLink *link) {
    CURL *curl = link->curl = libcurl.easy_init();
    libcurl.easy_setopt(curl, CURLOPT_PROXY, link->skips_proxy ? "" : NULL);
    libcurl.easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_MS);
    libcurl.easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    libcurl.easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    libcurl.easy_setopt(curl, CURLOPT_ERRORBUFFER, link->error);
    libcurl.easy_setopt(curl, CURLOPT_HEADERFUNCTION, receive_header);
    libcurl.easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive_body);
    libcurl.easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    if (link->ca_file) {
        libcurl.easy_setopt(curl, CURLOPT_CAINFO, link->ca_file);
        libcurl.easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
}

static CURLcode perform(const CurlLink *link, Wire *wire) {
    CURL *curl = link->curl;
    g_autofree char *url = g_strconcat(link->base_url, wire->path, NULL);
    struct curl_slist *headers = NULL;
    for (const char *const *header = wire->headers; *header; header++)
        headers = libcurl.slist_append(headers, *header);
    libcurl.easy_setopt(curl, CURLOPT_URL, url);
    libcurl.easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    libcurl.easy_setopt(curl, CURLOPT_HEADERDATA, wire);
    libcurl.easy_setopt(curl, CURLOPT_WRITEDATA, wire);
    libcurl.easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)wire->deadline_ms);
    libcurl.easy_setopt(curl, CURLOPT_HTTPGET, 1L);
    libcurl.easy_setopt(curl, CURLOPT_CUSTOMREQUEST, wire->method);
    if (wire->body) {
        libcurl.easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)blob_size(wire->body));
        libcurl.easy_setopt(curl, CURLOPT_POSTFIELDS, blob_bytes(wire->body));
    }
    CURLcode code = libcurl.easy_perform(curl);
    libcurl.slist_free_all(headers);
    return code;
}

static Delivery delivery_of(CURLcode code) {
    switch (code) {
    case CURLE_OK:
        return DELIVERY_ANSWERED;
    case CURLE_COULDNT_CONNECT:
    case CURLE_COULDNT_RESOLVE_HOST:
        return DELIVERY_UNREACHABLE;
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
    case CURLE_SSL_CONNECT_ERROR:
        return DELIVERY_BROKEN;
    case CURLE_OPERATION_TIMEDOUT:
        return DELIVERY_LATE;
    default:
        return DELIVERY_FAILED;
    }
}

Delivery curl_link_exchange(CurlLink *link, Wire *wire) {
    static GOnce loaded = G_ONCE_INIT;
    g_once(&loaded, load_libcurl, NULL);
    if (libcurl.error) {
        g_snprintf(wire->reason, sizeof wire->reason, "libcurl is needed to reach it: %s", libcurl.error);
        return DELIVERY_FAILED;
    }
    if (!link->curl)
        set_up(link);
    CURLcode code = perform(link, wire);
    long status = 0;
    curl_off_t retry_after = 0; /* libcurl also reads it as a date */
    libcurl.easy_getinfo(link->curl, CURLINFO_RESPONSE_CODE, &status);
    libcurl.easy_getinfo(link->curl, CURLINFO_RETRY_AFTER, &retry_after);
    wire->answer->status = (unsigned)status;
    wire->answer->retry_after_s = retry_after;
    wire->is_untrusted = code == CURLE_PEER_FAILED_VERIFICATION;
    g_strlcpy(wire->reason, *link->error ? link->error : libcurl.easy_strerror(code), sizeof wire->reason);
    return delivery_of(code);
}
