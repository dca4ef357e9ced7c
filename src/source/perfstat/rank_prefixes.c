/* Separates the interleaved output of several ranks by the prefixes that their launcher added. */
#include "base/order.h"
#include "base/text.h"
#include "source/perfstat/paste.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_DIGITS = 8
};

/* A rank's text from one tag to the next. */
struct piece {
    struct ws_pasted_line line;
    bool ends_line;
};
typedef WS_VEC(struct piece) pieces;

/* srun -l writes "12: " before each line. Returns the text after that, or NULL. */
static const char *after_slurm_tag(const char *line, long *tag)
{
    line += strspn(line, " ");
    const size_t digits = strspn(line, "0123456789");
    if (!digits || digits > MAX_DIGITS || line[digits] != ':')
        return NULL;
    const char *rest = line + digits + 1;
    /* With -x ': ', a count looks the same. */
    if ((*rest && *rest != ' ') || ws_skip_prefix(rest, " :") ||
        ws_skip_prefix_nocase(rest, " msec:"))
        return NULL;
    *tag = 1 + strtol(line, NULL, 10);
    return rest;
}

/* mpirun --tag-output writes "[1,12]<stderr>:" before each chunk, even within a line. */
static const char *find_mpi_tag(const char *text, long *tag)
{
    for (const char *at = text; (at = strchr(at, '[')); at++) {
        const char *comma = at + 1 + strspn(at + 1, "0123456789");
        const size_t digits = *comma == ',' ? strspn(comma + 1, "0123456789") : 0;
        const char *stream = digits && digits <= MAX_DIGITS ? comma + 1 + digits : "";
        if (ws_skip_prefix_nocase(stream, "]<stderr>:") ||
            ws_skip_prefix_nocase(stream, "]<stdout>:")) {
            *tag = 1 + 2 * strtol(comma + 1, NULL, 10) +
                   (ws_skip_prefix_nocase(stream, "]<stdout") != NULL);
            return at;
        }
    }
    return NULL;
}

static void cut_into_pieces(struct ws_arena *arena, struct ws_pasted_line line, pieces *all)
{
    const char *tag = find_mpi_tag(line.text, &line.tag);
    const char *rest = tag ? strchr(tag, ':') + 1 : after_slurm_tag(line.text, &line.tag);
    for (const char *text = rest ? rest : line.text; text;) {
        struct piece piece = {.line = line};
        tag = tag ? find_mpi_tag(text, &line.tag) : NULL;
        piece.line.text = tag ? ws_copy_span(arena, text, (size_t)(tag - text)) : text;
        piece.line.position = all->count;
        piece.line.is_timed = false;
        piece.ends_line = !tag;
        WS_PUSH(arena, *all, piece);
        text = tag ? strchr(tag, ':') + 1 : NULL;
    }
}

static int by_tag(const void *left, const void *right)
{
    const struct ws_pasted_line *one = left;
    const struct ws_pasted_line *other = right;
    const int order = WS_COMPARE(one->tag, other->tag);
    return order ? order : WS_COMPARE(one->position, other->position);
}

static bool are_tagged(const ws_pasted_lines *lines)
{
    size_t tagged = 0;
    long tag = 0;
    WS_EACH (line, *lines) {
        if (line->is_timed)
            continue;
        if (find_mpi_tag(line->text, &tag))
            return true;
        if (after_slurm_tag(line->text, &tag))
            tagged += strcasestr(line->text, "Performance counter") ? lines->count : 1;
    }
    return 2 * tagged > lines->count;
}

void ws_sort_by_rank(struct ws_arena *arena, ws_pasted_lines *lines)
{
    if (!are_tagged(lines))
        return;
    pieces all = {0};
    WS_EACH (line, *lines)
        cut_into_pieces(arena, *line, &all);
    WS_SORT(all, by_tag);
    lines->count = 0;
    ws_strings parts = {0};
    WS_EACH (piece, all) {
        WS_PUSH(arena, parts, piece->line.text);
        if (!piece->ends_line && piece + 1 < all.at + all.count &&
            piece[1].line.tag == piece->line.tag)
            continue;
        if (parts.count > 1)
            piece->line.text = ws_strings_join(arena, &parts, "", "");
        if (strlen(piece->line.text) <= WS_MAX_PASTED_LINE_LENGTH)
            WS_PUSH(arena, *lines, piece->line);
        parts.count = 0;
    }
}
