#include "source/perfstat/layout.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

enum {
    DECISIVE_VOTES = 24,
    MAX_SEPARATOR_LENGTH = 8,
};

static void propose(struct ws_arena *arena, ws_layouts *known, const char *separator, size_t length)
{
    bool is_new = length > 0 && length <= MAX_SEPARATOR_LENGTH && known->count < WS_MAX_LAYOUTS;
    WS_EACH (layout, *known)
        is_new &= !layout->separator || strlen(layout->separator) != length ||
                  strncmp(layout->separator, separator, length) != 0;
    if (is_new && (length == 1 || strspn(separator, " ") < length))
        WS_PUSH(arena, *known,
                (struct ws_layout){.read = ws_read_csv_line,
                                   .separator = ws_copy_span(arena, separator, length)});
}

/*
 * An empty unit field doubles the separator before an event's name. Returns the length of the text
 * that is doubled here, or 0.
 */
static size_t doubled_length(const char *text)
{
    const size_t max_length = strcspn(text, "0123456789") / 2;
    for (size_t length = max_length < MAX_SEPARATOR_LENGTH ? max_length : MAX_SEPARATOR_LENGTH;
         length; length--) {
        if (memcmp(text, text + length, length) == 0 && isalpha((unsigned char)text[2 * length]))
            return length;
    }
    return 0;
}

/* -x takes any text, so whatever follows a line's first field may be the separator. */
static void propose_separator(struct ws_arena *arena, ws_layouts *known, const char *line)
{
    line += strspn(line, " ");
    if (!isdigit((unsigned char)*line) && !ws_skip_prefix_nocase(line, "<not-") &&
        !ws_skip_prefix_nocase(line, "CPU"))
        return;
    line += *line == '<' ? strcspn(line, ">") + (strchr(line, '>') != NULL)
                         : strspn(line, "CPUcpu0123456789.");
    size_t length = 0;
    while (line[length] && !isalnum((unsigned char)line[length]) && line[length] != '<')
        length++;
    propose(arena, known, line, doubled_length(line) ? doubled_length(line) : length);
    for (const char *at = line; *at; at++) {
        if (isdigit((unsigned char)*at) && doubled_length(at + 1))
            propose(arena, known, at + 1, doubled_length(at + 1));
    }
}

/* The layout's votes for this line: 3 for a row that only perf would print, fewer if doubtful. */
static size_t try_layout(const struct ws_capture_reader *prototype, const struct ws_layout *layout,
                         const struct ws_pasted_line *line)
{
    WS_SCOPED_ARENA(scratch);
    struct ws_capture_reader reader = {.arena = &scratch,
                                       .scratch = &scratch,
                                       .tokenizer = prototype->tokenizer,
                                       .is_timed = line->is_timed,
                                       .catalog = prototype->catalog,
                                       .vocabulary = prototype->vocabulary,
                                       .separator = layout->separator};
    struct ws_error *error = layout->read(&reader, line->text, line->length);
    size_t votes = (error != NULL) + 2 * (size_t)(reader.columns.count > 0);
    ws_error_destroy(error);
    WS_EACH (capture, reader.captures)
        votes += capture->certain ? 3 : capture->rows.count;
    return votes;
}

static bool was_used(const ws_layouts *used, ws_line_reader *read)
{
    WS_EACH (layout, *used) {
        if (layout->read == read)
            return true;
    }
    return false;
}

struct ws_layout ws_choose_layout(const struct ws_capture_reader *prototype,
                                  const ws_pasted_lines *lines, const ws_layouts *used)
{
    static const char *const common_separators[] = {",", ";", "\t", "|"};
    struct ws_arena *arena = prototype->arena;
    ws_layouts known = {0};
    WS_EACH (layout, *used)
        WS_PUSH(arena, known, *layout);
    if (!was_used(used, ws_read_text_line))
        WS_PUSH(arena, known, (struct ws_layout){.read = ws_read_text_line});
    if (!was_used(used, ws_read_json_line))
        WS_PUSH(arena, known, (struct ws_layout){.read = ws_read_json_line});
    for (size_t i = 0; i < WS_LENGTH(common_separators); i++)
        propose(arena, &known, common_separators[i], 1);
    struct ws_layout best = {.read = ws_read_text_line};
    bool certain = false;
    for (size_t i = 0; i < lines->count && !(certain && best.votes >= DECISIVE_VOTES); i++) {
        if (used->count && i >= WS_LINES_SEARCHED && i + WS_LINES_SEARCHED < lines->count)
            continue;
        propose_separator(arena, &known, lines->at[i].text);
        for (size_t each = used->count; each < known.count; each++) {
            struct ws_layout *layout = &known.at[each];
            size_t votes = try_layout(prototype, layout, &lines->at[i]);
            /* A program may print any number of lines that only look a little like rows. */
            if (votes > 1 && !certain) {
                certain = true;
                best.votes = 0;
                WS_EACH (other, known)
                    other->votes = other->votes > 0;
            }
            layout->votes += votes;
            if (layout->votes > best.votes)
                best = *layout;
        }
    }
    best.is_decisive = certain && best.votes >= DECISIVE_VOTES;
    return best;
}
