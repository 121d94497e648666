#include "server/access/caller.h"

const char *const role_names[] = {[ROLE_ADMIN] = "admin",
                                  [ROLE_COMPILE] = "compile",
                                  [ROLE_ANONYMOUS] = "anonymous",
                                  [ROLE_STRANGER] = "none"};

/* NULL if it may. */
static const char *why_no_machine_code(const Owner *owner) {
    if (owner->limits->unsafe_no_sandbox)
        return "its jobs have no sandbox (--unsafe-no-sandbox)";
    if (owner->limits->no_machine_code)
        return "it was started with --no-machine-code";
    if (owner->has_machine_code)
        return NULL;
    return "that takes a token with the right " MACHINE_CODE_RIGHT;
}

bool owner_may_run_machine_code(const Owner *owner) {
    return !why_no_machine_code(owner);
}

Problem *owner_check_request(const Owner *owner, const Request *request) {
    bool has_plugins = request_has_plugins(request);
    const char *reason = has_plugins || request_runs_its_output(request) ? why_no_machine_code(owner) : NULL;
    if (!reason)
        return NULL;
    Problem *problem = problem_in_field("forbidden_machine_code",
                                        request->plugins ? "plugins"
                                        : has_plugins    ? "load"
                                                         : "check_step",
                                        "%s machine code, which this server does not run for you: %s",
                                        has_plugins ? "a plugin is" : "this step needs", reason);
    problem->http_status = 403;
    return problem;
}

bool caller_has_role(const Caller *caller, Role role) {
    return caller->role <= role;
}

bool caller_may_delete(const Caller *caller) {
    return caller->role == ROLE_ADMIN || !caller->shares_space;
}

const char *caller_name(const Caller *caller) {
    return caller->has_token ? caller->owner.name : caller->space;
}

bool name_is_valid(const char *name) {
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-_");
    return length && length <= LONGEST_NAMESPACE && !name[length];
}
