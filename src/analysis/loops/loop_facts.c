#include "analysis/loops/loop_facts.h"

#include "analysis/loops/branch_shapes.h"
#include "base/order.h"
#include "base/text.h"

#include <math.h>

#define MIN_PERCENT 3.0
/* An instruction that runs in fewer of the iterations is not listed. */
#define MIN_FREQUENCY 0.05

enum {
    MAX_ROWS = 8,
    MAX_RECORD_BYTES = 256,
};

struct describer {
    struct ws_hot_scope *hot;
    struct ws_user_code *code;
    struct ws_arena *arena;
    uint32_t scope;
    double iterations;
};

static double real_seconds(const struct ws_hot_scope *hot, double cycles)
{
    return ws_real_cycles(hot, cycles) / (1e6 * hot->traces->model->core.mhz);
}

double ws_dram_rate(const struct ws_hot_scope *hot)
{
    return hot->dram_lines * WS_LINE / real_seconds(hot, hot->cycles) / 1e9;
}

static struct ws_loop_site site_of(const struct describer *self,
                                   const struct ws_traced_instruction *traced)
{
    struct ws_traces *traces = self->hot->traces;
    const struct ws_site site = ws_traced_site(traces, traced);
    const struct ws_user_line line = ws_traced_line(traces, self->code, traced, WS_ROOT_SCOPE);
    return (struct ws_loop_site){.module = site.module->name,
                                 .address = site.address,
                                 .file = line.file,
                                 .line = line.line,
                                 .instruction = ws_traced_text(traces, traced, self->arena)};
}

/* Whether it is the loop's own code, or that of a function without loops that the loop calls. */
static bool belongs(const struct describer *self, const struct ws_scope_instruction *instruction)
{
    const struct ws_scope *scope = &self->hot->traces->scopes.at[instruction->traced->scope];
    return instruction->runs >= MIN_FREQUENCY * self->iterations &&
           (instruction->traced->scope == self->scope ||
            (!scope->is_loop && scope->parent == self->scope));
}

static struct ws_loop_access access_of(const struct describer *self,
                                       const struct ws_access_stream *stream)
{
    const struct ws_scope_instruction *leader = &self->hot->instructions.at[stream->leader];
    const uint64_t *events = stream->events.of;
    const bool is_strided = stream->pattern == WS_ACCESS_STRIDED;
    const char *variable = ws_stream_variable(self->hot, stream);
    const double misses =
        (double)(events[WS_SIM_FROM_L2] + events[WS_SIM_FROM_L3] + events[WS_SIM_FROM_DRAM]);
    return (struct ws_loop_access){
        .site = site_of(self, leader->traced),
        .variable = variable ? ws_copy(self->arena, variable) : NULL,
        .loads = stream->loads,
        .stores = stream->stores,
        .pattern = stream->pattern,
        .width = leader->traced->op->width,
        .stride = stream->machine_stride ? stream->stride : NAN,
        .outer_stride = is_strided ? ws_walk_step_between_runs(leader->traced->walk) : NAN,
        .footprint_bytes = ws_ranges_bytes(&stream->addresses),
        .line_use_percent = is_strided ? 100 * stream->used_bytes / stream->touched_bytes : NAN,
        .miss_percent = stream->loads ? fmin(100 * misses / stream->runs, 100) : NAN,
        .split_percent = 100 * stream->splits / stream->runs};
}

struct ranked_stream {
    struct ws_access_stream stream;
    double weight;
};
typedef WS_VEC(struct ranked_stream) ranked_streams;

static int by_weight(const void *left, const void *right)
{
    return WS_COMPARE(((const struct ranked_stream *)right)->weight,
                      ((const struct ranked_stream *)left)->weight);
}

/* A record's fields are near each other in one iteration, and cover the same range over all. */
static bool are_fields(const struct ws_access_stream *one, const struct ws_access_stream *other)
{
    return ws_is_scattered(one) && ws_is_scattered(other) &&
           ws_ranges_overlap(&one->addresses, &other->addresses) &&
           ws_later(one->origin, other->origin) - ws_sooner(one->origin, other->origin) <
               MAX_RECORD_BYTES;
}

