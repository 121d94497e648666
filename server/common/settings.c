#include "server/common/settings.h"

#include "schema/version.h"
#include "server/common/config_file.h"
#include "server/common/error.h"
#include "support/cores.h"
#include "support/text_file.h"

#include <stdio.h>

typedef enum {
    SETTING_TEXT,   /* char * */
    SETTING_NUMBER, /* int64_t */
    SETTING_SIZE,   /* int64_t, written with an optional K, M, G or T */
    SETTING_FLAG,   /* bool */
    SETTING_LIST,   /* GStrv */
} SettingType;

typedef struct {
    const char *member; /* its flag has hyphens, and its variable capitals */
    size_t offset;
    SettingType type;
    const char *value_name;
    const char *fallback;    /* the default, as it would be typed */
    char *(*work_out)(void); /* or else a default that depends on the machine, which `help` describes */
    int64_t least, most;
    const char *help;
} Setting;

static char *default_db(void) {
    return g_build_filename(g_get_user_state_dir(), "irmill", "irmill.db", NULL);
}

static char *default_workers(void) {
    return g_strdup_printf("%u", cores_available("/"));
}

static char *default_prime(void) {
    return g_strdup("x86_64-pc-linux-gnu/x86-64/cmov+cx8+fxsr+mmx+sse+sse2+x87,"
                    "amdgcn-amd-amdhsa/gfx90a,nvptx64-nvidia-cuda/sm_80");
}

/* `built` and `installed` are relative to the daemon's own folder. The second counts only if it exists. */
static char *folder_of_ours(const char *built, const char *installed) {
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *relative = g_path_get_dirname(program ? program : "");
    g_autofree char *beside = g_canonicalize_filename(relative, NULL);
    g_autofree char *folder = g_canonicalize_filename(installed, beside);
    return g_file_test(folder, G_FILE_TEST_IS_DIR) ? g_steal_pointer(&folder)
                                                   : g_canonicalize_filename(built, beside);
}

static char *default_worker_dir(void) {
    return folder_of_ours(".", "../libexec/irmill");
}

static char *default_web_dir(void) {
    return folder_of_ours("web", "../share/irmill/web");
}

#define KIB INT64_C(1024)
#define MIB (KIB * KIB)
#define TIB (MIB * MIB)
#define ONE_DAY_MS INT64_C(86400000)
#define SETTING(name, kind, value)                                                                           \
    .member = #name, .offset = offsetof(Settings, name), .type = SETTING_##kind, .value_name = (value)

