/*
 * The fields and words of a line, and what each could be. A long capture repeats a few words in
 * every line, so each distinct word is classified only once.
 */
#pragma once

#include "base/buffer.h"
#include "base/table.h"
#include "base/text.h"
#include "source/perfstat/numbers.h"

enum ws_scope_kind {
    WS_NOT_A_SCOPE,
    WS_SCOPE_ALONE,
    WS_SCOPE_WITH_CPU_COUNT
};
enum ws_scope_kind ws_scope_kind(const char *text);
/* Whether it is one CPU, such as "CPU3", perhaps narrowed to a cgroup or thread on that CPU. */
bool ws_scope_is_cpu(const char *scope);
/* Whether the text is a count, or stands for one, as <not-counted> does. */
bool ws_is_count(const char *text);
bool ws_is_unit(const char *text);
bool ws_looks_like_event(const char *name);
bool ws_is_metric_group(const char *heading);

enum ws_token_trait {
    /* It is anything but digits with marks between them. */
    WS_WORD = 1 << 0,
    WS_DIGITS = 1 << 1,
    /* ws_is_count() or ws_parse_decimal() accepts it. */
    WS_COUNT = 1 << 2,
    WS_DECIMAL = 1 << 3,
    /* A count that a spreadsheet rounded, such as 1.2E+09. */
    WS_ROUNDED_COUNT = 1 << 4,
    WS_SCOPE = 1 << 5,
    WS_SCOPE_OF_CPUS = 1 << 6,
    WS_UNIT = 1 << 7,
    WS_EVENT = 1 << 8,
    WS_CLOCK = 1 << 9,
    WS_METRIC_GROUP = 1 << 10,
    /* It has an odd number of slashes, as an event that was cut within its terms does. */
    WS_OPEN_SLASH = 1 << 11,
    WS_HAS_SPACE = 1 << 12,
    WS_RATE = 1 << 13,
};

struct ws_token {
    const char *text;
    uint32_t length;
    uint32_t traits;
    struct ws_number number;

    /* Only a word has the rest, which the parsers fill in when they first need it. */
    bool has_pmu;
    bool has_labels;
    bool was_looked_up;
    bool is_known_event;
    bool has_percent_sign;
    /* Which member of `perf stat -j` it is the key of; 0 until that is known. */
    uint8_t member;
    /* The core PMU that it names as an event, or NULL. */
    const char *pmu;
    /* The node that it names as a label, and the one that it names without its remark. */
    const char *node;
    const char *figure;
};

static inline bool ws_token_is(const struct ws_token *token, unsigned traits)
{
    return token->traits & traits;
}

/* Whether it has the nine decimals of an interval's time. */
static inline bool ws_is_timestamp(const struct ws_token *word)
{
    return (word->traits & (WS_WORD | WS_DECIMAL)) == WS_DECIMAL && word->number.marks == 1 &&
           word->number.last_digits == 9;
}

static inline bool ws_is_letter(char byte)
{
    return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

/* A token that refers to the text, and is not remembered. */
struct ws_token ws_classify(const char *text);

struct ws_known_word {
    struct {
        uint64_t hash;
    } key;
    struct ws_token *token;
};

/* Set the arena, which owns the words, and zero the rest. */
struct ws_tokenizer {
    struct ws_arena *arena;
    /* It owns the current line's other tokens. */
    struct ws_arena *scratch;
    WS_TABLE(struct ws_known_word) words;
    /* Some word of the current line is not in `words`, and is freed with the line. */
    bool has_uncached_word;
    /* A speculative parse had to look an event up, which takes the catalog. */
    bool lacked_catalog;
    struct ws_token empty;
    WS_BUFFER(char) line;
    WS_BUFFER(struct ws_token) numbers;
    WS_BUFFER(struct ws_token *) tokens;
};

/* Forgets the last line's tokens, and returns a padded copy of this line; NULL if memory is out. */
char *ws_start_line(struct ws_tokenizer *tokenizer, struct ws_arena *scratch, const char *line,
                    size_t length);
/* The word for a piece of padded text. This and the next two give `empty` when memory is out. */
struct ws_token *ws_word_at(struct ws_tokenizer *tokenizer, const char *text, size_t length);
/* The token for any text. */
struct ws_token *ws_token_of(struct ws_tokenizer *tokenizer, const char *text);
struct ws_token *ws_join_tokens(struct ws_tokenizer *tokenizer, struct ws_token *const *tokens,
                                size_t count, const char *separator);
/* The token for a piece of the line's copy. A number is ended there with a NUL. */
struct ws_token *ws_token_at(struct ws_tokenizer *tokenizer, char *text, size_t length);
/* Adds that token to the line's. There is room for one more than the line has bytes. */
static inline void ws_add_token(struct ws_tokenizer *tokenizer, char *text, size_t length)
{
    tokenizer->tokens.at[tokenizer->tokens.count++] =
        length ? ws_token_at(tokenizer, text, length) : &tokenizer->empty;
}

/* Has the high bit of the first byte that equals `byte` set, and none of an earlier byte. */
static inline uint64_t ws_bytes_equal(uint64_t word, char byte)
{
    const uint64_t each = UINT64_C(0x0101010101010101);
    word ^= each * (unsigned char)byte;
    return (word - each) & ~word & each * 0x80;
}

/* The length of padded text up to its NUL or the first of these two bytes. */
static inline size_t ws_length_until(const char *text, char one, char other)
{
    for (size_t length = 0;; length += sizeof(uint64_t)) {
        const uint64_t word = ws_load64(text + length);
        const uint64_t found =
            ws_bytes_equal(word, one) | ws_bytes_equal(word, other) | ws_bytes_equal(word, '\0');
        if (found)
            return length + (size_t)__builtin_ctzll(found) / 8;
    }
}

/* The number of spaces and tabs that padded text begins with. */
static inline size_t ws_blanks_at(const char *text)
{
    for (size_t length = 0;;) {
        const uint64_t others = ws_load64(text + length) ^ UINT64_C(0x2020202020202020);
        length += others ? (size_t)__builtin_ctzll(others) / 8 : sizeof(others);
        if (others && text[length] != '\t')
            return length;
        length += others != 0;
    }
}
