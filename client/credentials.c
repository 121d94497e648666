#include "client/credentials.h"

#include "support/bearer.h"
#include "support/text_file.h"

#include <errno.h>
#include <unistd.h>

static char *from_environment(const char *variable) {
    const char *text = g_getenv(variable);
    return text && *text ? g_strdup(text) : NULL;
}

static Problem *check_token(char *token, const char *source) {
    if (bearer_is_valid(g_strstrip(token)))
        return NULL;
    return problem_new(0, "usage", "%s must hold a token's secret alone, which is " BEARER_RULE, source);
}

static Problem *read_token(char **token) {
    if ((*token = from_environment("IRMILL_TOKEN")))
        return check_token(*token, "IRMILL_TOKEN");
    g_autofree char *named = from_environment("IRMILL_TOKEN_FILE");
    g_autofree char *usual = g_build_filename(g_get_user_config_dir(), "irmill", "token", NULL);
    if (!named && !g_file_test(usual, G_FILE_TEST_EXISTS))
        return NULL;
    const char *path = named ? named : usual;
    g_autoptr(GError) error = NULL;
    *token = text_file_read(path, &error);
    return *token ? check_token(*token, path) : problem_new(0, "usage", "no token: %s", error->message);
}

Problem *credentials_read(Credentials *credentials) {
    credentials->space = from_environment("IRMILL_NAMESPACE");
    credentials->ca_file = from_environment("IRMILL_CA_FILE");
    if (credentials->space && !bearer_is_valid(credentials->space))
        return problem_new(0, "usage", "IRMILL_NAMESPACE is '%s', which is no namespace", credentials->space);
    if (credentials->ca_file && access(credentials->ca_file, R_OK) != 0)
        return problem_new(0, "usage", "cannot read IRMILL_CA_FILE, %s: %s", credentials->ca_file,
                           g_strerror(errno));
    return read_token(&credentials->token);
}

Credentials credentials_copy(const Credentials *credentials) {
    return (Credentials){g_strdup(credentials->token), g_strdup(credentials->space),
                         g_strdup(credentials->ca_file)};
}

void credentials_clear(Credentials *credentials) {
    g_free(credentials->token);
    g_free(credentials->space);
    g_free(credentials->ca_file);
}
