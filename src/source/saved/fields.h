/* The JSON of the parts of a result. Each function reads or writes, as its codec does. */
#pragma once

#include "model/result.h"
#include "source/saved/codec.h"

/*
 * The `groups` of the open object, once the counts have their scopes and slices. A group that is
 * read belongs to core type 0, unless it is shared. A repeat that Ctrl-C cut short leaves a reading
 * that belongs to no slice, which `may_have_cut_run` allows.
 */
void ws_describe_groups(struct ws_codec *codec, struct ws_counts *counts, bool may_have_cut_run);
/* Reads them as the whole run, with no intervals or scopes, if those have lost their readings. */
bool ws_read_without_readings(struct ws_codec *codec, struct ws_counts *counts);
/* Reads them as the single reading of a mean run, for a rank that is only to be added to others. */
void ws_read_group_sums(struct ws_codec *codec, int runs, struct ws_counts *counts);
void ws_write_group_sums(struct ws_codec *codec, struct ws_counts *counts);
/* Into the open object: a checked loop's times, without its place. */
void ws_describe_loop_pace(struct ws_codec *codec, struct ws_checked_loop *loop);

/* Each of these describes a member of the open result. `summary` is that of its core type. */
void ws_describe_exit(struct ws_codec *codec, struct ws_exit *ending);
void ws_describe_simulation(struct ws_codec *codec, struct ws_run_info *run);
void ws_describe_wall_time(struct ws_codec *codec, struct ws_run_info *run);
void ws_describe_runahead(struct ws_codec *codec, struct ws_run_info *run);
void ws_describe_pmu_windows(struct ws_codec *codec, struct ws_run_info *run);
void ws_describe_ranks(struct ws_codec *codec, struct ws_run_info *run,
                       struct ws_rank_summary *summary);
/* `type` is NULL for a result of no core type. */
void ws_describe_machine(struct ws_codec *codec, struct ws_run_info *run,
                         struct ws_core_type *type);
/* Into the open `measurement`. */
void ws_describe_run(struct ws_codec *codec, struct ws_run_info *run);

/* Into the open object: the verdict, the nodes and the metrics. */
void ws_describe_topdown(struct ws_codec *codec, struct ws_topdown *topdown);
/* What only the whole run has: the verdict in words, and the answer on memory. */
void ws_describe_plain_answer(struct ws_codec *codec, struct ws_plain_answer *answer);
void ws_describe_advice(struct ws_codec *codec, struct ws_topdown *topdown);
/* Only written, since the groups give them again. */
void ws_describe_totals(struct ws_codec *codec, const struct ws_topdown *topdown);
/* When reading, whether the open object has a tree, a metric or a reason for no verdict. */
bool ws_codec_has_topdown(const struct ws_codec *codec);

void ws_describe_site(struct ws_codec *codec, struct ws_code_site *site);
/* Each of these may be NULL, and stays so if the document lacks it. */
void ws_describe_branches(struct ws_codec *codec, struct ws_branch_report **report);
void ws_describe_loads(struct ws_codec *codec, struct ws_load_report **report);
/* Into the open result: its lines and its findings. */
void ws_describe_lines(struct ws_codec *codec, struct ws_result *result);
void ws_describe_user_line(struct ws_codec *codec, struct ws_user_line *where);
/* Into the open result, and into an open element of a list of loops. */
void ws_describe_hot_loops(struct ws_codec *codec, struct ws_result *result);
void ws_describe_hot_loop(struct ws_codec *codec, struct ws_hot_loop *loop);
/* Only written, since the other tables give it again. */
void ws_describe_blame(struct ws_codec *codec, const struct ws_blame *blame);

/* The members of the open object that say what a profile, and each of its events, held. */
void ws_describe_sample_totals(struct ws_codec *codec, struct ws_sample_totals *totals);
void ws_describe_sampled_event(struct ws_codec *codec, struct ws_sampled_event *event);
/* Into the open result. They may be NULL, and stay so if the document lacks them. */
void ws_describe_hotspots(struct ws_codec *codec, struct ws_hotspots **hotspots);

/* Into the open result. It may be NULL, and stays so if the document lacks it. */
void ws_describe_profile(struct ws_codec *codec, const struct ws_profile **profile);
