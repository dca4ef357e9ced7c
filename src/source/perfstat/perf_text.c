/* Parses the default, human-readable layout of `perf stat`. */
#include "base/text.h"
#include "source/perfstat/capture.h"
#include "source/perfstat/trailer.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* The kernel limits a thread's name to 15 bytes. */
    MAX_NAME_LENGTH = 15,
    MAX_WORDS_OF_NAME = 8,
    MIN_EVENT_PADDING = 8,
};

/* A line's words, of which those from `next` on are still unparsed. */
struct words {
    struct ws_capture_reader *reader;
    const char *line;
    struct ws_token **at;
    size_t count;
    size_t next;
    struct ws_token *none;
    /* The parts of a row that have been taken; `none` where it lacks one. */
    struct ws_token *scope;
    struct ws_token *unit;
    struct ws_token *event;
    struct ws_token *cgroup;
};

/* Splits the line's copy, which it changes. */
static struct words split_words(struct ws_capture_reader *reader, const char *line, char *copy)
{
    struct ws_tokenizer *tokenizer = reader->tokenizer;
    for (bool more = true; more;) {
        copy += ws_blanks_at(copy);
        const size_t length = ws_length_until(copy, ' ', '\t');
        more = copy[length];
        if (length)
            ws_add_token(tokenizer, copy, length);
        copy += length + 1;
    }
    struct ws_token *none = &tokenizer->empty;
    return (struct words){.reader = reader,
                          .line = line,
                          .at = tokenizer->tokens.at,
                          .count = tokenizer->tokens.count,
                          .none = none,
                          .scope = none,
                          .unit = none,
                          .event = none,
                          .cgroup = none};
}

static struct ws_token *peek(const struct words *words, size_t ahead)
{
    return words->next + ahead < words->count ? words->at[words->next + ahead] : words->none;
}

static size_t words_left(const struct words *words)
{
    return words->count - words->next;
}

static struct ws_token *take_joined(struct words *words, size_t count)
{
    words->next += count;
    return ws_join_tokens(words->reader->tokenizer, words->at + words->next - count, count, " ");
}

static bool read_header(struct ws_capture_reader *reader, const char *line)
{
    const char *start = strcasestr(line, WS_PERF_HEADER);
    if (!start)
        return false;
    struct ws_capture *capture = ws_capture_begin(reader);
    if (!capture)
        return true;
    start += strlen(WS_PERF_HEADER);
    const char *close = strrchr(start, '\'');
    const char *runs = strchr(close ? close : start, '(');
    capture->target = close && close > start && *start == '\''
                          ? ws_copy_span(reader->arena, start + 1, (size_t)(close - start - 1))
                          : ws_copy_span(reader->arena, start, strcspn(start, ":"));
    long repeats = runs ? strtol(runs + 1, NULL, 10) : 0;
    capture->runs = repeats > 1 && repeats < 1000000 ? (int)repeats : 1;
    capture->certain = reader->in_block = true;
    reader->columns.count = 0;
    return true;
}

static bool read_footer(struct ws_capture_reader *reader, const struct words *words,
                        struct ws_trailer trailer)
{
    size_t at = ws_streq(peek(words, 1)->text, "+-") ? 3 : 1;
    double seconds = 0;
    if (!ws_strcaseeq(peek(words, at)->text, "seconds") ||
        !ws_parse_decimal(peek(words, 0)->text, &seconds))
        return false;
    struct ws_capture *capture = ws_capture_current(reader);
    const char *what = peek(words, at + 1)->text;
    if (!capture || !(seconds >= 0))
        return true;
    if (ws_strcaseeq(what, "time") && ws_strcaseeq(peek(words, at + 2)->text, "elapsed") &&
        !reader->finished) {
        capture->elapsed = seconds;
        /* An old perf gives the error only as a percentage. */
        if (at == 1 || !ws_parse_decimal(peek(words, 2)->text, &capture->elapsed_error))
            capture->elapsed_error = seconds * ws_relative_error(trailer.relative_error);
        capture->certain |= capture->rows.count > 0;
        reader->finished = true;
        reader->in_block = false;
        reader->columns.count = 0;
    } else if (ws_strcaseeq(what, "user") && reader->finished && capture->user < 0) {
        capture->user = seconds;
    } else if (ws_strcaseeq(what, "sys") && reader->finished && capture->system < 0) {
        capture->system = seconds;
    }
    return true;
}

