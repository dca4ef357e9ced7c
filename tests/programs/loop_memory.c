/* Loops that misuse memory in one known way, and their fixed twins. A comment marks each line. */
#include "loop_modes.h"

#include <sys/mman.h>

enum {
    ROWS = 3000,
    COLUMNS = 520,
    TILE = 8,
    FEW_ROWS = 128,
    RECORDS = 1 << 17,
    NODES = 1 << 16,
    SLOTS = 1 << 22,
    HALF_SLOTS = 1 << 18,
    LOOKUPS = 1 << 14,
    AHEAD = 16,
    ROUNDS = 4096,
    PAGES = 3500,
};

uint64_t result;

uint64_t grid[ROWS][COLUMNS];

static void touch_grid(void)
{
    memset(grid, 1, sizeof(grid));
}

static SEPARATE void by_columns(void)
{
    for (size_t column = 0; column < COLUMNS; column++)
        for (size_t row = 0; row < ROWS; row++)
            grid[row][column] += row; /* columns */
}

static SEPARATE void by_rows(void)
{
    for (size_t row = 0; row < ROWS; row++)
        for (size_t column = 0; column < COLUMNS; column++)
            grid[row][column] += row; /* rows */
}

uint64_t transposed[COLUMNS][ROWS];

static void touch_both(void)
{
    touch_grid();
    memset(transposed, 1, sizeof(transposed));
}

static SEPARATE void transpose(void)
{
    for (size_t column = 0; column < COLUMNS; column++)
        for (size_t row = 0; row < ROWS; row++)
            transposed[column][row] = grid[row][column]; /* transpose */
}

static SEPARATE void transpose_tiles(void)
{
    for (size_t left = 0; left < COLUMNS; left += TILE)
        for (size_t top = 0; top < ROWS; top += TILE)
            for (size_t column = left; column < left + TILE; column++)
                for (size_t row = top; row < top + TILE; row++)
                    transposed[column][row] = grid[row][column]; /* tiles */
}

_Alignas(64) uint64_t aligned_rows[FEW_ROWS][512];
_Alignas(64) uint64_t padded_rows[FEW_ROWS][520];

static SEPARATE void update_aligned_rows(void)
{
    for (size_t row = 0; row < FEW_ROWS; row++)
        aligned_rows[row][0] += row; /* conflicts */
}

static SEPARATE void update_padded_rows(void)
{
    for (size_t row = 0; row < FEW_ROWS; row++)
        padded_rows[row][0] += row; /* padded */
}

_Alignas(64) struct account {
    uint32_t balance;
    char owner[124];
} accounts[RECORDS];
uint32_t balances[RECORDS];

static void touch_accounts(void)
{
    memset(accounts, 1, sizeof(accounts));
}

static SEPARATE void pay_accounts(void)
{
    for (size_t i = 0; i < RECORDS; i++)
        accounts[i].balance += 3; /* sparse */
}

static SEPARATE void pay_balances(void)
{
    for (size_t i = 0; i < RECORDS; i++)
        balances[i] += 3; /* dense */
}

_Alignas(64) struct node {
    const struct node *next;
    char rest[56];
} nodes[NODES];

/* Sattolo's shuffle makes one cycle of them all. */
static void link_nodes(void)
{
    for (size_t i = 0; i < NODES; i++)
        nodes[i].next = &nodes[i];
    for (size_t i = NODES - 1; i > 0; i--) {
        struct node *other = &nodes[mix(i) % i];
        const struct node *next = other->next;
        other->next = nodes[i].next;
        nodes[i].next = next;
    }
}

static SEPARATE void follow_links(void)
{
    const struct node *node = nodes;
    for (size_t i = 0; i < NODES; i++)
        node = node->next; /* list, short-list */
    result = (uintptr_t)node;
}

static void link_few_nodes(void)
{
    for (size_t i = 0; i < 64; i++)
        nodes[i].next = &nodes[(5 * i + 1) % 64];
}

static SEPARATE void read_links(void)
{
    uintptr_t all = 0;
    for (size_t i = 0; i < NODES; i++)
        all ^= (uintptr_t)nodes[i].next; /* array */
    result = all;
}

_Alignas(4096) uint64_t table[SLOTS];
static uint64_t key;

static void touch_table(void)
{
    madvise(table, sizeof(table), MADV_NOHUGEPAGE);
    memset(table, 1, sizeof(table));
}

