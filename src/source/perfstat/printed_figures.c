/* Keeps the figures that perf printed beside the counts or in their place. */
#include "base/text.h"
#include "catalog/spelling.h"
#include "source/perfstat/capture.h"
#include "source/perfstat/numbers.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum {
    /* A list of figures that comes again shows that within its first so many. */
    MAX_FIGURES_SEARCHED = 64,
    MAX_CORE_TYPES = 4,
};

/* What an older perf prints for the ratios that a recent one names. */
static const char *const described_ratios[][2] = {
    {"of all branches", "branch_miss_rate"}, {"of all L1-dcache", "l1d_miss_rate"},
    {"of all L1-icache", "l1i_miss_rate"},   {"of all LL-cache", "llc_miss_rate"},
    {"of all dTLB cache", "dtlb_miss_rate"}, {"of all iTLB cache", "itlb_miss_rate"},
};

/* A remark begins at an arrow or other sign, or after a name with underscores. */
static size_t length_without_remark(const char *label)
{
    size_t length = 0;
    for (bool named = false; label[length]; length++) {
        const unsigned char byte = (unsigned char)label[length];
        const bool joins =
            strchr("-/.", byte) && length && isalnum((unsigned char)label[length - 1]);
        if (isblank(byte) ? named : !isalnum(byte) && !strchr("%_:", byte) && !joins)
            break;
        named |= byte == '_';
    }
    return length;
}

static const struct ws_definition *definition_of(struct ws_capture_reader *reader,
                                                 const char *label)
{
    if (!*label || isdigit((unsigned char)*label) || strchr(label, '/'))
        return NULL;
    ws_strings words = ws_strings_split(reader->scratch, label, " \t");
    ws_strings kept = {0};
    WS_EACH (word, words) {
        bool is_unit = **word == '%' || ws_strcaseeq(*word, "percent") ||
                       ws_strcaseeq(*word, "of") || ws_strcaseeq(*word, "slots");
        if (!is_unit || kept.count)
            WS_PUSH(reader->scratch, kept,
                    ws_copy_span(reader->scratch, *word, strcspn(*word, ":")));
    }
    return ws_core_definition(reader->vocabulary,
                              ws_strings_join(reader->scratch, &kept, "_", "_"));
}

static const char *node_of(struct ws_capture_reader *reader, const char *label)
{
    const struct ws_definition *node = definition_of(reader, label);
    return node && node->kind == WS_NODE ? node->name : NULL;
}

static const char *without_remark(struct ws_capture_reader *reader, const char *label)
{
    return ws_copy_span(reader->scratch, label, length_without_remark(label));
}

static void look_up_label(struct ws_capture_reader *reader, struct ws_token *label)
{
    const char *plain = without_remark(reader, label->text);
    label->node = node_of(reader, label->text);
    label->figure = node_of(reader, plain);
    label->has_percent_sign = strchr(plain, '%') || strcasestr(plain, "percent");
    label->has_labels = true;
}

const char *ws_capture_node(struct ws_capture_reader *reader, struct ws_token *label)
{
    if (!ws_token_is(label, WS_WORD))
        return NULL;
    if (!label->has_labels)
        look_up_label(reader, label);
    return label->node;
}

static const char *name_of_described(const char *label)
{
    for (size_t i = 0; i < WS_LENGTH(described_ratios); i++) {
        if (strcasestr(label, described_ratios[i][0]))
            return described_ratios[i][1];
    }
    return NULL;
}

/* The name that the catalog has for a ratio of misses, or NULL. */
static const char *find_ratio(struct ws_capture_reader *reader, const char *label)
{
    const char *name = strcasestr(label, "_miss_rate") ? label : name_of_described(label);
    const struct ws_definition *ratio = name ? definition_of(reader, name) : NULL;
    return ratio ? ratio->name : NULL;
}

/* Ratios of intervals or scopes could not be added up without their counts, so they are not kept.
 */
