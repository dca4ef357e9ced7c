/* The sections of a result's report, and what they share. */
#pragma once

#include "model/loop_words.h"
#include "model/result.h"
#include "report/report.h"

/* summary.c. The input's own warnings are given once, after its last result. */
void ws_report_headline(struct ws_report *report, const struct ws_result *result);
void ws_report_notes(struct ws_report *report, const struct ws_result *result, bool last_of_input);
/* The warnings that close a result, each once, without those that its headline gives. */
ws_strings ws_result_notes(struct ws_arena *arena, const struct ws_result *result,
                           bool last_of_input);
/* NULL unless the CPU has several core types. */
const char *ws_hybrid_pmu(const struct ws_result *result);
/* What follows the input's name, such as " on Alder Lake (cpu_atom)". */
const char *ws_measured_on(struct ws_arena *arena, const struct ws_result *result);
/* Where the elapsed time went; NULL if that is not known. */
const char *ws_wall_time_sentence(struct ws_arena *arena, const struct ws_result *result);
/* What was measured and on what; how; and then its times and its IPC. */
ws_strings ws_headline_facts(struct ws_arena *arena, const struct ws_result *result);

/* tree.c. Only the nodes of one of the result's trees; and its whole tree with the verdict. */
void ws_report_tree(struct ws_report *report, const struct ws_result *result,
                    const struct ws_topdown *topdown);
void ws_report_verdict(struct ws_report *report, const struct ws_result *result);
/* Sentences on the nodes that could be the verdict too; NULL if there are none. */
const char *ws_rivals_text(struct ws_arena *arena, const struct ws_topdown *topdown);
/* The advice on the whole run, or NULL where that on its places is more to the point. */
const char *ws_overall_advice(const struct ws_result *result);
void ws_report_advice(struct ws_report *report, const struct ws_result *result);

/* estimates.c. The last two take a NULL answer. */
void ws_report_plain_answer(struct ws_report *report, const struct ws_plain_answer *answer);
void ws_report_next_command(struct ws_report *report, const struct ws_plain_answer *answer);
bool ws_is_rated(const struct ws_plain_answer *answer, const char *metric);

/* metrics.c. Those that were asked for, and with `all` the rest. */
void ws_report_metrics(struct ws_report *report, const struct ws_result *result, bool all);
bool ws_has_asked_metrics(const struct ws_topdown *topdown);

/* counts.c. A `name` goes in front of each row, in a column of that width. */
void ws_report_counts(struct ws_report *report, const struct ws_result *result);
struct ws_report_table *ws_counts_table(struct ws_report *report, int name_width);
/* Events that cannot be counted at all are left out, since ws_report_counts() lists them once. */
void ws_add_counts(struct ws_report *report, struct ws_report_table *table, const char *name,
                   const struct ws_topdown *topdown, bool with_shared);

/* breakdowns.c */
void ws_report_breakdowns(struct ws_report *report, const struct ws_result *result);
void ws_report_interval_rows(struct ws_report *report, const ws_results *results);

/* functions.c. The hot functions that have trees or metrics; true if any has a tree. */
bool ws_report_functions(struct ws_report *report, const struct ws_hotspots *hotspots,
                         size_t max_rows);

/* hotspots.c. Simulated costs count instructions, where others count samples. */
bool ws_has_simulated_costs(const struct ws_hotspots *hotspots);
void ws_report_hotspots(struct ws_report *report, const struct ws_hotspots *hotspots);

/*
 * Indents a row of a tree of calls only where it has siblings, so that long chains fit. `levels`
 * has room for one number a row, and lasts from row to row.
 */
void ws_indent_call(const ws_hist_rows *tree, const struct ws_hist_row *call, int *levels,
                    struct ws_report_row *row, size_t name_column);
void ws_report_callers(struct ws_report *report, const struct ws_hotspots *hotspots);

/* branches.c and loads.c. Unless the options ask for a table, it has only its first rows. */
void ws_report_branch_table(struct ws_report *report, const struct ws_branch_report *branches);
void ws_report_load_tables(struct ws_report *report, const struct ws_load_report *loads);
/* Such as "False sharing in counters: the 64 bytes at 0x4040". */
const char *ws_shared_line_title(struct ws_arena *arena, const struct ws_shared_line *line);
ws_strings ws_line_use_facts(struct ws_arena *arena, const struct ws_line_use *use);