static const Setting table[] = {
    /* First, since the others are looked for in it. */
    {SETTING(config, TEXT, "FILE"), .help = "A file of settings, in lines such as: cache-size = 20G"},
    {SETTING(listen, TEXT, "ADDRESS"), .fallback = "127.0.0.1:7417",
     .help = "Where to listen: HOST:PORT, [IPV6]:PORT or unix:PATH"},
    {SETTING(db, TEXT, "FILE"), .work_out = default_db,
     .help = "The database; by default irmill/irmill.db in the XDG state folder"},
    {SETTING(node, TEXT, "NAME"), .fallback = "local", .help = "This node's name in URLs and ids"},
    {SETTING(default_llvm, TEXT, "NAME"),
     .help = "The toolchain for requests that name none; by default the newest"},
    {SETTING(worker_dir, TEXT, "FOLDER"), .work_out = default_worker_dir,
     .help = "Where the workers are; by default ../libexec/irmill from irmilld, else beside it"},
    {SETTING(web_dir, TEXT, "FOLDER"), .work_out = default_web_dir,
     .help = "Where the playground is; by default ../share/irmill/web from irmilld, else web beside it"},
    {SETTING(libdevice_dir, TEXT, "FOLDER"),
     .help = "Where libdevice.10.bc is; by default where CUDA puts it"},
    {SETTING(rocm_dir, TEXT, "FOLDER"),
     .help = "Where ocml.bc and ockl.bc are; by default where ROCm or Debian puts them"},
    {SETTING(libclc_dir, TEXT, "FOLDER"),
     .help = "Where libclc's bitcode is; by default where Debian puts it"},
    {SETTING(ptxas_dir, TEXT, "FOLDER"),
     .help = "Where NVIDIA's ptxas and fatbinary are, or none; by default where CUDA puts them"},
    {SETTING(prime, LIST, "TARGET"), .work_out = default_prime,
     .help = "Build target machines for [LLVM:]TRIPLE/CPU[/FEATURE+...] ahead of need, or for none; may be "
             "repeated"},
    {SETTING(workers, NUMBER, "N"), .work_out = default_workers, .least = 1, .most = 4096,
     .help = "Jobs that run at once; by default one per core that the daemon may use"},
    {SETTING(worker_idle_ms, NUMBER, "MS"), .fallback = "900000", .most = ONE_DAY_MS,
     .help = "End a toolchain's worker after so long without a job, except the default's; 0 is never"},
    {SETTING(queue_size, NUMBER, "N"), .fallback = "1024", .most = 1000000,
     .help = "Jobs that may wait for their turn"},
    {SETTING(cache_size, SIZE, "SIZE"), .fallback = "10G", .most = 64 * TIB,
     .help = "Compressed results and files to keep in the database; 0 turns the cache off"},
    {SETTING(hot_cache_size, SIZE, "SIZE"), .fallback = "128M", .most = TIB,
     .help = "Memory for results that were lately used"},
    {SETTING(crash_records, NUMBER, "N"), .fallback = "10000", .most = 10000000,
     .help = "Crash records to keep; with 0, crashes are only counted"},
    {SETTING(crash_size, SIZE, "SIZE"), .fallback = "2G", .least = KIB, .most = TIB,
     .help = "Compressed crash records to keep in the database"},
    {SETTING(crash_days, NUMBER, "DAYS"), .fallback = "90", .least = 1, .most = 36500,
     .help = "How long a crash record is kept"},
    {SETTING(max_link_size, SIZE, "SIZE"), .fallback = "4M", .least = KIB, .most = 64 * MIB,
     .help = "The largest share link, as JSON"},
    {SETTING(link_storage_size, SIZE, "SIZE"), .fallback = "1G", .most = TIB,
     .help = "Compressed share links to hold; past it, new ones are refused"},
    {SETTING(links_per_minute, NUMBER, "N"), .fallback = "30", .least = 1, .most = 1000000,
     .help = "Share links that one client may make"},
    {SETTING(max_body_size, SIZE, "SIZE"), .fallback = "256M", .least = KIB, .most = 2047 * MIB,
     .help = "The largest module in the raw form, and the largest file"},
    {SETTING(max_json_size, SIZE, "SIZE"), .fallback = "64M", .least = KIB, .most = 1024 * MIB,
     .help = "The largest JSON request"},
    {SETTING(max_files_size, SIZE, "SIZE"), .fallback = "512M", .least = KIB, .most = TIB,
     .help = "All the files of one request; at most a quarter of --body-budget"},
    {SETTING(max_output_size, SIZE, "SIZE"), .fallback = "512M", .least = KIB, .most = 1024 * MIB,
     .help = "The largest output of a job, with its artifacts"},
    {SETTING(body_budget, SIZE, "SIZE"), .fallback = "2G", .least = KIB, .most = TIB,
     .help = "Memory for the bodies of all requests in progress, and as much again for their files"},
    {SETTING(reply_budget, SIZE, "SIZE"), .fallback = "1G", .least = KIB, .most = TIB,
     .help = "Memory for all replies that are not yet read; one caller may hold half"},
    {SETTING(default_timeout_ms, NUMBER, "MS"), .fallback = "60000", .least = 1, .most = ONE_DAY_MS,
     .help = "A job's time limit, unless its request sets one"},
    {SETTING(max_timeout_ms, NUMBER, "MS"), .fallback = "600000", .least = 1, .most = ONE_DAY_MS,
     .help = "The longest time limit of any job"},
    {SETTING(default_memory_mb, NUMBER, "MIB"), .fallback = "4096", .least = 1, .most = MIB,
     .help = "A job's memory limit, unless its request sets one"},
    {SETTING(max_memory_mb, NUMBER, "MIB"), .fallback = "16384", .least = 1, .most = MIB,
     .help = "The largest memory limit of any job"},
    {SETTING(max_reductions, NUMBER, "N"), .fallback = "8", .most = 1024,
     .help = "Reductions that run at once"},
    {SETTING(max_reduction_ms, NUMBER, "MS"), .fallback = "3600000", .least = 1, .most = ONE_DAY_MS,
     .help = "The largest time budget of a reduction"},
    {SETTING(max_connections, NUMBER, "N"), .fallback = "4096", .least = 8, .most = 1000000,
     .help = "Open connections; three quarters of them may wait for jobs"},
    {SETTING(client_timeout_ms, NUMBER, "MS"), .fallback = "30000", .least = 100, .most = ONE_DAY_MS,
     .help = "How far a slow client may fall behind while it sends or reads"},
    {SETTING(idle_timeout_ms, NUMBER, "MS"), .fallback = "300000", .least = 100, .most = ONE_DAY_MS,
     .help = "How long a connection is kept between requests"},
    {SETTING(idle_exit_ms, NUMBER, "MS"), .fallback = "0", .most = ONE_DAY_MS,
     .help = "Exit after so long without a request or job; 0 is never"},
    {SETTING(drain_ms, NUMBER, "MS"), .fallback = "0", .most = ONE_DAY_MS,
     .help = "After a signal, fail /healthz but serve on until no job has run for so long"},
    {SETTING(tokens, TEXT, "FILE"),
     .help = "The bearer tokens that may use the server; read again on SIGHUP"},
    {SETTING(public, FLAG, NULL), .help = "Let people without a token in, within the limits of --public-*"},
    {SETTING(public_body_size, SIZE, "SIZE"), .fallback = "1M", .least = KIB, .most = 1024 * MIB,
     .help = "The largest request or share link without a token"},
    {SETTING(public_timeout_ms, NUMBER, "MS"), .fallback = "10000", .least = 1, .most = ONE_DAY_MS,
     .help = "The longest time limit without a token"},
    {SETTING(public_memory_mb, NUMBER, "MIB"), .fallback = "1024", .least = 1, .most = MIB,
     .help = "The largest memory limit without a token"},
    {SETTING(public_jobs, NUMBER, "N"), .fallback = "1", .least = 1, .most = 4096,
     .help = "Jobs at once for one address without a token"},
    {SETTING(public_reductions, NUMBER, "N"), .fallback = "0", .most = 1024,
     .help = "Reductions at once for all people without a token together"},
    {SETTING(public_requests_per_minute, NUMBER, "N"), .fallback = "300", .least = 1, .most = 1000000,
     .help = "Requests that one address may make without a token"},
    {SETTING(trusted_proxy, LIST, "ADDRESS"),
     .help = "Believe X-Forwarded-For from this address, ADDRESS/BITS or unix; may be repeated"},
    {SETTING(tls_cert, TEXT, "FILE"), .help = "Serve HTTPS with this certificate and its chain, in PEM"},
    {SETTING(tls_key, TEXT, "FILE"), .help = "The certificate's private key, in PEM and without a password"},
    {SETTING(allow_remote, FLAG, NULL),
     .help = "Let --listen name an address beyond loopback; needs --tokens or --public"},
    {SETTING(allow_host, LIST, "NAME"),
     .help = "Also answer to this name in the Host header; may be repeated"},
    {SETTING(allow_origin, LIST, "ORIGIN"),
     .help = "Let web pages of this origin use the API; may be repeated"},
    {SETTING(no_machine_code, FLAG, NULL),
     .help = "Let nobody run machine code, such as pass plugins, whatever the tokens say"},
    {SETTING(unsafe_no_sandbox, FLAG, NULL),
     .help = "Run jobs without seccomp: any request can then read and write this user's files"},
};

