#include "source/perfstat/paste.h"

#include "base/plain.h"
#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_HEADER_LINES = 200,
    MAX_WRAP_WIDTH = 256,
};

static const char *ascii_form(const char *at, size_t *length)
{
    static const char *const forms[][2] = {
        {"\u2018", "'"}, {"\u2019", "'"}, {"\u201c", "\""}, {"\u201d", "\""}, {"\u066c", "'"},
        {"\u066b", "."}, {"&lt;", "<"},   {"&gt;", ">"},    {"&quot;", "\""}, {"&#39;", "'"},
        {"&nbsp;", " "}, {"```", " "},    {"**", " "},      {"`", " "},
    };
    for (size_t i = 0;
         (*at & 0x80 || *at == '&' || *at == '`' || *at == '*') && i < WS_LENGTH(forms); i++) {
        *length = strlen(forms[i][0]);
        if (ws_skip_prefix_nocase(at, forms[i][0]))
            return forms[i][1];
    }
    return NULL;
}

/* Finds the first byte that may begin markup, an escape sequence or a character beyond ASCII. */
static char *find_unusual(char *text, const char *end)
{
    typedef signed char bytes __attribute__((vector_size(16)));
    for (; text < end; text += sizeof(bytes)) {
        bytes some = {0};
        if (end - text >= (ptrdiff_t)sizeof(some))
            memcpy(&some, text, sizeof(some));
        else
            memcpy(&some, text, (size_t)(end - text));
        some = (some < 0) | (some == '\x1b') | (some == '^') | (some == '&') | (some == '`') |
               (some == '*');
        uint64_t halves[2];
        memcpy(halves, &some, sizeof(halves));
        if (halves[0] | halves[1])
            return text +
                   (halves[0] ? __builtin_ctzll(halves[0]) : 64 + __builtin_ctzll(halves[1])) / 8;
    }
    return NULL;
}

/* A line that has wide spaces only between digits groups its digits with them. */
static bool groups_with_spaces(char *line, const char *end)
{
    for (char *at = line; (at = find_unusual(at, end)); at += ws_character_length(at)) {
        const size_t space = ws_wide_space_length(at);
        if (space && !(at > line && ws_is_digit(at[-1]) && ws_is_digit(at[space])))
            return false;
    }
    return true;
}

/* Returns the line's new end. */
static char *make_plain(char *line, char *unusual, const char *old_end)
{
    ws_make_plain(unusual, groups_with_spaces(line, old_end) ? '\'' : ' ');
    char *end = unusual + strlen(unusual);
    const char *at = find_unusual(unusual, end);
    if (!at)
        return end;
    for (end = unusual + (at - unusual); *at;) {
        size_t length = 0;
        const char *plain = ascii_form(at, &length);
        *end++ = *(plain ? plain : at);
        at += plain ? length : 1;
    }
    *end = '\0';
    return end;
}

/* "<not counted>" and "<not supported>" become one word, as a count is. */
static void join_missing_counts(char *line)
{
    for (char *at = line; (at = strchr(at, '<')); at++) {
        if (ws_skip_prefix_nocase(at, "<not "))
            at[strlen("<not")] = '-';
    }
}

static size_t digits_at(const char *text)
{
    size_t length = 0;
    while (ws_is_digit(text[length]))
        length++;
    return length;
}

/* Returns what follows a time with perf's nine decimals, or NULL. */
static inline const char *after_time(const char *text)
{
    const char *point = text + digits_at(text);
    return point > text && *point == '.' && digits_at(point + 1) == 9 ? point + 10 : NULL;
}

/* Returns where a row of an interval begins behind its spaces, or NULL for any other line. */
static inline const char *find_timed_row(const char *line)
{
    if (*line == '{')
        return ws_skip_prefix(line, "{\"interval\" : ") ? line : NULL;
    while (*line == ' ')
        line++;
    const char *rest = after_time(line);
    while (rest && (*rest == ' ' || *rest == '\t'))
        rest++;
    /* A footer's seconds have nine decimals too. */
    if (!rest || (*rest == '+' && rest[1] == '-') ||
        ((*rest | 0x20) == 's' && ws_skip_prefix_nocase(rest, "seconds")))
        return NULL;
    return line;
}