/* Whether the word is padded to the width of perf's column of events, which no unit is. */
static bool is_padded(const struct words *words, const struct ws_token *word)
{
    return strstr(words->line,
                  ws_format(words->reader->scratch, " %s%*s", word->text, MIN_EVENT_PADDING, ""));
}

/* Whether a count and its event come before the word at `ahead`, which makes that word a cgroup. */
static bool follows_event(const struct words *words, size_t ahead)
{
    for (size_t i = 0; i + 1 < ahead; i++) {
        if (ws_token_is(peek(words, i), WS_COUNT) &&
            (ws_token_is(peek(words, i + 1), WS_UNIT | WS_EVENT) ||
             is_padded(words, peek(words, i + 1))))
            return true;
    }
    return false;
}

/* An event such as topdown-retiring is no heading, and the "2-907" of "pool-1 2-907" no count. */
static bool starts_count_or_heading(const struct ws_token *word)
{
    return ((ws_is_digit(*word->text) || *word->text == '<') && !ws_token_is(word, WS_SCOPE)) ||
           (ws_token_is(word, WS_METRIC_GROUP) && !strpbrk(word->text, "-._"));
}

/* A thread's name may have spaces, so its end is found from the number that follows it. */
static struct ws_row_key take_key(struct words *words)
{
    const double time =
        ws_is_timestamp(peek(words, 0)) ? words->at[words->next++]->number.decimal : NAN;
    for (size_t length = 1; length <= MAX_WORDS_OF_NAME && length <= words_left(words); length++) {
        const struct ws_token *last = peek(words, length - 1);
        const struct ws_token *next = peek(words, length);
        if (!ws_token_is(last, WS_SCOPE) ||
            (next->length ? !starts_count_or_heading(next) : follows_event(words, length - 1)))
            continue;
        words->scope = take_joined(words, length);
        /* An event with percore=1 has the core's name, but no number of CPUs. */
        const struct ws_token *after = peek(words, 1);
        words->next += ws_token_is(last, WS_SCOPE_OF_CPUS) &&
                       (starts_count_or_heading(after) || (next->length && !after->length));
        break;
    }
    return (struct ws_row_key){.time = time, .scope = ws_name_of(words->reader, words->scope)};
}

static bool is_digit_group(const char *word)
{
    return ws_is_digit(*word) && strchr(".,", word[strspn(word, "0123456789")]);
}

/* Some locales group digits with spaces. */
static const struct ws_token *take_count(struct words *words)
{
    size_t groups = 1;
    while (ws_is_digit(*peek(words, 0)->text) && is_digit_group(peek(words, groups)->text))
        groups++;
    return take_joined(words, groups);
}

/* A cgroup's name begins with a letter, a digit, a slash or systemd's "-."; an arrow does not. */
static bool starts_remark(const char *word)
{
    return ws_skip_prefix(word, "//") || ws_skip_prefix(word, "/*") ||
           !(isalnum((unsigned char)*word) || strchr("/._", *word) || ws_skip_prefix(word, "-."));
}

/* Whether the first count is padded on its right, as in perf's columns and not in a sentence. */
static bool is_aligned(const char *line)
{
    const char *count = line + strspn(line, " \t");
    const char *end = count + strcspn(count, " \t");
    return ws_skip_prefix(end, "  ") || ws_skip_prefix_nocase(end, " msec ");
}

