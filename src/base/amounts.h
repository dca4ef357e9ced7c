/* Formats numbers for people to read. */
#pragma once

#include "base/unit.h"

/* As "%.*f" would print it, in a fraction of the time. */
const char *ws_fixed(struct ws_arena *arena, double number, int decimals);
/* 1,234,567 */
const char *ws_grouped(struct ws_arena *arena, double number);
/* "1 sample" or "1,234 samples". */
const char *ws_counted(struct ws_arena *arena, double number, const char *noun);
/* 2.41 s or 3.07 ms */
const char *ws_duration(struct ws_arena *arena, double seconds);
/* To three digits: "1.20 s", "3.66 G" or "79.6%". */
const char *ws_amount_text(struct ws_arena *arena, double value, struct ws_unit unit);
/* "12%". Rounding never shows a small share as 0%, or a large one as 100%. */
const char *ws_whole_percent(struct ws_arena *arena, double percent);
/* Has two decimals within a point of 0 or 100, and otherwise none. */
const char *ws_fine_percent(struct ws_arena *arena, double percent);
/* "64 B", "32 KB" or "4.5 MB", in the powers of 1,024 that caches' sizes are given in. */
const char *ws_size_text(struct ws_arena *arena, double bytes);
