/* The plan of `split`: one job cuts the module, one compiles each part, and one joins their objects. Whatever
 * keeps that from giving a sound object ends in one job for the whole module, with a note that says why. */
#pragma once

#include "server/compile/plan.h"

PlanStep plan_split;
