#include "source/perfstat/tokens.h"

#include "base/text.h"
#include "catalog/event.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>

enum {
    /* A program's own output can have any number of distinct words, of any length. */
    MAX_WORDS = 100000,
    MAX_WORD_LENGTH = 512,
};

enum ws_scope_kind ws_scope_kind(const char *text)
{
    if (strlen(text) > 128 || !*text || !isdigit((unsigned char)text[strlen(text) - 1]))
        return WS_NOT_A_SCOPE;
    if (strlen(text) <= 32 && strchr("SsNn", *text) &&
        fnmatch("[SN]+([0-9])*(-+([A-Z])+([0-9]))", text, FNM_CASEFOLD | FNM_EXTMATCH) == 0)
        return WS_SCOPE_WITH_CPU_COUNT;
    const char *dash = strrchr(text, '-');
    const char *digits =
        dash && (dash > text || strlen(dash) > 3) ? dash + 1 : ws_skip_prefix_nocase(text, "CPU");
    return digits && !digits[strspn(digits, "0123456789")] ? WS_SCOPE_ALONE : WS_NOT_A_SCOPE;
}

bool ws_scope_is_cpu(const char *scope)
{
    const char *number = ws_skip_prefix_nocase(scope, "CPU");
    const size_t digits = number ? strspn(number, "0123456789") : 0;
    return digits && (!number[digits] || number[digits] == ' ');
}

bool ws_is_count(const char *text)
{
    double value = 0;
    return ws_skip_prefix_nocase(text, "<not-") || ws_parse_count(text, &value, NULL);
}

static bool is_clock(const char *name)
{
    return ws_skip_prefix_nocase(name, "task-clock") || ws_skip_prefix_nocase(name, "cpu-clock");
}

bool ws_is_unit(const char *text)
{
    static const char *const units[] = {"msec", "ms",  "ns", "Joules", "Bytes", "MiB",
                                        "MB",   "GiB", "KB", "mWatts", "M",     "C"};
    for (size_t i = 0; i < WS_LENGTH(units); i++) {
        if (ws_strcaseeq(text, units[i]))
            return true;
    }
    return false;
}

bool ws_looks_like_event(const char *name)
{
    WS_SCOPED_ARENA(scratch);
    const char *plain = ws_copy_span(&scratch, name, strcspn(name, ":"));
    struct ws_event_code code;
    bool raw = ws_skip_prefix_nocase(plain, "r") && strlen(plain) > 1 &&
               strpbrk(plain, "0123456789") &&
               !plain[1 + strspn(plain + 1, "0123456789abcdefxABCDEFX")];
    /* A tracepoint, such as sched:sched_switch, has its underscores behind the colon. */
    return isalpha((unsigned char)*name) &&
           (raw || strchr(name, '_') || strchr(plain, '/') || ws_generic_event_find(plain, &code) ||
            ws_strcaseeq(plain, "slots") || ws_skip_prefix_nocase(plain, "topdown") ||
            (strchr(plain, '.') && !ws_ends_with(plain, ".")));
}

bool ws_is_metric_group(const char *heading)
{
    return ws_skip_prefix_nocase(heading, "Topdown") || ws_skip_prefix_nocase(heading, "Pipeline");
}

static bool is_rounded(const char *text)
{
    const char *exponent = text + strspn(text, "0123456789.,");
    return exponent > text && ws_skip_prefix_nocase(exponent, "e+") && ws_is_digits(exponent + 2);
}

static bool has_open_slash(const char *text)
{
    bool open = false;
    for (; *text; text++)
        open ^= *text == '/';
    return open;
}

static unsigned traits_of_number(const struct ws_number *number)
{
    return (number->marks ? 0 : WS_DIGITS) | (isnan(number->count) ? 0 : WS_COUNT | WS_DECIMAL);
}

struct ws_token ws_classify(const char *text)
{
    struct ws_token token = {
        .text = text, .length = (uint32_t)strlen(text), .number = {.count = NAN, .decimal = NAN}};
    const enum ws_scope_kind scope = ws_scope_kind(text);
    ws_parse_count(text, &token.number.count, &token.number.count_has_decimals);
    token.traits =
        WS_WORD | (ws_is_digits(text) ? WS_DIGITS : 0) | (ws_is_count(text) ? WS_COUNT : 0) |
        (ws_parse_decimal(text, &token.number.decimal) ? WS_DECIMAL : 0) |
        (is_rounded(text) ? WS_ROUNDED_COUNT : 0) | (scope ? WS_SCOPE : 0) |
        (scope == WS_SCOPE_WITH_CPU_COUNT ? WS_SCOPE_OF_CPUS : 0) |
        (ws_is_unit(text) ? WS_UNIT : 0) | (ws_looks_like_event(text) ? WS_EVENT : 0) |
        (is_clock(text) ? WS_CLOCK : 0) | (ws_is_metric_group(text) ? WS_METRIC_GROUP : 0) |
        (has_open_slash(text) ? WS_OPEN_SLASH : 0) | (strchr(text, ' ') ? WS_HAS_SPACE : 0) |
        (ws_ends_with_nocase(text, "/sec") ? WS_RATE : 0);
    return token;
}

