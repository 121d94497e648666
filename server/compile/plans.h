/* Which plan a request gets. */
#pragma once

#include "server/compile/plan.h"

/* The first step of the plan that answers this request. */
PlanStep *plan_for(const Request *request);
