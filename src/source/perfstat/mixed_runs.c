#include "source/perfstat/mixed_runs.h"

#include "base/text.h"

#include <string.h>

#define SEPARATORS " \t,;|\""

enum {
    /* The first rows of a run of intervals show whether all have a second column. */
    TIMED_LINES_SEARCHED = 4,
    MAX_NAME_LENGTH = 200,
};

/* A count, and the name that follows it. */
struct named_count {
    const char *digits;
    const char *name;
    /* It has the empty unit field of -x. */
    bool is_csv;
};

static size_t occurrences(const char *text, const char *part)
{
    const char *first = strcasestr(text, part);
    return !first ? 0 : strcasestr(first + 1, part) ? 2 : 1;
}

/* Whether the number that ends here has the one or two decimals of a metric. */
static bool ends_like_metric(const char *line, const char *end)
{
    size_t digits = 0;
    while (end - digits > line && ws_is_digit(*(end - digits - 1)))
        digits++;
    return digits < 3 && end - digits > line && strchr(".,", *(end - digits - 1));
}

static const char *word_at(struct ws_arena *arena, const char *text)
{
    const size_t length = strcspn(text, SEPARATORS);
    return ws_copy_span(arena, text, length < MAX_NAME_LENGTH ? length : MAX_NAME_LENGTH);
}

/* Finds the next count that has an event's name behind it, and moves `at` past that name. */
static bool find_count(struct ws_arena *arena, const char *line, const char **at,
                       struct named_count *count)
{
    for (const char *digits = NULL; (digits = strpbrk(*at, "0123456789<"));) {
        const char *end = digits + 1 +
                          (*digits == '<' ? strspn(digits + 1, "not-cuedspr>")
                                          : strspn(digits + 1, "0123456789.,'"));
        while (end[-1] == ',')
            end--;
        *at = end + strspn(end, SEPARATORS);
        if (*at == end || !ws_is_letter(**at) || (*digits == '<' && end[-1] != '>'))
            continue;
        *count = (struct named_count){.digits = digits,
                                      .name = word_at(arena, *at),
                                      .is_csv = end[0] == end[1] && *end != ' '};
        const bool has_unit = ws_is_unit(count->name);
        if (has_unit) {
            *at += strlen(count->name);
            *at += strspn(*at, SEPARATORS);
            count->name = word_at(arena, *at);
        }
        if ((has_unit || count->is_csv || !ends_like_metric(line, end)) &&
            !ws_ends_with_nocase(count->name, "/sec") &&
            ws_scope_kind(count->name) == WS_NOT_A_SCOPE &&
            (ws_looks_like_event(count->name) || (count->is_csv && strchr(count->name, ':')))) {
            *at += strlen(count->name);
            return true;
        }
    }
    return false;
}

/* A count in a sentence or a remark follows a word or a sign, and one space. */
static bool starts_column(const char *line, const char *digits)
{
    const char *before = digits;
    while (before > line && before[-1] == ' ')
        before--;
    /* A metric's value follows its '#'. */
    if (before > line && before[-1] == '#')
        return false;
    return digits - line < 2 || digits[-1] != ' ' || strchr(SEPARATORS "0123456789)", digits[-2]);
}

static bool is_of_perf(const struct ws_capture_reader *reader, struct named_count count)
{
    return count.is_csv || ws_capture_knows_event(reader, count.name);
}

/* Returns 0, 1, or 2 for more. One that is alone in an unmarked line is not looked up. */
static size_t counts_in_line(const struct ws_capture_reader *reader,
                             const struct ws_pasted_line *line)
{
    if (strchr(line->text, '{'))
        return occurrences(line->text, "\"counter-value\"");
    WS_SCOPED_ARENA(scratch);
    const char *at = line->text;
    struct named_count first;
    if (!find_count(&scratch, line->text, &at, &first))
        return 0;
    for (struct named_count next; find_count(&scratch, line->text, &at, &next);) {
        if (starts_column(line->text, next.digits) && is_of_perf(reader, first) &&
            is_of_perf(reader, next))
            return 2;
    }
    return !line->diff_mark || is_of_perf(reader, first);
}

/* What the lines with counts have shown. */
struct column_survey {
    size_t rows;
    ws_ints double_rows;
    /* For each mark of a diff, the number of the first row that has it; or 0. */
    size_t marked[sizeof("-+<>")];
};

static struct ws_error *side_by_side(const char *name, size_t line)
{
    return ws_error_input(
        "%s:%zu: two outputs of perf stat seem to stand side by side, and it is unclear which "
        "count is whose; give each as a file of its own, or one below the other",
        name, line);
}

static struct ws_error *judge(const struct ws_capture_reader *reader, const char *name,
                              const struct column_survey *survey)
{
    const ws_ints *doubles = &survey->double_rows;
    /* One such line among many is more likely its author's comparison. */
    if (doubles->count > 1 || (doubles->count && survey->rows <= 2))
        return side_by_side(name, (size_t)*doubles->at);
    WS_EXTEND(reader->arena, *reader->unread, *doubles);
    for (const size_t *pair = survey->marked; pair < survey->marked + 4; pair += 2) {
        if (pair[0] && pair[1])
            return ws_error_input(
                "%s:%zu: this seems to be a diff of two outputs of perf stat, which may lack "
                "the rows that they share; give each as a file of its own, or one "
                "below the other",
                name, pair[0]);
    }
    return NULL;
}

struct ws_error *ws_check_mixed_runs(const struct ws_capture_reader *reader, const char *name,
                                     const ws_pasted_lines *lines)
{
    static const char marks[] = "-+<>";
    WS_SCRATCH_ARENA(scratch, reader->arena);
    struct column_survey survey = {0};
    size_t timed = 0;
    WS_EACH (line, *lines) {
        size_t *marked =
            &survey.marked[line->diff_mark ? strchr(marks, line->diff_mark) - marks : 4];
        if (line->is_timed && timed++ >= TIMED_LINES_SEARCHED && (!line->diff_mark || *marked))
            continue;
        if (!line->is_timed && !ws_skip_prefix(line->text, "#  "))
            timed = 0;
        if (occurrences(line->text, WS_PERF_HEADER) > 1)
            return side_by_side(name, line->number);
        const size_t counts = counts_in_line(reader, line);
        survey.rows += counts > 0;
        if (counts > 1)
            WS_PUSH(&scratch, survey.double_rows, (int)line->number);
        if (counts && !*marked)
            *marked = line->number;
    }
    return judge(reader, name, &survey);
}
