# shellcheck shell=bash
# Completes the commands and flags of irmill and irmilld, as their --help lists them. All else is a file's name.

_irmill() {
    local program=${1/#\~/$HOME} typed=$2 command=() words
    if [[ ${program##*/} == irmill ]] && ((COMP_CWORD > 1)); then
        command=("${COMP_WORDS[1]}")
    fi
    if [[ ${command[*]} =~ ^(opt|llc|cc)$ ]]; then
        words=
    elif [[ $typed == -* ]]; then
        words=$("$program" "${command[@]}" --help 2>/dev/null | sed -nE 's/^  (-[A-Za-z], )?(--[a-z0-9-]+).*/\2/p')
    elif [[ ${program##*/} == irmill && ${command[*]:-help} == help ]]; then
        words=$("$program" --help 2>/dev/null | sed -n '/^Commands:/,/^$/s/^  \([a-z][a-z-]*\).*/\1/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "${words-}" -- "$typed")
}

complete -o default -o bashdefault -F _irmill irmill irmilld
