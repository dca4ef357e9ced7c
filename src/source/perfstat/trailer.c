#include "source/perfstat/trailer.h"

#include "base/text.h"
#include "source/perfstat/tokens.h"

#include <math.h>
#include <string.h>

enum {
    MAX_NUMBER_LENGTH = 15
};

/* A percentage in brackets. */
struct bracket {
    double percent;
    bool is_error;
    /* It has perf's words, or its two decimals. */
    bool worded;
    bool two_decimals;
    /* It has a sign, as a change does. */
    bool is_change;
    char *end;
};

static bool skip(char **text, const char *prefix)
{
    if ((**text | 0x20) != (*prefix | 0x20) || !ws_skip_prefix_nocase(*text, prefix))
        return false;
    *text += strlen(prefix);
    *text += ws_blanks_at(*text);
    return true;
}

static bool parse_bracket(char *open, struct bracket *bracket)
{
    char *at = open + 1 + ws_blanks_at(open + 1);
    *bracket = (struct bracket){.is_error = skip(&at, "+-") || skip(&at, "\u00b1")};
    bracket->worded = bracket->is_error || skip(&at, "scaled from");
    bracket->is_change = skip(&at, "+") || skip(&at, "-");
    const size_t length = strcspn(at, " \t%");
    char number[MAX_NUMBER_LENGTH + 1] = {0};
    if (length > MAX_NUMBER_LENGTH)
        return false;
    memcpy(number, at, length);
    bracket->two_decimals = length > 3 && strchr(".,", number[length - 3]);
    at += length + ws_blanks_at(at + length);
    if (!skip(&at, "%") || *at != (*open == '(' ? ')' : ']'))
        return false;
    bracket->end = at + 1;
    return ws_parse_decimal(number, &bracket->percent);
}

static bool follows_arrow(const char *line, const char *open)
{
    static const char *const arrows[] = {"<-", "<=", " --", " //", " ->", " =>", "\u2190"};
    for (size_t i = 0; i < WS_LENGTH(arrows); i++) {
        if (memmem(line, (size_t)(open - line), arrows[i], strlen(arrows[i])))
            return true;
    }
    return false;
}

static bool is_perfs(const char *line, const char *open, const struct bracket *bracket)
{
    if (bracket->worded || bracket->is_change)
        return !bracket->is_change;
    /* perf pads the line before its brackets, and a remark does not. */
    const bool padded = open - line > 1 && open[-1] == ' ' && open[-2] == ' ';
    const bool last = !bracket->end[ws_blanks_at(bracket->end)];
    return bracket->two_decimals ? padded || !follows_arrow(line, open)
                                 : last && !follows_arrow(line, open);
}

struct ws_trailer ws_cut_trailer(char *line)
{
    struct ws_trailer trailer = {.running_percent = NAN, .relative_error = NAN};
    char *first = NULL;
    char *end = NULL;
    for (char *open = line; *(open += ws_length_until(open, '(', '[')); open++) {
        struct bracket bracket;
        /* perf's brackets follow one another, and all behind them is a remark. */
        if (end && open != end + ws_blanks_at(end))
            break;
        if (!parse_bracket(open, &bracket))
            continue;
        if (!is_perfs(line, open, &bracket)) {
            memset(open, ' ', (size_t)(bracket.end - open));
            continue;
        }
        double *figure = bracket.is_error ? &trailer.relative_error : &trailer.running_percent;
        *figure = isnan(*figure) ? bracket.percent : *figure;
        first = first ? first : open;
        end = bracket.end;
    }
    if (first) {
        trailer.ends_line = !end[ws_blanks_at(end)];
        *first = '\0';
    }
    return trailer;
}
