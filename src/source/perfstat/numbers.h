/* Numbers as perf prints them, in any locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Text is scanned a word at a time, so this many bytes behind its end must be readable. */
#define WS_TEXT_PADDING 8

/* The two ways to read digits with marks between them. Each is NAN if it does not apply. */
struct ws_number {
    double count;
    double decimal;
    bool count_has_decimals;
    /* The number of marks, and of the digits after the last. */
    unsigned char marks;
    unsigned char last_digits;
};

/* Reads padded text that no digit follows. Returns false unless it is only digits and marks. */
bool ws_scan_number(const char *text, size_t length, struct ws_number *number);

/*
 * A count, with any digit grouping. perf never prints a count with three decimals, so 31.741 and
 * 31,741 are both whole numbers. `has_decimals` may be NULL.
 */
bool ws_parse_count(const char *text, double *value, bool *has_decimals);

/* A percentage, ratio or time, whose only mark is its decimal mark. "nan" gives NAN. */
bool ws_parse_decimal(const char *text, double *value);
/*
 * Turns the percentage of "+- 0.09%" into a fraction, which is 0 for NAN. A printed 0.00% is
 * taken at the most that rounds to it.
 */
double ws_relative_error(double percent);
