#include "client/thinlto/target.h"

#include "client/files.h"
#include "client/thinlto/linker.h"
#include "client/thinlto/module.h"

bool target_is_pic(const JobList *list, char *const *linker, const ThinJob *job) {
    if (!linker_is_relocatable(linker))
        return g_strv_contains((const char *const *)list->common, "-fpic");
    g_autoptr(Blob) bitcode = NULL;
    problem_free(files_read(job->module ? job->module : job->inputs[0], &bitcode));
    return bitcode && module_is_pic(bitcode);
}

GStrv target_command(char *const *command, bool is_pic) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, command[0], is_pic ? "-fpic" : "-fno-pic", NULL);
    g_strv_builder_addv(builder, (const char **)command + 1);
    return g_strv_builder_end(builder);
}

bool target_is_mips(char *const *command) {
    while (*command && !g_str_has_prefix(*command, "--target=mips"))
        command++;
    return *command != NULL;
}

/* lld itself lists no such flag. */
static bool user_names_target(char *const *command) {
    for (; *command; command++)
        if (g_regex_match_simple("^-(m(arch|cpu|abi|fpu|float-abi)=|target-(cpu|feature|abi)$)", *command,
                                 G_REGEX_RAW, 0))
            return true;
    return false;
}

static GStrv with_target_of(char *const *linker, char *const *cc1) {
    static const char *const defaults[] = {"-target-cpu", "-target-feature", "-target-abi", "-mfloat-abi",
                                           NULL};
    const char *cpu = linker_cpu(linker);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, cc1[0], cc1[1], cpu ? "-target-cpu" : NULL, cpu, NULL);
    if (linker_uses_tls_descriptors(linker))
        g_strv_builder_add(builder, "-enable-tlsdesc");
    for (char *const *word = cc1 + 2; *word; word++)
        if (word[1] && g_strv_contains(defaults, *word))
            word++;
        else if (!g_str_equal(*word, "-enable-tlsdesc"))
            g_strv_builder_add(builder, *word);
    return g_strv_builder_end(builder);
}

char *target_ask_driver(const char *compiler, char *const *command, char *const *linker,
                        DriverAnswer *answer) {
    char *reason = driver_screen(compiler, command);
    reason = reason ? reason : driver_ask(compiler, command, answer);
    reason = reason ? reason : driver_screen_configuration(answer);
    if (reason)
        return reason;
    if (answer->commands->len > 1 || answer->warnings->len)
        return g_strdup("the driver takes several steps, or has a warning");
    if (!user_names_target(command) && !target_is_mips(command)) {
        g_auto(GStrv) given = answer->commands->pdata[0];
        answer->commands->pdata[0] = with_target_of(linker, given);
    }
    return NULL;
}