static void add_field(struct ranked_stream *record, const struct ranked_stream *more)
{
    struct ws_access_stream *sum = &record->stream;
    const struct ws_access_stream *field = &more->stream;
    if (field->pattern == WS_ACCESS_CHASED && sum->pattern != WS_ACCESS_CHASED) {
        sum->pattern = WS_ACCESS_CHASED;
        sum->leader = field->leader;
    }
    sum->loads |= field->loads;
    sum->stores |= field->stores;
    ws_ranges_add_all(&sum->addresses, &field->addresses, 0);
    sum->runs += field->runs;
    sum->splits += field->splits;
    ws_add_events(&sum->events, &field->events);
    record->weight += more->weight;
}

/* The rules judge each scattered access alone, but the table has one row for a record. */
static void merge_fields(ranked_streams *ranked)
{
    size_t kept = 0;
    WS_EACH (next, *ranked) {
        struct ranked_stream *record = ranked->at;
        while (record < ranked->at + kept && !are_fields(&record->stream, &next->stream))
            record++;
        if (record < ranked->at + kept)
            add_field(record, next);
        else
            ranked->at[kept++] = *next;
    }
    ranked->count = kept;
}

/* Accesses at a fixed address are left out unless a chain passes through them. */
static void add_accesses(const struct describer *self, struct ws_hot_loop *loop)
{
    struct ws_hot_scope *hot = self->hot;
    ranked_streams ranked = {0};
    WS_EACH (stream, hot->streams) {
        const struct ws_scope_instruction *leader = &hot->instructions.at[stream->leader];
        if (belongs(self, leader) &&
            (stream->pattern != WS_ACCESS_FIXED || leader->forwarding_cycles > 0))
            WS_PUSH(&hot->arena, ranked,
                    (struct ranked_stream){*stream, ws_miss_cycles(hot, &stream->events) +
                                                        stream->runs / 8});
    }
    /* The first sort makes the costliest field the one that stands for its record. */
    WS_SORT(ranked, by_weight);
    merge_fields(&ranked);
    WS_SORT(ranked, by_weight);
    for (size_t i = 0; i < ranked.count && i < MAX_ROWS; i++)
        WS_PUSH(self->arena, loop->accesses, access_of(self, &ranked.at[i].stream));
}

static void add_call_or_branch(const struct describer *self, struct ws_hot_loop *loop,
                               const struct ws_scope_instruction *instruction)
{
    const struct ws_traced_instruction *traced = instruction->traced;
    struct ws_traces *traces = self->hot->traces;
    if (ws_is_call(traced->flow) && loop->calls.count < MAX_ROWS)
        WS_PUSH(self->arena, loop->calls,
                (struct ws_loop_call){
                    .site = site_of(self, traced),
                    .per_iteration = instruction->runs / self->iterations,
                    .instructions = traced->returns
                                        ? (double)traced->callee_instructions / traced->returns
                                        : NAN,
                    .targets = ws_target_names(traces, self->code, traced),
                    .change_percent = 100.0 * traced->target_changes / traced->runs});
    if (!ws_is_unpredictable(instruction) || loop->branches.count == MAX_ROWS)
        return;
    double taken = 0;
    WS_EACH_EDGE (edge, traces, traced)
        taken += edge->key.to == traced->next ? 0 : edge->runs;
    WS_PUSH(self->arena, loop->branches,
            (struct ws_loop_branch){
                .site = site_of(self, traced),
                .shape = ws_arms_of(self->hot, instruction).shape,
                .miss_percent = 100 * instruction->mispredicts / instruction->runs,
                .taken_percent =
                    traced->flow == WS_FLOW_CONDITIONAL ? 100 * taken / traced->runs : NAN});
}

