/*
 * The layout of `perf stat -x`:
 *
 *   [time] [scope [cpus]] count [unit] event [cgroup] [error%] [running_ns running% metric label]
 *
 * perf quotes nothing, so an event's terms and a decimal comma both look like more fields.
 */
#include "base/text.h"
#include "source/perfstat/capture.h"

#include <string.h>

enum {
    MAX_EVENT_FIELD = 8,
    /* A count that a spreadsheet rounded still marks the count's field, and is refused later. */
    ANY_COUNT = WS_COUNT | WS_ROUNDED_COUNT,
};

struct fields {
    struct ws_capture_reader *reader;
    struct ws_token **at;
    size_t count;
    size_t next;
    /* The number of empty fields at the line's end, which `count` leaves out. */
    size_t empty;
    struct ws_token *none;
    struct ws_token *scope;
    bool splits_at_commas;
    /* The separator also comes within the names of events. */
    bool splits_names;
};

static bool is_space(char byte)
{
    return (unsigned char)byte <= ' ' && (byte == ' ' || (byte >= '\t' && byte <= '\r'));
}

/* Returns the next separator, or the end of the line. */
static char *find_separator(char *text, const char *separator)
{
    for (;; text++) {
        text += ws_length_until(text, *separator, *separator);
        if (!separator[1] || !*text || ws_skip_prefix(text, separator))
            return text;
    }
}

static struct fields split_fields(struct ws_capture_reader *reader, char *line)
{
    struct ws_tokenizer *tokenizer = reader->tokenizer;
    const char *separator = reader->separator;
    const size_t gap = separator[1] ? strlen(separator) : 1;
    while (*line == ' ')
        line++;
    for (bool more = true; more;) {
        char *close = *line == '"' ? strchr(line + 1, '"') : NULL;
        char *next = find_separator(close ? close : line, separator);
        char *end = close ? close : next;
        more = *next;
        for (line += close != NULL; line < end && is_space(*line);)
            line++;
        while (end > line && is_space(end[-1]))
            end--;
        ws_add_token(tokenizer, line, (size_t)(end - line));
        line = next + gap;
    }
    size_t count = tokenizer->tokens.count;
    while (count && !tokenizer->tokens.at[count - 1]->length)
        count--;
    const char first = *separator;
    return (struct fields){.reader = reader,
                           .at = tokenizer->tokens.at,
                           .count = count,
                           .empty = tokenizer->tokens.count - count,
                           .none = &tokenizer->empty,
                           .scope = &tokenizer->empty,
                           .splits_at_commas = first == ',' && gap == 1,
                           .splits_names =
                               first == ':' || first == '.' || first == '-' || first == '_'};
}

static struct ws_token *field(const struct fields *fields, size_t position)
{
    return position < fields->count ? fields->at[position] : fields->none;
}

static struct ws_token *peek(const struct fields *fields, size_t ahead)
{
    return field(fields, fields->next + ahead);
}

static struct ws_token *take(struct fields *fields)
{
    return field(fields, fields->next++);
}

static bool ends_in_percent(const struct ws_token *token)
{
    return token->length && token->text[token->length - 1] == '%';
}

/* Whether the two fields from `position` on may be one number, cut at its decimal comma. */
static inline bool cut_at_comma(const struct fields *fields, size_t position)
{
    const struct ws_token *whole = field(fields, position);
    const char *decimals = field(fields, position + 1)->text;
    return fields->splits_at_commas &&
           (ws_token_is(whole, WS_DIGITS) ||
            (*whole->text == '-' && ws_is_digits(whole->text + 1))) &&
           ws_is_digit(*decimals) && !strchr(decimals, '.');
}

static struct ws_token *number_at(const struct fields *fields, size_t position, bool cut)
{
    return cut ? ws_join_tokens(fields->reader->tokenizer, fields->at + position, 2, ".")
               : field(fields, position);
}

static struct ws_token *take_number(struct fields *fields, bool cut)
{
    fields->next += 1 + (size_t)cut;
    return number_at(fields, fields->next - 1 - cut, cut);
}

