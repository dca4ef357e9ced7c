#include "source/runahead/executor/mappings.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool begins(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static enum ws_mapping_kind kind_of(const char *path, bool has_file)
{
    if (begins(path, "[vvar"))
        return WS_MAPPING_CLOCK;
    if (!has_file &&
        (!*path || begins(path, "[heap]") || begins(path, "[stack") || begins(path, "[anon:")))
        return WS_MAPPING_ANONYMOUS;
    if (begins(path, "/dev/zero") || begins(path, "/dev/shm/") || begins(path, "/dev/hugepages/") ||
        begins(path, "[anon_shmem:") || begins(path, "[vdso]"))
        return WS_MAPPING_BACKED;
    const bool is_file = *path == '/' && !begins(path, "/dev/") && !begins(path, "/sys/") &&
                         !begins(path, "/proc/") && !begins(path, "/dmabuf:");
    return is_file ? WS_MAPPING_BACKED : WS_MAPPING_DEVICE;
}

/* Parses "start-end rwxp offset major:minor inode path". */
static bool parse_mapping(struct ws_arena *arena, char *line, struct ws_program_mapping *mapping)
{
    char *at = NULL;
    mapping->start = strtoull(line, &at, 16);
    if (*at != '-')
        return false;
    mapping->end = strtoull(at + 1, &at, 16);
    if (strnlen(at, 6) < 6)
        return false;
    mapping->rights = (at[1] == 'r' ? WS_MAY_READ : 0U) | (at[2] == 'w' ? WS_MAY_WRITE : 0U) |
                      (at[3] == 'x' ? WS_MAY_EXECUTE : 0U);
    mapping->is_private = at[4] == 'p';
    const uint64_t offset = strtoull(at + 5, &at, 16);
    at += strspn(at, " ");
    const bool has_file = strtoull(at + strcspn(at, " "), &at, 10) != 0;
    at += strspn(at, " ");
    mapping->path = ws_copy_span(arena, at, strcspn(at, "\n"));
    mapping->offset = has_file || begins(at, "[vdso]") ? offset : mapping->start;
    mapping->kind = kind_of(mapping->path, has_file);
    return true;
}

static void apply_flags(struct ws_program_mapping *mapping, const char *flags)
{
    if (mapping->kind != WS_MAPPING_CLOCK && (strstr(flags, " io") || strstr(flags, " pf")))
        mapping->kind = WS_MAPPING_DEVICE;
    /* The program's handler decides what a missing page will hold. */
    if (mapping->kind == WS_MAPPING_ANONYMOUS && strstr(flags, " um"))
        mapping->kind = WS_MAPPING_BACKED;
}

ws_program_mappings ws_read_program_mappings(struct ws_arena *arena, int task, bool with_flags)
{
    ws_program_mappings mappings = {0};
    FILE *file = fopen(ws_format(arena, "/proc/%d/%s", task, with_flags ? "smaps" : "maps"), "re");
    if (!file)
        return mappings;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0) {
        struct ws_program_mapping *last = mappings.count ? &mappings.at[mappings.count - 1] : NULL;
        struct ws_program_mapping mapping;
        if (last && begins(line, "VmFlags:"))
            apply_flags(last, line);
        /* A running process can change its mappings between two reads, which then overlap. */
        else if (parse_mapping(arena, line, &mapping) && (!last || mapping.start >= last->end))
            WS_PUSH(arena, mappings, mapping);
    }
    free(line);
    fclose(file);
    return mappings;
}

static int compare_address(const void *key, const void *element)
{
    const uint64_t address = *(const uint64_t *)key;
    const struct ws_program_mapping *mapping = element;
    return (address >= mapping->end) - (address < mapping->start);
}

const struct ws_program_mapping *ws_find_program_mapping(const ws_program_mappings *mappings,
                                                         uint64_t address)
{
    if (!mappings->count)
        return NULL;
    return bsearch(&address, mappings->at, mappings->count, sizeof(*mappings->at), compare_address);
}

bool ws_holds_userfaultfd(int task)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/fd", task);
    DIR *directory = opendir(path);
    if (!directory)
        return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(directory));) {
        char target[32] = "";
        found = readlinkat(dirfd(directory), entry->d_name, target, sizeof(target) - 1) > 0 &&
                strcmp(target, "anon_inode:[userfaultfd]") == 0;
    }
    closedir(directory);
    return found;
}
