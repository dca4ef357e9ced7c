/* Compares, parses and escapes strings. */
#pragma once

#include "base/vec.h"

#include <stdint.h>

/* NULL equals only NULL. */
bool ws_streq(const char *left, const char *right);
/* For names that are defined to ignore case, such as those of events and cores. */
bool ws_strcaseeq(const char *left, const char *right);
/* As strcmp(), where NULL is empty. */
int ws_compare_text(const char *one, const char *other);
/* What follows the prefix, or NULL if text does not start with it. */
const char *ws_skip_prefix(const char *text, const char *prefix);
const char *ws_skip_prefix_nocase(const char *text, const char *prefix);
bool ws_ends_with(const char *text, const char *suffix);
bool ws_ends_with_nocase(const char *text, const char *suffix);
/* Whether the text, which may be NULL, matches one of the shell patterns. */
bool ws_matches_any(const char *const *patterns, size_t count, const char *text);
/* Cuts white space off both ends, in place. */
char *ws_trim(char *text);
const char *ws_lower(struct ws_arena *arena, const char *text);
/* The length of the line terminator at `end`; 0 at the end of the text. */
size_t ws_line_end_length(const char *end);
/* Cuts off and returns the next line, or NULL at the end or if there is no text. */
char *ws_next_line(char **cursor);

/* The whole text as a decimal or 0x number. */
bool ws_parse_u64(const char *text, uint64_t *value);
bool ws_parse_double(const char *text, double *value);

bool ws_is_digits(const char *text);

/* The length of the UTF-8 sequence at text, or 0 if it is malformed. */
size_t ws_utf8_decode(const char *text, uint32_t *code_point);
/* Escapes control characters and bad UTF-8, so that text from outside cannot drive a terminal. */
const char *ws_printable(struct ws_arena *arena, const char *text);

/* Finds the nearest of the names offered, for a "did you mean". Start with only `typed` set. */
struct ws_suggestion {
    const char *typed;
    const char *nearest;
    size_t distance;
};

void ws_suggestion_offer(struct ws_suggestion *suggestion, const char *name);
/* "did you mean 'NAME'?", or `otherwise` if nothing was near. */
const char *ws_suggestion_text(struct ws_arena *arena, const struct ws_suggestion *suggestion,
                               const char *otherwise);

static inline bool ws_is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}