enum { SETTING_COUNT = G_N_ELEMENTS(table), LONGEST_NODE_NAME = 63 };

#define SLOT(type, settings, setting) (*(type *)((char *)(settings) + (setting)->offset))

/* What the command line gave for one setting. */
typedef struct {
    GStrv values;
    gboolean present;
} Given;

static char *flag_name(const Setting *setting) {
    return g_strdelimit(g_strdup(setting->member), "_", '-');
}

/* Saying the same twice loses nothing. */
static bool check_one_value(const char *name, char *const *values, GError **error) {
    for (char *const *value = values; value && *value; value++)
        if (!g_str_equal(*value, *values))
            return fail(error, "--%s can be given once, but is both '%s' and '%s'", name, *values, *value);
    return true;
}

static bool parse_flags(char **arguments, Given *given, Settings *settings, GError **error) {
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) backups = NULL;
    gboolean version = false, repair = false;
    GOptionEntry entries[SETTING_COUNT + 4] = {
        [SETTING_COUNT] = {"backup", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &backups,
                           "Copy the database, which may be in use, to this new file and exit", "FILE"},
        {"repair", 0, 0, G_OPTION_ARG_NONE, &repair,
         "Rebuild a damaged database, which must not be in use, and exit", NULL},
        {"version", 0, 0, G_OPTION_ARG_NONE, &version, "Print the version", NULL}};
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const Setting *setting = &table[i];
        bool is_flag = setting->type == SETTING_FLAG;
        char *name = flag_name(setting);
        char *help = setting->fallback ? g_strdup_printf("%s (default: %s)", setting->help, setting->fallback)
                                       : g_strdup(setting->help);
        g_ptr_array_add(texts, name);
        g_ptr_array_add(texts, help);
        entries[i] = (GOptionEntry){.long_name = name,
                                    .arg = is_flag ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME_ARRAY,
                                    .arg_data = is_flag ? (void *)&given[i].present : &given[i].values,
                                    .description = help,
                                    .arg_description = setting->value_name};
    }
    g_autoptr(GOptionContext) context = g_option_context_new("- the irmill compile service");
    g_option_context_set_description(
        context, "A SIZE is in bytes, or ends in K, M, G or T. Each option is also an environment variable:\n"
                 "--cache-size is IRMILLD_CACHE_SIZE. There a switch is 1 or 0, and a list has commas.");
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(GStrv) rest = g_strdupv(arguments);
    if (!g_option_context_parse_strv(context, &rest, error))
        return false;
    if (version) {
        puts("irmilld " IRMILL_VERSION);
        exit(EXIT_SUCCESS);
    }
    if (rest[0] && rest[1])
        return fail(error, "unexpected argument '%s'", rest[1]);
    settings->backup = backups ? g_strdup(*backups) : NULL;
    settings->repair = repair;
    if (backups && repair)
        return fail(error, "give either --backup or --repair");
    return check_one_value("backup", backups, error);
}

