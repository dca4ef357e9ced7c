/* The JSON of the tables that name instructions: branches, loads and blame. */
#include "base/text.h"
#include "source/saved/fields.h"

#include <limits.h>

static void describe_function(struct ws_codec *codec, struct ws_code_site *site)
{
    ws_codec_string(codec, "module", &site->module, WS_REQUIRED);
    ws_codec_string(codec, "function", &site->function, WS_NULLABLE);
}

void ws_describe_site(struct ws_codec *codec, struct ws_code_site *site)
{
    ws_codec_hex(codec, "address", &site->address, WS_ALWAYS);
    describe_function(codec, site);
    ws_codec_string(codec, "file", &site->file, WS_OMIT);
    ws_codec_int(codec, "line", &site->line, 0, WS_OMIT);
    ws_codec_string(codec, "instruction", &site->instruction, WS_OMIT);
}

static void describe_unattributed(struct ws_codec *codec, const char *key,
                                  ws_unattributed_list *list)
{
    WS_CODEC_EACH (entry, codec, key, *list, WS_OMIT | WS_UNBOUNDED) {
        if (ws_codec_has(codec, "reason", entry->reason))
            describe_function(codec, &entry->site);
        else
            ws_describe_site(codec, &entry->site);
        ws_codec_number(codec, "samples", &entry->samples, 0, WS_ROUNDED);
        ws_codec_number(codec, "percent", &entry->percent, 0, WS_ROUNDED);
        WS_CODEC_ENUM(codec, "reason", entry->reason, ws_unattributed_reason_names,
                      WS_OMIT | WS_OPEN_ENDED);
    }
}

/* Format 1 has no key for a table's attribution, but these two values of its `source`. */
static void describe_source(struct ws_codec *codec, const char **source,
                            enum ws_attribution *attribution, unsigned flags)
{
    ws_codec_string(codec, "source", source, flags);
    if (ws_codec_reads(codec) && ws_streq(*source, WS_FROM_SIMULATOR))
        *attribution = WS_SIMULATED;
    else if (ws_codec_reads(codec) && ws_streq(*source, WS_FROM_SKID))
        *attribution = WS_INFERRED;
}

void ws_describe_branches(struct ws_codec *codec, struct ws_branch_report **report)
{
    if (ws_codec_reads(codec) && ws_codec_has(codec, "branch_summary", false))
        *report = WS_NEW(codec->arena, struct ws_branch_report, 1);
    struct ws_branch_report *table = *report;
    if (!table)
        return;
    WS_CODEC_EACH (branch, codec, "branches", table->rows, WS_UNBOUNDED) {
        ws_describe_site(codec, &branch->site);
        WS_CODEC_ENUM(codec, "kind", branch->kind, ws_branch_kind_names, WS_ALWAYS);
        WS_CODEC_ENUM(codec, "attribution", branch->attribution, ws_attribution_names, WS_ALWAYS);
        ws_codec_fields(codec, ws_branch_fields, branch);
    }
    ws_codec_open(codec, "branch_summary");
    describe_source(codec, &table->source, &table->attribution, WS_REQUIRED);
    ws_codec_number(codec, "misses", &table->misses, NAN, WS_NULLABLE);
    ws_codec_size(codec, "rows_left_out", &table->hidden, WS_OMIT);
    describe_unattributed(codec, "unplaced", &table->unplaced);
    describe_unattributed(codec, "landed", &table->landed);
    ws_codec_strings(codec, "notes", &table->notes, WS_OMIT);
    ws_codec_close(codec);
}

