#include "server/worker/interpreter/library/gpu.h"

#include "passes/kernels.h"
#include "server/worker/interpreter/constants.h"
#include "server/worker/interpreter/execute.h"
#include "server/worker/interpreter/frames.h"
#include "server/worker/interpreter/library/library.h"

enum { BLOCKS = 2, THREADS = 8, AXES = 3 };

static uint64_t number_in(LLVMValueRef node, unsigned index) {
    LLVMValueRef number = index < LLVMGetMDNodeNumOperands(node) ? LLVMGetOperand(node, index) : NULL;
    return number && LLVMIsAConstantInt(number) ? LLVMConstIntGetZExtValue(number) : 0;
}

bool gpu_suits_module(const Machine *m) {
    if (*LLVMGetTarget(m->module))
        return machine_targets(m, "amdgcn") || machine_targets(m, "nvptx");
    FOR_EACH_FUNCTION (function, m->surroundings.original ? m->surroundings.original : m->module)
        if (g_str_has_prefix(ir_name(function), "llvm.amdgcn.") ||
            g_str_has_prefix(ir_name(function), "llvm.nvvm."))
            return true;
    return false;
}

bool gpu_is_kernel(const Machine *m, LLVMValueRef function) {
    return m->is_for_gpu && function_is_kernel(function);
}

/* One of the numbers between the commas of an attribute, or 0. */
static uint64_t attribute_number(LLVMValueRef function, const char *key, unsigned index) {
    const char *text = ir_string_attribute(function, key);
    for (; text && index; index--)
        text = strchr(text, ',') ? strchr(text, ',') + 1 : NULL;
    return text ? g_ascii_strtoull(text, NULL, 0) : 0;
}

static uint64_t required_size(LLVMValueRef kernel, unsigned axis) {
    static const char *const keys[] = {"reqntidx", "reqntidy", "reqntidz"};
    uint64_t size =
        MAX(attribute_number(kernel, "nvvm.reqntid", axis), kernel_annotation(kernel, keys[axis]));
    const char *name = "reqd_work_group_size";
    size_t count = 0;
    LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(kernel, &count);
    for (unsigned i = 0; i < count; i++)
        if (LLVMValueMetadataEntriesGetKind(entries, i) ==
            LLVMGetMDKindIDInContext(ir_context(kernel), name, (unsigned)strlen(name)))
            size = number_in(
                LLVMMetadataAsValue(ir_context(kernel), LLVMValueMetadataEntriesGetMetadata(entries, i)),
                axis);
    LLVMDisposeValueMetadataEntries(entries);
    return size;
}

static Grid grid_for(Machine *m, LLVMValueRef kernel) {
    uint64_t size = MAX(THREADS, attribute_number(kernel, "amdgpu-flat-work-group-size", 0));
    const uint64_t limits[] = {attribute_number(kernel, "amdgpu-flat-work-group-size", 1),
                               attribute_number(kernel, "nvvm.maxntid", 0),
                               kernel_annotation(kernel, "maxntidx")};
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++)
        size = limits[i] ? MIN(size, limits[i]) : size;
    Grid grid = {.blocks = attribute_number(kernel, "amdgpu-max-num-workgroups", 0) == 1 ? 1 : BLOCKS};
    uint64_t threads = 1;
    for (unsigned axis = 0; axis < AXES; axis++) {
        uint64_t required = required_size(kernel, axis);
        grid.size[axis] = (unsigned)MIN(required ? required : axis ? 1 : size, MOST_THREADS + 1);
        threads *= grid.size[axis];
    }
    if (threads > MOST_THREADS)
        UNSUPPORTED(m, "a block of more than %d threads", MOST_THREADS);
    return grid;
}

void gpu_launch(Machine *m, Function *kernel, const Cell *arguments) {
    Grid *grid = &library_of(m)->grid;
    *grid = grid_for(m, kernel->llvm);
    unsigned threads = grid->size[0] * grid->size[1] * grid->size[2];
    for (; grid->block < grid->blocks; grid->block++) {
        for (LLVMValueRef variable = LLVMGetFirstGlobal(m->module); variable;
             variable = LLVMGetNextGlobal(variable))
            if (global_is_shared(m, variable))
                object_forget(m, g_hash_table_lookup(m->globals, variable));
        for (unsigned i = 0; i < threads; i++) {
            Thread *thread = i < m->threads->len ? m->threads->pdata[i] : thread_new(m);
            memcpy(thread->position,
                   (unsigned[]){i % grid->size[0], i / grid->size[0] % grid->size[1],
                                i / grid->size[0] / grid->size[1]},
                   sizeof thread->position);
            execute_start(m, thread, kernel, arguments);
        }
        m->thread = m->threads->pdata[0];
        execute_until_end(m, NULL);
    }
}

static void tell_thread(Machine *m, const Invocation *call) {
    give_number(m, call, m->thread->position[call->detail]);
}

static void tell_block(Machine *m, const Invocation *call) {
    give_number(m, call, call->detail ? 0 : library_of(m)->grid.block);
}

static void tell_block_size(Machine *m, const Invocation *call) {
    give_number(m, call, library_of(m)->grid.size[call->detail]);
}

static void tell_grid_size(Machine *m, const Invocation *call) {
    give_number(m, call, call->detail ? 1 : library_of(m)->grid.blocks);
}

static void tell_lane(Machine *m, const Invocation *call) {
    give_number(m, call, m->thread->number % (unsigned)call->detail);
}

