#include "elf/kallsyms.h"

#include "base/cursor.h"
#include "base/input.h"
#include "base/order.h"
#include "base/text.h"
#include "elf/map_fields.h"

#include <endian.h>
#include <string.h>

enum {
    /* No kernel function is this long; a larger gap holds something that is not listed. */
    MAX_KERNEL_FUNCTION_SIZE = 1 << 20,
};

/* ADDRESS TYPE NAME [OWNER] */
static bool parse_kallsyms_line(char *text, struct ws_kallsyms_line *line)
{
    if (!text || !ws_take_hex(&text, &line->address) || !text[0] || !ws_is_blank(text[1]))
        return false;
    line->type = text[0];
    char *name = ws_skip_blanks(text + 1);
    char *end = name + strcspn(name, " \t");
    char *owner = ws_skip_blanks(end);
    if (*owner == '[') {
        owner[strcspn(owner, "]")] = '\0';
        line->owner = owner + 1;
    }
    *end = '\0';
    line->name = name;
    return true;
}

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Eight digits in lower case, all at once. */
static inline bool parse_eight_digits(const char *text, uint64_t *value)
{
    const uint64_t word = be64toh(ws_load64(text));
    const uint64_t letters = word >> 6 & EACH_BYTE(1);
    uint64_t digits = (word & EACH_BYTE(0xf)) + 9 * letters;
    /* They are valid if they are below 16, and are written the same way again. */
    const bool in_range = !(digits & EACH_BYTE(0x10));
    const uint64_t above_nine = (digits + EACH_BYTE(6)) >> 4 & EACH_BYTE(1);
    const uint64_t spelled = digits + EACH_BYTE('0') + above_nine * ('a' - '9' - 1);
    digits = (digits | digits >> 4) & UINT64_C(0x00ff00ff00ff00ff);
    digits = (digits | digits >> 8) & UINT64_C(0x0000ffff0000ffff);
    *value = (uint32_t)(digits | digits >> 16);
    return in_range && spelled == word;
}

/* Nearly all lines are of a 64-bit kernel itself, with single spaces. False for any other. */
static inline bool take_usual_line(char **text, const char *end, struct ws_kallsyms_line *line)
{
    enum {
        TYPE_AT = 17,
        NAME_AT = 19
    };
    char *start = *text;
    uint64_t high = 0;
    uint64_t low = 0;
    if (end - start <= NAME_AT || !parse_eight_digits(start, &high) ||
        !parse_eight_digits(start + 8, &low) || start[TYPE_AT - 1] != ' ' ||
        start[TYPE_AT] <= ' ' || start[TYPE_AT + 1] != ' ' || start[NAME_AT] <= ' ')
        return false;
    for (char *at = start + NAME_AT; end - at >= 8; at += 8) {
        const uint64_t word = le64toh(ws_load64(at));
        const uint64_t blanks = (word - EACH_BYTE(' ' + 1)) & ~word & EACH_BYTE(0x80);
        if (!blanks)
            continue;
        at += __builtin_ctzll(blanks) / 8;
        if (*at != '\n')
            return false;
        *at = '\0';
        *text = at + 1;
        *line = (struct ws_kallsyms_line){
            .address = high << 32 | low, .name = start + NAME_AT, .type = start[TYPE_AT]};
        return true;
    }
    return false;
}

static void add_line(struct ws_kallsyms *kallsyms, struct ws_kallsyms_line line)
{
    __typeof__(kallsyms->lines) *lines = &kallsyms->lines;
    if (lines->count == lines->capacity && !WS_RESERVE(&kallsyms->arena, *lines, lines->count + 1))
        return;
    if (!line.owner && kallsyms->sorted == lines->count &&
        (!lines->count || lines->at[lines->count - 1].address <= line.address))
        kallsyms->sorted++;
    else
        kallsyms->has_unsorted |= !line.owner;
    lines->at[lines->count++] = line;
}

static void read_kallsyms(void *context)
{
    struct ws_kallsyms *kallsyms = context;
    struct ws_arena *arena = &kallsyms->arena;
    char *text = NULL;
    struct ws_error *error = ws_read_text(arena, kallsyms->path, &text);
    if (error) {
        kallsyms->problem = ws_copy(arena, error->message);
        ws_error_destroy(error);
        return;
    }
    const size_t short_line = 32;
    const char *end = text + strlen(text);
    WS_RESERVE(arena, kallsyms->lines, (size_t)(end - text) / short_line);
    bool hidden = false;
    while (*text) {
        struct ws_kallsyms_line line = {0};
        if (!take_usual_line(&text, end, &line) && !parse_kallsyms_line(ws_take_line(&text), &line))
            continue;
        hidden = hidden || !line.address;
        if (line.address && line.name[0] != '$')
            add_line(kallsyms, line);
    }
    if (kallsyms->lines.count)
        return;
    kallsyms->problem =
        ws_format(arena,
                  hidden ? "%s shows every address as 0; read it as root, or set "
                           "kernel.kptr_restrict=0 and kernel.perf_event_paranoid=1 with sysctl"
                         : "%s lists no symbols; give --kallsyms a copy of /proc/kallsyms",
                  kallsyms->path);
}