/* places.c. The title names the function, the line and the library function that it calls. */
const char *ws_place_title(struct ws_arena *arena, const struct ws_place *place);
/* What its first finding would gain, as a sentence; NULL if that is not priced. */
const char *ws_place_gain(struct ws_arena *arena, const struct ws_place *place);
void ws_report_programs(struct ws_report *report, const struct ws_result *result);
void ws_report_places(struct ws_report *report, const struct ws_result *result);
void ws_report_lines(struct ws_report *report, const struct ws_result *result);

/* loops.c. The reason says why a result has no loops, and what would give them. */
void ws_report_loops(struct ws_report *report, const struct ws_result *result);
const char *ws_no_loops_reason(const struct ws_result *result);
/* A loop's own facts, and then one for each of its calls and branches, and perhaps accesses. */
ws_loop_facts ws_loop_report_facts(struct ws_arena *arena, const struct ws_hot_loop *loop,
                                   bool with_accesses);

/* blame.c. What the verdict costs; and the instructions or functions behind it. */
void ws_report_cost(struct ws_report *report, const struct ws_result *result);
void ws_report_blame(struct ws_report *report, const struct ws_result *result);
void ws_report_regions(struct ws_report *report, const struct ws_result *result);
void ws_report_ranks(struct ws_report *report, const struct ws_result *result);

/* long_form.c: the data of results, a value a row. Of an interval, only its counts. */
void ws_report_long_form(struct ws_report *report, const ws_results *results, bool interval);

/* columns.c: groups of columns that several tables have. */
typedef WS_VEC(const struct ws_field *) ws_field_list;

/* Adds a column for each titled field that some of the rows know, and returns those fields. */
ws_field_list ws_add_field_columns(struct ws_report *report, struct ws_report_table *table,
                                   const struct ws_field *fields, const void *rows, size_t count,
                                   size_t row_size);
#define WS_ADD_FIELD_COLUMNS(report, table, fields, rows) \
    ws_add_field_columns(report, table, fields, (rows).at, (rows).count, sizeof(*(rows).at))
struct ws_cell ws_field_cell(const struct ws_field *field, const void *source);
/* Names that are wider get a line of their own. */
struct ws_column ws_fixed_name_column(const char *title, int width);

/* The node's label, or else the name. */
const char *ws_node_label(const struct ws_topdown *topdown, const char *name);
/* A value without its interval. `metric` may be NULL. */
struct ws_cell ws_metric_cell(const struct ws_metric_value *metric);
/* Keeps the reasons why it is approximate, for the notes at the end of the result. */
void ws_keep_caveats(struct ws_report *report, const struct ws_metric_value *metric);

typedef WS_VEC(const struct ws_metric_value *) ws_metric_list;

/* The metrics and level 1 nodes of a table that has a tree in each row. */
struct ws_topdown_columns {
    /* Nodes are whole percentages with their margins. */
    bool with_margins;
    ws_metric_list metrics;
    ws_metric_list nodes;
};

/* Includes the tree's level 1 nodes. With margins, only those that it has values for. */
void ws_include_nodes(struct ws_report *report, struct ws_topdown_columns *columns,
                      const struct ws_topdown *topdown);
void ws_include_metric(struct ws_report *report, struct ws_topdown_columns *columns,
                       const struct ws_metric_value *metric);
/* The nodes, the metrics, and the verdict if there are nodes. */
void ws_add_topdown_columns(struct ws_report *report, struct ws_report_table *table,
                            const struct ws_topdown_columns *columns);
void ws_add_topdown_cells(struct ws_report *report, struct ws_report_row *row,
                          const struct ws_topdown_columns *columns,
                          const struct ws_topdown *topdown);

/* "lookup  table.c:88"; without source, the function and its module. */
const char *ws_site_text(struct ws_arena *arena, const struct ws_code_site *site);
/* "1602: jne 0x15e8", or the address alone. */
const char *ws_site_instruction(struct ws_arena *arena, const struct ws_code_site *site);
/* Ends a table with the instruction, under this title, and where it is. */
void ws_add_site_columns(struct ws_report *report, struct ws_report_table *table,
                         const char *title);
/* Adds a row of the source's fields and its instruction. */
struct ws_report_row *ws_add_site_row(struct ws_report *report, struct ws_report_table *table,
                                      const ws_field_list *fields, const void *source,
                                      const struct ws_code_site *site);
/* A section of samples that are shown where they fell. */
void ws_report_unattributed(struct ws_report *report, const char *heading,
                            const ws_unattributed_list *list, size_t max_rows);