static void add_chain(const struct describer *self, struct ws_hot_loop *loop)
{
    const struct ws_hot_scope *hot = self->hot;
    const struct ws_recurrence *longest = NULL;
    WS_EACH (recurrence, hot->recurrences) {
        if (recurrence->form && belongs(self, &hot->instructions.at[recurrence->leader]) &&
            recurrence->cycles > (longest ? longest->cycles : self->iterations / 2))
            longest = recurrence;
    }
    /* The model's latencies may be too long, but the chain cannot be longer than an iteration. */
    loop->chain_cycles = longest ? fmin(longest->cycles / self->iterations, loop->cycles) : NAN;
    loop->chain_form = longest ? longest->form : WS_CHAIN_NONE;
    WS_EACH (member, hot->instructions) {
        if (longest && member->recurrence == longest && member->chain_cycles > 0 &&
            loop->chain.count < MAX_ROWS)
            WS_PUSH(self->arena, loop->chain, site_of(self, member->traced));
    }
}

/* The sums over the loop with its inner loops, and with the functions that are called from there.
 */
static struct ws_scope_sums sum_with_callees(const struct describer *self)
{
    const struct ws_traces *traces = self->hot->traces;
    struct ws_scope_sums all = {0};
    bool *seen = WS_NEW(&self->hot->arena, bool, traces->scopes.count);
    WS_EACH (instruction, self->hot->instructions) {
        const uint32_t scope = instruction->traced->scope;
        if (!seen || seen[scope])
            continue;
        seen[scope] = true;
        if (self->scope != self->hot->scope && !ws_is_under(traces, scope, self->scope))
            continue;
        const struct ws_scope_sums sums = ws_sum_scope(self->hot, scope);
        all.instructions += sums.instructions;
        all.cycles += sums.cycles;
        all.float_operations += sums.float_operations;
        all.float_size = all.float_size > sums.float_size ? all.float_size : sums.float_size;
    }
    return all;
}

static double peak_gflops(const struct ws_kept_windows *kept, unsigned float_size)
{
    const struct ws_model *model = &kept->model;
    const unsigned unit = model->core.vector_unit_bytes;
    const double bytes = unit ? fmin(unit, kept->vector_bytes) : kept->vector_bytes;
    return 2.0 * __builtin_popcount(model->work[WS_WORK_FLOAT_FUSED].ports) * bytes / float_size *
           model->core.mhz / 1000;
}

static void add_rates(const struct describer *self, struct ws_hot_loop *loop)
{
    const struct ws_hot_scope *hot = self->hot;
    const struct ws_model *model = hot->traces->model;
    const struct ws_scope_sums own = ws_sum_scope(hot, self->scope);
    const struct ws_scope_sums all = sum_with_callees(self);
    const double seconds = real_seconds(hot, all.cycles);
    const struct ws_port_load ports = ws_busiest_ports(hot, self->scope);
    const bool is_numeric = all.float_size && all.float_operations >= all.instructions / 20;
    const bool is_whole = 10 * all.cycles >= 8 * hot->cycles;
    loop->instructions = all.instructions / self->iterations;
    loop->cycles = seconds * 1e6 * model->core.mhz / self->iterations;
    loop->pace_is_measured = !isnan(hot->explained);
    loop->vector_bits = 8 * ws_usual_vector_bytes(&own);
    loop->max_vector_bits = 8 * hot->traces->kept->vector_bytes;
    /* The ports are counted for the loop's own code, which says little beside its inner loops. */
    loop->busiest_unit = 2 * own.instructions >= all.instructions ? ports.name : NULL;
    loop->busiest_percent =
        loop->busiest_unit ? fmin(100 * ports.cycles / self->iterations / loop->cycles, 100) : NAN;
    loop->gflops = is_numeric ? all.float_operations / seconds / 1e9 : NAN;
    loop->peak_gflops = is_numeric ? peak_gflops(hot->traces->kept, all.float_size) : NAN;
    loop->dram_gb_per_second = is_whole ? ws_dram_rate(hot) : NAN;
    loop->peak_gb_per_second = is_whole ? model->dram.mb / 1000.0 : NAN;
}