void ws_kallsyms_prefetch(struct ws_kallsyms *kallsyms)
{
    if (!kallsyms->read && !kallsyms->reader.started)
        ws_job_start(&kallsyms->reader, read_kallsyms, kallsyms);
}

bool ws_kallsyms_read(struct ws_kallsyms *kallsyms)
{
    if (!ws_job_wait(&kallsyms->reader) && !kallsyms->read)
        read_kallsyms(kallsyms);
    kallsyms->read = true;
    return kallsyms->lines.count > 0;
}

void ws_kallsyms_deinit(struct ws_kallsyms *kallsyms)
{
    ws_job_wait(&kallsyms->reader);
    ws_arena_deinit(&kallsyms->arena);
}

bool ws_kallsyms_address(const struct ws_kallsyms *kallsyms, const char *name, uint64_t *address)
{
    WS_EACH (line, kallsyms->lines) {
        if (!line->owner && strcmp(line->name, name) == 0) {
            *address = line->address;
            return true;
        }
    }
    return false;
}

static bool is_of_kind(const struct ws_kallsyms_line *line, enum ws_symbol_kind kind)
{
    const int type = line->type | ('a' - 'A');
    return kind == WS_FUNCTIONS ? type == 't' || type == 'w'
                                : type == 'd' || type == 'b' || type == 'r';
}

static bool is_owned_by(const struct ws_kallsyms_line *line, const char *owner)
{
    if (!owner || !line->owner)
        return owner == line->owner;
    return !*owner || strcmp(owner, line->owner) == 0;
}

bool ws_kallsyms_driver_start(const struct ws_kallsyms *kallsyms, const char *driver,
                              uint64_t *start)
{
    uint64_t lowest = UINT64_MAX;
    for (size_t i = kallsyms->sorted; i < kallsyms->lines.count; i++) {
        const struct ws_kallsyms_line *line = &kallsyms->lines.at[i];
        if (is_owned_by(line, driver) && is_of_kind(line, WS_FUNCTIONS) && line->address < lowest)
            lowest = line->address;
    }
    *start = lowest - lowest % WS_KERNEL_PAGE;
    return lowest != UINT64_MAX;
}

static enum ws_symbol_binding binding_of(char type)
{
    if (type == 'W')
        return WS_BINDING_WEAK;
    return type < 'a' ? WS_BINDING_GLOBAL : WS_BINDING_LOCAL;
}

/* kallsyms has no sizes. The last symbol of an owner gets about a page, as in perf. */
static uint64_t estimated_size(const struct ws_kallsyms *kallsyms,
                               const struct ws_kallsyms_line *line)
{
    if (strcmp(line->name, "_etext") == 0 || strcmp(line->name, "_einittext") == 0)
        return 0;
    const struct ws_kallsyms_line *next = line + 1;
    bool followed = next < kallsyms->lines.at + kallsyms->lines.count &&
                    is_owned_by(next, line->owner) && !ws_streq(line->owner, "bpf");
    uint64_t gap = followed ? next->address - line->address : UINT64_MAX;
    if (gap && gap <= MAX_KERNEL_FUNCTION_SIZE)
        return gap;
    /* Older kernels list a module's symbols in no order. */
    return 2 * (uint64_t)WS_KERNEL_PAGE - line->address % WS_KERNEL_PAGE;
}

void ws_kallsyms_add(const struct ws_kallsyms *kallsyms, const char *owner, uint64_t shift,
                     enum ws_symbol_kind kind, struct ws_symtab *table)
{
    if (!owner)
        ws_symtab_reserve(table, kallsyms->lines.count);
    for (size_t i = owner ? kallsyms->sorted : 0; i < kallsyms->lines.count; i++) {
        const struct ws_kallsyms_line *line = &kallsyms->lines.at[i];
        if (!is_owned_by(line, owner) || !is_of_kind(line, kind))
            continue;
        struct ws_symbol symbol = {.address = line->address + shift, .name = line->name};
        ws_symtab_add(table, symbol, binding_of(line->type),
                      symbol.address + estimated_size(kallsyms, line));
    }
}

bool ws_kallsyms_function(const struct ws_kallsyms *kallsyms, uint64_t address,
                          struct ws_symbol *symbol)
{
    const struct ws_kallsyms_line *lines = kallsyms->lines.at;
    size_t next = 0;
    WS_PARTITION(next, 0, kallsyms->sorted, lines[next].address <= address);
    /* Of several aliases the last is shown, as in a table of symbols. */
    size_t after = next;
    while (after && !is_of_kind(&lines[after - 1], WS_FUNCTIONS) &&
           address - lines[after - 1].address < MAX_KERNEL_FUNCTION_SIZE)
        after--;
    if (!after || !is_of_kind(&lines[after - 1], WS_FUNCTIONS))
        return false;
    const struct ws_kallsyms_line *line = &lines[after - 1];
    uint64_t size = estimated_size(kallsyms, line);
    for (; next < kallsyms->sorted && lines[next].address - line->address < size; next++) {
        if (is_of_kind(&lines[next], WS_FUNCTIONS))
            size = lines[next].address - line->address;
    }
    *symbol = (struct ws_symbol){.address = line->address, .size = size, .name = line->name};
    return address - line->address < size;
}
