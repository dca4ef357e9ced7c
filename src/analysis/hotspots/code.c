#include "analysis/hotspots/code.h"

#include "base/order.h"
#include "base/text.h"

void ws_code_deinit(struct ws_code *code)
{
    for (size_t i = 0; i < WS_LENGTH(code->decoders); i++)
        ws_decoder_destroy(code->decoders[i]);
}

struct ws_decoder *ws_code_decoder_for(struct ws_code *code, enum ws_architecture architecture)
{
    if (!code->tried[architecture]) {
        code->tried[architecture] = true;
        struct ws_error *error =
            ws_decoder_create(architecture, code->syntax, &code->decoders[architecture]);
        if (error)
            WS_PUSH(code->arena, code->notes,
                    ws_format(code->arena, "Instructions cannot be read: %s.", error->message));
        ws_error_destroy(error);
    }
    return code->decoders[architecture];
}

struct ws_decoder *ws_code_decoder(struct ws_code *code, struct ws_binary *binary)
{
    return ws_code_decoder_for(code, ws_binary_architecture(binary));
}

bool ws_code_instruction(struct ws_code *code, struct ws_binary *binary, uint64_t address,
                         struct ws_instruction *instruction)
{
    size_t size = 0;
    const uint8_t *bytes = binary ? ws_binary_code(binary, address, &size) : NULL;
    const struct ws_decoder *decoder = bytes && size ? ws_code_decoder(code, binary) : NULL;
    if (decoder)
        *instruction = ws_decode(decoder, bytes, size, address);
    return decoder;
}

struct ws_code_site ws_code_describe(struct ws_code *code, uint32_t module, uint64_t address)
{
    struct ws_binary *binary = ws_module_binary(code->binaries, module);
    struct ws_code_site site = {.address = address,
                                .module = code->binaries->profile->modules.at[module]->name};
    if (!binary)
        return site;
    const struct ws_symbol *function = ws_binary_body(binary, address);
    site.function = function ? function->name : NULL;
    ws_source_lines lines = {0};
    ws_expect_locations(code->binaries, module, false);
    ws_binary_source(binary, address, code->arena, &lines);
    if (lines.count) {
        site.file = lines.at->file;
        site.line = lines.at->line;
    }
    struct ws_instruction instruction;
    if (ws_code_instruction(code, binary, address, &instruction))
        site.instruction =
            ws_instruction_text(ws_code_decoder(code, binary), &instruction, code->arena);
    return site;
}

struct ws_code_site ws_describe_location(struct ws_code *code, uint32_t location)
{
    const struct ws_site site = ws_location_site(code->binaries, location);
    return ws_code_describe(code, site.module_index, site.address);
}

void ws_add_unattributed(struct ws_code *code, ws_unattributed_list *list, uint32_t location,
                         double samples, double percent, enum ws_unattributed_reason reason)
{
    const struct ws_site site = ws_location_site(code->binaries, location);
    struct ws_unattributed entry = {.samples = samples, .percent = percent, .reason = reason};
    entry.site.module = site.module->name;
    entry.site.function = site.function ? site.function->name : NULL;
    WS_PUSH(code->arena, *list, entry);
}

static int by_function(const void *left, const void *right)
{
    const struct ws_unattributed *one = left;
    const struct ws_unattributed *other = right;
    int order = ws_compare_text(one->site.module, other->site.module);
    order = order ? order : ws_compare_text(one->site.function, other->site.function);
    return order ? order : WS_COMPARE(one->reason, other->reason);
}

static int by_share(const void *left, const void *right)
{
    const struct ws_unattributed *one = left;
    const struct ws_unattributed *other = right;
    const int order = WS_COMPARE(other->percent, one->percent);
    return order ? order : by_function(left, right);
}

void ws_finish_unattributed(ws_unattributed_list *list)
{
    WS_SORT(*list, by_function);
    size_t kept = 0;
    WS_EACH (entry, *list) {
        if (kept && by_function(entry, &list->at[kept - 1]) == 0) {
            list->at[kept - 1].samples += entry->samples;
            list->at[kept - 1].percent += entry->percent;
        } else {
            list->at[kept++] = *entry;
        }
    }
    list->count = kept;
    WS_SORT(*list, by_share);
}

uint64_t ws_undo_skid(struct ws_code *code, struct ws_site site)
{
    const struct ws_decoder *decoder =
        site.binary && site.function ? ws_code_decoder(code, site.binary) : NULL;
    if (!decoder)
        return site.address;
    WS_SCOPED_ARENA(scratch);
    uint64_t before = site.address;
    const ws_instructions all = ws_decode_symbol(decoder, site.binary, site.function, &scratch);
    WS_EACH (instruction, all) {
        if (ws_has_target(instruction) && instruction->target == site.address)
            return site.address;
        if (instruction->address + instruction->length == site.address &&
            (instruction->flow == WS_FLOW_PLAIN || instruction->flow == WS_FLOW_CONDITIONAL))
            before = instruction->address;
    }
    return before;
}
