#include "server/scheduling/key.h"

/* Raise it when the daemon gives the same ingredients another meaning. */
enum { KEY_VERSION = 1 };

json_t *key_ingredients(const Digest *module, const Request *request, const Worker *worker) {
    return json_pack("{si ss so so}", "version", KEY_VERSION, "input_sha256", module->hex, "request",
                     request_key_fields(request), "worker", json_text(worker_identity(worker)));
}

Digest key_of(const Digest *module, const Request *request, const Worker *worker) {
    g_autoptr(json_t) ingredients = key_ingredients(module, request, worker);
    g_autofree char *text = json_to_text(ingredients);
    return digest_of(text, strlen(text));
}
