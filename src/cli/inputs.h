/* Reading and analysing the files that `report`, `annotate` and `compare` are given. */
#pragma once

#include "analysis/analyse.h"
#include "cli/command.h"
#include "source/read.h"

/* Filters and where to find symbols. The command's settings begin with a ws_aggregate_options. */
extern const struct ws_option ws_sample_options[];

/*
 * Notes a file as one that the output must not replace. The path becomes that of the header inside
 * a directory that perf wrote, and NULL becomes perf.data.
 */
struct ws_error *ws_name_input(struct ws_invocation *invocation, const char **path);
struct ws_error *ws_open_named_input(const char *path, struct ws_input *input);
/* Does both, for a command's only file. */
struct ws_error *ws_open_input(struct ws_invocation *invocation, const char *path,
                               struct ws_input *input);

/* `name` is from --cpu, or NULL. */
struct ws_error *ws_choose_model(struct ws_invocation *invocation, const char *name,
                                 struct ws_cpu_choice *cpu);
/* A query with the options that the commands share. */
struct ws_query ws_query_of(const struct ws_invocation *invocation,
                            const struct ws_profile_query *tables);
/* Adds what only this part of a report needs from the analysis. */
void ws_query_part(enum ws_report_part part, struct ws_profile_query *tables);
/* Has a recording read with as much detail as the query needs. */
void ws_read_options_for(const struct ws_query *query, struct ws_read_options *options);
/* Fails, saying what is missing, if the dataset cannot answer the query. */
struct ws_error *ws_check_dataset(struct ws_query query, const struct ws_dataset *dataset);
/* The dataset must have passed that check. */
struct ws_error *ws_analyse_dataset(struct ws_invocation *invocation, struct ws_query query,
                                    const struct ws_dataset *dataset, ws_results *results);