/*
 * Whether the first field is a time whose zero decimals a spreadsheet dropped. A count with a unit
 * looks similar, but has two decimals.
 */
static bool has_whole_seconds(const struct fields *fields)
{
    const struct ws_token *third = field(fields, 2);
    const bool fraction =
        cut_at_comma(fields, 0) && ws_token_is(field(fields, 1), WS_DIGITS) &&
        (third->length ? field(fields, 1)->length == 2 || ws_token_is(third, WS_EVENT)
                       : ws_ends_with_nocase(field(fields, 3)->text, "-clock"));
    return fields->count > 5 && !fraction;
}

static double take_time(struct fields *fields)
{
    const struct ws_token *first = field(fields, 0);
    const struct ws_token *second = field(fields, 1);
    if (ws_is_timestamp(first))
        return take(fields)->number.decimal;
    /* What follows a count is a unit or an event, and never a number or a scope. */
    if (!ws_token_is(first, WS_DECIMAL) ||
        !(ws_token_is(second, ANY_COUNT | WS_SCOPE) ||
          (!second->length && !field(fields, 2)->length)) ||
        !(ws_token_is(first, WS_DIGITS) ? has_whole_seconds(fields)
                                        : strpbrk(first->text, ".,") != NULL))
        return NAN;
    const double time = take(fields)->number.decimal;
    /* In a locale where the point groups digits, a spreadsheet turns the time into nanoseconds. */
    return time >= 1e7 && time == floor(time) ? time / 1e9 : time;
}

static struct ws_row_key take_key(struct fields *fields)
{
    struct ws_capture_reader *reader = fields->reader;
    const double time = take_time(fields);
    /* A thread's name may have the separator in it. */
    for (size_t length = 1; length <= 4 && !ws_token_is(peek(fields, 0), ANY_COUNT); length++) {
        const struct ws_token *last = peek(fields, length - 1);
        if (!ws_token_is(last, WS_SCOPE))
            continue;
        fields->scope =
            ws_join_tokens(reader->tokenizer, fields->at + fields->next, length, reader->separator);
        fields->next += length;
        /* An event with percore=1 has the core's name, but no number of CPUs. */
        const struct ws_token *after = peek(fields, 1);
        fields->next +=
            ws_token_is(last, WS_SCOPE_OF_CPUS) &&
            (ws_token_is(after, ANY_COUNT) || (!after->length && !peek(fields, 2)->length));
        break;
    }
    return (struct ws_row_key){.time = time, .scope = ws_name_of(reader, fields->scope)};
}

static struct ws_token *take_event(struct fields *fields)
{
    struct ws_capture_reader *reader = fields->reader;
    const char *separator = reader->separator;
    struct ws_token *name = take(fields);
    while (fields->next < fields->count &&
           (ws_token_is(name, WS_OPEN_SLASH) ||
            (fields->splits_names && ws_is_letter(*peek(fields, 0)->text)))) {
        struct ws_token *const both[] = {name, take(fields)};
        /* A spreadsheet splits an event's terms at commas, and joins them with its separator. */
        name = ws_join_tokens(reader->tokenizer, both, WS_LENGTH(both),
                              strchr(";\t", *separator) ? "," : separator);
    }
    const char *pmu = ws_token_is(name, WS_HAS_SPACE) ? strstr(name->text, " [") : NULL;
    if (pmu && ws_ends_with(name->text, "]"))
        return ws_token_of(reader->tokenizer,
                           ws_format(reader->scratch, "%.*s/%.*s/", (int)strlen(pmu) - 3, pmu + 2,
                                     (int)(pmu - name->text), name->text));
    return name;
}