/* Threads that have ended are not waited for. */
static void wait_at_barrier(Machine *m, const Invocation *call) {
    Thread *thread = m->thread;
    Grid *grid = &library_of(m)->grid;
    if (call->step->call->count && number_argument(m, call, 0))
        UNSUPPORTED(m, "another barrier than number 0");
    if (!thread->phase) {
        thread->phase = grid->barriers_passed + 1;
        grid->arrived++;
    }
    unsigned running = 0;
    for (guint i = 0; grid->barriers_passed < thread->phase && i < m->threads->len; i++)
        running += ((const Thread *)m->threads->pdata[i])->frames->len != 0;
    machine_spend(m, running / 16);
    if (grid->barriers_passed < thread->phase && grid->arrived == running) {
        grid->arrived = 0;
        grid->barriers_passed++;
        threads_wake(m);
    } else if (grid->barriers_passed < thread->phase) {
        thread->waits_for = "a barrier";
    }
}

static uint64_t code_object_version(const Machine *m) {
    LLVMMetadataRef flag = LLVMGetModuleFlag(m->module, CODE_OBJECT_FLAG, strlen(CODE_OBJECT_FLAG));
    LLVMValueRef node = flag ? LLVMMetadataAsValue(LLVMGetModuleContext(m->module), flag) : NULL;
    return node && LLVMIsAMDNode(node) && number_in(node, 0) ? number_in(node, 0) / 100
                                                             : DEFAULT_CODE_OBJECT_VERSION;
}

/* The layouts are those of AMDGPUUsage. What is not set here may hold anything. */
static void describe_launch(Machine *m, Object *object, bool is_packet) {
    const Grid *grid = &library_of(m)->grid;
    bool has_sizes = code_object_version(m) >= 5;
    unsigned dimensions = grid->size[2] > 1 ? 3 : grid->size[1] > 1 ? 2 : 1;
    memset(object->states, BYTE_UNSURE, object->size);
    for (unsigned axis = 0; axis < AXES; axis++) {
        unsigned blocks = axis ? 1 : grid->blocks, size = grid->size[axis];
        const unsigned packet[][3] = {
            {2, 2, dimensions}, {4 + 2 * axis, 2, size}, {12 + 4 * axis, 4, blocks * size}, {0}};
        const unsigned hidden[][3] = {{4 * axis, 4, blocks}, {12 + 2 * axis, 2, size}, {18 + 2 * axis, 2, 0},
                                      {40 + 8 * axis, 8, 0}, {64, 2, dimensions},      {0}};
        const unsigned old_hidden[][3] = {{8 * axis, 8, 0}, {0}};
        for (const unsigned(*field)[3] = is_packet   ? packet
                                         : has_sizes ? hidden
                                                     : old_hidden;
             (*field)[1]; field++)
            memory_put(m, (Place){object, (*field)[0]}, (*field)[1], cell_of((*field)[2]));
    }
    object->is_constant = true;
}

static void point_to_launch(Machine *m, const Invocation *call) {
    Object *object = library_object(m, call->detail);
    if (!object->is_constant)
        describe_launch(m, object, call->detail == LIBRARY_DISPATCH_PACKET);
    give(m, call, object_pointer(object));
}

#define FOR_AXES(prefix, run)                                                                                \
    {prefix ".x", NULL, run, 0}, {prefix ".y", NULL, run, 1}, {                                              \
        prefix ".z", NULL, run, 2                                                                            \
    }

const Builtin gpu_builtins[] = {
    FOR_AXES("llvm.nvvm.read.ptx.sreg.tid", tell_thread),
    FOR_AXES("llvm.nvvm.read.ptx.sreg.ctaid", tell_block),
    FOR_AXES("llvm.nvvm.read.ptx.sreg.ntid", tell_block_size),
    FOR_AXES("llvm.nvvm.read.ptx.sreg.nctaid", tell_grid_size),
    FOR_AXES("llvm.amdgcn.workitem.id", tell_thread),
    FOR_AXES("llvm.amdgcn.workgroup.id", tell_block),
    {"llvm.nvvm.read.ptx.sreg.warpsize", NULL, give_detail, 32},
    {"llvm.nvvm.read.ptx.sreg.laneid", NULL, tell_lane, 32},
    {"llvm.nvvm.barrier0", NULL, wait_at_barrier, 0},
    {"llvm.nvvm.barrier.sync", NULL, wait_at_barrier, 0},
    {"llvm.nvvm.bar.sync", NULL, wait_at_barrier, 0},
    {"llvm.nvvm.barrier.cta.sync.aligned.all", NULL, wait_at_barrier, 0},
    {"llvm.nvvm.barrier.cta.sync.all", NULL, wait_at_barrier, 0},
    {"llvm.nvvm.membar.cta", NULL, do_nothing, 0},
    {"llvm.nvvm.membar.gl", NULL, do_nothing, 0},
    {"llvm.nvvm.membar.sys", NULL, do_nothing, 0},
    {"llvm.amdgcn.s.barrier", NULL, wait_at_barrier, 0},
    {"llvm.amdgcn.s.waitcnt", NULL, do_nothing, 0},
    {"llvm.amdgcn.sched.barrier", NULL, do_nothing, 0},
    {"llvm.amdgcn.dispatch.ptr", NULL, point_to_launch, LIBRARY_DISPATCH_PACKET},
    {"llvm.amdgcn.implicitarg.ptr", NULL, point_to_launch, LIBRARY_HIDDEN_ARGUMENTS},
    {NULL, NULL, NULL, 0}};
