/* What a search for symbols is told, and how it can end for one binary. */
#pragma once

#include "model/module.h"

struct ws_symbol_options {
    /* A copy of the recording machine's files, or NULL. */
    const char *symfs;
    /* Copies of that machine's /proc/kallsyms and kernel image; either may be NULL. */
    const char *kallsyms;
    const char *vmlinux;
    bool no_demangle;
    /* Where the recording or saved result lies, with a final slash; or NULL. */
    const char *input_directory;
    /* This process started all those that were recorded. */
    bool launched;
    /* The inlined frames of stacks will be asked for. */
    bool expects_inlined;
};

/* Facts about a recording that decide whether this machine's files can be the recorded ones. */
struct ws_provenance {
    enum ws_architecture architecture;
    /* The recording shows that it was made on another machine, or under another kernel. */
    bool elsewhere;
    /* When the recording was last written, in seconds since 1970; 0 if unknown. */
    int64_t written;
    /* The recording lacks the kernel release, as when its recorder was killed. */
    bool no_release;
};

enum ws_binary_state {
    WS_BINARY_FOUND,
    /* It is used, but the recording has no build ID to prove it. */
    WS_BINARY_UNVERIFIED,
    /* A binary in one of these states has no symbols. */
    WS_BINARY_MISSING,
    WS_BINARY_DIFFERENT,
    WS_BINARY_UNREADABLE,
};
