#include "server/worker/native/driver_output.h"

#include "passes/ir.h"

enum { MOST_SHOWN_WORDS = 64, CHECKSUM_FACTOR = 1000003 };

#define CHECKSUM "driver.checksum"

static LLVMTypeRef integer_type(const DriverCode *code, unsigned bits) {
    return LLVMIntTypeInContext(LLVMGetModuleContext(code->module), bits);
}

static LLVMTypeRef bytes_type(const DriverCode *code) {
    return LLVMPointerType(integer_type(code, 8), 0);
}

LLVMValueRef driver_number(const DriverCode *code, uint64_t number) {
    return LLVMConstInt(integer_type(code, CELL_BITS), number, false);
}

LLVMValueRef driver_place(const DriverCode *code, LLVMValueRef variable, uint64_t offset) {
    LLVMValueRef index = driver_number(code, offset);
    return LLVMConstGEP2(integer_type(code, 8), LLVMConstPointerCast(variable, bytes_type(code)), &index, 1);
}

LLVMValueRef driver_variable_of(const DriverCode *code, Cell pointer) {
    return g_hash_table_lookup(code->variables, GUINT_TO_POINTER(pointer.object));
}

/* Equal texts share a variable. */
static LLVMValueRef text_constant(const DriverCode *code, const char *text) {
    LLVMValueRef bytes =
        LLVMConstStringInContext(LLVMGetModuleContext(code->module), text, (unsigned)strlen(text), false);
    LLVMValueRef variable = LLVMGetFirstGlobal(code->module);
    while (variable && !(LLVMIsGlobalConstant(variable) && LLVMGetInitializer(variable) == bytes &&
                         LLVMGetLinkage(variable) == LLVMPrivateLinkage))
        variable = LLVMGetNextGlobal(variable);
    if (!variable) {
        variable = LLVMAddGlobal(code->module, LLVMTypeOf(bytes), "");
        LLVMSetInitializer(variable, bytes);
        LLVMSetGlobalConstant(variable, true);
        LLVMSetLinkage(variable, LLVMPrivateLinkage);
    }
    return driver_place(code, variable, 0);
}

static void print(const DriverCode *code, const char *format, LLVMValueRef value) {
    LLVMTypeRef type = LLVMFunctionType(integer_type(code, 32), (LLVMTypeRef[]){bytes_type(code)}, 1, true);
    LLVMValueRef callee = LLVMGetNamedFunction(code->module, "printf");
    callee = callee ? callee : LLVMAddFunction(code->module, "printf", type);
    LLVMBuildCall2(code->builder, type, LLVMConstPointerCast(callee, LLVMPointerType(type, 0)),
                   (LLVMValueRef[]){text_constant(code, format), value}, value ? 2 : 1, "");
}

void driver_print_text(const DriverCode *code, const char *text) {
    if (strchr(text, '%'))
        print(code, "%s", text_constant(code, text));
    else
        print(code, text, NULL);
}

static void print_bits(const DriverCode *code, const Type *type, LLVMValueRef value) {
    LLVMValueRef bits = LLVMBuildBitCast(code->builder, value, integer_type(code, type->bits), "");
    for (uint64_t cell = type->cells; cell-- > 0;) {
        LLVMValueRef word =
            LLVMBuildLShr(code->builder, bits, LLVMConstInt(LLVMTypeOf(bits), cell * CELL_BITS, false), "");
        print(code, cell == type->cells - 1 ? "0x%llx" : "%016llx",
              LLVMBuildIntCast2(code->builder, word, integer_type(code, CELL_BITS), false, ""));
    }
}

static void print_pointer(const DriverCode *code, LLVMValueRef value, Cell seen) {
    LLVMTypeRef word = integer_type(code, CELL_BITS);
    LLVMValueRef variable = driver_variable_of(code, seen);
    LLVMValueRef address = LLVMBuildPtrToInt(code->builder, value, word, "");
    if (variable) {
        driver_print_text(code, ir_name(variable));
        print(code, "%+lld", LLVMBuildSub(code->builder, address, LLVMConstPtrToInt(variable, word), ""));
    } else {
        print(code, "0x%llx", address);
    }
}

static void print_scalar(const DriverCode *code, const Type *type, LLVMValueRef value, const Cell *seen,
                         bool is_exact) {
    LLVMBuilderRef builder = code->builder;
    bool is_pointer = type->kind == TYPE_POINTER;
    if (cells_summary(seen, type->cells).open ||
        (is_pointer && (!is_exact || (seen->object && !driver_variable_of(code, *seen)))))
        print(code, "_", NULL);
    else if (is_pointer)
        print_pointer(code, value, *seen);
    else if (type->kind == TYPE_INTEGER && type->cells == 1)
        print(code, "%lld",
              LLVMBuildIntCast2(builder, value, integer_type(code, CELL_BITS), type->bits > 1, ""));
    else if (type->kind == TYPE_FLOAT &&
             (type->format == LLVMFloatTypeKind || type->format == LLVMDoubleTypeKind))
        print(code, "%.17g", LLVMBuildFPCast(builder, value, LLVMDoubleTypeInContext(ir_context(value)), ""));
    else
        print_bits(code, type, value);
}