/* Whether the next field is a cgroup named by a number, as the running time is behind it. */
static bool has_numbered_cgroup(const struct fields *fields, const struct ws_token *count)
{
    const struct ws_token *first = peek(fields, 0);
    const struct ws_token *second = peek(fields, 1);
    if (!ws_token_is(second, WS_DIGITS) || !ws_token_is(first, WS_DIGITS))
        return false;
    /* An event that was not counted ran for no time, and no percentage is above 100. */
    return *count->text == '<'
               ? first->number.count > 0 && second->number.count == 0
               : second->number.count > 100 && ws_token_is(peek(fields, 2), WS_DECIMAL);
}

static const struct ws_token *take_cgroup(struct fields *fields, const struct ws_token *count)
{
    const struct ws_token *cgroup = peek(fields, 0);
    if (has_numbered_cgroup(fields, count) ||
        (cgroup->length && !ws_token_is(cgroup, ANY_COUNT) && !ends_in_percent(cgroup) &&
         ws_is_digit(*peek(fields, 1)->text)))
        return take(fields);
    fields->next += !cgroup->length && ws_token_is(peek(fields, 1), ANY_COUNT) &&
                    ws_is_digit(*peek(fields, 2)->text);
    return fields->none;
}

static inline void take_relative_error(struct fields *fields, struct ws_capture_row *row)
{
    const bool cut = ends_in_percent(peek(fields, 1)) && cut_at_comma(fields, fields->next);
    const struct ws_token *last = peek(fields, cut);
    if (!ends_in_percent(last) || last->length < 2)
        return;
    const struct ws_token *number = take_number(fields, cut);
    double percent = 0;
    if (number->length &&
        ws_parse_decimal(ws_copy_span(fields->reader->scratch, number->text, number->length - 1),
                         &percent))
        row->counter.relative_error = ws_relative_error(percent);
}

static void take_times(struct fields *fields, struct ws_capture_row *row)
{
    const struct ws_token *time = peek(fields, 0);
    if ((isnan(time->number.count) && !ws_token_is(time, WS_ROUNDED_COUNT)) ||
        !ws_token_is(peek(fields, 1), WS_DECIMAL))
        return;
    row->running_ns = take(fields)->number.count;
    const bool cut = peek(fields, 1)->length == 2 && cut_at_comma(fields, fields->next);
    row->running_percent = take_number(fields, cut)->number.decimal;
}

static void read_metric(struct fields *fields, struct ws_row_key key)
{
    for (size_t at = fields->next; at < fields->count; at++) {
        struct ws_token *label = fields->at[at];
        if (!label->length || !ws_token_is(label, WS_WORD))
            continue;
        if (ws_token_is(label, WS_METRIC_GROUP))
            ws_capture_start_metric_group(fields->reader, label->text);
        if (at == fields->next || !ws_capture_names_figure(fields->reader, key, label))
            continue;
        const bool cut = at >= fields->next + 2 && cut_at_comma(fields, at - 2);
        const struct ws_token *number = number_at(fields, at - 1 - cut, cut);
        if (ws_token_is(number, WS_DECIMAL))
            ws_capture_add_reported(fields->reader, key, label, number->number.decimal);
    }
}

/* Parses the header of a --metric-only table. */
static bool read_columns(struct fields *fields)
{
    struct ws_capture_reader *reader = fields->reader;
    for (size_t at = 0; at < fields->count; at++) {
        if (ws_is_digit(*fields->at[at]->text))
            return false;
    }
    size_t nodes = 0;
    size_t first = fields->count;
    for (size_t at = fields->count; at-- > 0;) {
        bool node = ws_capture_node(reader, fields->at[at]) != NULL;
        nodes += node;
        if (node || (nodes && strpbrk(fields->at[at]->text, "%_")))
            first = at;
    }
    if (nodes < 3)
        return false;
    reader->columns.count = 0;
    reader->columns_have_key = first > 0;
    for (size_t at = first; at < fields->count; at++)
        WS_PUSH(reader->arena, reader->columns, ws_capture_node(reader, fields->at[at]));
    return true;
}

