#include "catalog/catalog.h"

#include "base/text.h"
#include "catalog/midr.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

static const char vocabulary_name[] = "vocabulary";

enum {
    MAX_INHERITANCE_DEPTH = 16,
    MAX_ID_LENGTH = 64
};

struct ws_error *ws_catalog_init(struct ws_catalog *catalog)
{
    *catalog = (struct ws_catalog){0};
    for (const struct ws_embedded_file *embedded = ws_embedded_files; embedded->path; embedded++) {
        if (!ws_ends_with(embedded->path, ".core"))
            continue;
        struct ws_core_file *file = WS_CLONE(
            &catalog->arena, (struct ws_core_file){.path = embedded->path, .text = embedded->text});
        if (!file)
            return &ws_enomem;
        WS_TRY(ws_core_file_read_header(&catalog->arena, file));
        WS_PUSH(&catalog->arena, catalog->files, file);
    }
    return ws_arena_error(&catalog->arena);
}

void ws_catalog_deinit(struct ws_catalog *catalog)
{
    ws_arena_deinit(&catalog->arena);
}

/* Skips `except`, so that a user's file can inherit from the built-in file that it replaces. */
static struct ws_core_file *find_other_file(const struct ws_catalog *catalog, const char *name,
                                            const struct ws_core_file *except)
{
    WS_EACH (file, catalog->files) {
        if (*file == except || (except && !except->from_user && (*file)->from_user))
            continue;
        if (ws_strcaseeq((*file)->name, name))
            return *file;
        if (ws_strings_find_nocase(&(*file)->aliases, name) >= 0)
            return except ? *file : find_other_file(catalog, (*file)->name, NULL);
    }
    return NULL;
}

struct ws_core_file *ws_catalog_file(const struct ws_catalog *catalog, const char *name)
{
    return find_other_file(catalog, name, NULL);
}

bool ws_catalog_offers(const struct ws_catalog *catalog, const struct ws_core_file *file)
{
    return !file->family && ws_catalog_file(catalog, file->name) == file;
}

static bool id_matches(const char *pattern, const char *id)
{
    if (strncasecmp(pattern, id, strcspn(pattern, "*?[\\")) != 0)
        return false;
    char any_stepping[2 * MAX_ID_LENGTH];
    snprintf(any_stepping, sizeof(any_stepping), "%s-*", pattern);
    return fnmatch(pattern, id, FNM_CASEFOLD) == 0 || fnmatch(any_stepping, id, FNM_CASEFOLD) == 0;
}

struct ws_cpu_choice ws_catalog_identify(const struct ws_catalog *catalog, const char *id)
{
    struct ws_cpu_choice choice = {.revision = -1};
    WS_SCOPED_ARENA(scratch);
    uint64_t midr = 0;
    if (ws_skip_prefix_nocase(id, "0x") && ws_parse_u64(id, &midr) && midr >> 24) {
        choice.revision = ws_midr_revision(midr);
        id = ws_midr_part(&scratch, midr);
    }
    WS_EACH (file, catalog->files) {
        WS_EACH (pattern, (*file)->ids) {
            if (!choice.file && id_matches(*pattern, id))
                choice.file = ws_catalog_file(catalog, (*file)->name);
        }
    }
    return choice;
}

const char *ws_cpu_core_name(const struct ws_core_file *cpu, const char *pmu)
{
    if (!cpu->parts.count)
        return cpu->name;
    WS_EACH (part, cpu->parts) {
        if (ws_strcaseeq(part->pmu, pmu))
            return part->core;
    }
    return NULL;
}

static struct ws_error *apply_with_ancestors(struct ws_arena *arena,
                                             const struct ws_catalog *catalog,
                                             const struct ws_core_file *file, int depth,
                                             ws_strings *applied, struct ws_core *core)
{
    if (depth > MAX_INHERITANCE_DEPTH)
        return ws_error_input("%s:%d: it inherits from itself, or through more than %d files; "
                              "shorten the line of `inherits`",
                              file->path, file->inherits_line, MAX_INHERITANCE_DEPTH);
    WS_EACH (name, file->inherits) {
        const struct ws_core_file *parent = find_other_file(catalog, *name, file);
        if (!parent)
            return ws_error_input(
                "%s:%d: there is no core '%s' to inherit from; see `whystall list cpus`",
                file->path, file->inherits_line, *name);
        if (ws_strings_find(applied, parent->path) < 0)
            WS_TRY(apply_with_ancestors(arena, catalog, parent, depth + 1, applied, core));
    }
    WS_PUSH(arena, *applied, file->path);
    if (file->from_user)
        WS_PUSH(arena, core->user_files, file->path);
    return ws_core_file_apply(arena, file, core);
}

static struct ws_error *apply_vendor_files(struct ws_arena *arena, const struct ws_catalog *catalog,
                                           const struct ws_core_file *file, struct ws_core *core)
{
    ws_vendor_files files = {0};
    WS_EXTEND(arena, files, file->vendor_files);
    WS_EXTEND(arena, files, catalog->unmapped_files);
    if (!files.count || core->vendor == WS_VENDOR_NONE)
        return NULL;
    WS_TRY(ws_core_file_apply(arena, ws_catalog_file(catalog, "vendor-formulas"), core));
    return ws_vendor_files_apply(arena, &files, core);
}