char *ws_start_line(struct ws_tokenizer *tokenizer, struct ws_arena *scratch, const char *line,
                    size_t length)
{
    struct ws_arena *arena = tokenizer->arena;
    if (!tokenizer->empty.text)
        tokenizer->empty = ws_classify("");
    tokenizer->scratch = scratch;
    tokenizer->has_uncached_word = false;
    tokenizer->tokens.count = tokenizer->numbers.count = 0;
    if (!WS_BUFFER_RESERVE(arena, tokenizer->line, length + 1 + WS_TEXT_PADDING) ||
        !WS_BUFFER_RESERVE(arena, tokenizer->tokens, length + 1) ||
        !WS_BUFFER_RESERVE(arena, tokenizer->numbers, length + 1))
        return NULL;
    memset(mempcpy(tokenizer->line.at, line, length), 0, 1 + WS_TEXT_PADDING);
    return tokenizer->line.at;
}

/* The eight bytes at an offset of padded text, with zeros in the place of any beyond its end. */
static inline uint64_t bytes_at(const char *text, size_t length, size_t offset)
{
    const uint64_t word = ws_load64(text + offset);
    return length - offset < sizeof(word) ? ws_bits(word, 0, 8 * (unsigned)(length - offset))
                                          : word;
}

static struct ws_token *new_word(struct ws_tokenizer *tokenizer, const char *text, size_t length,
                                 uint64_t hash)
{
    const bool kept = tokenizer->words.count < MAX_WORDS && length <= MAX_WORD_LENGTH;
    struct ws_arena *arena = kept ? tokenizer->arena : tokenizer->scratch;
    tokenizer->has_uncached_word |= !kept;
    char *copy = WS_NEW(arena, char, length + 1 + WS_TEXT_PADDING);
    struct ws_token *token = WS_NEW(arena, struct ws_token, 1);
    tokenizer->words.table.arena = tokenizer->arena;
    if (!copy || !token)
        return &tokenizer->empty;
    *token = ws_classify(memcpy(copy, text, length));
    struct ws_known_word *word = kept ? WS_ROW(arena, tokenizer->words, hash) : NULL;
    if (word)
        word->token = token;
    return token;
}

/* A ws_name_map would take over twice as long, and this runs for most fields of every line. */
struct ws_token *ws_word_at(struct ws_tokenizer *tokenizer, const char *text, size_t length)
{
    uint64_t hash = length;
    for (size_t offset = 0; offset < length; offset += sizeof(uint64_t))
        hash = ws_hash_step(hash, bytes_at(text, length, offset));
    for (;; hash++) {
        const struct ws_known_word *word = WS_FIND_ROW(tokenizer->words, hash);
        if (!word)
            return new_word(tokenizer, text, length, hash);
        bool same = word->token->length == length;
        for (size_t offset = 0; same && offset < length; offset += sizeof(uint64_t))
            same = ws_load64(word->token->text + offset) == bytes_at(text, length, offset);
        if (same)
            return word->token;
    }
}

/* A number is put in `room`. */
static inline struct ws_token *token_in(struct ws_tokenizer *tokenizer, char *text, size_t length,
                                        struct ws_token *room)
{
    if (!ws_is_digit(*text) || !ws_scan_number(text, length, &room->number))
        return ws_word_at(tokenizer, text, length);
    text[length] = '\0';
    room->text = text;
    room->length = (uint32_t)length;
    room->traits = traits_of_number(&room->number);
    return room;
}

struct ws_token *ws_token_at(struct ws_tokenizer *tokenizer, char *text, size_t length)
{
    return token_in(tokenizer, text, length, &tokenizer->numbers.at[tokenizer->numbers.count++]);
}

struct ws_token *ws_token_of(struct ws_tokenizer *tokenizer, const char *text)
{
    const size_t length = strlen(text);
    char *padded = WS_NEW(tokenizer->scratch, char, length + 1 + WS_TEXT_PADDING);
    struct ws_token *room = WS_NEW(tokenizer->scratch, struct ws_token, 1);
    return padded && room ? token_in(tokenizer, memcpy(padded, text, length + 1), length, room)
                          : &tokenizer->empty;
}

struct ws_token *ws_join_tokens(struct ws_tokenizer *tokenizer, struct ws_token *const *tokens,
                                size_t count, const char *separator)
{
    if (count == 1)
        return *tokens;
    const size_t gap = strlen(separator);
    size_t size = 1;
    for (size_t i = 0; i < count; i++)
        size += tokens[i]->length + gap;
    char *joined = WS_NEW(tokenizer->scratch, char, size);
    char *end = joined;
    for (size_t i = 0; joined && i < count; i++)
        end = mempcpy(mempcpy(end, separator, i ? gap : 0), tokens[i]->text, tokens[i]->length);
    return joined ? ws_token_of(tokenizer, joined) : &tokenizer->empty;
}
