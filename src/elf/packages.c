#include "elf/packages.h"

#include "base/directory.h"
#include "base/input.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_LIST_SIZE = 1 << 22
};

/* `list` starts and ends with a newline. With a merged /usr, dpkg knows /usr/lib/x as /lib/x. */
static bool has_path(const char *list, size_t size, const char *path)
{
    const char *merged = ws_skip_prefix(path, "/usr/") ? path + strlen("/usr") : path;
    const size_t length = strlen(merged);
    const char *end = list + size;
    for (const char *at = list; (at = memmem(at, (size_t)(end - at), merged, length)); at++) {
        const char *line = (const char *)memrchr(list, '\n', (size_t)(at - list)) + 1;
        if (at[length] == '\n' &&
            (line == at || (at - line == merged - path && ws_skip_prefix(line, "/usr"))))
            return true;
    }
    return false;
}

static bool lists_path(const char *list, const char *path, char *buffer)
{
    const int file = open(list, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    const size_t size = ws_read_at(file, 0, buffer + 1, MAX_LIST_SIZE);
    close(file);
    buffer[0] = buffer[size + 1] = '\n';
    return has_path(buffer, size + 2, path);
}

void ws_packages_deinit(struct ws_packages *packages)
{
    ws_job_wait(&packages->lister);
    ws_arena_deinit(&packages->arena);
}

static void list_packages(void *context)
{
    struct ws_packages *packages = context;
    struct ws_arena *arena = &packages->arena;
    const char *database = getenv("DPKG_ADMINDIR");
    packages->lists = ws_directory_entries_ending(
        arena, ws_concat(arena, database && *database ? database : "/var/lib/dpkg", "/info"),
        ".list");
}

static bool is_system_file(const char *path)
{
    return ws_skip_prefix(path, "/usr/") && !ws_skip_prefix(path, "/usr/local/");
}

void ws_packages_prefetch(struct ws_packages *packages, const char *path)
{
    if (!packages->listed && is_system_file(path))
        packages->listed = ws_job_start(&packages->lister, list_packages, packages);
}

/* A package mostly starts as its files do, so those are read first. */
static const char *dpkg_owner(struct ws_arena *arena, struct ws_packages *packages,
                              const char *path)
{
    if (!packages->listed)
        list_packages(packages);
    packages->listed = true;
    ws_job_wait(&packages->lister);
    if (packages->arena.failed)
        ws_arena_fail(arena);
    const ws_strings lists = packages->lists;
    char *buffer = lists.count ? malloc(MAX_LIST_SIZE + 2) : NULL;
    const char *owner = NULL;
    for (int alike = 1; buffer && alike >= 0; alike--) {
        WS_EACH (list, lists) {
            const char *name = ws_base_name(*list);
            if (!owner && (strncmp(name, ws_base_name(path), 4) == 0) == alike &&
                lists_path(*list, path, buffer))
                owner = ws_copy_span(arena, name,
                                     strchr(name, ':') ? strcspn(name, ":")
                                                       : strlen(name) - strlen(".list"));
        }
    }
    free(buffer);
    return owner;
}

/* A few sources have one -dbg package in the main archive, and no -dbgsym ones. */
static const char *dbg_package(struct ws_arena *arena, const char *package)
{
    const char *python = strstr(package, "python3.");
    const char *java = ws_skip_prefix(package, "openjdk-");
    if (ws_streq(package, "libc6"))
        return "libc6-dbg";
    if (python == package || (python && ws_skip_prefix(package, "libpython3.")))
        return ws_format(arena, "%.*s-dbg", (int)strcspn(python, "-"), python);
    return java ? ws_format(arena, "openjdk-%.*s-dbg", (int)strcspn(java, "-"), java) : NULL;
}

const char *ws_debug_package_advice(struct ws_arena *arena, struct ws_packages *packages,
                                    const char *path)
{
    WS_SCRATCH_ARENA(scratch, arena);
    const char *package = *path == '/' ? dpkg_owner(&scratch, packages, path) : NULL;
    const char *dbg = package ? dbg_package(&scratch, package) : NULL;
    if (dbg)
        return ws_format(arena, "install %s", dbg);
    if (package)
        return ws_format(arena, "install %s-dbgsym from your distribution's debug archive",
                         package);
    if (is_system_file(path) &&
        (ws_is_file("/var/lib/rpm/rpmdb.sqlite") || ws_is_file("/var/lib/rpm/Packages") ||
         ws_is_directory("/usr/lib/sysimage/rpm")))
        return "install the -debuginfo package of the one that `rpm -qf` names for it, as with "
               "`dnf debuginfo-install`";
    return NULL;
}
