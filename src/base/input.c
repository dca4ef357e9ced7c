#include "base/input.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_TEXT_MIB = 256,
    READ_SIZE = 65536,
    /* A shorter stream of text is copied to memory, and needs no directory to write in. */
    SHORT_STREAM_SIZE = 1 << 20,
};

typedef WS_VEC(char) byte_vec;

static bool has_utf16_bom(const byte_vec *bytes)
{
    return bytes->count >= 2 &&
           (memcmp(bytes->at, "\xff\xfe", 2) == 0 || memcmp(bytes->at, "\xfe\xff", 2) == 0);
}

/* UTF-16 without a byte order mark is recognised if it is little-endian and begins in ASCII. */
static bool is_utf16(const byte_vec *bytes)
{
    bool ascii = bytes->count >= 8;
    for (size_t i = 0; ascii && i < 8; i += 2)
        ascii = bytes->at[i] > 0 && bytes->at[i] < 0x7f && !bytes->at[i + 1];
    return ascii || has_utf16_bom(bytes);
}

struct ws_error *ws_error_not_text(const struct ws_input *input)
{
    return ws_error_input("%s is not text; check that it is the right file", input->name);
}

static struct ws_error *too_large(const char *name)
{
    return ws_error_input("%s is larger than %d MiB; split it", name, MAX_TEXT_MIB);
}

struct ws_error *ws_check_text_size(const char *name, size_t size)
{
    return size > (size_t)MAX_TEXT_MIB << 20 ? too_large(name) : NULL;
}

struct ws_error *ws_input_read(struct ws_input *input, char *buffer, size_t size, size_t *filled)
{
    const size_t peeked = input->peeked_size - input->peeked_next;
    *filled = peeked < size ? peeked : size;
    if (*filled)
        memcpy(buffer, input->peeked + input->peeked_next, *filled);
    input->peeked_next += *filled;
    for (ssize_t got = 1; got && *filled < size; *filled += (size_t)got) {
        got = read(input->file, buffer + *filled, size - *filled);
        if (got < 0)
            return ws_error_os(errno, "cannot read %s", input->name);
    }
    return NULL;
}

static struct ws_error *read_all(struct ws_arena *arena, struct ws_input *input, byte_vec *bytes)
{
    struct stat status;
    size_t expected = fstat(input->file, &status) == 0 ? (size_t)status.st_size : 0;
    if (!WS_RESERVE(arena, *bytes, sizeof(input->head) + 1))
        return &ws_enomem;
    memcpy(bytes->at, input->head, input->head_size);
    for (size_t got = input->head_size; got;) {
        bytes->count += got;
        if (!is_utf16(bytes) && memchr(bytes->at + bytes->count - got, 0, got))
            return ws_error_not_text(input);
        const size_t wanted = bytes->count < expected ? expected : bytes->count;
        WS_TRY(ws_check_text_size(input->name, wanted));
        if (!WS_RESERVE(arena, *bytes, wanted + READ_SIZE + 1))
            return &ws_enomem;
        WS_TRY(ws_input_read(input, bytes->at + bytes->count, READ_SIZE, &got));
    }
    return NULL;
}

/* glibc loads UTF-16 from a module, which a static program may not find. UCS-2 is built in. */
#ifdef WS_STATIC
#define UTF16 "UCS-2"
#else
#define UTF16 "UTF-16"
#endif

static struct ws_error *convert_utf16(struct ws_arena *arena, const char *path, byte_vec *bytes)
{
    const size_t capacity = 2 * bytes->count + 1;
    char *const text = WS_NEW(arena, char, capacity);
    if (!text)
        return &ws_enomem;
    iconv_t converter = iconv_open("UTF-8", *bytes->at == '\xfe' ? UTF16 "BE" : UTF16 "LE");
    if ((intptr_t)converter == -1)
        return ws_error_input("the C library cannot decode UTF-16; save %s as UTF-8", path);
    char *end = text;
    size_t room = capacity;
    const size_t status = iconv(converter, &bytes->at, &bytes->count, &end, &room);
    iconv_close(converter);
    if (status == (size_t)-1 || text + strlen(text) != end)
        return ws_error_input("cannot decode %s as UTF-16; save it as UTF-8", path);
    *bytes = (byte_vec){.at = text, .count = (size_t)(end - text), .capacity = capacity};
    return NULL;
}