size_t ws_find_cut(const char *text, size_t length)
{
    const char *next = NULL;
    for (const char *end = memrchr(text, '\n', length); end;) {
        end = memrchr(text, '\n', (size_t)(end - text));
        const char *line = end ? end + 1 : text;
        if (next && find_timed_row(line))
            return (size_t)(next - text);
        next = find_timed_row(line) ? line : NULL;
    }
    return 0;
}

/* A spreadsheet that held the whole line in one cell has put it in quotes. */
static char *unquote_cell(char *line)
{
    char *close = line + 1;
    while (*line == '"' && (close = strchr(close, '"')) && close[1] == '"')
        close += 2;
    if (*line != '"' || !close || close[1 + strspn(close + 1, ",;\t ")])
        return line;
    char *end = line;
    for (const char *at = line + 1; at < close; at += 1 + (*at == '"'))
        *end++ = *at;
    *end = '\0';
    return line;
}

static char *skip_quote_marks(char *line)
{
    for (;;) {
        char *mark = line + strspn(line, " \t");
        /* One bar is a quote mark, but several are the empty fields of -x '|'. */
        const bool bar = ws_skip_prefix(mark, "| ") && mark[1 + strspn(mark + 1, " ")] != '|';
        if (*mark != '>' && !bar)
            return line;
        line = mark + 1;
    }
}

/* Whether the text behind a '#' is a row, a heading or a footer, and not a metric. */
static bool is_commented_out(const char *text)
{
    WS_SCOPED_ARENA(scratch);
    const size_t length = strcspn(text, " \t");
    const char *gap = text + length;
    if (ws_is_metric_group(text) || ws_skip_prefix_nocase(text, "<not-"))
        return strchr(text, '#') || *text == '<';
    if (!ws_is_digit(*text))
        return false;
    const char *next = gap + strspn(gap, " \t");
    if (ws_skip_prefix_nocase(next, "msec ") || ws_skip_prefix_nocase(next, "seconds ") ||
        ws_skip_prefix(next, "+- "))
        return true;
    double count = 0;
    bool decimals = false;
    return (next > gap + 1 || strchr(next, '#')) &&
           ws_parse_count(ws_copy_span(&scratch, text, length), &count, &decimals) && !decimals &&
           ws_looks_like_event(ws_copy_span(&scratch, next, strcspn(next, " \t")));
}

/* Skips the mark of a source comment, of a patch's new line, or of an author's arrow. */
static char *skip_leading_mark(char *line)
{
    static const char *const marks[] = {"//", "*", "+", "->", "-->", "=>", "==>", "\u2192"};
    char *mark = line + strspn(line, " \t");
    const size_t length = ws_is_digit(*mark) ? 0 : strcspn(mark, " \t");
    char *rest = mark + length;
    if (length == 1 && *mark == '#')
        return is_commented_out(rest + strspn(rest, " \t")) ? rest : line;
    for (size_t i = 0; length && i < WS_LENGTH(marks); i++) {
        /* A mark that comes twice is the separator of -x. */
        if (strlen(marks[i]) == length && ws_skip_prefix(mark, marks[i]) &&
            !ws_skip_prefix(rest + strspn(rest, " \t"), marks[i]))
            return rest;
    }
    return line;
}

static char diff_mark_of(const char *line, bool is_quoted)
{
    line += strspn(line, " \t");
    if ((*line == '-' && line[1] != '>' && line[1] != '-') || *line == '+' ||
        ws_skip_prefix(line, "< "))
        return *line;
    return is_quoted ? '>' : '\0';
}

static bool is_lone_hash(const char *line)
{
    line += strspn(line, " \t");
    return *line == '#' && !line[1 + strspn(line + 1, " \t")];
}

static char *skip_log_time(char *line)
{
    const bool dated = ws_is_digit(*line) && strspn(line, "0123456789") == 4 && line[4] == '-';
    return dated && fnmatch("*-[0-3][0-9]T[0-2][0-9]:*", line, FNM_CASEFOLD) == 0
               ? line + strcspn(line, " ")
               : line;
}

static const char *after_line_number(const struct ws_pasted_line *line, long *number)
{
    char *rest = NULL;
    *number = strtol(line->text, &rest, 10) % 100000000 - (long)line->number;
    return rest > line->text && (!*rest || *rest == '\t' || *rest == ' ') ? rest + (*rest != '\0')
                                                                          : NULL;
}

