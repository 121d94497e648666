/* The table of request fields. Names are kept forever. */
#include "schema/request.h"

enum { WORD = 256, LINE = 4096, SCRIPT = 64 * 1024, ONE_DAY_MS = 24 * 60 * 60 * 1000, ONE_TIB_MB = 1 << 20 };
enum { MOST_TRIES = 100000 };
#define MOST_STEPS INT64_C(1000000000000)

const char *const action_names[] = {"compile", "run", "check", NULL};
const char *const emit_names[] = {"ir",    "bitcode", "asm",    "obj",  "ptx",
                                  "hsaco", "cubin",   "fatbin", "none", NULL};
static const char *const codegen_levels[] = {"2", "0", "1", "3", NULL};
static const char *const gpu_maths[] = {"precise", "fast", NULL};
static const char *const heaps[] = {"system", "scribbled", NULL};
static const char *const split_steps[] = {"none", "cut", "join", NULL};
static const char *const cache_modes[] = {"use", "refresh", "bypass", NULL};
static const char *const code_models[] = {"tiny", "small", "kernel", "medium", "large", NULL};
static const char *const reloc_models[] = {"static",    "pic", "dynamic-no-pic", "ropi", "rwpi",
                                           "ropi-rwpi", NULL};

#define FIELD(member, kind) .name = #member, .offset = offsetof(Request, member), .type = FIELD_##kind

