#include "base/amounts.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

/* Rounds the number's size to so many decimals, as printf() would. False if that is not certain. */
static bool round_to_units(double number, int decimals, uint64_t *units)
{
    static const double scales[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
    const double scaled =
        (size_t)decimals < WS_LENGTH(scales) ? fabs(number) * scales[decimals] : NAN;
    if (!(scaled < 0x1p50))
        return false;
    const int64_t whole = (int64_t)scaled;
    const double excess = scaled - (double)whole - 0.5;
    *units = (uint64_t)whole + (excess > 0);
    /* Near a tie, the product's own rounding could decide the last digit. */
    return fabs(excess) > scaled * 0x1p-52;
}

/* Writes the digits of `units`, with `mark` before the last `step`, or before each such group. */
static const char *marked_digits(struct ws_arena *arena, uint64_t units, bool negative, int step,
                                 char mark)
{
    enum {
        SIZE = 32
    };
    char *start = WS_NEW(arena, char, SIZE);
    if (!start)
        return "";
    start += SIZE - 1;
    const int min_digits = mark == '.' ? step + 1 : 1;
    for (int digits = 0, next_mark = step ? step : -1; units || digits < min_digits;
         digits++, units /= 10) {
        if (digits == next_mark) {
            *--start = mark;
            next_mark += mark == '.' ? 0 : step;
        }
        *--start = (char)('0' + units % 10);
    }
    if (negative)
        *--start = '-';
    return start;
}

const char *ws_fixed(struct ws_arena *arena, double number, int decimals)
{
    uint64_t units = 0;
    return round_to_units(number, decimals, &units)
               ? marked_digits(arena, units, signbit(number), decimals, '.')
               : ws_format(arena, "%.*f", decimals, number);
}

const char *ws_grouped(struct ws_arena *arena, double number)
{
    if (fabs(number) < 0x1p63)
        return marked_digits(arena, (uint64_t)rint(fabs(number)), signbit(number), 3, ',');
    const char *digits = ws_format(arena, "%.0f", number);
    size_t length = strlen(digits);
    char *grouped = WS_NEW(arena, char, 2 * length + 1);
    if (!grouped)
        return digits;
    for (size_t i = 0, end = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0 && digits[i - 1] != '-')
            grouped[end++] = ',';
        grouped[end++] = digits[i];
    }
    return grouped;
}

const char *ws_counted(struct ws_arena *arena, double number, const char *noun)
{
    return ws_format(arena, "%s %s%s", ws_grouped(arena, number), noun, number == 1 ? "" : "s");
}

const char *ws_duration(struct ws_arena *arena, double seconds)
{
    return seconds < 0.1 ? ws_format(arena, "%.2f ms", 1000 * seconds)
                         : ws_format(arena, "%.2f s", seconds);
}

static const char *three_digits(struct ws_arena *arena, double value)
{
    const double size = fabs(value);
    if (size > 0 && size < 0.01)
        return ws_format(arena, "%.2g", value);
    return ws_format(arena, "%.*f", (size < 99.95) + (size < 9.995), value);
}

const char *ws_amount_text(struct ws_arena *arena, double value, struct ws_unit unit)
{
    static const char *const prefixes[] = {"", " k", " M", " G", " T", " P"};
    if (isnan(value))
        return "n/a";
    if (ws_unit_is_percent(unit))
        return ws_format(arena, "%.1f%%", value);
    if (unit.kind == WS_UNIT_SECONDS)
        return fabs(value) < 0.9995 ? ws_format(arena, "%s ms", three_digits(arena, 1000 * value))
                                    : ws_format(arena, "%s s", three_digits(arena, value));
    if (value == round(value) && fabs(value) < 1000)
        return ws_format(arena, "%.0f", value);
    size_t prefix = 0;
    for (; fabs(value) >= 999.5 && prefix + 1 < WS_LENGTH(prefixes); prefix++)
        value /= 1000;
    return ws_format(arena, "%s%s", three_digits(arena, value), prefixes[prefix]);
}

const char *ws_whole_percent(struct ws_arena *arena, double percent)
{
    if (percent > 0 && percent < 1)
        return "<1%";
    return percent > 99 && percent < 99.999 ? ">99%" : ws_format(arena, "%.0f%%", percent);
}

const char *ws_fine_percent(struct ws_arena *arena, double percent)
{
    if (percent > 0 && percent < 0.0075)
        return "under 0.01%";
    const bool near_end = (percent > 0 && percent < 1) || (percent > 99 && percent < 99.9925);
    return ws_format(arena, "%.*f%%", 2 * near_end, percent);
}

const char *ws_size_text(struct ws_arena *arena, double bytes)
{
    static const char *const units[] = {"B", "KB", "MB", "GB", "TB"};
    size_t unit = 0;
    for (; bytes >= 1000 && unit + 1 < WS_LENGTH(units); unit++)
        bytes /= 1024;
    const bool has_decimal = bytes < 9.95 && fabs(bytes - round(bytes)) >= 0.05;
    return ws_format(arena, "%.*f %s", has_decimal, bytes, units[unit]);
}
