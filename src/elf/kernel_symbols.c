#include "elf/kernel_symbols.h"

#include "base/text.h"
#include "elf/build_id.h"
#include "elf/debug_file.h"
#include "elf/elf_symbols.h"
#include "elf/locate.h"

#include <fcntl.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#define KERNEL_NOTES "/sys/kernel/notes"
#define GIVE_KALLSYMS "give --kallsyms a copy of the recording machine's /proc/kallsyms"

static struct ws_build_id running_build_id(const char *path)
{
    uint32_t notes[1024];
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return (struct ws_build_id){0};
    ssize_t size = read(file, notes, sizeof(notes));
    close(file);
    return ws_build_id_of_notes(notes, size > 0 ? (size_t)size : 0);
}

/* Compares the build ID of the running kernel or module with the recorded one. */
static enum ws_binary_state running_state(const struct ws_binary *binary, const char *notes)
{
    const struct ws_build_id *recorded = &binary->module->build_id;
    struct ws_build_id running = running_build_id(notes);
    if (ws_has_build_id(recorded) && running.size)
        return ws_build_ids_match(recorded, &running) ? WS_BINARY_FOUND : WS_BINARY_DIFFERENT;
    return ws_has_build_id(recorded) || binary->symbols->provenance.elsewhere
               ? WS_BINARY_MISSING
               : WS_BINARY_UNVERIFIED;
}

static bool is_this_boot(const struct ws_provenance *provenance)
{
    struct timespec uptime;
    return !provenance->elsewhere && clock_gettime(CLOCK_BOOTTIME, &uptime) == 0 &&
           (!provenance->written || provenance->written >= time(NULL) - uptime.tv_sec - 1);
}

static bool has_anchor(const struct ws_module *module)
{
    return module->anchor && module->anchor_address;
}

/* Without a recorded build ID, the copy is that of the running kernel, which stands in for it. */
static struct ws_kallsyms *cached_kallsyms(struct ws_binary *kernel)
{
    struct ws_symbols *symbols = kernel->symbols;
    struct ws_build_id id = kernel->module->build_id;
    if (!has_anchor(kernel->module))
        return NULL;
    if (!ws_has_build_id(&id) && !symbols->provenance.elsewhere)
        id = running_build_id(KERNEL_NOTES);
    if (!symbols->cached_kallsyms.path)
        symbols->cached_kallsyms.path = ws_cached_path(symbols, &id, "kallsyms");
    return symbols->cached_kallsyms.path ? &symbols->cached_kallsyms : NULL;
}

void ws_prefetch_kernel(struct ws_binary *binary)
{
    struct ws_symbols *symbols = binary->symbols;
    if (symbols->vmlinux)
        return;
    if (symbols->given_kallsyms.path)
        ws_kallsyms_prefetch(&symbols->given_kallsyms);
    else if (cached_kallsyms(binary))
        ws_kallsyms_prefetch(&symbols->cached_kallsyms);
    else if (running_state(binary, KERNEL_NOTES) <= WS_BINARY_UNVERIFIED)
        ws_kallsyms_prefetch(&symbols->live_kallsyms);
}

/* Finds the KASLR offset between kallsyms and the recording, which must be whole pages. */
static bool find_shift(const struct ws_module *module, const struct ws_kallsyms *kallsyms,
                       uint64_t *shift)
{
    uint64_t listed = module->anchor_address;
    if (has_anchor(module) && !ws_kallsyms_address(kallsyms, module->anchor, &listed))
        return false;
    *shift = module->anchor_address - listed;
    return *shift % WS_KERNEL_PAGE == 0;
}

static bool try_kallsyms(struct ws_binary *binary, struct ws_kallsyms *kallsyms,
                         enum ws_binary_state state)
{
    if (!ws_kallsyms_read(kallsyms))
        return ws_binary_refuse(binary, WS_BINARY_UNREADABLE, "%s", kallsyms->problem);
    uint64_t start = 0;
    if (binary->owner) {
        if (!ws_kallsyms_driver_start(kallsyms, binary->owner, &start))
            return false;
        binary->kallsyms_shift = -start;
    } else if (!find_shift(binary->module, kallsyms, &binary->kallsyms_shift)) {
        return ws_binary_refuse(binary, WS_BINARY_DIFFERENT,
                                "%s is of another kernel, judging by %s; " GIVE_KALLSYMS,
                                kallsyms->path, binary->module->anchor);
    }
    binary->kallsyms = kallsyms;
    return ws_binary_accept(binary, state, NULL);
}

