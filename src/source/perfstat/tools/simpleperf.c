/*
 * What Android's `simpleperf stat` prints, as text or CSV:
 *
 *   Performance counter statistics:
 *   # count  event_name  # count / runtime
 *   [thread pid tid] [cpu] count event # comment [(percent)] [(generated)]
 *   Total test time: 1.000000 seconds.
 *
 * Old versions print the share of the time that each event was counted; new ones only a rate, from
 * which the time follows. A paste may lack any of the lines around the rows.
 */
#include "base/text.h"
#include "source/perfstat/tools/simpleperf_table.h"
#include "source/perfstat/tools/tool_reader.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define TITLE "Performance counter statistics"
#define HEADING "event_name"
#define TOTAL "Total test time"
/* A printed ratio gives the count of its other event to within this share. */
#define RATIO_TOLERANCE 0.001

enum {
    /* The thread's name, its pid and tid, the CPU and the count. */
    MAX_LEADING_FIELDS = 5,
    MAX_PARTNER_DISTANCE = 1000,
    /* Rows with no line of simpleperf's around them are looked for this far. */
    LINES_SEARCHED = 1000
};

/* perf prints none of these, nor any figure with six decimals in front of a unit. */
static const char *const own_patterns[] = {
    "*[0-9](ms)*",
    "*[0-9][ ,]*raw-*",
    "*.[0-9][0-9][0-9][0-9][0-9][0-9][ ,]GHz*",
    "*.[0-9][0-9][0-9][0-9][0-9][0-9][ ,]cycles per instruction*",
    "*.[0-9][0-9][0-9][0-9][0-9][0-9]%[ ,]*rate*",
};

enum line_kind {
    OTHER_LINE,
    FIRST_LINE,
    ROW,
    /* A row with words that only simpleperf prints. */
    OWN_ROW,
    /* --verbose prints each counter of each CPU, before the rows that add them up. */
    VERBOSE_ROW,
    /* The end of a row's comment, which mail put on a line of its own. */
    WRAPPED_END,
    LAST_LINE,
    PERF_HEADER,
};

struct row_fields {
    ws_strings words;
    /* The position of the event's name, behind its count; 0 if the line is no row. */
    size_t event;
    bool commas;
};

struct table {
    /* The heading names a column of threads, and none of CPUs. */
    bool lacks_cpus;
    /* For each row of the open capture, the count that its comment relates it to, or NAN. */
    ws_doubles partners;
};

/*
 * Undoes simpleperf's spellings: Arm's "raw-" names, and the leading zeros with which `plan`
 * repeats a raw code, as simpleperf refuses the same name twice.
 */
static const char *canonical_name(struct ws_arena *arena, const char *name)
{
    const char *arm_name = ws_skip_prefix_nocase(name, "raw-");
    if (arm_name) {
        ws_strings words = ws_strings_split(arena, arm_name, "-");
        return ws_strings_join(arena, &words, "_", "_");
    }
    size_t zeros = ws_skip_prefix_nocase(name, "r") ? strspn(name + 1, "0") : 0;
    zeros -= zeros && !isxdigit((unsigned char)name[1 + zeros]);
    return zeros ? ws_format(arena, "r%s", name + 1 + zeros) : name;
}

static bool is_event(const ws_strings *words, size_t at)
{
    const char *word = words->at[at];
    if (strcasestr(word, "/sec"))
        return false;
    bool raw = ws_skip_prefix_nocase(word, "r") && word[1] &&
               !word[1 + strspn(word + 1, "0123456789abcdefABCDEF")];
    return raw || ws_skip_prefix_nocase(word, "raw-") || ws_looks_like_event(word) ||
           (isalpha((unsigned char)*word) && strchr(word, ':') && !ws_ends_with(word, ":"));
}

/* A thread's name may hold anything, so an event that a comment follows is preferred. */
static size_t find_event_in_text(const ws_strings *words)
{
    size_t found = 0;
    for (size_t at = 1; at < words->count && !ws_streq(words->at[at - 1], "#"); at++) {
        if (!isdigit((unsigned char)*words->at[at - 1]) || !isalpha((unsigned char)*words->at[at]))
            continue;
        const char *next = at + 1 < words->count ? words->at[at + 1] : "";
        if (ws_streq(next, "#"))
            return at;
        if (is_event(words, at) && (!found || !*next))
            found = at;
    }
    return found;
}