/* Unless all runs are of one length, their mean is good only to two digits. */
static double trips_of(const struct ws_traces *traces, const struct ws_scope *loop)
{
    const double trips = ws_mean_trips(traces, loop);
    if (trips == (double)loop->whole_runs.longest)
        return trips;
    const double unit = pow(10, floor(log10(fmax(trips, 1))) - 1);
    return round(trips / unit) * unit;
}

static void add_loop(const struct describer *self, double percent, ws_hot_loops *loops)
{
    struct ws_traces *traces = self->hot->traces;
    const struct ws_scope *scope = &traces->scopes.at[self->scope];
    struct ws_hot_loop loop = {.where = ws_loop_line(traces, self->code, self->scope),
                               .header = site_of(self, &traces->instructions.at[scope->header]),
                               .depth = scope->depth,
                               .percent = fmin(percent, 100),
                               .trips = trips_of(traces, scope),
                               .trips_is_lower_bound = !scope->whole_runs.count};
    add_rates(self, &loop);
    add_chain(self, &loop);
    add_accesses(self, &loop);
    WS_EACH (instruction, self->hot->instructions) {
        if (instruction->traced->flow && belongs(self, instruction))
            add_call_or_branch(self, &loop, instruction);
    }
    WS_PUSH(self->arena, *loops, loop);
}

/* The segments have too few iterations of the loops around the hot one to say more than this. */
static void add_outer_loops(const struct describer *self, double share, ws_hot_loops *loops)
{
    struct ws_traces *traces = self->hot->traces;
    const struct ws_cost all = traces->profile->events.at[traces->time_event].cost;
    const int depth = traces->scopes.at[self->scope].depth;
    for (int outer = 0; outer < depth; outer++) {
        uint32_t position = self->scope;
        while (traces->scopes.at[position].depth > outer)
            position = traces->scopes.at[position].parent;
        struct ws_scope *scope = &traces->scopes.at[position];
        if (scope->is_described)
            continue;
        scope->is_described = true;
        WS_PUSH(
            self->arena, *loops,
            (struct ws_hot_loop){.where = ws_loop_line(traces, self->code, position),
                                 .header = site_of(self, &traces->instructions.at[scope->header]),
                                 .depth = outer,
                                 .percent = fmin(share * ws_cost_percent(scope->total, all), 100),
                                 .trips = scope->whole_runs.count ? trips_of(traces, scope) : NAN,
                                 .instructions = NAN,
                                 .cycles = NAN,
                                 .chain_cycles = NAN,
                                 .vector_bits = NAN,
                                 .max_vector_bits = NAN,
                                 .busiest_percent = NAN,
                                 .gflops = NAN,
                                 .peak_gflops = NAN,
                                 .dram_gb_per_second = NAN,
                                 .peak_gb_per_second = NAN});
    }
}

void ws_describe_loops(struct ws_hot_scope *hot, struct ws_user_code *code, double share,
                       ws_hot_loops *loops)
{
    struct ws_traces *traces = hot->traces;
    const struct ws_cost all = traces->profile->events.at[traces->time_event].cost;
    for (uint32_t i = 0; i < traces->scopes.count; i++) {
        struct ws_scope *scope = &traces->scopes.at[i];
        const struct ws_scope_instruction *header = ws_in_hot_scope(hot, scope->header);
        const double percent = share * ws_cost_percent(scope->total, all);
        if (!scope->is_loop || scope->is_described || !header || !header->is_own ||
            header->runs < 2 || percent < MIN_PERCENT)
            continue;
        /* A long library function, such as printf, has jumps back that are seldom taken. */
        if (ws_mean_trips(traces, scope) < 2 &&
            ws_traced_owner(traces, code, header->traced) >= WS_OWNER_RUNTIME)
            continue;
        const struct describer self = {.hot = hot,
                                       .code = code,
                                       .arena = code->plain.arena,
                                       .scope = i,
                                       .iterations = header->runs};
        add_outer_loops(&self, share, loops);
        add_loop(&self, percent, loops);
        scope->is_described = true;
    }
}
