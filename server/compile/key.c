#include "server/compile/key.h"

/* Raise it when the daemon gives the same ingredients another meaning. */
#define KEY_VERSION 1

json_t *key_ingredients(const Task *task, const Digest *module) {
    json_t *digests = json_array();
    for (LibraryFile index = 0; index < LIBRARY_FILE_COUNT; index++) {
        const NamedFile *file = file_set_find(&task->libraries, library_files[index].name);
        if (file)
            json_array_append_new(digests, json_pack("{ss ss}", "library", library_files[index].library,
                                                     "sha256", file->digest.hex));
    }
    json_t *ingredients = json_pack("{si ss so so so}", "version", KEY_VERSION, "input_sha256", module->hex,
                                    "request", request_key_fields(task->request), "libraries", digests,
                                    "worker", json_text(worker_identity(task->worker)));
    for (CudaTool tool = 0; tool < CUDA_TOOL_COUNT; tool++)
        json_set_text(ingredients, cuda_tool_names[tool], task->tools[tool].hex);
    return ingredients;
}

/* Hashes what key_ingredients shows, without building the JSON, which would be a third of a hit's work. */
Digest key_of(const Task *task, const Digest *module) {
    struct sha256_ctx hash;
    sha256_init(&hash);
    digest_add_pair(&hash, "version", G_STRINGIFY(KEY_VERSION));
    digest_add_pair(&hash, "input_sha256", module->hex);
    request_hash_key_fields(task->request, &hash);
    FOR_EACH_FILE (file, &task->libraries) {
        digest_add_pair(&hash, "library", file->name);
        digest_add_pair(&hash, "sha256", file->digest.hex);
    }
    digest_add_pair(&hash, "worker", worker_identity(task->worker));
    for (CudaTool tool = 0; tool < CUDA_TOOL_COUNT; tool++)
        if (*task->tools[tool].hex)
            digest_add_pair(&hash, cuda_tool_names[tool], task->tools[tool].hex);
    return digest_finish(&hash);
}