static bool parse_number(const Setting *setting, const char *text, int64_t *number) {
    static const char units[] = "KMGT";
    size_t digits = strspn(text, "0123456789");
    const char *suffix = text + digits, *unit = *suffix ? strchr(units, g_ascii_toupper(*suffix)) : NULL;
    if (*suffix && (setting->type != SETTING_SIZE || !unit || suffix[1]))
        return false;
    int64_t scale = unit ? KIB << 10 * (unit - units) : 1;
    g_autofree char *count = g_strndup(text, digits);
    if (!g_ascii_string_to_signed(count, 10, 0, setting->most / scale, number, NULL))
        return false;
    *number *= scale;
    return *number >= setting->least;
}

/* Every list holds names or addresses, which nothing but ASCII would ever match. */
static bool split_list(const char *source, const char *text, GStrv *items, GError **error) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    *items = g_regex_split_simple("(?:,|" TEXT_FILE_BLANK ")+", valid, 0, 0);
    for (char **item = *items; *item; item++)
        if (!g_str_is_ascii(*item) || strchr(*item, ';'))
            return fail(error, "%s has '%s', but must be a list of words in ASCII, with commas", source,
                        *item);
    return true;
}

/* `source` is the flag or variable to blame. */
static bool set_from_text(Settings *settings, const Setting *setting, const char *source, const char *text,
                          GError **error) {
    switch (setting->type) {
    case SETTING_TEXT:
        SLOT(char *, settings, setting) = g_strdup(text);
        return !text || *text || fail(error, "%s is empty", source);
    case SETTING_LIST:
        return split_list(source, text ? text : "", &SLOT(GStrv, settings, setting), error);
    case SETTING_FLAG:
        SLOT(bool, settings, setting) = text && g_strv_contains((const char *[]){"1", "true", NULL}, text);
        return !text || g_strv_contains((const char *[]){"0", "1", "false", "true", NULL}, text) ||
               fail(error, "%s is '%s', but must be 1 or 0", source, text);
    case SETTING_NUMBER:
    case SETTING_SIZE:
        break;
    }
    return parse_number(setting, text, &SLOT(int64_t, settings, setting)) ||
           fail(error, "%s is '%s', but must be from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT "%s", source,
                text, setting->least, setting->most,
                setting->type == SETTING_SIZE ? " bytes, written like 4096, 64M or 10G" : "");
}