/* The cached copy reads many times faster than /proc/kallsyms. */
static bool try_cached_kallsyms(struct ws_binary *binary, enum ws_binary_state state)
{
    struct ws_kallsyms *cached = cached_kallsyms(binary);
    return cached && ws_kallsyms_read(cached) && try_kallsyms(binary, cached, state);
}

static bool try_vmlinux(struct ws_binary *binary, struct ws_image *image)
{
    struct ws_arena *arena = &binary->symbols->arena;
    const struct ws_module *module = binary->module;
    bool has_id = ws_has_build_id(&module->build_id);
    enum ws_architecture recorded = binary->symbols->provenance.architecture;
    uint64_t linked = 0;
    if (has_id && !ws_build_ids_match(&module->build_id, &image->build_id))
        return ws_binary_refuse(binary, WS_BINARY_DIFFERENT,
                                "its build ID was %s, but %s has %s; give --vmlinux the right one",
                                ws_build_id_text(arena, &module->build_id), image->path,
                                ws_build_id_text(arena, &image->build_id));
    if (!has_id && recorded != WS_ARCH_OTHER && recorded != ws_image_architecture(image))
        return ws_binary_refuse(binary, WS_BINARY_DIFFERENT,
                                "%s is for another architecture; give --vmlinux the right one",
                                image->path);
    if (!has_anchor(module))
        return ws_binary_refuse(
            binary, WS_BINARY_DIFFERENT,
            "the recording does not say where the kernel was loaded; " GIVE_KALLSYMS);
    if (!ws_elf_symbol_address(image, module->anchor, &linked) ||
        (linked - module->anchor_address) % WS_KERNEL_PAGE)
        return ws_binary_refuse(
            binary, WS_BINARY_DIFFERENT,
            "%s is stripped, or of another kernel, judging by %s; " GIVE_KALLSYMS, image->path,
            module->anchor);
    binary->bias = linked - module->anchor_address;
    return ws_binary_accept(binary, has_id ? WS_BINARY_FOUND : WS_BINARY_UNVERIFIED, image);
}

static struct ws_image *installed_vmlinux(struct ws_binary *binary)
{
    struct ws_symbols *symbols = binary->symbols;
    struct ws_arena *arena = &symbols->arena;
    const struct ws_build_id *id = &binary->module->build_id;
    struct utsname system;
    if (!ws_has_build_id(id) || !has_anchor(binary->module) || uname(&system) != 0)
        return NULL;
    const char *paths[] = {
        symbols->options.symfs ? ws_format(arena, "%s/vmlinux", symbols->options.symfs) : NULL,
        ws_cached_path(symbols, id, "elf"),
        ws_format(arena, "/usr/lib/debug/boot/vmlinux-%s", system.release),
        ws_format(arena, "/usr/lib/debug/lib/modules/%s/vmlinux", system.release),
        ws_format(arena, "/lib/modules/%s/build/vmlinux", system.release),
        ws_format(arena, "/boot/vmlinux-%s", system.release),
    };
    struct ws_image *image = NULL;
    for (size_t i = 0; !image && i < WS_LENGTH(paths); i++)
        image = ws_open_with_build_id(symbols, paths[i], id);
    return image ? image : ws_debug_file_by_build_id(symbols, id);
}

/* With neither a build ID nor a release, the kernel must be at the same address in this boot. */
static bool may_be_running_kernel(struct ws_binary *binary)
{
    struct ws_symbols *symbols = binary->symbols;
    uint64_t shift = 0;
    if (!symbols->provenance.no_release || ws_has_build_id(&binary->module->build_id))
        return true;
    return has_anchor(binary->module) && is_this_boot(&symbols->provenance) &&
           ws_kallsyms_read(&symbols->live_kallsyms) &&
           find_shift(binary->module, &symbols->live_kallsyms, &shift) && !shift;
}

