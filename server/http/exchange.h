/* One request and its reply, as a handler sees them.
 *
 * A handler runs on a thread that serves many connections, so it must be quick. It either replies, or defers
 * to a step that may block. A deferred exchange stays alive until it is replied to, which must happen exactly
 * once, from any thread. Do not use an exchange after replying or deferring. */
#pragma once

#include "server/http/service.h"

typedef struct Exchange Exchange;
typedef void Handler(Exchange *exchange);

/* Parsing or encoding more bytes than this is too slow for a handler. */
enum { MOST_UNDEFERRED_BYTES = 32 * 1024 };

const Service *exchange_service(const Exchange *exchange);

/* Who is asking. It has the role that its route needs. */
const Caller *exchange_caller(const Exchange *exchange);
const char *exchange_namespace(const Exchange *exchange);

/* The settings as they apply to the caller, who has smaller limits if anonymous. */
const Settings *exchange_limits(const Exchange *exchange);

/* The path's segment that stands for {name} in the route's pattern. */
const char *exchange_parameter(const Exchange *exchange, const char *name);

/* NULL if the request has no such header. */
const char *exchange_header(const Exchange *exchange, const char *name);

/* Whether the header, such as Accept or Content-Type, names that media type. */
bool exchange_header_names_type(const Exchange *exchange, const char *name, const char *type);

/* Visits the query's parameters in order, until one is refused. `value` is NULL where there is no '='. Two
 * different values for one name are refused, unless `is_list` holds for it. */
typedef Problem *QueryVisitor(void *data, const char *name, const char *value);
Problem *exchange_visit_query(const Exchange *exchange, QueryVisitor *visit, void *data);
Problem *exchange_visit_query_with_lists(const Exchange *exchange, bool (*is_list)(const char *name),
                                         QueryVisitor *visit, void *data);

/* Borrowed. NULL only for a route that takes no body. */
Blob *exchange_body(const Exchange *exchange);

/* What a handler hands on to its later steps. It is freed with the exchange, or when other state is set. */
void exchange_set_state(Exchange *exchange, void *state, GDestroyNotify free_state);
void *exchange_state(const Exchange *exchange);

/* Goes on with `step` on a helper thread; at once, if the exchange is deferred already. The step may leave
 * the reply to another thread, and may call exchange_on_hangup until it returns. */
void exchange_defer(Exchange *exchange, Handler *step);
bool exchange_is_deferred(const Exchange *exchange);

/* The same for a step that reads the cache and waits for nothing else. It has threads of its own, so that a
 * hit never queues behind a write to the database, a large parse or the start of a worker. */
void exchange_defer_lookup(Exchange *exchange, Handler *step);

/* The same for a step that deletes from the namespace, unless the caller may not. */
void exchange_defer_deletion(Exchange *exchange, Handler *step);

/* Calls `hung_up`, on any thread, if the client goes away before the reply. It may race with the reply. */
void exchange_on_hangup(Exchange *exchange, Handler *hung_up);

/* A word for the request's line in the log. It must outlive the exchange. */
void exchange_note(Exchange *exchange, const char *word);

/* For that line too. The request may be NULL. */
void exchange_name_module(Exchange *exchange, const Request *request);

/* Adds a header to the reply to come. `name` is a constant. */
void exchange_add_header(Exchange *exchange, const char *name, const char *value);

/* The reply's part of --reply-budget. A handler that is about to take much memory asks for it here first. */
Claim *exchange_claim(Exchange *exchange);

/* True if the claim was refused, and so the request has now been. */
bool exchange_refuse_if_past_budget(Exchange *exchange);

/* For a reply that is made of the entry's bytes: keeps the entry where other readers find it, and counts it
 * once for them all. False once it has refused the request. */
bool exchange_hold_entry(Exchange *exchange, Entry *entry);

/* Takes a reference to `body`, and sends it without a copy. It and `type` are NULL for an empty reply. Any
 * reply that the budget has no room for becomes a refusal. */
void exchange_reply(Exchange *exchange, unsigned status, const char *type, Blob *body);

/* Takes `body`, which the budget is not asked about: it is small, or all such replies share what is large. */
void exchange_reply_uncounted(Exchange *exchange, unsigned status, const char *type, Rope *body);

/* Each takes its last argument. */
void exchange_reply_rope(Exchange *exchange, unsigned status, const char *type, Rope *body);
void exchange_reply_text(Exchange *exchange, unsigned status, const char *type, char *text);
void exchange_reply_json(Exchange *exchange, unsigned status, json_t *json);
void exchange_refuse(Exchange *exchange, Problem *problem);
void exchange_refuse_for(Exchange *exchange, unsigned retry_after_s, Problem *problem);
