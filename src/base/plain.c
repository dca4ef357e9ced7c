#include "base/plain.h"

#include "base/text.h"

#include <string.h>

size_t ws_wide_space_length(const char *text)
{
    uint32_t point = 0;
    const size_t length = *text & 0x80 ? ws_utf8_decode(text, &point) : 0;
    if (*text == '\xa0') /* Latin-1 */
        return 1;
    return point == 0xa0 || (point >= 0x2000 && point <= 0x200a) || point == 0x202f ? length : 0;
}

size_t ws_character_length(const char *text)
{
    uint32_t unused = 0;
    const size_t length = *text & 0x80 ? ws_utf8_decode(text, &unused) : 1;
    return length ? length : 1;
}

/* ECMA-48's sequences, and strings such as a window's title. `cat -v` spells the escape out. */
static size_t escape_length(const char *text)
{
    const char *at = *text == '\x1b'                               ? text + 1
                     : *text == '^' && ws_skip_prefix(text, "^[[") ? text + 2
                                                                   : NULL;
    if (!at)
        return 0;
    if (*at == ']') {
        at += strcspn(at, "\a\x1b\r\n");
        return (size_t)(at - text) + (*at == '\a');
    }
    const char last_inside = *at == '[' ? '?' : '/';
    for (at += *at == '['; *at >= ' ' && *at <= last_inside;)
        at++;
    return (size_t)(at - text) + (*at >= '0' && *at <= '~');
}

static size_t invisible_length(const char *text)
{
    uint32_t point = 0;
    const size_t length = *text & 0x80 ? ws_utf8_decode(text, &point) : 0;
    return (point >= 0x200b && point <= 0x200f) || point == 0x2060 || point == 0xfeff
               ? length
               : escape_length(text);
}

void ws_make_plain(char *text, char space)
{
    char *end = text;
    while (*text) {
        if (*text >= ' ' && *text <= '~' && *text != '^') {
            *end++ = *text++;
            continue;
        }
        const size_t wide = ws_wide_space_length(text);
        const size_t skipped = wide + invisible_length(text);
        text += skipped;
        if (wide)
            *end++ = space;
        for (size_t length = skipped ? 0 : ws_character_length(text); length; length--)
            *end++ = *text++;
    }
    *end = '\0';
}
