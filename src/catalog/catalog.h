/* The catalog of CPUs. Core files' headers are read at start-up, and their bodies on first use. */
#pragma once

#include "base/text.h"
#include "catalog/core_file.h"

struct ws_catalog {
    struct ws_arena arena;
    WS_VEC(struct ws_core_file *) files;
    /* Vendors' files that were given without a map. They apply to every core of their vendor. */
    ws_vendor_files unmapped_files;
    /* A CPU will be inferred only once, so the cores that are tried need not be kept. */
    bool infers_once;
};

/* A file of cores/ or glossary/, embedded at build time. The list ends with a NULL path. */
struct ws_embedded_file {
    const char *path;
    const char *text;
};
extern const struct ws_embedded_file ws_embedded_files[];

struct ws_error *ws_catalog_init(struct ws_catalog *catalog);
void ws_catalog_deinit(struct ws_catalog *catalog);

/* Adds a directory or file before any core loads. An `optional` one may be absent or empty. */
struct ws_error *ws_catalog_add(struct ws_catalog *catalog, const char *path, bool optional);
/* Loads the users' core files, so that a mistake in one shows at once. */
struct ws_error *ws_catalog_check_user_files(struct ws_catalog *catalog);

/* By exact name or alias; NULL if there is none. */
struct ws_core_file *ws_catalog_file(const struct ws_catalog *catalog, const char *name);

/* What --cpu names. */
struct ws_cpu_choice {
    const struct ws_core_file *file;
    /* As in struct ws_core_type. */
    int revision;
};

/* By a CPUID string such as GenuineIntel-6-8F-4, or a MIDR. `file` is NULL if none matches. */
struct ws_cpu_choice ws_catalog_identify(const struct ws_catalog *catalog, const char *id);
/* By name, alias or ID, with an optional @rNpN. */
struct ws_error *ws_catalog_choose(const struct ws_catalog *catalog, const char *text,
                                   struct ws_cpu_choice *choice);

/* The name of the core that has this PMU; NULL if the CPU has none. `pmu` may be NULL. */
const char *ws_cpu_core_name(const struct ws_core_file *cpu, const char *pmu);
/* Loads a core. A NULL name gives the vocabulary alone, for a CPU that is not known. */
struct ws_error *ws_catalog_core(struct ws_catalog *catalog, const char *name,
                                 const struct ws_core **core);
/* The same, but a core that is unlikely to be needed again lasts only as long as the arena. */
struct ws_error *ws_catalog_trial_core(struct ws_arena *arena, struct ws_catalog *catalog,
                                       const char *name, const struct ws_core **core);
/*
 * Loads cores until one has a definition or an event of the typed name, and returns whether one
 * does, or might. Otherwise the suggestion has been offered every definition.
 */
bool ws_catalog_knows(struct ws_catalog *catalog, struct ws_suggestion *suggestion);
/* Gives a loaded core the events that only libpfm4 knows, if that library is there. */
void ws_catalog_add_all_events(struct ws_catalog *catalog, const struct ws_core *core);

enum {
    WS_MAX_PARTS = 8
};

/* The core types of a CPU: one, or several if it is hybrid. */
struct ws_cpu_cores {
    size_t count;
    const struct ws_core *cores[WS_MAX_PARTS];
    /* NULL for a CPU of one core type. */
    const struct ws_part *parts;
};
struct ws_error *ws_catalog_cpu_cores(struct ws_catalog *catalog, const struct ws_core_file *cpu,
                                      struct ws_cpu_cores *cores);
/* Whether --cpu accepts the file: it is not a family, and no user's file has replaced it. */
bool ws_catalog_offers(const struct ws_catalog *catalog, const struct ws_core_file *file);

/* The nearest common ancestor of the named files, which may be one of them; otherwise NULL. */
const struct ws_core_file *ws_catalog_common_family(const struct ws_catalog *catalog,
                                                    const ws_strings *names);
