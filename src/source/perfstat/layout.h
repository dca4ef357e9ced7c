/* Tells from a capture's lines whether they are text, JSON or CSV, and with which separator. */
#pragma once

#include "source/perfstat/paste.h"

enum {
    WS_MAX_LAYOUTS = 16,
    /* A further layout is looked for in this many lines at each end of the unparsed rest. */
    WS_LINES_SEARCHED = 1000,
};

struct ws_layout {
    ws_line_reader *read;
    const char *separator;
    size_t votes;
    /* Further lines could not have changed the choice. */
    bool is_decisive;
};
typedef WS_VEC(struct ws_layout) ws_layouts;

/* Picks the layout that parses the lines best, leaving out those already `used`. */
struct ws_layout ws_choose_layout(const struct ws_capture_reader *prototype,
                                  const ws_pasted_lines *lines, const ws_layouts *used);
