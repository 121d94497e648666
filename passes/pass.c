#include "passes/pass.h"

static size_t parameter_count(const Pass *pass) {
    size_t count = 0;
    while (count < MOST_PASS_PARAMETERS && pass->parameters[count].name)
        count++;
    return count;
}

char *pass_parameter_usage(const PassParameter *parameter) {
    return g_strjoin("=", parameter->name, parameter->value_name, NULL);
}

static char *unknown_parameter(const Pass *pass, const char *name) {
    GString *message = g_string_new(NULL);
    g_string_printf(message, "%s has no parameter '%s'; it takes %s", pass->name, name,
                    parameter_count(pass) ? "" : "none");
    for (size_t i = 0; i < parameter_count(pass); i++) {
        g_autofree char *usage = pass_parameter_usage(&pass->parameters[i]);
        g_string_append_printf(message, "%s%s", i ? ";" : "", usage);
    }
    return g_string_free(message, false);
}

static char *parse_argument(PassRun *run, const char *item) {
    const Pass *pass = run->pass;
    const char *equals = strchr(item, '=');
    g_autofree char *name = g_strndup(item, strcspn(item, "="));
    size_t index = 0;
    while (index < parameter_count(pass) && strcmp(pass->parameters[index].name, name) != 0)
        index++;
    if (index == parameter_count(pass))
        return unknown_parameter(pass, name);
    if (run->arguments[index])
        return g_strdup_printf("%s got '%s' twice", pass->name, name);
    if (!pass->parameters[index].value_name && equals)
        return g_strdup_printf("'%s' of %s takes no value", name, pass->name);
    if (pass->parameters[index].value_name && (!equals || !equals[1]))
        return g_strdup_printf("'%s' of %s needs a value", name, pass->name);
    run->arguments[index] = g_uri_unescape_string(equals ? equals + 1 : "", NULL);
    if (!run->arguments[index])
        return g_strdup_printf(
            "in '%s' of %s, a %% must start an escape from %%01 to %%FF; write names without "
            "their %% or @",
            item, pass->name);
    return NULL;
}

char *pass_parse_arguments(PassRun *run, const char *text) {
    g_auto(GStrv) items = g_strsplit(text, ";", -1);
    for (char **item = items; *item; item++) {
        char *fault = **item ? parse_argument(run, *item) : NULL;
        if (fault)
            return fault;
    }
    for (size_t i = 0; i < parameter_count(run->pass); i++) {
        const PassParameter *parameter = &run->pass->parameters[i];
        if (parameter->required && !run->arguments[i])
            return g_strdup_printf("%s needs the parameter %s=%s", run->pass->name, parameter->name,
                                   parameter->value_name);
    }
    return NULL;
}

void pass_clear_arguments(PassRun *run) {
    for (size_t i = 0; i < MOST_PASS_PARAMETERS; i++)
        g_clear_pointer(&run->arguments[i], g_free);
}

void pass_diagnose(const PassRun *run, LLVMDiagnosticSeverity severity, LLVMValueRef where, const char *hint,
                   const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    run->host->diagnose(severity, where, message, hint);
}
