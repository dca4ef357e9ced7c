/* Finds the line of the user's own code that a call stack is put on. */
#pragma once

#include "analysis/hotspots/labels.h"
#include "model/lines.h"

struct ws_user_code {
    /* With inlined frames and lines; and without, since a library's DWARF is slow to read. */
    struct ws_labels detailed;
    struct ws_labels plain;
    /* The patterns of --mine, and whether any frame has matched one. */
    ws_strings mine;
    bool found_mine;
    struct ws_arena scratch;
    WS_TABLE(struct ws_owned_module) modules;
    /* By location: as a caller or an exact address; and as the instruction before a sample. */
    WS_VEC(struct ws_owned_location) locations;
    WS_VEC(struct ws_owned_location) sampled;
};

/* The lines' strings last as long as the arena. */
struct ws_user_code ws_user_code_for(struct ws_arena *arena, struct ws_binaries *binaries,
                                     ws_strings mine);
void ws_user_code_deinit(struct ws_user_code *code);

/*
 * Moves an event's samples back to the instruction that they were taken after, which may be on
 * another line. Call it before ws_sampled_line_of().
 */
void ws_user_code_undo_skid(struct ws_user_code *code, uint32_t event);
struct ws_user_line ws_sampled_line_of(struct ws_user_code *code,
                                       const struct ws_hist_entry *entry);
/* For an exact address. `callers` is a number in the profile's lists of callers. */
struct ws_user_line ws_user_line_of(struct ws_user_code *code, uint32_t location, uint32_t callers);
/*
 * The same for code that may have no location. Where a frame at the site is of `function`, which
 * may be NULL, the frames inside that one are left out.
 */
struct ws_user_line ws_user_line_at(struct ws_user_code *code, struct ws_site site,
                                    const char *function, uint32_t callers);
/* The nearest owner among the frames at one location. */
enum ws_code_owner ws_location_owner(struct ws_user_code *code, uint32_t location);
