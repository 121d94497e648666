/* An instruction may take several lines, and a line may hold several, so this reads words. Outside brackets,
 * an opcode's name starts an instruction, unless it starts a constant expression or is atomicrmw's operation.
 */
#include "server/worker/compile/source_line.h"

#include "passes/ir.h"

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-$._"
#define DEBUG_INTRINSIC "llvm.dbg."

/* Stands for an opcode that not every LLVM has. */
enum { NEWER_OPCODE = 0, NO_OPCODE = -1 };

static const struct {
    const char *name;
    int opcode;
} opcodes[] = {{"ret", LLVMRet},
               {"br", LLVMBr},
               {"switch", LLVMSwitch},
               {"indirectbr", LLVMIndirectBr},
               {"invoke", LLVMInvoke},
               {"unreachable", LLVMUnreachable},
               {"callbr", LLVMCallBr},
               {"fneg", LLVMFNeg},
               {"add", LLVMAdd},
               {"fadd", LLVMFAdd},
               {"sub", LLVMSub},
               {"fsub", LLVMFSub},
               {"mul", LLVMMul},
               {"fmul", LLVMFMul},
               {"udiv", LLVMUDiv},
               {"sdiv", LLVMSDiv},
               {"fdiv", LLVMFDiv},
               {"urem", LLVMURem},
               {"srem", LLVMSRem},
               {"frem", LLVMFRem},
               {"shl", LLVMShl},
               {"lshr", LLVMLShr},
               {"ashr", LLVMAShr},
               {"and", LLVMAnd},
               {"or", LLVMOr},
               {"xor", LLVMXor},
               {"alloca", LLVMAlloca},
               {"load", LLVMLoad},
               {"store", LLVMStore},
               {"getelementptr", LLVMGetElementPtr},
               {"trunc", LLVMTrunc},
               {"zext", LLVMZExt},
               {"sext", LLVMSExt},
               {"fptoui", LLVMFPToUI},
               {"fptosi", LLVMFPToSI},
               {"uitofp", LLVMUIToFP},
               {"sitofp", LLVMSIToFP},
               {"fptrunc", LLVMFPTrunc},
               {"fpext", LLVMFPExt},
               {"ptrtoint", LLVMPtrToInt},
               {"inttoptr", LLVMIntToPtr},
               {"bitcast", LLVMBitCast},
               {"addrspacecast", LLVMAddrSpaceCast},
               {"icmp", LLVMICmp},
               {"fcmp", LLVMFCmp},
               {"phi", LLVMPHI},
               {"call", LLVMCall},
               {"select", LLVMSelect},
               {"va_arg", LLVMVAArg},
               {"extractelement", LLVMExtractElement},
               {"insertelement", LLVMInsertElement},
               {"shufflevector", LLVMShuffleVector},
               {"extractvalue", LLVMExtractValue},
               {"insertvalue", LLVMInsertValue},
               {"freeze", LLVMFreeze},
               {"fence", LLVMFence},
               {"cmpxchg", LLVMAtomicCmpXchg},
               {"atomicrmw", LLVMAtomicRMW},
               {"resume", LLVMResume},
               {"landingpad", LLVMLandingPad},
               {"cleanupret", LLVMCleanupRet},
               {"catchret", LLVMCatchRet},
               {"catchpad", LLVMCatchPad},
               {"cleanuppad", LLVMCleanupPad},
               {"catchswitch", LLVMCatchSwitch},
               {"ptrtoaddr", NEWER_OPCODE}};

/* A name with its sigil, a string, a keyword, a label with its colon, or one other character. */
typedef struct {
    const char *start, *end, *limit;
    unsigned line, next_line;
} Word;

typedef struct {
    int opcode;
    unsigned line;
} Mention;

static void pass_character(Word *word) {
    const char *at = word->end++;
    word->next_line += *at == '\n' || (*at == '\r' && (word->end == word->limit || at[1] != '\n'));
}

static bool is_at(const Word *word, const char *set) {
    return word->end < word->limit && *word->end && strchr(set, *word->end);
}

static void pass_until(Word *word, const char *set) {
    while (word->end < word->limit && !is_at(word, set))
        pass_character(word);
}

static bool starts_with(const Word *word, const char *at, const char *text) {
    return (size_t)(word->limit - at) >= strlen(text) && memcmp(at, text, strlen(text)) == 0;
}

static void pass_space(Word *word) {
    for (bool in_comment = false; word->end < word->limit;) {
        if (starts_with(word, word->end, in_comment ? "*/" : "/*")) {
            in_comment = !in_comment;
            word->end += 2;
        } else if (!in_comment && is_at(word, ";")) {
            pass_until(word, "\r\n");
        } else if (in_comment || is_at(word, " \t\r\n")) {
            pass_character(word);
        } else {
            return;
        }
    }
}

static bool next_word(Word *word) {
    pass_space(word);
    word->start = word->end;
    word->line = word->next_line;
    word->end += is_at(word, "@%!#");
    if (is_at(word, "\"")) {
        word->end++;
        pass_until(word, "\"");
        word->end += is_at(word, "\"");
    } else {
        while (is_at(word, NAME_CHARACTERS))
            word->end++;
    }
    word->end += word->end < word->limit && (word->end == word->start || *word->end == ':');
    return word->end > word->start;
}