struct ws_error *ws_input_open(struct ws_input *input, const char *path)
{
    bool standard = strcmp(path, "-") == 0;
    int file =
        standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    const char *name = standard ? "standard input" : path;
    if (file < 0)
        return ws_error_os(errno, "cannot open %s", name);
    *input = (struct ws_input){.name = name, .file = file};
    return ws_input_read(input, input->head, sizeof(input->head), &input->head_size);
}

void ws_input_deinit(struct ws_input *input)
{
    if (input->name)
        close(input->file);
    free(input->peeked);
    *input = (struct ws_input){0};
}

struct ws_error *ws_input_text(struct ws_arena *arena, struct ws_input *input, char **text)
{
    byte_vec bytes = {0};
    WS_TRY(read_all(arena, input, &bytes));
    if (is_utf16(&bytes))
        WS_TRY(convert_utf16(arena, input->name, &bytes));
    *text = bytes.at + (ws_skip_prefix(bytes.at, "\xef\xbb\xbf") ? 3 : 0);
    return NULL;
}

struct ws_error *ws_read_text(struct ws_arena *arena, const char *path, char **text)
{
    WS_CLEANUP(ws_input_deinit) struct ws_input input = {0};
    WS_TRY(ws_input_open(&input, path));
    return ws_input_text(arena, &input, text);
}

struct ws_error *ws_temporary_file(int *file)
{
    const char *chosen = getenv("TMPDIR");
    const char *directory = chosen && *chosen ? chosen : "/tmp";
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/whystall-XXXXXX", directory);
    *file = mkostemp(path, O_CLOEXEC);
    const int errnum = errno;
    if (*file >= 0)
        unlink(path);
    else if (directory != chosen)
        *file = memfd_create("whystall", MFD_CLOEXEC);
    if (*file < 0)
        return ws_error_os(errnum, "cannot make a file in %s (set TMPDIR to another directory)",
                           directory);
    return NULL;
}

static bool is_seekable(const struct ws_input *input)
{
    struct stat status;
    return fstat(input->file, &status) == 0 && S_ISREG(status.st_mode) &&
           lseek(input->file, 0, SEEK_CUR) == (off_t)input->head_size;
}

struct ws_error *ws_input_peek(struct ws_input *input, size_t size, const char **bytes, size_t *got)
{
    const size_t head = input->head_size;
    if (!(input->peeked = malloc(head + size + 1)))
        return &ws_enomem;
    char *rest = mempcpy(input->peeked, input->head, head);
    const size_t wanted = size > head ? size - head : 0;
    const bool seekable = is_seekable(input);
    if (seekable)
        *got = ws_read_at(input->file, head, rest, wanted);
    else
        WS_TRY(ws_input_read(input, rest, wanted, got));
    rest[*got] = '\0';
    *got += head;
    *bytes = input->peeked;
    input->peeked_next = head;
    input->peeked_size = seekable ? head : *got;
    return NULL;
}

static struct ws_error *append(const struct ws_input *copy, const char *bytes, size_t size)
{
    errno = ENOSPC;
    if (write(copy->file, bytes, size) == (ssize_t)size)
        return NULL;
    return ws_error_os(errno, "cannot keep a copy of %s (set TMPDIR to a directory with room)",
                       copy->name);
}

