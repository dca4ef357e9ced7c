/*
 * Reading a mapped file past its end raises SIGBUS, and another process may truncate the file at
 * any time. Under a guard, what was lost reads as zeros instead.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct ws_mapping_guard;

/* NULL when memory is out. A thread that reads the mapping must not block SIGBUS. */
struct ws_mapping_guard *ws_guard_mapping(void *bytes, size_t size);
/* Whether a page could not be read. The rest of a file's last page reads as zeros unnoticed. */
bool ws_mapping_has_faulted(const struct ws_mapping_guard *guard);
/* Call it before unmapping. This and the one above accept NULL. */
void ws_mapping_guard_release(struct ws_mapping_guard *guard);