static struct ws_error *read_table_row(struct fields *fields)
{
    size_t columns = fields->reader->columns.count;
    const char *last = field(fields, fields->count - 1)->text;
    double value = 0;
    if (!ws_parse_decimal(ws_copy_span(fields->reader->scratch, last, strcspn(last, "%")), &value))
        return NULL;
    struct ws_row_key key = {.time = NAN};
    if (fields->count > columns || (fields->reader->columns_have_key && fields->empty > 1))
        key = take_key(fields);
    /* perf leaves a figure empty if it could not compute it, and ends each with a separator. */
    for (size_t i = 1; i < fields->empty && fields->count < fields->next + columns; i++)
        fields->count++;
    size_t left = fields->next < fields->count ? fields->count - fields->next : 0;
    return ws_capture_add_table_row(fields->reader, key, fields->at + fields->next, left);
}

/* Fails if an unparsed line has a known event and its times, since its count must be damaged. */
static struct ws_error *check_for_damage(const struct fields *fields)
{
    for (size_t at = 1; at < fields->count && at < MAX_EVENT_FIELD; at++) {
        if (!ws_token_is(fields->at[at], WS_EVENT))
            continue;
        const size_t times = at + 1 + ends_in_percent(field(fields, at + 1));
        if (ws_token_is(field(fields, times), ANY_COUNT) &&
            ws_token_is(field(fields, times + 1), WS_DECIMAL))
            WS_TRY(ws_check_uncounted_event(fields->reader, fields->at[at]));
    }
    return NULL;
}

static struct ws_error *read_row(struct fields *fields, struct ws_row_key key)
{
    struct ws_capture_reader *reader = fields->reader;
    struct ws_capture_row row = ws_row_at(key);
    const struct ws_token *count = take_number(fields, cut_at_comma(fields, fields->next));
    const struct ws_token *unit = peek(fields, 0);
    row.has_unit_field = !unit->length || ws_token_is(unit, WS_UNIT) ||
                         (!ws_token_is(unit, WS_EVENT) && ws_token_is(peek(fields, 1), WS_EVENT) &&
                          !fields->splits_names);
    unit = row.has_unit_field ? take(fields) : fields->none;
    row.counter.unit = ws_name_of(reader, unit);
    struct ws_token *name = take_event(fields);
    const struct ws_token *cgroup = take_cgroup(fields, count);
    take_relative_error(fields, &row);
    take_times(fields, &row);
    take_relative_error(fields, &row);
    bool laid_out = !isnan(row.running_percent);
    bool event = ws_token_is(name, WS_EVENT);
    bool ends = fields->next >= fields->count;
    if (!ws_is_letter(*name->text) || ws_token_is(name, WS_HAS_SPACE | WS_OPEN_SLASH) ||
        !(laid_out || (event && ends)) || !(ws_token_is(count, ANY_COUNT) || (event && laid_out)))
        return check_for_damage(fields);
    WS_TRY(ws_capture_check_unit(reader, fields->scope, unit, name));
    WS_TRY(ws_row_set_count(&row, name, count));
    row.has_metric = !ends;
    ws_set_cgroup(reader, cgroup);
    ws_capture_add_row(reader, &row, name, laid_out && (event || row.running_percent == 100));
    read_metric(fields, row.key);
    return NULL;
}

struct ws_error *ws_read_csv_line(struct ws_capture_reader *reader, const char *line, size_t length)
{
    char *copy = ws_start_line(reader->tokenizer, reader->scratch, line, length);
    if (!copy)
        return &ws_enomem;
    struct fields fields = split_fields(reader, copy);
    reader->passed_over = fields.count + fields.empty < 2 && !strstr(line, reader->separator);
    if (reader->passed_over || !fields.count ||
        (!reader->is_timed && ws_strcaseeq(fields.at[0]->text, "summary")) || read_columns(&fields))
        return NULL;
    if (reader->columns.count)
        return read_table_row(&fields);
    const struct ws_row_key key = take_key(&fields);
    if (peek(&fields, 0)->length)
        return read_row(&fields, key);
    read_metric(&fields, key);
    return check_for_damage(&fields);
}