/* Strips the line numbers that `cat -n` and editors add. */
static void drop_line_numbers(ws_pasted_lines *lines)
{
    long first = 0;
    long number = 0;
    bool numbered = lines->count > 2 && after_line_number(lines->at, &first);
    for (size_t i = 1; numbered && i < lines->count; i++)
        numbered = after_line_number(&lines->at[i], &number) && number == first;
    for (size_t i = 0; numbered && i < lines->count; i++)
        lines->at[i].text = after_line_number(&lines->at[i], &number);
}

static const char *last_word(struct ws_arena *arena, const char *text, size_t length)
{
    const ws_strings words = ws_strings_split(arena, ws_copy_span(arena, text, length), " \t");
    return words.count ? words.at[words.count - 1] : "";
}

/*
 * Whether `next` is the wrapped rest of `line`. Mail can break a row before its event, before its
 * metric's value, or before the metric's name.
 */
static bool was_wrapped(const struct ws_core *vocabulary, const char *line, const char *next)
{
    WS_SCOPED_ARENA(scratch);
    next += strspn(next, " \t");
    const bool commented = strchr(line, '#');
    if (strlen(line) > MAX_WRAP_WIDTH || (commented && strchr(next, '#')) ||
        (!commented && !isalpha((unsigned char)*next)))
        return false;
    const char *last = last_word(&scratch, line, strlen(line));
    if (ws_streq(last, "#"))
        return ws_is_digit(*next) || *next == '-';
    if (commented)
        return !ws_is_digit(*next) && strpbrk(strrchr(line, '#'), "0123456789") &&
               !strchr(strrchr(line, '#'), ')') && !ws_core_definition(vocabulary, last) &&
               ws_core_definition(vocabulary, last_word(&scratch, next, strcspn(next, "(")));
    const size_t length = strcspn(next, " \t");
    return ws_is_count(last) && strchr("#([", next[length + strspn(next + length, " \t")]) &&
           ws_looks_like_event(ws_copy_span(&scratch, next, length));
}

/* Skips what the program printed, without a newline, in front of an interval's time. */
static const char *skip_to_time(const char *line)
{
    const char *at = line + strspn(line, " \t");
    while (*at && *at != '"' && *at != '{') {
        if (after_time(at))
            return strcasestr(at, " seconds") ? line : at;
        at += strcspn(at, " \t");
        at += strspn(at, " \t");
    }
    return line;
}

/* Returns the last line of a header, whose command may span lines or be wrapped. */
static struct ws_pasted_line *end_of_header(struct ws_pasted_line *line,
                                            const ws_pasted_lines *lines)
{
    const char *quote = strcasestr(line->text, WS_PERF_HEADER "'");
    const size_t left = lines->count - (size_t)(line - lines->at);
    for (size_t i = 0; quote && i < left && i < MAX_HEADER_LINES; i++) {
        if (i && strcasestr(line[i].text, WS_PERF_HEADER))
            break;
        if (strstr(line[i].text, "':") || strcasestr(line[i].text, "runs):"))
            return line + i;
    }
    return line;
}

/* Cuts a text into lines. Rare bytes are searched for far ahead, and not in each line. */
struct splitter {
    char *at;
    char *end;
    /* The next of each; NULL if there is no more. */
    char *newline;
    char *carriage_return;
    char *unusual;
    char *angle;
};

static char *find_byte(const struct splitter *splitter, char byte)
{
    return memchr(splitter->at, byte, (size_t)(splitter->end - splitter->at));
}

static char *earlier(char *end, char *found)
{
    return found && found < end ? found : end;
}

