#include "server/access/caller.h"

const char *const role_names[] = {[ROLE_ADMIN] = "admin",
                                  [ROLE_COMPILE] = "compile",
                                  [ROLE_ANONYMOUS] = "anonymous",
                                  [ROLE_STRANGER] = "none"};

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
