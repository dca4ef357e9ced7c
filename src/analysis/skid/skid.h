/* Attributes imprecise samples to the instructions that caused them; see docs/report.md. */
#pragma once

#include "analysis/skid/ip_counts.h"
#include "model/miss_events.h"

/* An instruction that may have caused samples, with those that were attributed to it. */
struct ws_skid_candidate {
    uint32_t module;
    uint64_t address;
    double samples;
    double percent;
    /* The probability that a sample attributed to it was really caused by it. */
    double confidence;
};
typedef WS_VEC(struct ws_skid_candidate) ws_skid_candidates;

/* Each sample goes to a candidate of that kind or to `unattributed`, both in the code's arena. */
void ws_correct_skid(struct ws_code *code, enum ws_candidate_kind kind,
                     const ws_ip_counts *ip_counts, ws_skid_candidates *candidates,
                     ws_unattributed_list *unattributed);