static size_t find_event_in_csv(const ws_strings *fields)
{
    for (size_t at = 1; at <= MAX_LEADING_FIELDS && at < fields->count; at++) {
        const char *count = fields->at[at - 1];
        if (isdigit((unsigned char)*count) && !strpbrk(count, " \t") &&
            !strpbrk(fields->at[at], " \t") && is_event(fields, at))
            return at;
    }
    return 0;
}

/* A spreadsheet may have changed the CSV's separator. */
static struct row_fields split_row(struct ws_arena *arena, const char *line)
{
    const ws_strings words = ws_strings_split(arena, line, " \t");
    const bool commented = ws_strings_find(&words, "#") >= 0;
    for (const char *separator = ",;\t"; !commented && *separator; separator++) {
        const ws_strings fields = ws_split_fields(arena, line, *separator);
        const size_t event = find_event_in_csv(&fields);
        if (event)
            return (struct row_fields){.words = fields, .event = event, .commas = true};
    }
    return (struct row_fields){.words = words, .event = find_event_in_text(&words)};
}

/* perf's percentages have decimals, and its CSV has a time where simpleperf's has a rate. */
static bool is_row_of_perf(const struct row_fields *fields)
{
    const ws_strings *words = &fields->words;
    const char *last = words->at[words->count - 1];
    if (fields->commas)
        return fields->event + 1 < words->count && ws_is_digits(words->at[fields->event + 1]) &&
               fields->event + 2 < words->count &&
               isdigit((unsigned char)*words->at[fields->event + 2]);
    return ws_ends_with(last, "%)") && strpbrk(last, ".,");
}

static enum line_kind kind_of(const struct ws_pasted_line *pasted)
{
    WS_SCOPED_ARENA(scratch);
    const char *line = pasted->text + strspn(pasted->text, " \t\"");
    if (strcasestr(line, WS_PERF_HEADER))
        return PERF_HEADER;
    if (strcasestr(line, TITLE) ||
        (strcasestr(line, HEADING) && strcasestr(line, "count") && strchr(line, '#')))
        return FIRST_LINE;
    if (ws_skip_prefix_nocase(line, TOTAL))
        return LAST_LINE;
    if (strcasestr(line, "time_enabled"))
        return VERBOSE_ROW;
    if (ws_fits_pattern("?(# )?(+([0-9.%]) )@([(]+([0-9])%[)]|?([GMK])/sec|GHz|miss rate|cpus used|"
                        "cycles per)*",
                        line))
        return WRAPPED_END;
    const struct row_fields fields = split_row(&scratch, pasted->text);
    if (!fields.event || *line == '#' || is_row_of_perf(&fields))
        return OTHER_LINE;
    const bool own = ws_matches_any(own_patterns, WS_LENGTH(own_patterns), line);
    return own && is_event(&fields.words, fields.event) ? OWN_ROW : ROW;
}

static double comment_number(const char *word)
{
    WS_SCOPED_ARENA(scratch);
    double value = NAN;
    return ws_parse_figure(ws_copy_span(&scratch, word, strcspn(word, "%")), &value) ? value : NAN;
}

/* Returns the count of the other event, if the comment is a ratio of two. */
static double read_comment(const struct row_fields *fields, struct ws_capture_row *row,
                           struct ws_capture *capture)
{
    static const struct {
        const char *unit;
        double per_second;
    } rates[] = {{"GHz", 1e9}, {"G/sec", 1e9}, {"M/sec", 1e6}, {"K/sec", 1e3}, {"/sec", 1}};
    double partner = NAN;
    double number = NAN;
    for (size_t at = fields->event + 1; at < fields->words.count; at++) {
        const char *word = fields->words.at[at];
        for (size_t i = 0; i < WS_LENGTH(rates); i++) {
            /* A rate in GHz has six decimals, and the others three. */
            if (ws_strcaseeq(word, rates[i].unit) && number >= (i ? 0.5 : 0.0005) && row->value > 0)
                row->running_ns = 1e9 * row->value / (number * rates[i].per_second);
        }
        if (ws_skip_prefix_nocase(word, "cpus") && number >= 0.0005 && capture->elapsed < 0)
            capture->elapsed = row->value / 1e3 / number;
        if (ws_skip_prefix_nocase(word, "cycles"))
            partner = row->value * number;
        number = comment_number(word);
        if (ws_ends_with(word, "%"))
            partner = 100 * row->value / number;
        if (*word == '(' && strstr(word, "%)"))
            row->running_percent = comment_number(word + 1);
    }
    return partner;
}