static SEPARATE void look_up(void)
{
    uint64_t total = 0;
    for (uint64_t i = key; i < key + LOOKUPS; i++) {
        const uint64_t slot = mix(i) % SLOTS;
        uint64_t value = table[slot]; /* random */
        OPAQUE(value);
        total += mix(mix(value));
    }
    key += LOOKUPS;
    result = total;
}

static SEPARATE void look_up_ahead(void)
{
    uint64_t total = 0;
    for (uint64_t i = key; i < key + LOOKUPS; i++) {
        __builtin_prefetch(&table[mix(i + AHEAD) % SLOTS]);
        total += mix(mix(table[mix(i) % SLOTS])); /* prefetched */
    }
    key += LOOKUPS;
    result = total;
}

/* So few lines that the second cache holds them, but each may have a page of its own. */
static inline void visit_lines(size_t stride)
{
    uint64_t all = 0;
    for (size_t i = 0; i < PAGES; i++)
        all ^= table[stride * i]; /* pages, packed */
    result = all;
}

static SEPARATE void visit_pages(void)
{
    visit_lines(512 + 8);
}

static SEPARATE void visit_few_pages(void)
{
    visit_lines(8);
}

/* Together they are 4 MB, which the TLB covers; but they lie terabytes apart. */
static const uint64_t *halves[2];

static void map_halves(void)
{
    const size_t size = HALF_SLOTS * sizeof(uint64_t);
    halves[0] = memset(table, 1, size);
    halves[1] = memset(malloc(size), 1, size);
}

static SEPARATE void look_up_in_halves(void)
{
    static uint64_t key;
    uint64_t total = 0;
    for (uint64_t i = key; i < key + LOOKUPS; i++)
        total = mix(total) + halves[i % 2][(total + i) % HALF_SLOTS]; /* halves */
    key += LOOKUPS;
    result = total;
}

typedef uint64_t pair __attribute__((vector_size(16), may_alias));

static inline void add_up(size_t count)
{
    pair total = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < count / 2; i++)
        total += ((const pair *)table)[i]; /* streaming, cached */
    result = total[0] + total[1];
}

static SEPARATE void add_up_all(void)
{
    add_up(SLOTS);
}

static SEPARATE void add_up_some(void)
{
    add_up(2048);
}

static volatile union {
    uint8_t bytes[8];
    uint64_t whole;
} word;

static SEPARATE void store_byte_load_word(void)
{
    uint64_t value = 0;
    for (size_t i = 0; i < ROUNDS; i++) {
        word.bytes[1] = (uint8_t)value;
        value = word.whole; /* spans */
    }
    result = value;
}

static SEPARATE void build_word_in_register(void)
{
    uint64_t value = 0;
    for (size_t i = 0; i < ROUNDS; i++) {
        value = (value & ~UINT64_C(0xff00)) | (value & 0xff) << 8; /* whole */
        OPAQUE(value);
    }
    word.whole = value;
}

static _Alignas(64) char lines[FEW_ROWS + 1][64];

static inline void store_in_each_line(size_t offset)
{
#pragma GCC unroll 4
    for (uint64_t i = 0; i < FEW_ROWS; i++)
        memcpy((char *)lines + 64 * i + offset, &offset, sizeof(offset)); /* split, unsplit */
}

static SEPARATE void store_across_lines(void)
{
    store_in_each_line(60);
}

static SEPARATE void store_within_lines(void)
{
    store_in_each_line(56);
}

static const struct mode modes[] = {
    {"columns", by_columns, touch_grid},
    {"rows", by_rows, touch_grid},
    {"transpose", transpose, touch_both},
    {"tiles", transpose_tiles, touch_both},
    {"conflicts", update_aligned_rows, NULL},
    {"padded", update_padded_rows, NULL},
    {"sparse", pay_accounts, touch_accounts},
    {"dense", pay_balances, NULL},
    {"short-list", follow_links, link_few_nodes},
    {"list", follow_links, link_nodes},
    {"array", read_links, link_nodes},
    {"random", look_up, touch_table},
    {"prefetched", look_up_ahead, touch_table},
    {"pages", visit_pages, touch_table},
    {"halves", look_up_in_halves, map_halves},
    {"packed", visit_few_pages, touch_table},
    {"streaming", add_up_all, touch_table},
    {"cached", add_up_some, NULL},
    {"spans", store_byte_load_word, NULL},
    {"whole", build_word_in_register, NULL},
    {"split", store_across_lines, NULL},
    {"unsplit", store_within_lines, NULL},
};

int main(int argc, char **argv)
{
    return run_modes(modes, LENGTH(modes), argc, argv);
}
