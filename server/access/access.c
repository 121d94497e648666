#include "server/access/access.h"

#include "server/access/tokens.h"
#include "server/common/log.h"
#include "server/common/rate_limit.h"
#include "support/bearer.h"

enum {
    PUBLIC_OUTPUT_FACTOR = 16, /* times the largest body */
    PUBLIC_QUEUE_SIZE = 8,     /* for each address */
};

struct Access {
    const Settings *settings;
    Settings public_limits; /* borrows its texts from the above */
    GArray *proxies;
    RateLimit *public_rate;
    GRWLock lock;
    Tokens *tokens; /* under the lock; NULL without --tokens */
};

static void lower(int64_t *limit, int64_t most) {
    *limit = MIN(*limit, most);
}

static Settings public_limits_of(const Settings *settings) {
    Settings limits = *settings;
    lower(&limits.queue_size, PUBLIC_QUEUE_SIZE);
    lower(&limits.max_body_size, settings->public_body_size);
    lower(&limits.max_json_size, settings->public_body_size);
    lower(&limits.max_link_size, settings->public_body_size);
    lower(&limits.max_output_size, settings->public_body_size * PUBLIC_OUTPUT_FACTOR);
    lower(&limits.max_files_size, settings->public_body_size * PUBLIC_OUTPUT_FACTOR);
    lower(&limits.default_timeout_ms, settings->public_timeout_ms);
    lower(&limits.max_timeout_ms, settings->public_timeout_ms);
    lower(&limits.default_memory_mb, settings->public_memory_mb);
    lower(&limits.max_memory_mb, settings->public_memory_mb);
    lower(&limits.max_reductions, settings->public_reductions);
    lower(&limits.max_reduction_ms, G_TIME_SPAN_MINUTE / G_TIME_SPAN_MILLISECOND);
    return limits;
}

Access *access_open(const Settings *settings, GError **error) {
    Access *access = g_new(Access, 1);
    *access = (Access){.settings = settings,
                       .public_limits = public_limits_of(settings),
                       .proxies = proxies_parse(settings->trusted_proxy, error),
                       .public_rate = rate_limit_new(settings->public_requests_per_minute)};
    g_rw_lock_init(&access->lock);
    if (!access->proxies ||
        (settings->tokens && !(access->tokens = tokens_read(settings->tokens, settings, error))))
        g_clear_pointer(&access, access_close);
    return access;
}

void access_close(Access *access) {
    tokens_free(access->tokens);
    g_clear_pointer(&access->proxies, g_array_unref);
    rate_limit_free(access->public_rate);
    g_rw_lock_clear(&access->lock);
    g_free(access);
}

void access_reload(Access *access) {
    const char *path = access->settings->tokens;
    g_autoptr(GError) error = NULL;
    Tokens *tokens = path ? tokens_read(path, access->settings, &error) : NULL;
    if (!tokens) {
        log_line("the tokens stay as they were: %s", error ? error->message : "there is no --tokens");
        return;
    }
    unsigned count = tokens_count(tokens);
    g_rw_lock_writer_lock(&access->lock);
    tokens_free(access->tokens);
    access->tokens = tokens;
    g_rw_lock_writer_unlock(&access->lock);
    log_line("read %u tokens from %s", count, path);
}

Address access_find_client(const Access *access, Address peer, const char *forwarded_for) {
    return proxies_find_client(access->proxies, peer, forwarded_for);
}

static Problem *with_token_hint(Problem *problem) {
    return problem_with_hint(
        problem, g_strdup("irmill takes a token from IRMILL_TOKEN; others send Authorization: Bearer TOKEN"));
}

Problem *access_refusal(const Caller *caller, const char *what) {
    if (caller->has_token)
        return problem_new(403, "forbidden", "only an admin may %s, and the token '%s' is none", what,
                           caller->owner.name);
    if (!caller->owner.limits->tokens)
        return problem_new(401, "token_needed", "this public server has no tokens, and lets nobody %s", what);
    return with_token_hint(problem_new(401, "token_needed", "this server needs a token to %s", what));
}

static Problem *find_token(Access *access, const char *authorization, Caller *caller) {
    static const char scheme[] = "Bearer ";
    bool is_bearer = g_ascii_strncasecmp(authorization, scheme, strlen(scheme)) == 0;
    g_autofree char *secret = g_strstrip(g_strdup(is_bearer ? authorization + strlen(scheme) : ""));
    G_GNUC_UNUSED g_autoptr(GRWLockReaderLocker) locker = g_rw_lock_reader_locker_new(&access->lock);
    const Caller *known = bearer_is_valid(secret) ? tokens_find(access->tokens, secret) : NULL;
    if (!known)
        return with_token_hint(problem_new(401, "invalid_token", "this server does not know the token"));
    *caller = *known;
    return NULL;
}

static Caller caller_without_token(const Access *access, const Address *client) {
    const Settings *settings = access->settings;
    Caller caller = {.role = ROLE_ADMIN,
                     .owner = {.jobs = MAX(settings->workers, settings->max_reductions), .limits = settings},
                     .space = "default",
                     .shares_space = true};
    if (settings->public) {
        caller.role = ROLE_ANONYMOUS;
        caller.owner =
            (Owner){.jobs = settings->public_jobs, .limits = &access->public_limits, .is_public = true};
        g_strlcpy(caller.space, ANONYMOUS_NAME, sizeof caller.space);
    } else if (settings->tokens) {
        caller.role = ROLE_STRANGER;
    } else {
        caller.owner.has_machine_code = address_is_local(client);
    }
    g_snprintf(caller.owner.name, sizeof caller.owner.name, "@%s", address_network(client).text);
    return caller;
}

static Problem *enter_namespace(Caller *caller, const char *space) {
    if (!space || g_str_equal(space, caller->space))
        return NULL;
    if (caller->role != ROLE_ADMIN)
        return access_refusal(caller, "use another namespace");
    if (!name_is_valid(space))
        return problem_in_field("invalid_value", "Irmill-Namespace", "a namespace is " NAME_RULE);
    g_strlcpy(caller->space, space, sizeof caller->space);
    return NULL;
}

Problem *access_admit(Access *access, const Credentials *credentials, Role needed, Caller *caller) {
    *caller = caller_without_token(access, &credentials->client);
    if (needed == ROLE_STRANGER)
        return NULL;
    Problem *problem = credentials->authorization && access->settings->tokens
                           ? find_token(access, credentials->authorization, caller)
                           : NULL;
    if (!problem && !caller_has_role(caller, needed))
        problem = access_refusal(caller, "use this route");
    return problem ? problem : enter_namespace(caller, credentials->space);
}

unsigned access_take_turn(Access *access, const Caller *caller) {
    return caller->role == ROLE_ANONYMOUS ? rate_limit_take(access->public_rate, caller->owner.name) : 0;
}