static char *text_of_flag(const Setting *setting, const Given *given) {
    if (!given->values)
        return g_strdup(given->present ? "1" : NULL);
    if (setting->type == SETTING_LIST)
        return g_strjoinv(",", given->values);
    return g_strdup(given->values[0]);
}

static bool settle(Settings *settings, const Setting *setting, const Given *given, GHashTable *file,
                   GError **error) {
    g_autofree char *name = flag_name(setting), *capitals = g_ascii_strup(setting->member, -1);
    g_autofree char *flag = g_strconcat("--", name, NULL),
                    *variable = g_strconcat("IRMILLD_", capitals, NULL);
    if (setting->type != SETTING_LIST && !check_one_value(name, given->values, error))
        return false;
    g_autofree char *text = text_of_flag(setting, given);
    const char *inherited = g_getenv(variable);
    if (!text && inherited && *inherited)
        return set_from_text(settings, setting, variable, inherited, error);
    const char *written = file ? g_hash_table_lookup(file, name) : NULL;
    if (!text && written && *written) {
        g_autofree char *source = g_strdup_printf("%s in %s", name, settings->config);
        return set_from_text(settings, setting, source, written, error);
    }
    if (!text)
        text = setting->work_out ? setting->work_out() : g_strdup(setting->fallback);
    return set_from_text(settings, setting, flag, text, error);
}

/* A node's name stands in paths and ids unescaped, and an id's first '.' ends it. */
static bool check_node_name(const char *name, GError **error) {
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_");
    return (!name[length] && length <= LONGEST_NODE_NAME) ||
           fail(error, "--node is '%s', but must be at most %d letters, digits, '-' and '_'", name,
                LONGEST_NODE_NAME);
}

static bool check_access(const Settings *settings, GError **error) {
    if (!settings->tls_cert != !settings->tls_key)
        return fail(error, "--tls-cert and --tls-key go together");
    if (settings->tls_cert && g_str_has_prefix(settings->listen, "unix:"))
        return fail(error, "--tls-cert needs a TCP address in --listen");
    return !settings->allow_remote || settings->tokens || settings->public ||
           fail(error, "--allow-remote needs --tokens or --public, since without them everybody is an admin");
}

static GHashTable *read_config(const char *path, GError **error) {
    g_auto(GStrv) known = g_new0(char *, SETTING_COUNT);
    for (size_t i = 1; i < SETTING_COUNT; i++)
        known[i - 1] = flag_name(&table[i]);
    return config_file_read(path, (const char *const *)known, error);
}

Settings *settings_read(char **arguments, GError **error) {
    g_autoptr(Settings) settings = g_new0(Settings, 1);
    Given given[SETTING_COUNT] = {0};
    bool valid = parse_flags(arguments, given, settings, error);
    g_autoptr(GHashTable) file = NULL;
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        valid = valid && settle(settings, &table[i], &given[i], file, error);
        if (valid && i == 0 && settings->config)
            valid = (file = read_config(settings->config, error)) != NULL;
        g_strfreev(given[i].values);
    }
    if (!valid || !check_node_name(settings->node, error) || !check_access(settings, error))
        return NULL;
    settings->default_timeout_ms = MIN(settings->default_timeout_ms, settings->max_timeout_ms);
    settings->default_memory_mb = MIN(settings->default_memory_mb, settings->max_memory_mb);
    settings->max_body_size = MIN(settings->max_body_size, settings->body_budget);
    settings->max_json_size = MIN(settings->max_json_size, settings->body_budget);
    settings->max_files_size = MIN(settings->max_files_size, settings->body_budget / 4);
    return g_steal_pointer(&settings);
}

void settings_free(Settings *settings) {
    if (!settings)
        return;
    for (const Setting *setting = table; setting < table + SETTING_COUNT; setting++) {
        if (setting->type == SETTING_TEXT)
            g_free(SLOT(char *, settings, setting));
        else if (setting->type == SETTING_LIST)
            g_strfreev(SLOT(GStrv, settings, setting));
    }
    g_free(settings->backup);
    g_free(settings);
}
