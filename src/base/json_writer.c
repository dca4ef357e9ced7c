#include "base/json_writer.h"

#include "base/text.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

enum {
    MAX_IN_PAGE = 2000
};

static bool is_plain(char byte)
{
    return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\' && byte != '<';
}

/* A large document is millions of short pieces, for which fprintf() and locking are too slow. */
static void put(FILE *stream, const char *text)
{
    for (; *text; text++)
        putc_unlocked(*text, stream);
}

static void put_string(const struct ws_json *json, const char *text)
{
    FILE *stream = json->stream;
    if (!text) {
        put(stream, "null");
        return;
    }
    putc_unlocked('"', stream);
    const size_t max_count = json->in_page ? MAX_IN_PAGE : SIZE_MAX;
    for (size_t count = 0; *text; count++) {
        if (is_plain(*text) && count < max_count) {
            putc_unlocked(*text++, stream);
            continue;
        }
        if (count == max_count) {
            fputs("\\u2026", stream);
            break;
        }
        uint32_t code_point = 0;
        size_t length = ws_utf8_decode(text, &code_point);
        if (length == 0)
            fputs("\\ufffd", stream);
        else if (code_point == '"' || code_point == '\\')
            fprintf(stream, "\\%c", *text);
        else if (code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0) ||
                 (code_point == '<' && json->in_page))
            fprintf(stream, "\\u%04x", code_point);
        else
            fwrite(text, 1, length, stream);
        text += length ? length : 1;
    }
    putc_unlocked('"', stream);
}

/* Writes `units` with that many of its digits after the point, less the zeros at their end. */
static void put_decimal(FILE *stream, bool negative, uint64_t units, int decimals)
{
    for (; decimals && units % 10 == 0; decimals--)
        units /= 10;
    char text[32];
    char *start = text + sizeof(text);
    *--start = '\0';
    for (int digits = 0; units || digits <= decimals; digits++, units /= 10) {
        if (digits && digits == decimals)
            *--start = '.';
        *--start = (char)('0' + units % 10);
    }
    if (negative)
        *--start = '-';
    put(stream, start);
}

/* The short form, if it reads back as the same number. */
static void put_number(FILE *stream, double number)
{
    const double size = fabs(number);
    if (size < 1e15 && size == (double)(int64_t)size) {
        put_decimal(stream, number < 0, (uint64_t)size, 0);
        return;
    }
    /* Most others are figures with six decimals, or seconds with nine. */
    const double billionths = round(size * 1e9);
    if (size >= 1e-4 && size < 1e6 && billionths / 1e9 == size) {
        put_decimal(stream, number < 0, (uint64_t)billionths, 9);
        return;
    }
    char text[32];
    snprintf(text, sizeof(text), "%.15g", number == 0 ? 0 : number);
    if (strtod(text, NULL) != number)
        snprintf(text, sizeof(text), "%.17g", number);
    fputs(isfinite(number) ? text : "null", stream);
}

static void start_line(const struct ws_json *json)
{
    putc_unlocked('\n', json->stream);
    for (int column = 0; column < 2 * json->depth; column++)
        putc_unlocked(' ', json->stream);
}

static void start_member(struct ws_json *json, const char *key)
{
    if (json->has_members && (json->in_page || json->depth))
        putc_unlocked(',', json->stream);
    if (json->depth && !json->in_page)
        start_line(json);
    json->has_members = true;
    if (key) {
        put_string(json, key);
        put(json->stream, json->in_page ? ":" : ": ");
    }
}

void ws_json_open(struct ws_json *json, const char *key, char bracket)
{
    start_member(json, key);
    putc_unlocked(bracket, json->stream);
    json->depth++;
    json->has_members = false;
}

void ws_json_close(struct ws_json *json, char bracket)
{
    json->depth--;
    if (json->has_members && !json->in_page)
        start_line(json);
    putc_unlocked(bracket, json->stream);
    put(json->stream, json->depth ? "" : "\n");
    json->has_members = true;
}

void ws_json_string(struct ws_json *json, const char *key, const char *text)
{
    start_member(json, key);
    put_string(json, text);
}

void ws_json_number(struct ws_json *json, const char *key, double number)
{
    start_member(json, key);
    put_number(json->stream, number);
}

void ws_json_bool(struct ws_json *json, const char *key, bool value)
{
    start_member(json, key);
    put(json->stream, value ? "true" : "false");
}

static const char *comma(const struct ws_json *json)
{
    return json->in_page ? "," : ", ";
}

void ws_json_strings(struct ws_json *json, const char *key, const ws_strings *strings)
{
    start_member(json, key);
    putc_unlocked('[', json->stream);
    for (size_t i = 0; i < strings->count; i++) {
        put(json->stream, i ? comma(json) : "");
        put_string(json, strings->at[i]);
    }
    putc_unlocked(']', json->stream);
}

void ws_json_numbers(struct ws_json *json, const char *key, const double *numbers, size_t count)
{
    start_member(json, key);
    putc_unlocked('[', json->stream);
    for (size_t i = 0; i < count; i++) {
        put(json->stream, i ? comma(json) : "");
        put_number(json->stream, numbers[i]);
    }
    putc_unlocked(']', json->stream);
}

void ws_json_optional_string(struct ws_json *json, const char *key, const char *text)
{
    if (text)
        ws_json_string(json, key, text);
}

void ws_json_optional_number(struct ws_json *json, const char *key, double number)
{
    if (!isnan(number))
        ws_json_number(json, key, number);
}

void ws_json_optional_strings(struct ws_json *json, const char *key, const ws_strings *strings)
{
    if (strings->count)
        ws_json_strings(json, key, strings);
}

double ws_json_rounded(double figure)
{
    return fabs(figure) < 1e6 ? round(figure * 1e6) / 1e6 : figure;
}
