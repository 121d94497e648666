#include "server/scheduling/key.h"

/* Raise it when the daemon gives the same ingredients another meaning. */
enum { KEY_VERSION = 1 };

json_t *key_ingredients(const Digest *module, const Request *request, const LibrarySet *libraries,
                        const Worker *worker) {
    json_t *digests = json_array();
    for (LibraryFile file = 0; file < LIBRARY_FILE_COUNT; file++)
        if (libraries->files[file])
            json_array_append_new(digests, json_pack("{ss ss}", "library", library_files[file].library,
                                                     "sha256", blob_digest(libraries->files[file])->hex));
    return json_pack("{si ss so so so}", "version", KEY_VERSION, "input_sha256", module->hex, "request",
                     request_key_fields(request), "libraries", digests, "worker",
                     json_text(worker_identity(worker)));
}

Digest key_of(const Digest *module, const Request *request, const LibrarySet *libraries,
              const Worker *worker) {
    g_autoptr(json_t) ingredients = key_ingredients(module, request, libraries, worker);
    g_autofree char *text = json_to_text(ingredients);
    return digest_of(text, strlen(text));
}
