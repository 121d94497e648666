# Turns the --help of irmill or irmilld into a man page. PAGE, SECTION, SUMMARY, SEE_ALSO and VERSION come from the environment.

function roff(text) {
    gsub(/\\/, "\\\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/`/, "\\(ga", text)
    sub(/^ +/, "", text)
    return "\\&" text
}

function begin(name) {
    if (name != section)
        print ".SH " name
    section = name
    after_blank = 0
}

BEGIN {
    printf ".TH %s %s \"\" \"%s\"\n.nh\n.ad l\n", toupper(ENVIRON["PAGE"]), ENVIRON["SECTION"], ENVIRON["VERSION"]
    begin("NAME")
    print ENVIRON["PAGE"] " \\- " roff(ENVIRON["SUMMARY"])
}

/^$/ { after_blank = 1; next }
sub(/^Usage: */, "") { begin("SYNOPSIS") }
/^$/ { next }
section == "SYNOPSIS" && !after_blank {
    sub(/\[OPTION[^]]*\] - .*/, "[OPTION]...")
    print roff($0) "\n.br"
    next
}
/^[A-Z][A-Za-z ]*:$/ {
    sub(/:$/, "")
    begin(/Options$/ ? "OPTIONS" : toupper($0))
    next
}
section == "EXAMPLES" && /^ / { print ".EX\n" roff($0) "\n.EE"; next }

# An item. In a long one, a single space may follow the flag and its value.
/^  -/ || section == "COMMANDS" && /^  [a-z]/ {
    if (/^  -/)
        begin("OPTIONS")
    match($0, /^  (-[A-Za-z], )?[^ ]+( [^ a-z][^ a-z]+)? /)
    term = substr($0, 1, RLENGTH - 1)
    text = substr($0, RLENGTH)
    print ".TP\n\\fB" roff(term) "\\fR\n" roff(text)
    after_blank = 0
    next
}

sub(/^Exit status: /, "") { begin("EXIT STATUS") }
after_blank {
    if (section == "DESCRIPTION" || section == "NOTES")
        print ".PP"
    begin(section == "SYNOPSIS" || section == "DESCRIPTION" ? "DESCRIPTION" : "NOTES")
}
{ print roff($0) }

END {
    begin("SEE ALSO")
    gsub(/ /, ", ", ENVIRON["SEE_ALSO"])
    print roff(ENVIRON["SEE_ALSO"]) "\n.PP\nThe manual is in \\fIshare/doc/irmill\\fR, below the prefix of the installation."
}