static bool keeps_ratios(const struct ws_capture_reader *reader, struct ws_row_key key)
{
    return isnan(key.time) && !key.scope && !reader->cgroup;
}

bool ws_capture_names_figure(struct ws_capture_reader *reader, struct ws_row_key key,
                             struct ws_token *label)
{
    return ws_capture_node(reader, label) ||
           (keeps_ratios(reader, key) && find_ratio(reader, label->text));
}

static bool has_figures_of(const struct ws_capture_reader *reader, const struct ws_capture *capture,
                           const char *pmu)
{
    for (size_t i = reader->figures_since_row; i < capture->reported.count; i++) {
        if (ws_strcaseeq(capture->reported.at[i].pmu, pmu))
            return true;
    }
    return false;
}

/* The core type of a hybrid CPU that has no figures yet, or NULL. */
static const char *next_core_type(struct ws_capture_reader *reader,
                                  const struct ws_capture *capture)
{
    static const char *const intel[] = {"cpu_core", "cpu_atom", "cpu_lowpower"};
    if (!ws_skip_prefix_nocase(reader->pmu, "cpu_"))
        return NULL;
    for (size_t i = 0; i < WS_LENGTH(intel); i++) {
        if (!has_figures_of(reader, capture, intel[i]))
            return intel[i];
    }
    return NULL;
}

/* The position of the same figure among those since the last row, or else their end. */
static size_t find_earlier(const struct ws_capture_reader *reader, const struct ws_capture *capture,
                           const struct ws_reported_row *figure)
{
    const size_t first = reader->figures_since_row;
    for (size_t i = first; i < capture->reported.count && i < first + MAX_FIGURES_SEARCHED; i++) {
        const struct ws_reported_row *earlier = &capture->reported.at[i];
        if (earlier->node == figure->node && ws_strcaseeq(earlier->pmu, reader->pmu) &&
            ws_streq(earlier->key.scope, figure->key.scope) &&
            !(earlier->key.time < figure->key.time))
            return i;
    }
    return capture->reported.count;
}

/*
 * A node that comes again with no row between is not the same figure. Under one heading of a
 * hybrid CPU it is the next core type's, whose heading some versions of perf leave out. Otherwise
 * it is another run's.
 */
static struct ws_capture *place_node(struct ws_capture_reader *reader, struct ws_capture *capture,
                                     const struct ws_reported_row *figure)
{
    const size_t earlier = find_earlier(reader, capture, figure);
    if (earlier == capture->reported.count)
        return capture;
    const bool one_heading = earlier >= reader->figures_since_heading;
    const char *pmu = one_heading ? next_core_type(reader, capture) : NULL;
    if (pmu)
        reader->pmu = pmu;
    if (pmu || !isnan(figure->key.time) ||
        (one_heading && capture->reported.at[earlier].value == figure->value && !reader->gap))
        return capture;
    reader->finished = true;
    return ws_capture_at(reader, figure->key, true);
}

static void add_figure(struct ws_capture_reader *reader, struct ws_reported_row figure)
{
    figure.key.scope = ws_scope_in_cgroup(reader, figure.key.scope);
    struct ws_capture *capture = figure.node ? ws_capture_at(reader, figure.key, false) : NULL;
    if (capture && !figure.is_ratio)
        capture = place_node(reader, capture, &figure);
    if (!capture)
        return;
    /* The search for an earlier figure begins anew with each interval. */
    if (capture->reported.count > reader->figures_since_row &&
        capture->reported.at[reader->figures_since_row].key.time < figure.key.time)
        reader->figures_since_row = capture->reported.count;
    figure.pmu = reader->pmu;
    figure.rows_above = capture->rows.count;
    reader->values++;
    capture->certain |= !figure.is_ratio;
    WS_PUSH(reader->arena, capture->reported, figure);
}

