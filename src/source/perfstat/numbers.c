#include "source/perfstat/numbers.h"

#include "base/cursor.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_NUMBER_LENGTH = 48,
    MAX_RUNS = 12,
    /* So many digits fit in 64 bits. */
    MAX_EXACT_DIGITS = 19,
};

static const uint64_t powers_of_ten[MAX_EXACT_DIGITS] = {1,
                                                         10,
                                                         100,
                                                         1000,
                                                         10000,
                                                         100000,
                                                         1000000,
                                                         10000000,
                                                         100000000,
                                                         1000000000,
                                                         10000000000,
                                                         100000000000,
                                                         1000000000000,
                                                         10000000000000,
                                                         100000000000000,
                                                         1000000000000000,
                                                         10000000000000000,
                                                         100000000000000000,
                                                         1000000000000000000};

/* A number, split into runs of digits and the mark in front of each. */
struct runs {
    const char *text;
    size_t text_length;
    size_t count;
    size_t length[MAX_RUNS];
    char mark[MAX_RUNS];
    /* All of the digits as one integer, and all but the last run's. */
    uint64_t digits;
    uint64_t leading_digits;
};

/* Appends a run of digits to the value, up to eight at a time, and returns its length. */
static inline size_t take_digits(const char *text, uint64_t *value)
{
    const uint64_t each = UINT64_C(0x0101010101010101);
    for (size_t length = 0;; length += sizeof(uint64_t)) {
        uint64_t word = ws_load64(text + length) ^ each * '0';
        const uint64_t others = ((word + each * (0x80 - 10)) | word) & each * 0x80;
        const size_t count = others ? (size_t)__builtin_ctzll(others) / 8 : sizeof(word);
        if (!count)
            return length;
        /* Neighbours are joined into numbers of two digits, then of four, then of eight. */
        word <<= 8 * (sizeof(word) - count);
        word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
        word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
        *value = *value * powers_of_ten[count] + (uint32_t)(word * 10000 + (word >> 32));
        if (others)
            return length + count;
    }
}

static bool is_decimal_mark(char mark)
{
    return mark == '.' || mark == ',';
}

static inline bool split_runs(const char *text, size_t length, struct runs *runs)
{
    const char *const end = text + length;
    runs->text = text;
    runs->text_length = length;
    runs->count = 0;
    runs->digits = 0;
    for (char mark = 0; runs->count < MAX_RUNS && length < MAX_NUMBER_LENGTH; mark = *text++) {
        runs->leading_digits = runs->digits;
        const size_t digits = take_digits(text, &runs->digits);
        runs->length[runs->count] = digits;
        runs->mark[runs->count++] = mark;
        text += digits;
        if (!digits || text >= end)
            return digits && text == end;
        if (!is_decimal_mark(*text) && *text != '\'' && *text != ' ' && *text != '_')
            return false;
    }
    return false;
}

/*
 * Whether the first `count` runs group digits by thousands, by India's lakhs and crores, or by the
 * myriads of some Chinese locales.
 */
static inline bool is_grouping(const struct runs *runs, size_t count)
{
    if (count < 2)
        return true;
    size_t last = runs->length[count - 1];
    size_t inner = count > 2 ? runs->length[1] : last;
    bool valid =
        (last == 3 && (inner == 3 || inner == 2)) || (last == 4 && inner == 4 && count > 2);
    for (size_t i = 1; valid && i < count; i++)
        valid = runs->mark[i] == runs->mark[1] && (i == count - 1 || runs->length[i] == inner);
    return valid && runs->length[0] <= inner && *runs->text != '0';
}

static inline bool ends_in_decimals(const struct runs *runs)
{
    const size_t whole = runs->count - 1;
    return whole && is_decimal_mark(runs->mark[whole]) && is_grouping(runs, whole) &&
           (whole == 1 || runs->mark[whole] != runs->mark[1]);
}

static double evaluate_long(const struct runs *runs, size_t decimals)
{
    char plain[MAX_NUMBER_LENGTH] = {0};
    char *end = plain;
    for (size_t i = 0; i < runs->text_length; i++) {
        if (ws_is_digit(runs->text[i]))
            *end++ = runs->text[i];
        else if (i + decimals + 1 == runs->text_length)
            *end++ = '.';
    }
    return strtod(plain, NULL);
}

/* The quotient of two numbers that a double holds exactly is rounded as strtod() would round. */
static inline double evaluate(const struct runs *runs, size_t decimals)
{
    if (runs->text_length - (runs->count - 1) > MAX_EXACT_DIGITS)
        return evaluate_long(runs, decimals);
    if (!decimals)
        return (double)runs->digits;
    if (runs->digits == runs->leading_digits * powers_of_ten[decimals])
        return (double)runs->leading_digits;
    return runs->digits >> 53 ? evaluate_long(runs, decimals)
                              : (double)runs->digits / (double)powers_of_ten[decimals];
}

bool ws_scan_number(const char *text, size_t length, struct ws_number *number)
{
    struct runs runs;
    if (!split_runs(text, length, &runs))
        return false;
    const size_t last = runs.length[runs.count - 1];
    const bool is_whole = is_grouping(&runs, runs.count);
    const bool has_decimals = ends_in_decimals(&runs);
    const double whole = is_whole ? evaluate(&runs, 0) : NAN;
    number->decimal = has_decimals ? evaluate(&runs, last) : whole;
    number->count = is_whole ? whole : number->decimal;
    number->count_has_decimals = !is_whole;
    number->marks = (unsigned char)(runs.count - 1);
    number->last_digits = (unsigned char)last;
    return true;
}

static bool scan_string(const char *text, struct ws_number *number)
{
    char padded[MAX_NUMBER_LENGTH + WS_TEXT_PADDING] = {0};
    const size_t length = strnlen(text, MAX_NUMBER_LENGTH);
    return ws_scan_number(memcpy(padded, text, length), length, number);
}

bool ws_parse_count(const char *text, double *value, bool *has_decimals)
{
    struct ws_number number;
    if (!scan_string(text, &number) || isnan(number.count))
        return false;
    if (has_decimals)
        *has_decimals = number.count_has_decimals;
    *value = number.count;
    return true;
}

bool ws_parse_decimal(const char *text, double *value)
{
    bool negative = *text == '-';
    text += negative;
    if (ws_strcaseeq(text, "nan") || ws_strcaseeq(text, "inf")) {
        *value = NAN;
        return true;
    }
    struct ws_number number;
    if (!scan_string(text, &number) || isnan(number.decimal))
        return false;
    *value = negative ? -number.decimal : number.decimal;
    return true;
}

double ws_relative_error(double percent)
{
    const double rounds_to_zero = 0.005;
    if (!(percent >= 0))
        return 0;
    return (percent > 0 ? percent : rounds_to_zero) / 100;
}
