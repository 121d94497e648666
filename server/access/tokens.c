#include "server/access/tokens.h"

#include "server/common/error.h"
#include "support/bearer.h"
#include "support/digest.h"
#include "support/text_file.h"

#include <nettle/memops.h>

enum { MOST_TOKENS = 4096, MOST_JOBS = 4096, SHORTEST_SECRET = 16 };

#define HASHED "sha256:"

typedef struct {
    Digest secret;
    Caller caller;
} Token;

struct Tokens {
    GArray *all;
};

static bool read_secret(const char *word, Digest *digest, GError **error) {
    if (g_str_has_prefix(word, HASHED))
        return digest_parse(word + strlen(HASHED), digest) ||
               fail(error, HASHED " must be followed by 64 hex digits");
    *digest = digest_of(word, strlen(word));
    return (strlen(word) >= SHORTEST_SECRET && bearer_is_valid(word)) ||
           fail(error, "the last word must be a secret of at least %d " BEARER_RULE, SHORTEST_SECRET);
}

static bool read_name(const char *word, const char *what, char *name, GError **error) {
    if (!name_is_valid(word))
        return fail(error, "the %s must be " NAME_RULE, what);
    g_strlcpy(name, word, LONGEST_NAMESPACE + 1);
    return !g_str_equal(word, ANONYMOUS_NAME) ||
           fail(error, "the %s " ANONYMOUS_NAME " is kept for people without a token", what);
}

static bool read_role(const char *word, Caller *caller, GError **error) {
    g_auto(GStrv) parts = g_strsplit(word, "+", 2);
    caller->role = g_strcmp0(parts[0], role_names[ROLE_ADMIN]) == 0 ? ROLE_ADMIN : ROLE_COMPILE;
    if (g_strcmp0(parts[0], role_names[caller->role]) != 0)
        return fail(error, "the role must be compile or admin");
    caller->owner.has_machine_code = parts[1] != NULL;
    return !parts[1] || g_str_equal(parts[1], MACHINE_CODE_RIGHT) ||
           fail(error, "only +" MACHINE_CODE_RIGHT " may follow the role");
}

static bool read_token(const char *line, Token *token, GError **error) {
    g_auto(GStrv) words = g_regex_split_simple(TEXT_FILE_BLANK "+", line, 0, 0);
    unsigned count = g_strv_length(words);
    if (count != 4 && count != 5)
        return fail(error, "a line must be NAME ROLE JOBS [NAMESPACE] SECRET, but this has %u words", count);
    Caller *caller = &token->caller;
    if (!read_role(words[1], caller, error))
        return false;
    if (!g_ascii_string_to_signed(words[2], 10, 1, MOST_JOBS, &caller->owner.jobs, NULL))
        return fail(error, "the jobs at once must be from 1 to %d", MOST_JOBS);
    return read_name(words[0], "name", caller->owner.name, error) &&
           read_name(words[count == 5 ? 3 : 0], "namespace", caller->space, error) &&
           read_secret(words[count - 1], &token->secret, error);
}

/* A name may have several secrets, so that one can replace another without a gap. */
static bool reconcile(Token *earlier, Token *token, GError **error) {
    Caller *first = &earlier->caller, *second = &token->caller;
    bool same_space = g_str_equal(first->space, second->space);
    if (g_str_equal(earlier->secret.hex, token->secret.hex))
        return fail(error, "an earlier line has the same secret");
    if (g_str_equal(first->owner.name, second->owner.name))
        return (same_space && first->role == second->role && first->owner.jobs == second->owner.jobs &&
                first->owner.has_machine_code == second->owner.has_machine_code) ||
               fail(error, "an earlier line gives this name another role, limit or namespace");
    first->shares_space |= same_space;
    second->shares_space |= same_space;
    return true;
}

static bool add_line(Tokens *tokens, const char *line, const Settings *settings, GError **error) {
    if (!*line || *line == '#')
        return true;
    if (tokens->all->len == MOST_TOKENS)
        return fail(error, "there may be at most %d tokens", MOST_TOKENS);
    Token token = {.caller = {.has_token = true, .owner.limits = settings}};
    if (!read_token(line, &token, error))
        return false;
    for (guint i = 0; i < tokens->all->len; i++)
        if (!reconcile(&g_array_index(tokens->all, Token, i), &token, error))
            return false;
    g_array_append_val(tokens->all, token);
    return true;
}

Tokens *tokens_read(const char *path, const Settings *settings, GError **error) {
    g_autofree char *text = text_file_read(path, error);
    if (!text)
        return NULL;
    Tokens *tokens = g_new(Tokens, 1);
    tokens->all = g_array_new(false, false, sizeof(Token));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (unsigned i = 0; lines[i]; i++)
        if (!add_line(tokens, lines[i], settings, error)) {
            g_prefix_error(error, "%s:%u: ", path, i + 1);
            tokens_free(tokens);
            return NULL;
        }
    return tokens;
}

void tokens_free(Tokens *tokens) {
    if (tokens)
        g_array_unref(tokens->all);
    g_free(tokens);
}

unsigned tokens_count(const Tokens *tokens) {
    return tokens->all->len;
}

const Caller *tokens_find(const Tokens *tokens, const char *secret) {
    Digest given = digest_of(secret, strlen(secret));
    const Caller *found = NULL;
    for (guint i = 0; i < tokens->all->len; i++) {
        const Token *token = &g_array_index(tokens->all, Token, i);
        if (memeql_sec(token->secret.hex, given.hex, DIGEST_DIGITS))
            found = &token->caller;
    }
    return found;
}