static void describe_details(struct ws_codec *codec, struct ws_access_details *details)
{
    bool has_levels = false;
    for (int level = 0; level < WS_MEMORY_LEVELS; level++)
        has_levels |= details->levels[level] > 0;
    if (ws_codec_open_if(codec, "levels", has_levels)) {
        for (int level = 0; level < WS_MEMORY_LEVELS; level++)
            ws_codec_number(codec, ws_memory_level_names[level], &details->levels[level], 0,
                            WS_OMIT | WS_ROUNDED);
        ws_codec_close(codec);
    }
    const unsigned optional = WS_OMIT | WS_ROUNDED;
    ws_codec_number(codec, "l1_miss_percent", &details->l1_miss_percent, NAN, optional);
    ws_codec_number(codec, "tlb_miss_percent", &details->tlb_miss_percent, NAN, optional);
    struct ws_latencies *latency = &details->latency;
    if (ws_codec_open_if(codec, "latency", latency->samples > 0)) {
        ws_codec_number(codec, "samples", &latency->samples, 0, WS_ROUNDED);
        ws_codec_number(codec, "mean", &latency->mean, NAN, optional);
        ws_codec_number(codec, "median", &latency->median, NAN, optional);
        ws_codec_number(codec, "p90", &latency->p90, NAN, optional);
        ws_codec_number(codec, "p99", &latency->p99, NAN, optional);
        ws_codec_close(codec);
    }
    WS_CODEC_EACH (share, codec, "data", details->data, WS_OMIT) {
        ws_codec_string(codec, "variable", &share->variable, WS_OMIT);
        ws_codec_string(codec, "mapping", &share->mapping, WS_REQUIRED);
        ws_codec_number(codec, "percent", &share->percent, 0, WS_ROUNDED);
    }
}

/* Leaves the summary open. */
static void describe_load_table(struct ws_codec *codec, const char *rows, const char *summary,
                                struct ws_load_table *table)
{
    WS_CODEC_EACH (load, codec, rows, table->rows, WS_UNBOUNDED) {
        ws_describe_site(codec, &load->site);
        WS_CODEC_ENUM(codec, "kind", load->kind, ws_access_kind_names, WS_ALWAYS);
        WS_CODEC_ENUM(codec, "attribution", load->attribution, ws_attribution_names, WS_ALWAYS);
        ws_codec_fields(codec, ws_load_fields, load);
        describe_details(codec, &load->details);
    }
    ws_codec_open(codec, summary);
    WS_CODEC_ENUM(codec, "basis", table->basis, ws_load_basis_names, WS_ALWAYS);
    ws_codec_string(codec, "event", &table->event, WS_OMIT);
    describe_source(codec, &table->source, &table->attribution, WS_OMIT);
    ws_codec_number(codec, "samples", &table->samples, 0, WS_ALWAYS);
    ws_codec_size(codec, "rows_left_out", &table->hidden, WS_OMIT);
    if (table->hidden)
        ws_codec_number(codec, "percent_left_out", &table->hidden_percent, 0, WS_ROUNDED);
    describe_unattributed(codec, "unplaced", &table->unplaced);
    describe_unattributed(codec, "landed", &table->landed);
    ws_codec_require(codec, table->basis ? table->event && table->source : !table->rows.count,
                     "basis");
}

static void describe_threads(struct ws_codec *codec, ws_ints *threads)
{
    ws_doubles numbers = {0};
    WS_EACH (tid, *threads)
        WS_PUSH(codec->arena, numbers, *tid);
    ws_codec_numbers(codec, "threads", ws_codec_member(codec, "threads", WS_JSON_ARRAY), &numbers);
    for (size_t i = 0; ws_codec_reads(codec) && i < numbers.count; i++)
        WS_PUSH(codec->arena, *threads, (int)fmin(fmax(numbers.at[i], 0), INT_MAX));
}

