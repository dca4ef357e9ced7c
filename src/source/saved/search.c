#include "source/saved/search.h"

#include "base/input.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define WHITE_SPACE " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    FIRST_READ_SIZE = 4096,
    READ_SIZE = 65536,
    /* From a document's brace to its format's number. Successive reads overlap by this much. */
    MAX_START_LENGTH = 1024,
};

static bool starts_document(const char *brace)
{
    const char *value = ws_skip_prefix(brace + 1 + strspn(brace + 1, WHITE_SPACE), "\"format\"");
    return value && isdigit((unsigned char)value[strspn(value, WHITE_SPACE ":")]);
}

static const char *find_in(const char *text, bool any_object)
{
    const char *after_mark = ws_skip_prefix(text, BYTE_ORDER_MARK);
    text = after_mark ? after_mark : text;
    text += strspn(text, WHITE_SPACE);
    if (any_object && *text == '{')
        return text;
    const char *brace = strchr(text, '{');
    while (brace && !starts_document(brace))
        brace = strchr(brace + 1, '{');
    return brace;
}

enum ws_search_outcome ws_find_saved(int file, bool any_object, uint64_t *offset)
{
    char text[READ_SIZE + 1];
    for (size_t size = FIRST_READ_SIZE;; size = READ_SIZE) {
        const size_t length = ws_read_at(file, *offset, text, size);
        text[length] = '\0';
        const char *brace = find_in(text, any_object && size == FIRST_READ_SIZE);
        if (brace) {
            *offset += (uint64_t)(brace - text);
            return starts_document(brace) ? WS_FOUND_DOCUMENT : WS_FOUND_OBJECT;
        }
        if (strlen(text) < length)
            return WS_FOUND_BINARY;
        if (length < size)
            return WS_FOUND_NOTHING;
        *offset += size - MAX_START_LENGTH;
    }
}

bool ws_may_hold_saved(int file)
{
    const enum ws_search_outcome found = ws_find_saved(file, true, &(uint64_t){0});
    return found == WS_FOUND_DOCUMENT || found == WS_FOUND_OBJECT;
}
