/* What the operator can set. Each setting is declared once, in the table in settings.c, which drives the
 * flags, the IRMILLD_* environment variables, --config and --help. Settings do not change once read. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Sizes are in bytes. A text without a default may be NULL; a list may be empty. */
typedef struct {
    char *listen, *db, *node, *default_llvm, *worker_dir, *web_dir;
    char *libdevice_dir, *rocm_dir, *libclc_dir, *ptxas_dir;
    GStrv prime;
    int64_t workers, worker_idle_ms, queue_size;
    int64_t cache_size, hot_cache_size;
    int64_t crash_records, crash_size, crash_days;
    int64_t max_link_size, link_storage_size, links_per_minute;
    int64_t max_body_size, max_json_size, max_files_size, max_output_size, body_budget, reply_budget;
    int64_t default_timeout_ms, max_timeout_ms, default_memory_mb, max_memory_mb;
    int64_t max_reductions, max_reduction_ms;
    int64_t max_connections, client_timeout_ms, idle_timeout_ms, idle_exit_ms, drain_ms;
    char *config, *tokens, *tls_cert, *tls_key;
    bool public;
    int64_t public_body_size, public_timeout_ms, public_memory_mb, public_jobs, public_reductions;
    int64_t public_requests_per_minute;
    GStrv trusted_proxy;
    bool allow_remote, no_machine_code, unsafe_no_sandbox;
    GStrv allow_host, allow_origin;
    char *backup; /* this and the next are actions, so only a flag can ask for them */
    bool repair;
} Settings;

/* A flag wins over the environment, and that over --config. Answers --help and --version itself, and then
 * exits. */
Settings *settings_read(char **arguments, GError **error);
void settings_free(Settings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, settings_free)
