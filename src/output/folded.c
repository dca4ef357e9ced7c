/* Writes a line for each call stack, as flame graph tools read them. */
#include "base/order.h"
#include "base/statistics.h"
#include "base/text.h"
#include "model/hotspots.h"
#include "output/formats.h"

#include <endian.h>
#include <inttypes.h>
#include <math.h>

/* A semicolon would split the frame. */
static const char *frame_text(struct ws_arena *arena, const char *name)
{
    char *text = ws_copy_writable(arena, ws_printable(arena, name));
    for (char *at = text ? strchr(text, ';') : NULL; at; at = strchr(at, ';'))
        *at = ':';
    return text ? text : "";
}

struct line {
    /* For sorting: eight bytes of the text, the first in the highest bits. */
    uint64_t key;
    const char *text;
    struct ws_cost cost;
};

static int by_text(const void *left, const void *right)
{
    return strcmp(((const struct line *)left)->text, ((const struct line *)right)->text);
}

static void load_keys(struct line *lines, size_t count, size_t depth)
{
    enum {
        PREFETCH_DISTANCE = 16
    };
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            __builtin_prefetch(lines[i + PREFETCH_DISTANCE].text + depth);
        uint64_t bytes = 0;
        memcpy(&bytes, lines[i].text + depth, strnlen(lines[i].text + depth, sizeof(bytes)));
        lines[i].key = be64toh(bytes);
    }
}

static void swap_lines(struct line *one, struct line *other)
{
    const struct line kept = *one;
    *one = *other;
    *other = kept;
}

/*
 * A multikey quicksort of lines whose first `depth` bytes agree, and whose keys follow those. The
 * texts begin alike and lie all over memory, so strcmp() is slow. `splits` bounds the recursion.
 */
static void sort_lines(struct line *lines, size_t count, size_t depth, int splits)
{
    enum {
        FEW_LINES = 8
    };
    while (count > FEW_LINES && splits) {
        const uint64_t pivot = lines[count / 2].key;
        size_t less = 0;
        size_t greater = count;
        for (size_t i = 0; i < greater;) {
            if (lines[i].key < pivot)
                swap_lines(&lines[less++], &lines[i++]);
            else if (lines[i].key > pivot)
                swap_lines(&lines[--greater], &lines[i]);
            else
                i++;
        }
        sort_lines(lines, less, depth, splits - 1);
        sort_lines(lines + greater, count - greater, depth, splits - 1);
        const bool texts_have_ended = !(pivot & UINT8_MAX);
        if (texts_have_ended)
            return;
        lines += less;
        count = greater - less;
        depth += sizeof(pivot);
        load_keys(lines, count, depth);
    }
    qsort(lines, count, sizeof(*lines), by_text);
}

static const char *stack_text(struct ws_arena *arena, const char *root, const char *const *names,
                              struct ws_numbers frames)
{
    size_t size = strlen(root) + 1;
    for (size_t i = 0; i < frames.count; i++)
        size += strlen(names[frames.at[i]]) + 1;
    char *text = WS_NEW(arena, char, size);
    char *end = text ? stpcpy(text, root) : NULL;
    for (size_t i = 0; end && i < frames.count; i++)
        end = stpcpy(stpcpy(end, end > text ? ";" : ""), names[frames.at[i]]);
    return text ? text : "";
}

/*
 * Where periods vary, a count of samples would misweigh the stacks. Each then gets its share of
 * the events, in average samples, rounded so that the total stays the number of samples.
 */
static void print_lines(FILE *stream, const struct ws_sampled_event *event,
                        const struct line *lines, size_t count)
{
    struct ws_cost so_far = {0};
    uint64_t printed = 0;
    for (size_t i = 0; i < count; i++) {
        ws_cost_add(&so_far, lines[i].cost);
        if (i + 1 < count && strcmp(lines[i].text, lines[i + 1].text) == 0)
            continue;
        const double share = fmin(ws_share_of(event, so_far).percent / 100, 1);
        const uint64_t due = ws_to_count(round(share * (double)event->cost.samples));
        if (due <= printed)
            continue;
        fprintf(stream, "%s %" PRIu64 "\n", lines[i].text, due - printed);
        printed = due;
    }
}

/* The core types' events do not add up, so each has its own root. */
static const char *root_text(struct ws_arena *arena, const char *command, const char *pmu)
{
    return frame_text(arena, pmu ? ws_format(arena, "%s (%s)", command, pmu) : command);
}

static struct ws_error *fold(FILE *stream, const struct ws_raw_profile *profile)
{
    const struct ws_hotspots *hotspots = profile->hotspots;
    WS_SCOPED_ARENA(scratch);
    ws_strings names = {0};
    WS_VEC(struct line) lines = {0};
    WS_RESERVE(&scratch, lines, hotspots->stacks.count);
    WS_EACH (name, hotspots->frame_names)
        WS_PUSH(&scratch, names, frame_text(&scratch, *name));
    if (scratch.failed || !names.at)
        return ws_arena_error(&scratch);
    const char *root = NULL;
    WS_EACH (stack, hotspots->stacks) {
        if (!root || stack->command != stack[-1].command)
            root = root_text(&scratch, stack->command ? stack->command : "", profile->pmu);
        WS_PUSH(&scratch, lines,
                (struct line){.text = stack_text(&scratch, root, names.at, stack->frames),
                              .cost = stack->cost});
    }
    if (!lines.count)
        return ws_arena_error(&scratch);
    const int max_splits = 64;
    load_keys(lines.at, lines.count, 0);
    sort_lines(lines.at, lines.count, 0, max_splits);
    print_lines(stream, ws_column_event(hotspots, 0), lines.at, lines.count);
    return ws_arena_error(&scratch);
}

struct ws_error *ws_write_folded(struct ws_sink *sink, const struct ws_report *report)
{
    WS_EACH (profile, report->profiles)
        WS_TRY(fold(sink->stream, profile));
    return NULL;
}