/* Reads what follows the event's name, and returns false if that shows that it is no row. */
static bool take_after_event(struct words *words)
{
    struct ws_capture_reader *reader = words->reader;
    const char *after = peek(words, 0)->text;
    if (ws_strcaseeq(after, "(msec)")) {
        words->unit = ws_token_of(reader->tokenizer, "msec");
        words->next++;
    } else if (*after == '[' && ws_ends_with(after, "]")) {
        words->event = ws_token_of(reader->tokenizer,
                                   ws_format(reader->scratch, "%.*s/%s/", (int)strlen(after) - 2,
                                             after + 1, words->event->text));
        words->next++;
    }
    size_t plain = 0;
    while (plain < words_left(words) && !starts_remark(peek(words, plain)->text))
        plain++;
    /*
     * One word more is a cgroup, unless the count is missing: then the number of CPUs was taken for
     * the count, and this word is the event.
     */
    const bool lacks_count = plain == 1 && ws_token_is(words->scope, WS_SCOPE_OF_CPUS) &&
                             ws_is_known_event(reader, peek(words, 0));
    const bool event = ws_token_is(words->event, WS_EVENT);
    if (plain == 1 && !lacks_count && (event || is_padded(words, words->event))) {
        words->cgroup = words->at[words->next++];
        return true;
    }
    if (!words_left(words))
        return true;
    /* Other words are the author's remark, unless the line is a sentence or has more counts. */
    const bool aligned = is_aligned(words->line);
    return !lacks_count && !ws_is_digit(*peek(words, 0)->text) && (aligned || !plain) && event &&
           (aligned || ws_is_known_event(reader, words->event));
}

/* Takes the unit, the event and any cgroup. Returns false if the words are not a row. */
static bool take_event(struct words *words)
{
    const struct ws_token *first = peek(words, 0);
    if (words_left(words) > 1 &&
        (ws_token_is(first, WS_UNIT) ||
         (!ws_token_is(first, WS_EVENT) && !strchr(first->text, ':') &&
          ws_token_is(peek(words, 1), WS_EVENT) && !is_padded(words, first))))
        words->unit = words->at[words->next++];
    words->event = peek(words, 0);
    if (!ws_is_letter(*words->event->text))
        return false;
    words->next++;
    return !words_left(words) || take_after_event(words);
}

/* `metrics` is the padded text behind the first '#'. */
static void read_metrics(struct ws_capture_reader *reader, struct ws_row_key key, char *metrics)
{
    for (bool more = *metrics; more;) {
        char *start = metrics + ws_blanks_at(metrics);
        char *label = start;
        while (*label && *label != ' ' && *label != '\t' && *label != '%' && *label != '#')
            label++;
        const size_t length = ws_length_until(label, '#', '#');
        more = label[length];
        metrics = label + length + 1;
        if (label == start)
            continue;
        struct ws_token *name = ws_word_at(reader->tokenizer, label, length);
        const struct ws_token *value =
            ws_token_at(reader->tokenizer, start, (size_t)(label - start));
        if (ws_token_is(value, WS_DECIMAL))
            ws_capture_add_reported(reader, key, name, value->number.decimal);
    }
}

static void apply_trailer(struct ws_capture_row *row, struct ws_trailer trailer)
{
    if (!isnan(trailer.running_percent))
        row->running_percent = trailer.running_percent;
    if (!isnan(trailer.relative_error))
        row->counter.relative_error = ws_relative_error(trailer.relative_error);
}

/* Parses the header of a --metric-only table, whose column names have one or two words. */
static bool read_columns(struct ws_capture_reader *reader, struct words words)
{
    static const char *const not_columns[] = {"#",   "%",   "time",   "core", "cpus",
                                              "cpu", "die", "socket", "node", "comm-pid"};
    ws_strings columns = {0};
    size_t nodes = 0;
    for (; words_left(&words); words.next++) {
        const char *word = peek(&words, 0)->text;
        if (isdigit((unsigned char)*word))
            return false;
        const char *node = NULL;
        if (words_left(&words) > 1)
            node = ws_capture_node(
                reader, ws_join_tokens(reader->tokenizer, words.at + words.next, 2, " "));
        words.next += node != NULL;
        if (!node)
            node = ws_capture_node(reader, peek(&words, 0));
        bool column = true;
        for (size_t i = 0; !node && i < WS_LENGTH(not_columns); i++)
            column &= !ws_strcaseeq(word, not_columns[i]);
        if (column)
            WS_PUSH(reader->scratch, columns, node);
        nodes += node != NULL;
    }
    if (nodes < 3 || 2 * nodes < columns.count)
        return false;
    reader->columns.count = 0;
    WS_EACH (node, columns)
        WS_PUSH(reader->arena, reader->columns, *node);
    return true;
}

