/*
 * Names the stubs in a procedure linkage table, each after the relocation of the slot that it jumps
 * through. Pairing them by order would go wrong wherever a linker orders them differently.
 */
#include "elf/elf_symbols.h"
#include "isa/backends.h"

#include <string.h>

struct stubs {
    struct ws_arena *arena;
    const struct ws_image *image;
    /* Each slot's id is a position in `list`. */
    ws_spans slots;
    ws_symbol_list list;
};

static bool is_plt(const struct ws_section *section)
{
    return section->bytes && section->flags & SHF_EXECINSTR &&
           (strncmp(section->name, ".plt", 4) == 0 || strcmp(section->name, ".iplt") == 0);
}

bool ws_plt_covers(const struct ws_image *image, uint64_t address)
{
    WS_EACH (section, image->sections) {
        if (address - section->address < section->size && is_plt(section))
            return true;
    }
    return false;
}

static void add_stub(struct stubs *stubs, uint64_t address, uint64_t size, uint64_t slot)
{
    struct ws_span span = {.start = slot, .end = slot + 1, .id = (uint32_t)stubs->list.count};
    if (WS_APPEND(stubs->arena, stubs->list, (struct ws_symbol){.address = address, .size = size}))
        WS_PUSH(stubs->arena, stubs->slots, span);
}

/* [endbr] [bnd] jmp *slot, in 8 bytes if only padding follows, or else in 16. */
static void find_x86_stubs(struct stubs *stubs, const struct ws_section *section)
{
    const struct ws_section *table = ws_image_section(stubs->image, ".got.plt");
    if (!table)
        table = ws_image_section(stubs->image, ".got");
    for (uint64_t at = 0, size = 0; at + 8 <= section->size; at += size) {
        const uint8_t *stub = section->bytes + at;
        size = stub[0] == 0xff && stub[6] == 0x66 && stub[7] == 0x90 ? 8 : 16;
        if (at + size > section->size)
            return;
        size_t jump = memcmp(stub, "\xf3\x0f\x1e", 3) == 0 ? 4 : 0;
        jump += stub[jump] == 0xf2;
        if (stub[jump] != 0xff)
            continue;
        uint64_t slot = (uint64_t)(int64_t)(int32_t)ws_code_word(stub + jump + 2);
        uint64_t address = section->address + at;
        if (stub[jump + 1] == 0x25 && stubs->image->machine == EM_X86_64)
            add_stub(stubs, address, size, address + jump + 6 + slot);
        else if (stub[jump + 1] == 0x25)
            add_stub(stubs, address, size, (uint32_t)slot);
        else if (stub[jump + 1] == 0xa3 && table)
            add_stub(stubs, address, size, (uint32_t)(table->address + slot));
    }
}

/* [bti c] adrp x16, page; ldr x17, [x16, offset]; add x16, x16, offset; [autia1716] br x17 */
static void find_arm64_stubs(struct stubs *stubs, const struct ws_section *section)
{
    const uint32_t bti_c = 0xd503245f;
    const uint32_t br_x17 = 0xd61f0220;
    for (uint64_t at = 0; at + 16 <= section->size; at += 4) {
        uint32_t adrp = ws_code_word(section->bytes + at);
        uint32_t load = ws_code_word(section->bytes + at + 4);
        if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
            continue;
        uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
        pages = (pages ^ 0x100000) - 0x100000;
        uint64_t page = ((section->address + at) & ~UINT64_C(0xfff)) + (pages << 12);
        uint64_t start = at >= 4 && ws_code_word(section->bytes + at - 4) == bti_c ? at - 4 : at;
        uint64_t end = at + (ws_code_word(section->bytes + at + 12) == br_x17 ? 16 : 20);
        add_stub(stubs, section->address + start, end - start,
                 page + (uint64_t)(load >> 10 & 0xfff) * 8);
    }
}

