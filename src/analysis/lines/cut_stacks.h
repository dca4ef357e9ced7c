/* Says how much of the time has call stacks that were cut, where that weakens an answer. */
#pragma once

#include "analysis/lines/user_code.h"

/* For views of whole stacks. */
void ws_warn_of_cut_stacks(struct ws_labels *labels, ws_strings *warnings);
/* For lines, which suffer only if a stack ends before it reaches the user's code. */
void ws_warn_of_unreached_lines(struct ws_user_code *code, int event, ws_strings *warnings);