/* Returns the next line in plain characters, or NULL if it is too long. */
static char *take_line(struct splitter *splitter, char **end)
{
    char *line = splitter->at;
    *end = earlier(earlier(splitter->end, splitter->newline), splitter->carriage_return);
    splitter->at = *end + (**end == '\n' ? 1 : ws_line_end_length(*end));
    **end = '\0';
    const bool fits = *end - line <= WS_MAX_PASTED_LINE_LENGTH;
    const bool is_unusual = splitter->unusual && splitter->unusual < splitter->at;
    const bool has_angle = splitter->angle && splitter->angle < splitter->at;
    if (fits && is_unusual)
        *end = make_plain(line, splitter->unusual, *end);
    if (fits && (is_unusual || has_angle))
        join_missing_counts(line);
    if (is_unusual)
        splitter->unusual = find_unusual(splitter->at, splitter->end);
    if (has_angle)
        splitter->angle = find_byte(splitter, '<');
    if (splitter->newline && splitter->newline < splitter->at)
        splitter->newline = find_byte(splitter, '\n');
    if (splitter->carriage_return && splitter->carriage_return < splitter->at)
        splitter->carriage_return = find_byte(splitter, '\r');
    return fits ? line : NULL;
}

static void split_lines(struct ws_arena *arena, char *text, size_t length, size_t *number,
                        ws_pasted_lines *lines)
{
    struct splitter splitter = {.at = text, .end = text + length};
    splitter.newline = find_byte(&splitter, '\n');
    splitter.carriage_return = find_byte(&splitter, '\r');
    splitter.unusual = find_unusual(text, splitter.end);
    splitter.angle = find_byte(&splitter, '<');
    while (splitter.at < splitter.end) {
        char *end = NULL;
        char *line = take_line(&splitter, &end);
        ++*number;
        if (!line)
            continue;
        char diff_mark = 0;
        const char *row = find_timed_row(line);
        if (!row) {
            const bool is_quoted = *line == '>';
            char *marked = skip_log_time(skip_quote_marks(unquote_cell(line)));
            diff_mark = diff_mark_of(marked, is_quoted);
            line = skip_leading_mark(marked);
            /* A comment's empty line would be taken for the start of a wrapped metric. */
            if (line != marked && lines->count && is_lone_hash(lines->at[lines->count - 1].text))
                lines->count--;
            if (!line[strspn(line, " \t")])
                continue;
        }
        const bool after_blank = lines->count && lines->at[lines->count - 1].number + 1 < *number;
        WS_PUSH(arena, *lines,
                (struct ws_pasted_line){.text = row ? row : line,
                                        .length = row ? (size_t)(end - row) : 0,
                                        .number = *number,
                                        .after_blank = after_blank,
                                        .is_timed = row,
                                        .diff_mark = diff_mark});
    }
}

/* Joins a header's lines, and finds a row's time behind other text. Returns the last line taken. */
static struct ws_pasted_line *mend_line(struct ws_arena *arena, struct ws_pasted_line *line,
                                        const ws_pasted_lines *lines, bool *is_header)
{
    struct ws_pasted_line *end = end_of_header(line, lines);
    if (end > line)
        line->text = ws_format(arena, "%s ... %s", line->text, end->text);
    *is_header = strcasestr(line->text, WS_PERF_HEADER);
    if (!*is_header)
        line->text = skip_to_time(line->text);
    line->length = strlen(line->text);
    line->is_timed = !*is_header && find_timed_row(line->text);
    return end;
}

void ws_clean_pasted_text(struct ws_arena *arena, const struct ws_core *vocabulary, char *text,
                          size_t length, struct ws_paste_progress *progress, ws_pasted_lines *lines)
{
    *progress = (struct ws_paste_progress){0};
    split_lines(arena, text, length, &progress->lines, lines);
    drop_line_numbers(lines);
    ws_sort_by_rank(arena, lines);
    size_t kept = 0;
    for (size_t i = 0; i < lines->count; i++) {
        struct ws_pasted_line *line = &lines->at[i];
        struct ws_pasted_line *last = kept ? &lines->at[kept - 1] : NULL;
        bool is_header = false;
        if (!line->is_timed)
            i = (size_t)(mend_line(arena, line, lines, &is_header) - lines->at);
        line->position = kept;
        if (is_header)
            progress->last_header = line->position;
        if (last && !(line->is_timed && last->is_timed) &&
            was_wrapped(vocabulary, last->text, line->text)) {
            last->text = ws_format(arena, "%s %s", last->text, line->text);
            last->length = strlen(last->text);
        } else if (&lines->at[kept++] != line) {
            lines->at[kept - 1] = *line;
        }
    }
    lines->count = kept;
    progress->positions = kept;
}