/* add ip, pc, #high; add ip, ip, #middle; ldr pc, [ip, #low]! */
static void find_arm_stubs(struct stubs *stubs, const struct ws_section *section)
{
    for (uint64_t at = 0; at + 12 <= section->size; at += 4) {
        uint32_t high = ws_code_word(section->bytes + at);
        uint32_t middle = ws_code_word(section->bytes + at + 4);
        uint32_t low = ws_code_word(section->bytes + at + 8);
        uint32_t distance = (high & 0xff) << 20 | (middle & 0xff) << 12 | (low & 0xfff);
        if (high >> 8 == 0xe28fc6 && middle >> 8 == 0xe28cca && low >> 12 == 0xe5bcf)
            add_stub(stubs, section->address + at, 12, section->address + at + 8 + distance);
    }
}

static const char *relocation_target(const struct stubs *stubs, const struct ws_section *section,
                                     const GElf_Rela *entry, struct ws_symtab *functions)
{
    const struct ws_image *image = stubs->image;
    uint64_t index = GELF_R_SYM(entry->r_info);
    if (index && section->link < image->sections.count)
        return ws_elf_symbol_name(image, &image->sections.at[section->link], index);
    if (index || section->type != SHT_RELA)
        return NULL;
    uint64_t resolver = (uint64_t)entry->r_addend;
    const struct ws_span *span = ws_spans_find(&functions->spans, resolver);
    if (!span || span->start != resolver)
        return NULL;
    /* The IFUNC symbol shares its resolver's address, and is the name that callers use. */
    const struct ws_symtab_entry *best = &functions->entries.at[span->id];
    for (; span && span->start == resolver;
         span = ws_spans_next(&functions->spans, span, resolver)) {
        if (functions->entries.at[span->id].binding >= best->binding)
            best = &functions->entries.at[span->id];
    }
    return best->name;
}

static bool read_relocation(Elf_Data *data, uint32_t type, int index, GElf_Rela *entry)
{
    if (type == SHT_RELA)
        return ws_libelf.gelf_getrela(data, index, entry);
    GElf_Rel plain;
    if (!ws_libelf.gelf_getrel(data, index, &plain))
        return false;
    *entry = (GElf_Rela){.r_offset = plain.r_offset, .r_info = plain.r_info};
    return true;
}

static void name_stubs(struct stubs *stubs, const struct ws_section *section,
                       struct ws_symtab *functions)
{
    Elf_Data *data = ws_libelf.elf_getdata(section->handle, NULL);
    GElf_Rela entry;
    for (int i = 0; read_relocation(data, section->type, i, &entry); i++) {
        const struct ws_span *slot = ws_spans_find(&stubs->slots, entry.r_offset);
        const char *name = slot ? relocation_target(stubs, section, &entry, functions) : NULL;
        if (name)
            stubs->list.at[slot->id].name = ws_concat(
                stubs->arena, ws_copy_span(stubs->arena, name, strcspn(name, "@")), "@plt");
    }
}

void ws_plt_add_stubs(const struct ws_image *image, struct ws_symtab *functions,
                      struct ws_symtab *table)
{
    struct stubs stubs = {.arena = table->arena, .image = image};
    WS_EACH (section, image->sections) {
        if (!is_plt(section))
            continue;
        if (image->machine == EM_X86_64 || image->machine == EM_386)
            find_x86_stubs(&stubs, section);
        else if (image->machine == EM_AARCH64)
            find_arm64_stubs(&stubs, section);
        else if (image->machine == EM_ARM)
            find_arm_stubs(&stubs, section);
    }
    ws_spans_sort(stubs.arena, &stubs.slots);
    ws_spans_link(&stubs.slots);
    WS_EACH (section, image->sections) {
        if (section->bytes && (section->type == SHT_RELA || section->type == SHT_REL))
            name_stubs(&stubs, section, functions);
    }
    WS_EACH (stub, stubs.list) {
        if (stub->name)
            ws_symtab_add(table, *stub, WS_BINDING_GLOBAL, 0);
    }
}