void driver_print_value(const DriverCode *code, const Type *type, LLVMValueRef value, const Cell *seen,
                        bool is_exact) {
    if (type_is_scalar(type)) {
        print_scalar(code, type, value, seen, is_exact);
        return;
    }
    print(code, "{", NULL);
    for (unsigned i = 0; i < type->count; i++) {
        const Member member = type_member(type, i);
        LLVMValueRef element = type->kind == TYPE_VECTOR
                                   ? LLVMBuildExtractElement(code->builder, value, driver_number(code, i), "")
                                   : LLVMBuildExtractValue(code->builder, value, i, "");
        if (i)
            print(code, ", ", NULL);
        driver_print_value(code, member.type, element, seen + member.first_cell, is_exact);
    }
    print(code, "}", NULL);
}

/* Of at least one byte. */
static LLVMValueRef define_checksum(const DriverCode *code) {
    LLVMContextRef context = LLVMGetModuleContext(code->module);
    LLVMTypeRef word = integer_type(code, CELL_BITS), byte = integer_type(code, 8);
    LLVMValueRef function = LLVMAddFunction(
        code->module, CHECKSUM, LLVMFunctionType(word, (LLVMTypeRef[]){bytes_type(code), word}, 2, false));
    LLVMSetLinkage(function, LLVMInternalLinkage);
    LLVMBasicBlockRef blocks[] = {LLVMAppendBasicBlockInContext(context, function, "entry"),
                                  LLVMAppendBasicBlockInContext(context, function, "loop"),
                                  LLVMAppendBasicBlockInContext(context, function, "end")};
    g_autoptr(IrBuilder) builder = LLVMCreateBuilderInContext(context);
    LLVMPositionBuilderAtEnd(builder, blocks[0]);
    LLVMBuildBr(builder, blocks[1]);
    LLVMPositionBuilderAtEnd(builder, blocks[1]);
    LLVMValueRef index = LLVMBuildPhi(builder, word, "index"), sum = LLVMBuildPhi(builder, word, "sum");
    LLVMValueRef place = LLVMBuildGEP2(builder, byte, LLVMGetParam(function, 0), &index, 1, "");
    LLVMValueRef loaded = LLVMBuildZExt(builder, LLVMBuildLoad2(builder, byte, place, ""), word, "");
    LLVMValueRef new_sum = LLVMBuildAdd(
        builder, LLVMBuildMul(builder, sum, driver_number(code, CHECKSUM_FACTOR), ""), loaded, "");
    LLVMValueRef next = LLVMBuildAdd(builder, index, driver_number(code, 1), "");
    LLVMAddIncoming(index, (LLVMValueRef[]){driver_number(code, 0), next}, blocks, 2);
    LLVMAddIncoming(sum, (LLVMValueRef[]){driver_number(code, 0), new_sum}, blocks, 2);
    LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntULT, next, LLVMGetParam(function, 1), ""),
                    blocks[1], blocks[2]);
    LLVMPositionBuilderAtEnd(builder, blocks[2]);
    LLVMBuildRet(builder, new_sum);
    return function;
}

static void print_bytes(const DriverCode *code, LLVMValueRef variable, uint64_t start, uint64_t end,
                        bool is_word) {
    if (start == end)
        return;
    LLVMValueRef place = driver_place(code, variable, start), value;
    if (is_word) {
        LLVMTypeRef type = integer_type(code, 8 * (unsigned)(end - start));
        value =
            LLVMBuildLoad2(code->builder, type, LLVMConstPointerCast(place, LLVMPointerType(type, 0)), "");
        LLVMSetAlignment(value, 1);
        value = LLVMBuildZExtOrBitCast(code->builder, value, integer_type(code, CELL_BITS), "");
    } else {
        LLVMValueRef checksum = LLVMGetNamedFunction(code->module, CHECKSUM);
        checksum = checksum ? checksum : define_checksum(code);
        value = LLVMBuildCall2(code->builder, LLVMGlobalGetValueType(checksum), checksum,
                               (LLVMValueRef[]){place, driver_number(code, end - start)}, 2, "");
    }
    g_autofree char *format =
        g_strdup_printf(", bytes %" G_GUINT64_FORMAT " to %" G_GUINT64_FORMAT ": %s0x%%llx\n", start, end - 1,
                        is_word ? "" : "checksum ");
    driver_print_text(code, ir_name(variable));
    print(code, format, value);
}

/* The size of the largest aligned word here that is wholly defined, or 0. */
static uint64_t word_at(const Object *object, uint64_t offset) {
    static const uint8_t defined[sizeof(uint64_t)] = {BYTE_DEFINED};
    G_STATIC_ASSERT(BYTE_DEFINED == 0);
    uint64_t size = sizeof defined;
    while (size && (offset % size || offset + size > object->size ||
                    (object->bytes && memcmp(object->states + offset, defined, size) != 0)))
        size /= 2;
    return size;
}

void driver_print_memory(const DriverCode *code, const Object *object, const Object *first) {
    LLVMValueRef variable = driver_variable_of(code, object_pointer(object));
    uint64_t unprinted = 0, shown = 0;
    for (uint64_t offset = 0, size; offset < object->size; offset += MAX(size, 1)) {
        size = word_at(object, offset);
        bool is_news = size && object->bytes && shown < MOST_SHOWN_WORDS &&
                       (!first || memcmp(object->bytes + offset, first->bytes + offset, size) != 0);
        if (size && !is_news)
            continue;
        print_bytes(code, variable, unprinted, offset, false);
        print_bytes(code, variable, offset, offset + size, true);
        shown += is_news;
        unprinted = offset + MAX(size, 1);
    }
    print_bytes(code, variable, unprinted, object->size, false);
}
