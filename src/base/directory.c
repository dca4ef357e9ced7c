#include "base/directory.h"

#include "base/order.h"
#include "base/text.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool ws_is_directory(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool ws_is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static int by_version(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

ws_strings ws_directory_entries_ending(struct ws_arena *arena, const char *path, const char *ending)
{
    ws_strings paths = {0};
    DIR *directory = opendir(path);
    if (!directory)
        return paths;
    for (const struct dirent *entry = NULL; (entry = readdir(directory));) {
        if (entry->d_name[0] != '.' && ws_ends_with(entry->d_name, ending))
            WS_PUSH(arena, paths, ws_copy(arena, entry->d_name));
    }
    closedir(directory);
    WS_SORT(paths, by_version);
    const char *prefix = ws_concat(arena, path, "/");
    WS_EACH (name, paths)
        *name = ws_concat(arena, prefix, *name);
    return paths;
}

ws_strings ws_directory_entries(struct ws_arena *arena, const char *path)
{
    return ws_directory_entries_ending(arena, path, "");
}

const char *ws_directory_of(struct ws_arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? ws_copy_span(arena, path, (size_t)(slash - path) + 1) : "./";
}

const char *ws_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

bool ws_is_world_readable(const char *path)
{
    char real[PATH_MAX];
    if (!realpath(path, real))
        return false;
    struct stat status;
    for (mode_t needed = S_IRGRP | S_IROTH; *real; needed = S_IXGRP | S_IXOTH) {
        char *slash = strrchr(real, '/');
        if (!slash || stat(real, &status) != 0 || (status.st_mode & needed) != needed)
            return false;
        *slash = '\0';
    }
    return true;
}