/* simpleperf prints a ratio, and no rate, only for events that were counted at the same time. */
static void take_partners_times(struct ws_capture *capture, const ws_doubles *partners)
{
    struct ws_capture_row *rows = capture->rows.at;
    for (size_t i = 0; i < partners->count && i < capture->rows.count; i++) {
        for (size_t j = i > MAX_PARTNER_DISTANCE ? i - MAX_PARTNER_DISTANCE : 0;
             j < capture->rows.count && j < i + MAX_PARTNER_DISTANCE; j++) {
            if (isnan(rows[i].running_ns) &&
                fabs(rows[j].value / partners->at[i] - 1) < RATIO_TOLERANCE &&
                ws_streq(rows[i].key.scope, rows[j].key.scope))
                rows[i].running_ns = rows[j].running_ns;
        }
    }
}

static struct ws_row_key key_of(struct ws_arena *arena, const struct row_fields *fields,
                                const struct table *table)
{
    const char **words = fields->words.at;
    const size_t count = fields->event - 1;
    size_t numbers = 0;
    while (numbers < count && numbers < 3 && ws_is_digits(words[count - 1 - numbers]))
        numbers++;
    /* A thread's name may end in a number, or be one. */
    if (numbers == 3 && (table->lacks_cpus || count == 3))
        numbers = 2;
    struct ws_row_key key = {.time = NAN};
    if (numbers % 2)
        key.scope = ws_format(arena, "CPU%s", words[count - 1]);
    if (numbers >= 2) {
        const ws_strings name = {.at = words, .count = count - numbers};
        key.scope = ws_concat(arena, key.scope ? ws_concat(arena, key.scope, " ") : "",
                              ws_format(arena, "%s-%s", ws_strings_join(arena, &name, " ", " "),
                                        words[count - numbers + 1]));
    }
    return key;
}

static void end_table(struct ws_tool_reader *reader, struct ws_capture *capture,
                      struct table *table)
{
    if (capture) {
        take_partners_times(capture, &table->partners);
        ws_scale_simpleperf_table(reader->arena, capture);
    }
    table->partners.count = 0;
}

/* In CSV, a count has a CPU before it, or a thread's three fields, or both, or nothing. */
static bool has_damaged_key(const struct row_fields *fields, struct ws_row_key key)
{
    const size_t before = fields->event - 1;
    return fields->commas && before > 1 &&
           (before == 2 || !key.scope || (before == 3 && ws_scope_is_cpu(key.scope)));
}

static struct ws_error *read_row(struct ws_tool_reader *reader, const struct row_fields *fields,
                                 struct table *table)
{
    struct ws_arena *arena = reader->arena;
    struct ws_capture_row row = ws_row_at(key_of(arena, fields, table));
    const char *name = fields->words.at[fields->event];
    const char *count = fields->words.at[fields->event - 1];
    if (has_damaged_key(fields, row.key))
        return ws_error_input("this row's thread or count is damaged; mend the line or remove it");
    row.counter.name = canonical_name(arena, name);
    row.counter.unit = ws_ends_with_nocase(count, "(ms)") ? "msec" : NULL;
    const struct ws_token event = ws_classify(row.counter.name);
    const struct ws_token number = ws_classify(ws_copy_span(arena, count, strcspn(count, "(")));
    WS_TRY(ws_row_set_count(&row, &event, &number));
    const size_t open = reader->open ? reader->captures.count : 0;
    struct ws_capture *capture = ws_tool_capture_for(reader, row.key, name);
    if (!capture)
        return &ws_enomem;
    if (open && reader->captures.count > open)
        end_table(reader, capture - 1, table);
    WS_PUSH(arena, table->partners, read_comment(fields, &row, capture));
    if (row.counter.unit)
        row.running_ns = 1e6 * row.value;
    /* The comment is empty for an event that never ran. */
    const char *last = fields->words.at[fields->words.count - 1];
    if (row.value == 0 && ws_streq(last, "#"))
        row.running_percent = 0;
    WS_PUSH(arena, capture->rows, row);
    return NULL;
}

static struct ws_error *check_uncounted(const struct ws_tool_reader *reader, const char *word)
{
    struct ws_token token = ws_classify(word);
    return ws_check_uncounted_event(reader->base, &token);
}

static struct ws_error *check_other_line(const struct ws_tool_reader *reader,
                                         struct ws_arena *scratch, const char *line)
{
    const ws_strings words = ws_strings_split(scratch, line, " \t");
    for (size_t at = 1; at < words.count; at++) {
        if (ws_streq(words.at[at], "#"))
            return check_uncounted(reader, words.at[at - 1]);
    }
    const ws_strings fields = ws_strings_split(scratch, line, ",;\t");
    for (size_t at = 0; fields.count > 2 && at < fields.count; at++)
        WS_TRY(check_uncounted(reader, fields.at[at]));
    return NULL;
}

