/* libelf, which is loaded when the first ELF file is opened. */
#pragma once

#include "base/library.h"
#include "base/mapping_guard.h"

#include <gelf.h>
#include <sys/stat.h>

/* clang-format off */
#define WS_LIBELF_FUNCTIONS(X) \
    X(elf_version) X(elf_begin) X(elf_memory) X(elf_cntl) X(elf_end) X(elf_rawfile) \
    X(elf_getshdrstrndx) X(elf_getphdrnum) X(elf_getscn) X(elf_nextscn) X(elf_strptr) \
    X(elf_getdata) X(elf_rawdata) X(elf_getdata_rawchunk) X(gelf_getehdr) X(gelf_getshdr) \
    X(gelf_getphdr) X(gelf_getnote) X(gelf_getsym) X(gelf_getrel) X(gelf_getrela) X(gelf_fsize)
/* clang-format on */
WS_LIBRARY(ws_libelf, "libelf.so.1", "libelf1", WS_LIBELF_FUNCTIONS)

/* Valid once any function below has given a handle. */
extern struct ws_libelf ws_libelf;

/*
 * Maps a file, and keeps no descriptor. The caller releases the guard before it closes the handle.
 * Returns 0, or an errno for ws_regular_file_problem().
 */
int ws_elf_open(const char *path, struct stat *status, Elf **elf, struct ws_mapping_guard **guard);
/* The bytes must outlive the handle. NULL on failure, as below. */
Elf *ws_elf_open_memory(uint8_t *bytes, size_t size);
/* The vdso of this process. */
Elf *ws_elf_open_vdso(void);
/* Accepts NULL. */
void ws_elf_close(Elf *elf);
