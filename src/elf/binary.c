#include "elf/binary.h"

bool ws_binary_refuse(struct ws_binary *binary, enum ws_binary_state state, const char *format, ...)
{
    bool outranks = state != binary->state && binary->state != WS_BINARY_DIFFERENT &&
                    state != WS_BINARY_MISSING;
    if (binary->detail && !outranks)
        return false;
    va_list arguments;
    va_start(arguments, format);
    binary->state = state;
    binary->detail = ws_vformat(&binary->symbols->arena, format, arguments);
    va_end(arguments);
    return false;
}

bool ws_binary_accept(struct ws_binary *binary, enum ws_binary_state state, struct ws_image *image)
{
    binary->state = state;
    binary->image = image;
    binary->detail = state == WS_BINARY_UNVERIFIED
                         ? "no build ID proves that these are the symbols that were recorded"
                         : NULL;
    return true;
}

int ws_symbols_open_image(struct ws_symbols *symbols, const char *path, struct ws_image **image)
{
    const int problem = ws_image_open(&symbols->arena, path, image);
    if (!problem)
        WS_PUSH(&symbols->arena, symbols->images, *image);
    return problem;
}

void ws_symbols_note(struct ws_symbols *symbols, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ws_strings_add(&symbols->arena, &symbols->notes,
                   ws_vformat(&symbols->arena, format, arguments));
    va_end(arguments);
}