static void read_total(struct ws_arena *scratch, const char *line, struct ws_capture *capture)
{
    const char *time = line + strcspn(line, "0123456789");
    size_t length = strspn(time, "0123456789.,");
    while (length && !isdigit((unsigned char)time[length - 1]))
        length--;
    double seconds = 0;
    if (ws_parse_figure(ws_copy_span(scratch, time, length), &seconds))
        capture->elapsed = seconds;
}

static struct ws_error *read_line(struct ws_tool_reader *reader, struct ws_arena *scratch,
                                  const char *line, void *state)
{
    struct table *table = state;
    const enum line_kind kind = kind_of(reader->line);
    ws_tool_take_line(reader);
    struct ws_capture *capture = ws_tool_open_capture(reader);
    if (kind == FIRST_LINE)
        table->lacks_cpus = strcasestr(line, " tid ") && !strcasestr(line, " cpu ");
    if (kind == LAST_LINE && capture)
        read_total(scratch, line, capture);
    if (kind == OTHER_LINE)
        return check_other_line(reader, scratch, line);
    /* A generated row is the sum of two others. */
    if ((kind != ROW && kind != OWN_ROW) || strcasestr(line, "(generated)"))
        return NULL;
    const struct row_fields fields = split_row(reader->arena, line);
    return fields.event ? read_row(reader, &fields, table) : NULL;
}

static bool is_row(enum line_kind kind)
{
    return kind == ROW || kind == OWN_ROW || kind == VERBOSE_ROW || kind == WRAPPED_END;
}

/* Only a last line shows that a table goes on behind a line that is no row, such as a remark. */
static size_t end_of_table(const enum line_kind *kinds, size_t count, size_t at)
{
    while (at < count && (kinds[at] == FIRST_LINE || kinds[at] == VERBOSE_ROW))
        at++;
    while (at < count && is_row(kinds[at]))
        at++;
    for (size_t last = at;
         last < count && (is_row(kinds[last]) || !kinds[last] || kinds[last] == LAST_LINE);
         last++) {
        if (kinds[last] == LAST_LINE)
            return last + 1;
    }
    return at;
}

struct ws_error *ws_read_simpleperf(struct ws_tool_reader *reader, ws_pasted_lines *lines)
{
    static const char *const signs[] = {TITLE, HEADING, TOTAL, NULL};
    bool possible = ws_lines_mention(lines, signs);
    for (size_t i = 0; !possible && i < lines->count && i < LINES_SEARCHED; i++)
        possible = ws_matches_any(own_patterns, WS_LENGTH(own_patterns), lines->at[i].text);
    if (!possible)
        return NULL;
    enum line_kind *kinds = WS_NEW(reader->arena, enum line_kind, lines->count);
    if (!kinds)
        return &ws_enomem;
    for (size_t i = 0; i < lines->count; i++)
        kinds[i] = kind_of(&lines->at[i]);
    bool in_perf = false;
    for (size_t at = 0, end = 0; at<lines->count; at = end> at ? end : at + 1) {
        /* The rows between perf's header and footer are perf's, whatever words they have. */
        in_perf = kinds[at] == PERF_HEADER || (in_perf && kinds[at] != FIRST_LINE &&
                                               !strcasestr(lines->at[at].text, "elapsed"));
        if (in_perf || (kinds[at] != FIRST_LINE && kinds[at] != OWN_ROW && kinds[at] != LAST_LINE))
            continue;
        size_t start = at;
        while (kinds[at] != FIRST_LINE && start > end && is_row(kinds[start - 1]))
            start--;
        if (start == at && kinds[at] == LAST_LINE)
            continue;
        end = end_of_table(kinds, lines->count, at);
        for (size_t i = end - 1; i > start; i--) {
            if (kinds[i] == WRAPPED_END)
                lines->at[i - 1].text =
                    ws_format(reader->arena, "%s %s", lines->at[i - 1].text, lines->at[i].text);
        }
        struct table table = {0};
        const ws_pasted_lines part = {.at = lines->at + start, .count = end - start};
        WS_TRY(ws_tool_each_line(reader, &part, read_line, &table));
        end_table(reader, ws_tool_open_capture(reader), &table);
        reader->open = false;
    }
    ws_join_simpleperf_intervals(reader->arena, &reader->captures);
    return NULL;
}