static void add_ratio(struct ws_capture_reader *reader, struct ws_row_key key, const char *label,
                      double value)
{
    const char *ratio = reader->row_is_open ? find_ratio(reader, label) : NULL;
    if (!ratio || !(value >= 0))
        return;
    /* An older perf prints 0 if it lacks the divisor, and may take it from another core type. */
    if (name_of_described(label) &&
        (value == 0 || (reader->pmu && !ws_strcaseeq(reader->pmu, "cpu"))))
        return;
    add_figure(reader, (struct ws_reported_row){
                           .key = key, .node = ratio, .value = value, .is_ratio = true});
}

void ws_capture_add_reported(struct ws_capture_reader *reader, struct ws_row_key key,
                             struct ws_token *label, double value)
{
    if (!ws_token_is(label, WS_WORD))
        return;
    if (!label->has_labels)
        look_up_label(reader, label);
    if (label->figure)
        add_figure(reader, (struct ws_reported_row){.key = key,
                                                    .node = label->figure,
                                                    .value = value,
                                                    .has_percent_sign = label->has_percent_sign});
    else if (keeps_ratios(reader, key))
        add_ratio(reader, key, without_remark(reader, label->text), value);
}

static void start_list(struct ws_capture_reader *reader)
{
    const ws_captures *all = &reader->captures;
    reader->figures_since_heading = all->count ? all->at[all->count - 1].reported.count : 0;
}

void ws_capture_start_metric_group(struct ws_capture_reader *reader, const char *heading)
{
    const char *bracket = strchr(heading, '(');
    const char *pmu =
        bracket ? ws_copy_span(reader->scratch, bracket + 1, strcspn(bracket + 1, ")")) : NULL;
    reader->pmu = pmu && ws_is_core_pmu(pmu)
                      ? ws_capture_keep(reader, ws_token_of(reader->tokenizer, pmu)->text)
                      : NULL;
    reader->row_is_open = false;
    start_list(reader);
}

/* Each core type has its own set of columns, so a node that comes again starts the next set. */
static size_t set_of_column(const ws_strings *columns, size_t column)
{
    size_t set = 0;
    for (size_t i = 1, start = 0; i <= column; i++) {
        for (size_t j = start; columns->at[i] && j < i; j++) {
            if (columns->at[i] == columns->at[j]) {
                set++;
                start = j = i;
            }
        }
    }
    return set;
}

struct ws_error *ws_capture_add_table_row(struct ws_capture_reader *reader, struct ws_row_key key,
                                          struct ws_token *const *fields, size_t count)
{
    static const char *const unnamed[MAX_CORE_TYPES] = {"core type 1", "core type 2", "core type 3",
                                                        "core type 4"};
    const ws_strings *columns = &reader->columns;
    const size_t last_set = count == columns->count ? set_of_column(columns, count - 1) : 0;
    if (count != columns->count || last_set >= MAX_CORE_TYPES)
        return ws_error_input("cannot tell which figure belongs to which column and core type; "
                              "capture with `perf stat -M TopdownL1`, without --metric-only");
    start_list(reader);
    for (size_t i = 0; i < count; i++) {
        struct ws_reported_row figure = {.key = key, .node = columns->at[i], .value = NAN};
        const char *text = fields[i]->text;
        const size_t length = strcspn(text, "%");
        figure.has_percent_sign = text[length] == '%';
        if (length && !ws_parse_decimal(ws_copy_span(reader->scratch, text, length), &figure.value))
            return ws_error_input("'%s' is not a number; mend the line or remove it", text);
        if (last_set && figure.node)
            reader->pmu = unnamed[set_of_column(columns, i)];
        add_figure(reader, figure);
    }
    struct ws_capture *capture = last_set ? ws_capture_current(reader) : NULL;
    if (capture)
        ws_strings_add(reader->arena, &capture->warnings,
                       "perf printed a set of columns for each core type, and did not say which "
                       "is which or how long the program ran on each.");
    return NULL;
}
