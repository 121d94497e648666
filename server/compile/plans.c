#include "server/compile/plans.h"

#include "server/compile/check_plan.h"
#include "server/compile/gpu_plan.h"
#include "server/compile/interpreter_failure.h"
#include "server/compile/split_plan.h"

PlanStep *plan_for(const Request *request) {
    if (request->action == ACTION_RUN)
        return plan_interpreted_run;
    if (request->action == ACTION_CHECK && !request->check_step)
        return plan_check;
    if (request->split)
        return plan_split;
    return emit_is_planned(request->emit) ? plan_gpus : plan_one_job;
}