static bool is(const Word *word, const char *text) {
    return (size_t)(word->end - word->start) == strlen(text) && starts_with(word, word->start, text);
}

static bool is_among(const Word *word, const char *const *texts) {
    while (*texts && !is(word, *texts))
        texts++;
    return *texts;
}

static int nesting_of(const Word *word) {
    return is_among(word, (const char *[]){"(", "[", "{", NULL}) -
           is_among(word, (const char *[]){")", "]", "}", NULL});
}

static int opcode_of(const Word *word) {
    for (size_t i = 0; i < G_N_ELEMENTS(opcodes); i++)
        if (is(word, opcodes[i].name))
            return opcodes[i].opcode;
    return NO_OPCODE;
}

static int known_opcode(LLVMValueRef instruction) {
    for (size_t i = 0; i < G_N_ELEMENTS(opcodes); i++)
        if (opcodes[i].opcode == (int)LLVMGetInstructionOpcode(instruction))
            return opcodes[i].opcode;
    return NEWER_OPCODE;
}

static bool starts_constant(Word word) {
    static const char *const flags[] = {"inbounds", "inrange", "nusw", "nuw",   "nsw", "exact", "eq",  "ne",
                                        "ugt",      "uge",     "ult",  "ule",   "sgt", "sge",   "slt", "sle",
                                        "oeq",      "ogt",     "oge",  "olt",   "ole", "one",   "ord", "uno",
                                        "ueq",      "une",     "true", "false", NULL};
    while (next_word(&word) && is_among(&word, flags))
        continue;
    return is(&word, "(");
}

/* Empty for a number. */
static char *name_of(const Word *word) {
    const char *at = word->start + 1;
    if (at == word->end || *at != '"')
        return g_strndup(at, at < word->end && g_ascii_isdigit(*at) ? 0 : (size_t)(word->end - at));
    GString *name = g_string_new(NULL);
    for (at++; at < word->end - 1; at++) {
        bool is_code =
            *at == '\\' && at + 2 < word->end && g_ascii_isxdigit(at[1]) && g_ascii_isxdigit(at[2]);
        g_string_append_c(
            name, is_code ? (char)(g_ascii_xdigit_value(at[1]) * 16 + g_ascii_xdigit_value(at[2])) : *at);
        at += is_code ? 2 : *at == '\\' && at[1] == '\\';
    }
    return g_string_free(name, false);
}

/* Leaves `word` at the function's name. Those that have none go by their order. */
static bool find_definition(Word *word, LLVMValueRef function) {
    size_t namesakes = 0;
    for (LLVMValueRef other = LLVMGetPreviousFunction(function); other && !*ir_name(function);
         other = LLVMGetPreviousFunction(other))
        namesakes += !LLVMIsDeclaration(other) && !*ir_name(other);
    for (bool in_heading = false; next_word(word);) {
        g_autofree char *name = in_heading && *word->start == '@' ? name_of(word) : NULL;
        if (name && g_str_equal(name, ir_name(function)) && namesakes-- == 0)
            return true;
        in_heading = !name && (in_heading || is(word, "define"));
    }
    return false;
}

static void read_body(Word *word, GArray *mentions) {
    int depth = 0;
    while (next_word(word) && (depth || !is(word, "{")))
        depth += nesting_of(word);
    bool awaits_operation = false;
    while (next_word(word) && (depth += nesting_of(word)) >= 0) {
        const Mention mention = {depth ? NO_OPCODE : opcode_of(word), word->line};
        /* A newer LLVM turns these calls into records. */
        if (!depth && mentions->len && starts_with(word, word->start, "@" DEBUG_INTRINSIC))
            g_array_set_size(mentions, mentions->len - 1);
        if (mention.opcode != NO_OPCODE && !awaits_operation && !starts_constant(*word))
            g_array_append_val(mentions, mention);
        awaits_operation = is(word, "atomicrmw") || (awaits_operation && is(word, "volatile"));
    }
}

static bool is_debug_call(LLVMValueRef instruction) {
    return LLVMIsACallInst(instruction) &&
           g_str_has_prefix(ir_name(LLVMGetCalledValue(instruction)), DEBUG_INTRINSIC);
}

unsigned source_line_of(LLVMValueRef instruction, ExtBytes source) {
    LLVMValueRef function = ir_function_of(instruction);
    Word word = {.end = source.bytes, .limit = source.bytes + source.size, .next_line = 1};
    if (ext_bitcode_producer(source) || !find_definition(&word, function))
        return 0;
    g_autoptr(GArray) mentions = g_array_new(false, false, sizeof(Mention));
    read_body(&word, mentions);
    unsigned count = 0, line = 0;
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (each, block) {
            if (is_debug_call(each))
                continue;
            const Mention *mention =
                count < mentions->len ? &g_array_index(mentions, Mention, count++) : NULL;
            if (!mention || mention->opcode != known_opcode(each))
                return 0;
            line = each == instruction ? mention->line : line;
        }
    return count == mentions->len ? line : 0;
}