static struct ws_error *start_copy(const struct ws_input *input, bool in_memory, const char *bytes,
                                   size_t size, struct ws_input *copy)
{
    int file = in_memory ? memfd_create("whystall", MFD_CLOEXEC) : -1;
    if (file < 0)
        WS_TRY(ws_temporary_file(&file));
    *copy = (struct ws_input){.name = input->name, .file = file};
    return append(copy, bytes, size);
}

/* The copy takes the input's place, and is read from its start. */
static struct ws_error *use_copy(struct ws_input *input, struct ws_input *copy)
{
    ws_input_deinit(input);
    *input = *copy;
    *copy = (struct ws_input){0};
    lseek(input->file, 0, SEEK_SET);
    return ws_input_read(input, input->head, sizeof(input->head), &input->head_size);
}

/* `is_wanted` is NULL for a binary stream. */
static struct ws_error *copy_rest(struct ws_input *input, bool (*is_wanted)(int start),
                                  const struct ws_input *copy)
{
    char buffer[READ_SIZE];
    for (size_t got = sizeof(buffer), reads = 1; got == sizeof(buffer); reads++) {
        WS_TRY(ws_input_read(input, buffer, sizeof(buffer), &got));
        if (is_wanted && memchr(buffer, 0, got))
            return ws_error_not_text(input);
        WS_TRY(append(copy, buffer, got));
        if (is_wanted && reads == (MAX_TEXT_MIB << 20) / READ_SIZE && !is_wanted(copy->file))
            return too_large(input->name);
    }
    return NULL;
}

struct ws_error *ws_input_make_seekable(struct ws_input *input)
{
    if (is_seekable(input))
        return NULL;
    WS_CLEANUP(ws_input_deinit) struct ws_input copy = {0};
    WS_TRY(start_copy(input, false, input->head, input->head_size, &copy));
    WS_TRY(copy_rest(input, NULL, &copy));
    return use_copy(input, &copy);
}

struct ws_error *ws_input_make_seekable_text(struct ws_input *input, bool (*is_wanted)(int start))
{
    const bool converts = is_utf16(&(byte_vec){.at = input->head, .count = input->head_size});
    if (!converts && is_seekable(input))
        return NULL;
    WS_SCOPED_ARENA(scratch);
    WS_CLEANUP(ws_input_deinit) struct ws_input copy = {0};
    char *text = NULL;
    if (converts) {
        WS_TRY(ws_input_text(&scratch, input, &text));
        WS_TRY(start_copy(input, true, text, strlen(text), &copy));
        return use_copy(input, &copy);
    }
    if (!(text = WS_NEW(&scratch, char, input->head_size + SHORT_STREAM_SIZE)))
        return &ws_enomem;
    size_t got = 0;
    WS_TRY(ws_input_read(input, mempcpy(text, input->head, input->head_size), SHORT_STREAM_SIZE,
                         &got));
    if (memchr(text, 0, input->head_size + got))
        return ws_error_not_text(input);
    WS_TRY(start_copy(input, got < SHORT_STREAM_SIZE, text, input->head_size + got, &copy));
    if (got == SHORT_STREAM_SIZE)
        WS_TRY(copy_rest(input, is_wanted, &copy));
    return use_copy(input, &copy);
}

size_t ws_read_at(int file, uint64_t offset, void *buffer, size_t size)
{
    size_t filled = 0;
    for (ssize_t got = 1; got > 0 && filled < size && offset <= INT64_MAX - size;) {
        got = pread(file, (char *)buffer + filled, size - filled, (off_t)(offset + filled));
        filled += got > 0 ? (size_t)got : 0;
    }
    return filled;
}

bool ws_is_unchanged(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino &&
           one->st_size == other->st_size && one->st_mtim.tv_sec == other->st_mtim.tv_sec &&
           one->st_mtim.tv_nsec == other->st_mtim.tv_nsec;
}

struct ws_error *ws_error_changed(const char *name)
{
    return ws_error_input("%s changed while it was read; try again when nothing writes to it",
                          name);
}
