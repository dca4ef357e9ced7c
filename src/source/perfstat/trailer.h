/* What perf prints in brackets at the end of a row of text. */
#pragma once

#include <stdbool.h>

/* Both are in percent, and NAN if they are not printed. */
struct ws_trailer {
    double running_percent;
    double relative_error;
    /* No remark follows the brackets. */
    bool ends_line;
};

/*
 * Cuts "( +- 0.09% )", "(83.33%)", "[83.33%]" and "(scaled from 83.33%)" off the padded line, with
 * any remark behind them. An author's own percentage in brackets is blanked out.
 */
struct ws_trailer ws_cut_trailer(char *line);