/* `file` is the vocabulary's if the core is not `named`. */
static struct ws_error *load_core(struct ws_arena *arena, const struct ws_catalog *catalog,
                                  const struct ws_core_file *file, bool named,
                                  struct ws_core **core)
{
    struct ws_core *loaded = WS_NEW(arena, struct ws_core, 1);
    if (!loaded)
        return &ws_enomem;
    ws_strings applied = {0};
    WS_TRY(apply_with_ancestors(arena, catalog, ws_catalog_file(catalog, vocabulary_name), 0,
                                &applied, loaded));
    if (named) {
        loaded->name = file->name;
        loaded->title = file->title;
        WS_TRY(apply_with_ancestors(arena, catalog, file, 0, &applied, loaded));
        WS_TRY(apply_vendor_files(arena, catalog, file, loaded));
    }
    WS_TRY(ws_core_validate(arena, loaded, file));
    *core = loaded;
    return NULL;
}

struct ws_error *ws_catalog_core(struct ws_catalog *catalog, const char *name,
                                 const struct ws_core **core)
{
    struct ws_core_file *file = ws_catalog_file(catalog, name ? name : vocabulary_name);
    if (!file)
        return ws_error_input("unknown core '%s'; see `whystall list cpus`", name);
    if (!file->core)
        WS_TRY(load_core(&catalog->arena, catalog, file, name, &file->core));
    *core = file->core;
    return NULL;
}

struct ws_error *ws_catalog_trial_core(struct ws_arena *arena, struct ws_catalog *catalog,
                                       const char *name, const struct ws_core **core)
{
    struct ws_core_file *file = name ? ws_catalog_file(catalog, name) : NULL;
    if (!file || file->core || file->was_tried || !catalog->infers_once)
        return ws_catalog_core(catalog, name, core);
    file->was_tried = true;
    struct ws_core *loaded = NULL;
    WS_TRY(load_core(arena, catalog, file, true, &loaded));
    *core = loaded;
    return NULL;
}

/* A NULL name is the vocabulary's. A file that is not `whole` need not load by itself. */
static bool may_know(struct ws_catalog *catalog, const char *core_name, bool whole,
                     const char *name)
{
    const struct ws_core *core = NULL;
    ws_error_destroy(ws_catalog_core(catalog, core_name, &core));
    return core ? ws_core_definition(core, name) || ws_core_event(core, name) : whole;
}

bool ws_catalog_knows(struct ws_catalog *catalog, struct ws_suggestion *suggestion)
{
    if (may_know(catalog, NULL, true, suggestion->typed))
        return true;
    WS_EACH (file, catalog->files) {
        if (may_know(catalog, (*file)->name, !(*file)->family && !(*file)->parts.count,
                     suggestion->typed))
            return true;
    }
    WS_EACH (file, catalog->files) {
        for (size_t i = 0; (*file)->core && i < (*file)->core->definitions.count; i++)
            ws_suggestion_offer(suggestion, (*file)->core->definitions.at[i]->name);
    }
    return false;
}

void ws_catalog_add_all_events(struct ws_catalog *catalog, const struct ws_core *core)
{
    WS_EACH (file, catalog->files) {
        if ((*file)->core == core && !(*file)->has_all_events && !core->catalogs.count)
            ws_libpfm_add_events(&catalog->arena, (*file)->core);
        (*file)->has_all_events |= (*file)->core == core;
    }
}

struct ws_error *ws_catalog_cpu_cores(struct ws_catalog *catalog, const struct ws_core_file *cpu,
                                      struct ws_cpu_cores *cores)
{
    *cores = (struct ws_cpu_cores){.count = cpu->parts.count ? cpu->parts.count : 1,
                                   .parts = cpu->parts.at};
    if (cores->count > WS_MAX_PARTS)
        return ws_error_input("%s: a CPU has at most %d parts", cpu->path, WS_MAX_PARTS);
    for (size_t i = 0; i < cores->count; i++)
        WS_TRY(ws_catalog_core(catalog, cores->parts ? cores->parts[i].core : cpu->name,
                               &cores->cores[i]));
    return NULL;
}

/* A file's family is its first parent. Loading has already rejected inheritance loops. */
static const struct ws_core_file *family_of(const struct ws_catalog *catalog,
                                            const struct ws_core_file *file)
{
    return file->inherits.count ? find_other_file(catalog, file->inherits.at[0], file) : NULL;
}

const struct ws_core_file *ws_catalog_common_family(const struct ws_catalog *catalog,
                                                    const ws_strings *names)
{
    const struct ws_core_file *common =
        names->count ? ws_catalog_file(catalog, names->at[0]) : NULL;
    for (; common; common = family_of(catalog, common)) {
        size_t members = 0;
        WS_EACH (name, *names) {
            const struct ws_core_file *file = ws_catalog_file(catalog, *name);
            while (file && file != common)
                file = family_of(catalog, file);
            members += file != NULL;
        }
        if (members == names->count)
            break;
    }
    return common;
}
