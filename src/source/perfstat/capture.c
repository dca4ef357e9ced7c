#include "source/perfstat/capture.h"

#include "base/text.h"
#include "catalog/spelling.h"
#include "source/perfstat/count_table.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum {
    /* A capture's rows are moved to its table once it has this many. */
    MAX_LOOSE_ROWS = 1024
};

struct ws_capture *ws_capture_begin(struct ws_capture_reader *reader)
{
    const ws_captures *all = &reader->captures;
    const struct ws_capture capture = {
        .runs = 1,
        .elapsed = -1,
        .user = -1,
        .system = -1,
        .last_time = NAN,
        .follows_intervals =
            all->count && !isnan(all->at[all->count - 1].last_time) && !reader->finished,
        .position = reader->position,
    };
    reader->finished = reader->row_is_open = false;
    reader->pmu = reader->cgroup = NULL;
    reader->figures_since_row = reader->figures_since_heading = 0;
    return WS_APPEND(reader->arena, reader->captures, capture);
}

struct ws_capture *ws_capture_current(struct ws_capture_reader *reader)
{
    if (!reader->captures.count)
        return ws_capture_begin(reader);
    return &reader->captures.at[reader->captures.count - 1];
}

/* The table needs the first two intervals at once, to tell whether the first was cut short. */
static bool has_enough_to_move(const struct ws_capture *capture)
{
    if (capture->rows.count + capture->reported.count < MAX_LOOSE_ROWS)
        return false;
    return capture->table || !capture->rows.count ||
           capture->rows.at->key.time < capture->rows.at[capture->rows.count - 1].key.time;
}

static void move_to_table(struct ws_capture_reader *reader, struct ws_capture *capture)
{
    if (!capture->table)
        capture->table = ws_new_count_table(reader->arena);
    if (!capture->table)
        return;
    ws_drop_foreign_rows(reader, capture);
    ws_count_table_add(capture->table, capture, false);
    capture->rows.count = capture->reported.count = 0;
    reader->figures_since_row = reader->figures_since_heading = 0;
}

struct ws_capture *ws_capture_at(struct ws_capture_reader *reader, struct ws_row_key key,
                                 bool certain)
{
    const char *pmu = reader->pmu;
    const char *cgroup = reader->cgroup;
    struct ws_capture *capture = ws_capture_current(reader);
    /* Among intervals, a doubtful row without a time is the program's own output. */
    if (capture && isnan(key.time) && !isnan(capture->last_time) && !reader->finished && !certain)
        return NULL;
    if (capture && ws_capture_has_values(capture) &&
        (reader->finished || key.time < capture->last_time ||
         !isnan(key.time) != !isnan(capture->last_time)))
        capture = ws_capture_begin(reader);
    reader->pmu = pmu;
    reader->cgroup = cgroup;
    if (capture) {
        if (key.time > capture->last_time && !reader->is_speculative && has_enough_to_move(capture))
            move_to_table(reader, capture);
        capture->last_time = key.time;
        capture->follows_intervals &= isnan(key.time) != 0;
    }
    reader->finished = false;
    return capture;
}

static struct ws_error *not_a_count(const char *event, const char *text)
{
    if (strcasestr(text, "e+") && isdigit((unsigned char)*text))
        return ws_error_input("the count '%s' of %s was rounded, as spreadsheets do; use the "
                              "file that perf wrote",
                              text, event);
    return ws_error_input("'%s' is not a count of %s; mend the line or remove it", text, event);
}

struct ws_error *ws_row_set_count(struct ws_capture_row *row, const struct ws_token *event,
                                  const struct ws_token *count)
{
    struct ws_counter *counter = &row->counter;
    if (!ws_token_is(count, WS_COUNT))
        return not_a_count(event->text, count->text);
    if (*count->text == '<') {
        row->value = 0;
        counter->state = ws_skip_prefix_nocase(count->text, "<not-supported")
                             ? WS_EVENT_UNSUPPORTED
                             : WS_EVENT_NOT_SCHEDULED;
        return NULL;
    }
    const bool has_decimals = count->number.count_has_decimals;
    row->value = count->number.count;
    if (!counter->unit && ws_token_is(event, WS_CLOCK))
        counter->unit = has_decimals ? "msec" : "ns";
    if (!counter->unit && has_decimals && row->value != floor(row->value))
        return ws_error_input(
            "the count '%s' of %s is not a whole number; check its digit grouping", count->text,
            event->text);
    return NULL;
}

static const char *core_pmu_of(struct ws_capture_reader *reader, struct ws_token *event)
{
    if (!event->has_pmu) {
        struct ws_spelling spelling;
        ws_error_destroy(ws_spelling_parse(reader->scratch, event->text, &spelling));
        if (spelling.pmu && ws_is_core_pmu(spelling.pmu))
            event->pmu = ws_copy(reader->tokenizer->arena, spelling.pmu);
        event->has_pmu = true;
    }
    return event->pmu;
}