static bool only_numbers(struct ws_capture_reader *reader, const struct words *words)
{
    bool numbers = words_left(words) > 1;
    for (size_t i = 0; numbers && i < words_left(words); i++) {
        double value = 0;
        const char *word = peek(words, i)->text;
        numbers = ws_parse_decimal(ws_copy_span(reader->scratch, word, strcspn(word, "%")), &value);
    }
    return numbers;
}

/* `laid_out` says that it has a metric, a running percentage, a time or a number of CPUs. */
static struct ws_error *read_row(struct words *words, struct ws_capture_row *row, bool laid_out,
                                 bool *taken)
{
    struct ws_capture_reader *reader = words->reader;
    const struct ws_token *count = take_count(words);
    if (!take_event(words) || ws_token_is(words->event, WS_RATE) || *words->unit->text == '%')
        return NULL;
    const bool event = ws_token_is(words->event, WS_EVENT);
    const bool expected = reader->in_block || laid_out;
    /* A block that lost its footer runs on into the text below, where "3 apples" is no row. */
    const bool plain_words = !event && !laid_out && !is_aligned(words->line) &&
                             !words->scope->length && !words->cgroup->length && reader->gap &&
                             !strpbrk(words->event->text, ":-");
    /* Digits in the place of a count are a damaged one. */
    if (!(ws_token_is(count, WS_COUNT) ||
          (event && expected && strpbrk(count->text, "0123456789"))) ||
        !(event || expected) || plain_words)
        return NULL;
    if (expected)
        WS_TRY(ws_capture_check_unit(reader, words->scope, words->unit, words->event));
    row->counter.unit = ws_name_of(reader, words->unit);
    WS_TRY(ws_row_set_count(row, words->event, count));
    ws_set_cgroup(reader, words->cgroup);
    ws_capture_add_row(reader, row, words->event, event && laid_out);
    *taken = true;
    return NULL;
}

static bool is_plain_word(const char *word)
{
    while (isalpha((unsigned char)*word))
        word++;
    return !*word || ws_streq(word, ":") || ws_streq(word, ",");
}

/* Whether the words may be a row that has lost its count, and are not a sentence or a command. */
static bool may_be_damaged_row(const struct words *words)
{
    return words->count <= 5 && !ws_strcaseeq(words->at[0]->text, "perf") &&
           !(words->count > 2 && is_plain_word(words->at[0]->text) &&
             is_plain_word(words->at[1]->text) && !ws_token_is(words->at[1], WS_UNIT));
}

/* Reads a line that has words in front of its metrics, and is no heading. */
static struct ws_error *read_row_or_text(struct words *words, struct ws_capture_row *row,
                                         bool *taken)
{
    struct ws_capture_reader *reader = words->reader;
    const bool laid_out = row->has_metric || !isnan(row->running_percent) ||
                          !isnan(row->key.time) || ws_token_is(words->scope, WS_SCOPE_OF_CPUS);
    struct ws_error *error = read_row(words, row, laid_out, taken);
    if (!error && !*taken && may_be_damaged_row(words) &&
        (reader->in_block || (laid_out && !reader->finished)))
        error = ws_check_uncounted_event(reader, words->at[words->count - 1]);
    if (!error || reader->in_block || !isnan(row->key.time))
        return error;
    /* Before a header or after a footer, a bad line may be the program's. */
    reader->error_is_doubtful = laid_out || !reader->finished;
    if (reader->error_is_doubtful)
        return error;
    ws_error_destroy(error);
    return NULL;
}