const RequestField request_fields[] = {
    {FIELD(name, TEXT), .suits_cc1 = true, .limit = LINE, .value_name = "NAME",
     .help = "The module's identifier, as a file name is to opt"},
    {FIELD(llvm, TEXT), .suits_cc1 = true, .limit = WORD, .value_name = "NAME",
     .help = "The toolchain to use, such as 22",
     .why_not_in_key = "the key holds the exact build that the name stands for"},
    {FIELD(passes, TEXT), .limit = SCRIPT, .value_name = "PIPELINE",
     .help = "The passes to run, in the syntax of opt -passes"},
    {FIELD(triple, TEXT), .limit = WORD, .value_name = "TRIPLE", .help = "The target triple, as -mtriple"},
    {FIELD(cpu, TEXT), .limit = WORD, .value_name = "CPU",
     .help = "The target CPU or GPU, as -mcpu; for fatbin, several with commas"},
    {FIELD(features, TEXT), .limit = LINE, .value_name = "+A,-B", .help = "Target features, as -mattr"},
    {FIELD(data_layout, TEXT), .limit = LINE, .value_name = "LAYOUT",
     .help = "The data layout for the passes, as opt -data-layout"},
    {FIELD(aa_pipeline, TEXT), .limit = LINE, .value_name = "PIPELINE",
     .help = "The alias analyses, as opt -aa-pipeline"},
    {FIELD(emit, ENUM), .suits_cc1 = true, .choices = emit_names, .value_name = "KIND",
     .help = "The kind of output"},
    {FIELD(codegen_opt_level, ENUM), .choices = codegen_levels, .value_name = "LEVEL",
     .help = "The code generator's optimisation level, as llc -O"},
    {FIELD(reloc, TEXT), .limit = WORD, .choices = reloc_models, .value_name = "MODEL",
     .help = "The relocation model, as llc -relocation-model"},
    {FIELD(code_model, TEXT), .limit = WORD, .choices = code_models, .value_name = "MODEL",
     .help = "The code model, as llc -code-model"},
    {FIELD(function_sections, FLAG), .help = "Put each function in a section of its own"},
    {FIELD(data_sections, FLAG), .help = "Put each global in a section of its own"},
    {FIELD(ptx_version, TEXT), .limit = WORD, .value_name = "VERSION",
     .help = "The PTX version, such as 8.0"},
    {FIELD(code_object_version, NUMBER), .limit = 99, .value_name = "N",
     .help = "The AMDGPU code object version"},
    {FIELD(gpu_math, ENUM), .choices = gpu_maths, .value_name = "MODE",
     .help = "Whether square roots and division may be approximate"},
    {FIELD(retarget, FLAG), .help = "Compile for cpu although the module names another GPU"},
    {FIELD(kernel_attributes, LIST), .limit = SCRIPT, .value_name = "[KERNEL:]NAME=VALUE",
     .help = "Set this function attribute on the kernels, such as amdgpu-num-vgpr=64"},
    {FIELD(files, FILES), .suits_cc1 = true, .value_name = "PATH",
     .help = "A file that the job may read, such as a profile"},
    {FIELD(with, LIST), .limit = SCRIPT, .value_name = "PATH",
     .help = "Link all of this module, as llvm-link does"},
    {FIELD(link, LIST), .limit = SCRIPT, .value_name = "LIBRARY",
     .help = "Link what is needed of libdevice, rocm, libclc or a file of yours"},
    {FIELD(plugins, LIST), .suits_cc1 = true, .limit = SCRIPT, .value_name = "PATH",
     .help = "Load this pass plugin, as opt -load-pass-plugin does"},
    {FIELD(load, LIST), .limit = SCRIPT, .value_name = "PATH",
     .help = "Load this shared library first, as opt -load does"},
    {FIELD(llvm_args, LIST), .suits_cc1 = true, .limit = SCRIPT, .value_name = "OPTION",
     .help = "LLVM's own options, such as -inline-threshold=500"},
    {FIELD(cc1, LIST), .suits_cc1 = true, .limit = SCRIPT, .value_name = "WORD",
     .help = "Run clang's back end with these words of clang -cc1, in place of opt and llc"},
    {FIELD(remarks, TEXT), .suits_cc1 = true, .limit = LINE, .value_name = "REGEX",
     .help = "Report the optimisation remarks of the passes that match"},
    {FIELD(verify_each, FLAG), .help = "Verify the IR after every pass"},
    {FIELD(drop_in, FLAG), .help = "Accept an unknown CPU, and print diagnostics, as opt and llc do"},
    {FIELD(trace, FLAG), .help = "Record what every pass changed"},
    {FIELD(heap, ENUM), .suits_cc1 = true, .choices = heaps, .value_name = "KIND",
     .help = "Whether to pad and fill LLVM's blocks of memory, so that its misuse of them crashes"},
    {FIELD(split, FLAG),
     .help = "Compile the module in parts, each cached by itself; the bytes are not llc's"},
    {FIELD(split_step, ENUM), .choices = split_steps, .has_no_flag = true},
    {FIELD(action, ENUM), .choices = action_names, .has_no_flag = true},
    {FIELD(function, TEXT), .only_for = FOR_RUN | FOR_CHECK, .limit = LINE, .value_name = "NAME",
     .help = "The function to call"},
    {FIELD(arguments, TEXT), .only_for = FOR_RUN | FOR_CHECK, .limit = SCRIPT, .value_name = "A,B",
     .help = "Its arguments"},
    {FIELD(max_steps, NUMBER), .only_for = FOR_RUN | FOR_CHECK, .limit = MOST_STEPS, .value_name = "N",
     .help = "Give up a run after so many instructions"},
    {FIELD(tries, NUMBER), .only_for = FOR_CHECK, .limit = MOST_TRIES, .value_name = "N",
     .help = "Call each function with so many sets of made-up arguments"},
    {FIELD(only_try, NUMBER), .only_for = FOR_CHECK, .limit = MOST_TRIES, .value_name = "N",
     .help = "Repeat only the try with this number"},
    {FIELD(drop_promises, FLAG), .only_for = FOR_CHECK,
     .help = "First take from the input what the interpreter cannot check, such as !tbaa"},
    {FIELD(no_bisect, FLAG), .only_for = FOR_CHECK, .help = "Do not look for the guilty pass"},
    {FIELD(no_machine_code, FLAG), .only_for = FOR_CHECK,
     .help = "Check only the passes, and run no machine code"},
    {FIELD(check_step, TEXT), .only_for = FOR_CHECK, .limit = WORD, .has_no_flag = true},
    {FIELD(timeout_ms, NUMBER), .suits_cc1 = true, .limit = ONE_DAY_MS, .value_name = "MS",
     .help = "The job's time limit in milliseconds",
     .why_not_in_key = "a job that reaches the limit is never stored"},
    {FIELD(memory_mb, NUMBER), .suits_cc1 = true, .limit = ONE_TIB_MB, .value_name = "MIB",
     .help = "The job's memory limit in MiB",
     .why_not_in_key = "a job that reaches the limit is never stored"},
    {FIELD(cache, ENUM), .suits_cc1 = true, .choices = cache_modes, .value_name = "MODE",
     .help = "How to use the cache", .why_not_in_key = "it says where a result comes from, not what it is"},
    {FIELD(fresh_worker, FLAG), .suits_cc1 = true,
     .help = "Start a new worker for the job, and bypass the cache",
     .why_not_in_key = "such a job is never stored"},
    {FIELD(origin, TEXT), .suits_cc1 = true, .limit = SCRIPT, .value_name = "TEXT",
     .help = "What the module was made from, for the record of a crash", .why_not_in_key = "no job reads it"},
};

const size_t request_field_count = G_N_ELEMENTS(request_fields);

const RequestField *request_field_named(const char *name) {
    for (size_t i = 0; i < request_field_count; i++)
        if (strcmp(request_fields[i].name, name) == 0)
            return &request_fields[i];
    return NULL;
}