void ws_capture_add_row(struct ws_capture_reader *reader, const struct ws_capture_row *row,
                        struct ws_token *event, bool certain)
{
    reader->pmu = ws_token_is(event, WS_WORD) ? core_pmu_of(reader, event) : NULL;
    struct ws_capture *capture = ws_capture_at(reader, row->key, certain);
    if (!capture || !WS_RESERVE(reader->arena, capture->rows, capture->rows.count + 1))
        return;
    struct ws_capture_row *added = &capture->rows.at[capture->rows.count++];
    *added = *row;
    added->counter.name = ws_capture_keep(reader, ws_name_of(reader, event));
    added->counter.unit = ws_capture_keep(reader, row->counter.unit);
    added->key.scope = ws_scope_in_cgroup(reader, row->key.scope);
    added->certain = certain;
    added->line = reader->line;
    added->gap = (uint8_t)reader->gap;
    reader->gap = WS_GAP_NONE;
    reader->figures_since_row = reader->figures_since_heading = capture->reported.count;
    reader->row_is_open = true;
    reader->values++;
    capture->certain |= certain;
    capture->has_unit_fields |= row->has_unit_field;
}

/* Turns a position among one capture's figures into one in the capture that adopted them. */
static size_t moved_position(size_t position, const struct ws_capture *from,
                             const struct ws_capture *to)
{
    const size_t behind = from->reported.count - position;
    return behind < to->reported.count ? to->reported.count - behind : 0;
}

void ws_capture_adopt(struct ws_capture_reader *reader, const struct ws_capture_reader *ahead,
                      int lines_before)
{
    const struct ws_capture *from = ahead->captures.at;
    const struct ws_capture_row *rows = from->rows.at;
    const struct ws_reported_row *figures = from->reported.at;
    struct ws_capture *capture = NULL;
    for (size_t row = 0, figure = 0; row < from->rows.count || figure < from->reported.count;) {
        const double time = fmin(row < from->rows.count ? rows[row].key.time : NAN,
                                 figure < from->reported.count ? figures[figure].key.time : NAN);
        capture = ws_capture_at(reader, (struct ws_row_key){.time = time}, true);
        if (!capture ||
            !WS_RESERVE(reader->arena, capture->rows, capture->rows.count + from->rows.count - row))
            return;
        for (; figure < from->reported.count && figures[figure].key.time == time; figure++) {
            struct ws_reported_row *added =
                WS_APPEND(reader->arena, capture->reported, figures[figure]);
            if (added)
                added->rows_above += capture->rows.count - row;
        }
        for (; row < from->rows.count && rows[row].key.time == time; row++) {
            capture->rows.at[capture->rows.count] = rows[row];
            capture->rows.at[capture->rows.count++].line += lines_before;
            capture->has_unit_fields |= rows[row].has_unit_field;
        }
        capture->certain |= from->certain;
    }
    if (!capture)
        return;
    reader->figures_since_row = moved_position(ahead->figures_since_row, from, capture);
    reader->figures_since_heading = moved_position(ahead->figures_since_heading, from, capture);
    reader->values += ahead->values;
    reader->row_is_open = ahead->row_is_open;
    reader->pmu = ahead->pmu;
    reader->cgroup = ahead->cgroup;
    reader->gap = ahead->gap;
}

const char *ws_scope_in_cgroup(const struct ws_capture_reader *reader, const char *scope)
{
    if (!reader->cgroup || !scope)
        return scope ? ws_capture_keep(reader, scope) : reader->cgroup;
    struct ws_token *const both[] = {
        &(struct ws_token){.text = scope, .length = (uint32_t)strlen(scope)},
        &(struct ws_token){.text = reader->cgroup, .length = (uint32_t)strlen(reader->cgroup)}};
    return ws_capture_keep(reader,
                           ws_join_tokens(reader->tokenizer, both, WS_LENGTH(both), " ")->text);
}

bool ws_capture_knows_event(const struct ws_capture_reader *reader, const char *name)
{
    WS_SCOPED_ARENA(scratch);
    bool known = false;
    if (reader->is_speculative)
        reader->tokenizer->lacked_catalog = true;
    for (size_t i = 0; !known && !reader->is_speculative && i < reader->catalog->files.count; i++) {
        const struct ws_core *core = NULL;
        struct ws_error *error =
            ws_catalog_core(reader->catalog, reader->catalog->files.at[i]->name, &core);
        known = !error && ws_event_from_text(&scratch, core, name);
        ws_error_destroy(error);
    }
    return known;
}

static struct ws_error *damaged_count_error(const char *name)
{
    return ws_error_input("the count of %s is missing or damaged; mend the line or remove it",
                          name);
}

bool ws_is_known_event(const struct ws_capture_reader *reader, struct ws_token *name)
{
    if (!ws_token_is(name, WS_WORD) || reader->is_speculative)
        return ws_capture_knows_event(reader, name->text);
    if (!name->was_looked_up)
        name->is_known_event = ws_capture_knows_event(reader, name->text);
    name->was_looked_up = true;
    return name->is_known_event;
}

struct ws_error *ws_check_uncounted_event(const struct ws_capture_reader *reader,
                                          struct ws_token *word)
{
    const bool known = ws_token_is(word, WS_EVENT) && ws_is_known_event(reader, word);
    return known ? damaged_count_error(word->text) : NULL;
}

struct ws_error *ws_capture_check_unit(const struct ws_capture_reader *reader,
                                       const struct ws_token *scope, const struct ws_token *unit,
                                       struct ws_token *event)
{
    return unit->length && !ws_token_is(unit, WS_UNIT) && ws_token_is(scope, WS_SCOPE_OF_CPUS) &&
                   ws_is_known_event(reader, event)
               ? damaged_count_error(event->text)
               : NULL;
}