static void try_running_kernel(struct ws_binary *binary)
{
    struct ws_symbols *symbols = binary->symbols;
    struct ws_arena *arena = &symbols->arena;
    enum ws_binary_state state = running_state(binary, KERNEL_NOTES);
    struct ws_build_id running = running_build_id(KERNEL_NOTES);
    if (state == WS_BINARY_DIFFERENT)
        ws_binary_refuse(
            binary, state, "its build ID was %s, but the running kernel has %s; " GIVE_KALLSYMS,
            ws_build_id_text(arena, &binary->module->build_id), ws_build_id_text(arena, &running));
    else if (state == WS_BINARY_MISSING)
        ws_binary_refuse(binary, state, "it is not the running kernel; " GIVE_KALLSYMS);
    else if (!may_be_running_kernel(binary))
        ws_binary_refuse(binary, WS_BINARY_MISSING,
                         "the recording does not say which kernel it is; " GIVE_KALLSYMS);
    else if (!has_anchor(binary->module) && !is_this_boot(&symbols->provenance))
        ws_binary_refuse(binary, WS_BINARY_DIFFERENT,
                         "it was recorded in another boot, and does not say where the kernel was "
                         "loaded; " GIVE_KALLSYMS);
    else if (!try_cached_kallsyms(binary, state))
        try_kallsyms(binary, &symbols->live_kallsyms, state);
}

void ws_locate_kernel(struct ws_binary *binary)
{
    struct ws_symbols *symbols = binary->symbols;
    if (ws_skip_prefix(binary->module->path, "[guest")) {
        ws_binary_refuse(binary, WS_BINARY_MISSING,
                         "it is a guest's kernel; record inside the guest to name its functions");
        return;
    }
    /* A file that the user names is used, or refused with a reason; it is never ignored. */
    if (symbols->vmlinux) {
        if (try_vmlinux(binary, symbols->vmlinux) || !symbols->given_kallsyms.path)
            return;
        ws_symbols_note(symbols, "--vmlinux is not used: %s", binary->detail);
    }
    struct ws_image *image = installed_vmlinux(binary);
    if (image && try_vmlinux(binary, image))
        return;
    /* kallsyms has no build ID to check, so a copy that the user names is trusted. */
    if (symbols->given_kallsyms.path) {
        try_kallsyms(binary, &symbols->given_kallsyms, WS_BINARY_FOUND);
        return;
    }
    if (!ws_has_build_id(&binary->module->build_id) ||
        !try_cached_kallsyms(binary, WS_BINARY_FOUND))
        try_running_kernel(binary);
}

/* As kallsyms spells it: "[snd-hda]" is snd_hda. */
static const char *driver_name(struct ws_binary *binary)
{
    const char *shown = binary->module->name;
    char *name = ws_copy_writable(&binary->symbols->arena, shown + (shown[0] == '['));
    if (!name)
        return "?";
    name[strcspn(name, "]./")] = '\0';
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    return *name ? name : "?";
}

void ws_locate_driver(struct ws_binary *binary)
{
    struct ws_symbols *symbols = binary->symbols;
    /* The recording names each BPF program itself. kallsyms lists them all under one module. */
    if (binary->module->embedded.list.count && binary->module->path[0] == '[')
        return;
    binary->owner = driver_name(binary);
    const bool given = symbols->given_kallsyms.path;
    const char *notes =
        ws_format(&symbols->arena, "/sys/module/%s/notes/.note.gnu.build-id", binary->owner);
    enum ws_binary_state state = given ? WS_BINARY_FOUND : running_state(binary, notes);
    if (state == WS_BINARY_UNVERIFIED && symbols->kernel &&
        running_state(symbols->kernel, KERNEL_NOTES) > WS_BINARY_UNVERIFIED)
        state = WS_BINARY_MISSING;
    if (state <= WS_BINARY_UNVERIFIED &&
        try_kallsyms(binary, given ? &symbols->given_kallsyms : &symbols->live_kallsyms, state))
        return;
    if (ws_ends_with(binary->module->path, ".ko") || ws_has_build_id(&binary->module->build_id))
        ws_locate_file(binary);
    if (binary->state == WS_BINARY_MISSING ||
        (binary->state == WS_BINARY_UNREADABLE && strstr(binary->module->path, ".ko.")))
        binary->detail = "the recorded driver is not loaded here; " GIVE_KALLSYMS;
}

void ws_add_loaded_code(struct ws_binary *binary, struct ws_symtab *table)
{
    struct ws_symbols *symbols = binary->symbols;
    struct ws_kallsyms *kallsyms = &symbols->given_kallsyms;
    if (binary->state > WS_BINARY_UNVERIFIED)
        return;
    if (!kallsyms->path) {
        if (!is_this_boot(&symbols->provenance) ||
            running_state(binary, KERNEL_NOTES) > WS_BINARY_UNVERIFIED)
            return;
        kallsyms = &symbols->live_kallsyms;
    }
    uint64_t shift = 0;
    if (ws_kallsyms_read(kallsyms) && find_shift(binary->module, kallsyms, &shift) && !shift)
        ws_kallsyms_add(kallsyms, "", 0, WS_FUNCTIONS, table);
}
