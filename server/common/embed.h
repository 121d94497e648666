/* Puts a file of the project into the program. mk/daemon.mk must name the file as a prerequisite. */
#pragma once

/* Defines `symbol` as the file's bytes followed by a NUL. */
#define EMBED_TEXT(symbol, path)                                                                             \
    __asm__(".pushsection .rodata\n.globl " #symbol "\n.hidden " #symbol "\n" #symbol ":\n.incbin \"" path   \
            "\"\n.byte 0\n.popsection");                                                                     \
    extern const char symbol[] /* NOLINT(bugprone-macro-parentheses): a declarator */
