/* Refuses two captures that were set side by side, or merged by diff. */
#pragma once

#include "source/perfstat/paste.h"

/*
 * Such text cannot be split safely: diff cuts long lines and prints equal ones only once, and the
 * rows of a spreadsheet do not show where one capture's columns end.
 */
struct ws_error *ws_check_mixed_runs(const struct ws_capture_reader *reader, const char *name,
                                     const ws_pasted_lines *lines);
