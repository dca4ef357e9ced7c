#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

bool ws_streq(const char *left, const char *right)
{
    return left && right ? strcmp(left, right) == 0 : left == right;
}

bool ws_strcaseeq(const char *left, const char *right)
{
    if (!left || !right)
        return left == right;
    /* Most names differ in their first letter, and one bit tells upper from lower case. */
    return (*left | 0x20) == (*right | 0x20) && strcasecmp(left, right) == 0;
}

int ws_compare_text(const char *one, const char *other)
{
    return strcmp(one ? one : "", other ? other : "");
}

const char *ws_skip_prefix(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

const char *ws_skip_prefix_nocase(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncasecmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool ws_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && ws_streq(text + length - strlen(suffix), suffix);
}

bool ws_ends_with_nocase(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && ws_strcaseeq(text + length - strlen(suffix), suffix);
}

char *ws_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    char *end = text + strlen(text);
    while (end > text && isspace((unsigned char)end[-1]))
        *--end = '\0';
    return text;
}

const char *ws_lower(struct ws_arena *arena, const char *text)
{
    char *lower = ws_copy_writable(arena, text);
    if (!lower)
        return "";
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return lower;
}

/* Text that has gone through Windows twice has two CRs. */
size_t ws_line_end_length(const char *end)
{
    const size_t returns = end[0] != '\r' ? 0 : end[1] == '\r' ? 2 : 1;
    return end[returns] == '\n' ? returns + 1 : *end != '\0';
}

char *ws_next_line(char **cursor)
{
    char *line = *cursor;
    if (!line || !*line)
        return NULL;
    char *end = line + strcspn(line, "\r\n");
    *cursor = end + ws_line_end_length(end);
    *end = '\0';
    return line;
}

bool ws_is_digits(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

bool ws_parse_u64(const char *text, uint64_t *value)
{
    if (!isdigit((unsigned char)*text))
        return false;
    char *end = NULL;
    errno = 0;
    *value = strtoull(text, &end, ws_skip_prefix_nocase(text, "0x") ? 16 : 10);
    return errno == 0 && *end == '\0';
}

bool ws_parse_double(const char *text, double *value)
{
    char *end = NULL;
    *value = strtod(text, &end);
    return end != text && *end == '\0' && isfinite(*value);
}

size_t ws_utf8_decode(const char *text, uint32_t *code_point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *code_point = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;
    size_t length = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code_point = value;
    return length;
}

static bool is_control(uint32_t code_point)
{
    bool reorders_text = (code_point >= 0x202a && code_point <= 0x202e) ||
                         (code_point >= 0x2066 && code_point <= 0x2069);
    return code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0) || reorders_text;
}

const char *ws_printable(struct ws_arena *arena, const char *text)
{
    size_t plain = 0;
    while (text[plain] >= ' ' && text[plain] <= '~')
        plain++;
    char *escaped = WS_NEW(arena, char, plain + 4 * strlen(text + plain) + 1);
    if (!escaped)
        return "";
    char *end = mempcpy(escaped, text, plain);
    for (text += plain; *text;) {
        uint32_t code_point = 0;
        size_t length = ws_utf8_decode(text, &code_point);
        if (length == 0 || is_control(code_point)) {
            end += snprintf(end, 5, "\\x%02x", (unsigned char)*text++);
        } else {
            end = mempcpy(end, text, length);
            text += length;
        }
    }
    return escaped;
}

enum {
    MAX_SUGGESTION_LENGTH = 96
};

static bool differ(char left, char right)
{
    return tolower((unsigned char)left) != tolower((unsigned char)right);
}

/* Edit distance, in which swapping two neighbours is one edit. */
static size_t edit_distance(const char *left, const char *right)
{
    size_t rows[3][MAX_SUGGESTION_LENGTH + 1] = {{0}};
    size_t width = strlen(right);
    size_t height = strlen(left);
    for (size_t j = 0; j <= width; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= height; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i - 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= width; j++) {
            const size_t gap = MIN(above[j], row[j - 1]) + 1;
            row[j] = MIN(gap, above[j - 1] + differ(left[i - 1], right[j - 1]));
            if (i > 1 && j > 1 && !differ(left[i - 1], right[j - 2]) &&
                !differ(left[i - 2], right[j - 1]))
                row[j] = MIN(row[j], rows[(i - 2) % 3][j - 2] + 1);
        }
    }
    return rows[height % 3][width];
}

void ws_suggestion_offer(struct ws_suggestion *suggestion, const char *name)
{
    size_t length = strlen(suggestion->typed);
    if (length > MAX_SUGGESTION_LENGTH || strlen(name) > MAX_SUGGESTION_LENGTH)
        return;
    size_t distance = edit_distance(suggestion->typed, name);
    bool near =
        distance <= (length + 1) / 3 || (length >= 4 && strcasestr(name, suggestion->typed));
    if (near && (!suggestion->nearest || distance < suggestion->distance)) {
        suggestion->nearest = name;
        suggestion->distance = distance;
    }
}

const char *ws_suggestion_text(struct ws_arena *arena, const struct ws_suggestion *suggestion,
                               const char *otherwise)
{
    return suggestion->nearest ? ws_format(arena, "did you mean '%s'?", suggestion->nearest)
                               : otherwise;
}

/* Whether the text has the pattern's first plain part, which is much quicker than fnmatch(). */
static bool may_match(const char *pattern, const char *text)
{
    if (*pattern != '*')
        return *pattern == *text || *pattern == '?' || *pattern == '[' || *pattern == '\\';
    return memmem(text, strlen(text), pattern + 1, strcspn(pattern + 1, "*?[\\"));
}

bool ws_matches_any(const char *const *patterns, size_t count, const char *text)
{
    for (size_t i = 0; text && i < count; i++) {
        if (may_match(patterns[i], text) && fnmatch(patterns[i], text, 0) == 0)
            return true;
    }
    return false;
}