/* The row above, which takes a trailer that was wrapped onto its own line; or NULL. */
static struct ws_capture_row *open_row(struct ws_capture_reader *reader)
{
    struct ws_capture *capture = reader->row_is_open ? ws_capture_current(reader) : NULL;
    return capture && capture->rows.count ? &capture->rows.at[capture->rows.count - 1] : NULL;
}

/* Whether this '#' is part of a thread's name, as shown by "-TID" and a count soon after it. */
static bool is_in_thread_name(const char *sign)
{
    for (size_t i = 1; i <= MAX_NAME_LENGTH && sign[i]; i++) {
        if (sign[i] != '-')
            continue;
        const char *end = sign + i + 1 + strspn(sign + i + 1, "0123456789");
        const char next = end[strspn(end, " \t")];
        if (end > sign + i + 1 && isblank((unsigned char)*end) &&
            (isdigit((unsigned char)next) || next == '<'))
            return true;
    }
    return false;
}

/* Finds the '#' that starts the metrics. A thread's name, as "GC Thread#0", may have one too. */
static char *find_comments(char *line)
{
    char *at = strchrnul(line, '#');
    while (*at && at[1] && (!isspace((unsigned char)at[1]) || is_in_thread_name(at)))
        at = strchrnul(at + 1, '#');
    return at;
}

/* Reads a header, a footer or the titles of a table, and returns false for any other line. */
static bool read_frame(struct ws_capture_reader *reader, const char *line, size_t length)
{
    char *copy = ws_start_line(reader->tokenizer, reader->scratch, line, length);
    if (!copy || read_header(reader, line))
        return true;
    const struct ws_trailer trailer = ws_cut_trailer(copy);
    const struct words words = split_words(reader, line, copy);
    return read_footer(reader, &words, trailer) || read_columns(reader, words);
}

struct ws_error *ws_read_text_line(struct ws_capture_reader *reader, const char *line,
                                   size_t length)
{
    if (!reader->is_timed && read_frame(reader, line, length))
        return NULL;
    char *copy = ws_start_line(reader->tokenizer, reader->scratch, line, length);
    if (!copy)
        return &ws_enomem;
    const struct ws_trailer trailer = ws_cut_trailer(copy);
    char *comments = find_comments(copy);
    const bool has_comments = *comments;
    *comments = '\0';
    char *metrics = comments + has_comments;
    struct words words = split_words(reader, line, copy);
    const struct ws_row_key key = take_key(&words);
    if (reader->columns.count && only_numbers(reader, &words))
        return ws_capture_add_table_row(reader, key, words.at + words.next, words_left(&words));
    struct ws_capture_row *above = open_row(reader);
    bool taken = false;
    if (words_left(&words) == 0) {
        /* A row that has its running time is followed by metrics that have their own. */
        if (above && isnan(above->running_percent))
            apply_trailer(above, trailer);
        taken = reader->in_block || !reader->finished;
        /* A heading in Markdown or a shell comment has words where a metric has its value. */
        reader->passed_over = ws_is_letter(metrics[strspn(metrics, "# \t")]);
    } else if (ws_token_is(peek(&words, 0), WS_METRIC_GROUP)) {
        ws_capture_start_metric_group(
            reader, ws_copy_span(reader->scratch, line, (size_t)(comments - copy)));
        taken = true;
    } else {
        struct ws_capture_row row = ws_row_at(key);
        apply_trailer(&row, trailer);
        row.has_metric = has_comments;
        WS_TRY(read_row_or_text(&words, &row, &taken));
        reader->passed_over = !taken;
        if (!taken && reader->in_block && trailer.ends_line && above &&
            isnan(above->running_percent))
            apply_trailer(above, trailer);
    }
    if (taken)
        read_metrics(reader, key, metrics);
    return NULL;
}
