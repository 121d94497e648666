#include "server/worker/compile/compile.h"

#include "server/worker/compile/examine.h"
#include "server/worker/compile/file_faults.h"
#include "server/worker/compile/generate.h"
#include "server/worker/compile/input.h"
#include "server/worker/compile/optimize.h"
#include "server/worker/compile/options.h"
#include "server/worker/compile/pass_flags.h"
#include "server/worker/compile/primed.h"
#include "server/worker/gpu/device.h"
#include "server/worker/plugins/plugins.h"
#include "server/worker/report/events.h"
#include "server/worker/report/tool_messages.h"
#include "server/worker/split/cut.h"
#include "server/worker/split/join.h"
#include "server/worker/trace/trace.h"

static ExtWriter writer_for(const Compilation *c) {
    Emit emit = c->request->emit;
    return emit == EMIT_IR ? EXT_WRITE_TEXT : emit == EMIT_BITCODE ? EXT_WRITE_BITCODE : EXT_WRITE_NOTHING;
}

static ExtBytes run_tools(const Request *request, ExtBytes input, uint64_t output_limit) {
    Compilation c = {.request = request,
                     .tools = stock_tools_of(request, input.bytes, input.size),
                     .machines = {.request = request, .flags = &c.flags},
                     .output_limit = output_limit};
    plugins_load(request); /* first, since they bring options */
    file_faults_watch(request);
    c.flags = options_apply(request, &c.tools);
    if (request->emit == EMIT_PTX)
        c.flags.dwarf_directory = false; /* ptxas takes no folder in .file, which LLVM 14 would write */
    if (request->drop_in)
        tool_messages_turn_on(!c.tools.runs_llc);
    if (c.tools.reads_mir)
        primed_forget(); /* its functions are read too late to be checked against what was primed */
    if (request_runs_its_output(request))
        primed_forget(); /* a primed code generator runs only once */
    c.uses_legacy_manager = pass_flags_choose_legacy_manager(request, &c.flags);
    if (request->action != ACTION_COMPILE)
        examine_check_request(&c);
    if (c.tools.runs_llc)
        generate_check_request(&c);

    input_read(&c, input);
    device_check_request(request, LLVMGetTarget(c.module));
    if (device_needs_cpu(request, LLVMGetTarget(c.module), c.tools.links_libraries))
        target_check_cpu(request, LLVMGetTarget(c.module));
    bool options_changed = device_settle(request, c.module, c.tools.links_libraries);
    if (request->link)
        input_link_libraries(&c);
    target_settle(&c.machines, c.module, options_changed);
    if (request->split_step == SPLIT_STEP_CUT && c.mir)
        events_refuse(problem_in_field("invalid_value", "split_step", "MIR cannot be cut"));
    if (request->split_step == SPLIT_STEP_CUT)
        return cut_module(request, c.module, c.tools.passes, device_settled_target());
    if (request->trace)
        trace_start(c.module);

    if (request->action != ACTION_COMPILE)
        return examine(&c, input);
    if (c.uses_legacy_manager)
        return optimize_with_legacy_manager(&c, writer_for(&c));
    if (!c.tools.runs_llc)
        return optimize(&c, writer_for(&c));
    optimize_before_llc(&c);
    return generate_code(&c);
}

ExtBytes compile(const Request *request, ExtBytes input, uint64_t output_limit) {
    if (request->split_step == SPLIT_STEP_JOIN)
        return join_parts(request, input);
    ExtBytes output = run_tools(request, input, output_limit);
    plugins_finish();
    return output;
}