static void describe_shared_line(struct ws_codec *codec, struct ws_shared_line *line)
{
    ws_codec_hex(codec, "address", &line->address, WS_REQUIRED);
    ws_codec_int(codec, "size", &line->size, 0, WS_ALWAYS);
    ws_codec_int(codec, "pid", &line->pid, -1, WS_NULLABLE);
    ws_codec_string(codec, "mapping", &line->mapping, WS_REQUIRED);
    ws_codec_string(codec, "variable", &line->variable, WS_OMIT);
    WS_CODEC_ENUM(codec, "sharing", line->sharing, ws_sharing_names, WS_ALWAYS);
    ws_codec_string(codec, "reason", &line->reason, WS_REQUIRED);
    ws_codec_number(codec, "percent", &line->percent, NAN, WS_NULLABLE | WS_ROUNDED);
    ws_codec_number(codec, "samples", &line->samples, 0, WS_ALWAYS);
    ws_codec_number(codec, "transfers", &line->transfers, NAN, WS_NULLABLE);
    ws_codec_size(codec, "uses_left_out", &line->hidden_uses, WS_OMIT);
    WS_CODEC_EACH (use, codec, "uses", line->uses, WS_UNBOUNDED) {
        ws_codec_int(codec, "offset", &use->offset, 0, WS_ALWAYS);
        ws_codec_int(codec, "width", &use->width, 0, WS_NULLABLE);
        ws_codec_string(codec, "variable", &use->variable, WS_OMIT);
        describe_threads(codec, &use->threads);
        if (ws_codec_has(codec, "module", use->site.module))
            ws_describe_site(codec, &use->site);
        ws_codec_number(codec, "reads", &use->reads, 0, WS_ALWAYS);
        ws_codec_number(codec, "writes", &use->writes, 0, WS_ALWAYS);
        ws_codec_number(codec, "transfers", &use->transfers, 0, WS_ALWAYS);
    }
}

void ws_describe_loads(struct ws_codec *codec, struct ws_load_report **report)
{
    if (ws_codec_reads(codec) && ws_codec_has(codec, "load_summary", false))
        *report = WS_NEW(codec->arena, struct ws_load_report, 1);
    struct ws_load_report *tables = *report;
    if (!tables)
        return;
    describe_load_table(codec, "loads", "load_summary", &tables->loads);
    ws_codec_size(codec, "lines_left_out", &tables->hidden_lines, WS_OMIT);
    ws_codec_strings(codec, "notes", &tables->notes, WS_OMIT);
    ws_codec_close(codec);
    if (ws_codec_has(codec, "stores", tables->stores.basis) ||
        ws_codec_has(codec, "store_summary", false)) {
        describe_load_table(codec, "stores", "store_summary", &tables->stores);
        ws_codec_close(codec);
    }
    WS_CODEC_EACH (line, codec, "shared_lines", tables->lines, WS_OMIT | WS_UNBOUNDED)
        describe_shared_line(codec, line);
}

void ws_describe_blame(struct ws_codec *codec, const struct ws_blame *blame)
{
    if (!blame)
        return;
    ws_codec_open(codec, "blame");
    ws_codec_put_number(codec, "seconds", blame->seconds, WS_NULLABLE | WS_ROUNDED);
    ws_codec_put_number(codec, "of_seconds", blame->of_seconds, WS_NULLABLE | WS_ROUNDED);
    if (blame->rows.count) {
        ws_codec_put_string(codec, "kind", ws_blame_kind_names[blame->kind], WS_ALWAYS);
        ws_codec_put_string(codec, "measure", blame->measure, WS_ALWAYS);
        ws_codec_put_number(codec, "samples", blame->samples, WS_ROUNDED);
    }
    struct ws_blame copy = *blame;
    WS_CODEC_EACH (row, codec, "rows", copy.rows, WS_ALWAYS) {
        if (row->function && !row->function->hot_insns.count) {
            describe_function(codec, &row->site);
        } else {
            ws_describe_site(codec, &row->site);
            ws_codec_put_string(codec, "attribution", ws_attribution_names[row->attribution],
                                WS_ALWAYS);
        }
        ws_codec_put_string(codec, "source", row->source, WS_OMIT);
        ws_codec_put_number(codec, "percent", round(100 * row->percent) / 100, WS_ALWAYS);
    }
    ws_codec_put_string(codec, "advice", blame->advice, WS_OMIT);
    ws_codec_close(codec);
}
