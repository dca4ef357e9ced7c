#include "analysis/topdown/uncertainty.h"

#include "base/statistics.h"

#include <math.h>

enum {
    MIN_INTERNAL_BUCKETS = 4,
    MIN_BUCKETS_FOR_PHASES = 20
};

/* The linearised value of the formula in one run or time bucket, up to a constant. */
struct observation {
    double value;
    double weight;
};
typedef WS_VEC(struct observation) observations;

static double min_coverage(const struct ws_binding *binding)
{
    double minimum = 1;
    WS_EACH (input, binding->inputs)
        minimum = fmin(minimum, ws_merged_group_coverage(input->merged));
    return minimum;
}

bool ws_binding_multiplexed(const struct ws_binding *binding)
{
    return min_coverage(binding) < WS_FULL_COVERAGE;
}

/* Returns each input times the formula's derivative by that input, by central differences. */
static double *sensitivities(struct ws_arena *arena, struct ws_binding *binding)
{
    const double step = 1e-4;
    double *slopes = WS_NEW(arena, double, binding->inputs.count);
    for (size_t i = 0; slopes && i < binding->inputs.count; i++) {
        struct ws_bound_count *input = &binding->inputs.at[i];
        double value = input->value;
        input->value = value * (1 + step);
        double above = ws_binding_value(binding);
        input->value = value * (1 - step);
        slopes[i] = (above - ws_binding_value(binding)) / (2 * step);
        input->value = value;
    }
    return slopes;
}

static struct ws_sum slice_sum(const struct ws_view *view, const struct ws_bound_count *input,
                               size_t slice)
{
    return ws_merged_group_sum(input->merged, input->counter,
                               ws_slice_window(view->window.scope, slice));
}

double ws_binding_longest_gap(const struct ws_view *view, const struct ws_binding *binding)
{
    double longest = 0;
    WS_EACH (input, binding->inputs) {
        double gap = 0;
        for (size_t slice = view->window.first; slice < view->window.end; slice++) {
            struct ws_sum sum = slice_sum(view, input, slice);
            gap = sum.running > 0 ? 0 : gap + sum.enabled;
            longest = fmax(longest, gap / input->merged->enabled);
        }
    }
    return longest;
}

/* The part of the view's window that starts at a slice, and can be summed at once. */
static struct ws_window block_from(const struct ws_view *view, size_t first)
{
    const size_t end = first + WS_SLICES_AT_ONCE;
    return (struct ws_window){view->window.scope, first,
                              end < view->window.end ? end : view->window.end};
}

/*
 * Estimates how many time slices one multiplexing rotation takes, from the mean wait for a counter.
 * With shorter buckets, one scheduled period would fall into two observations and correlate them.
 */
static double slices_per_rotation(const struct ws_view *view, const struct ws_merged_group *merged)
{
    const double coverage = ws_merged_group_coverage(merged);
    if (coverage >= WS_FULL_COVERAGE)
        return 1;
    size_t idle_slices = 0;
    bool was_idle = false;
    size_t gaps = 0;
    for (size_t first = view->window.first; first < view->window.end; first += WS_SLICES_AT_ONCE) {
        const struct ws_window block = block_from(view, first);
        struct ws_sum sums[WS_SLICES_AT_ONCE];
        ws_merged_group_sum_slices(merged, 0, block, sums);
        for (size_t i = 0; i < block.end - first; i++) {
            const bool idle = sums[i].enabled > 0 && sums[i].running <= 0;
            gaps += idle && !was_idle;
            was_idle = idle;
            idle_slices += idle;
        }
    }
    /* One or two short gaps are chance, but long ones show how slowly the groups rotate. */
    if (gaps > 2 || idle_slices > 2 * gaps)
        return ((double)idle_slices / (double)gaps + 1) / fmax(1 - coverage, 0.5);
    return 1;
}

static size_t longest_rotation(const struct ws_view *view, const struct ws_binding *binding)
{
    double rotation = 1;
    WS_EACH (input, binding->inputs) {
        const struct ws_bound_count *earlier = binding->inputs.at;
        while (earlier->merged != input->merged)
            earlier++;
        if (earlier == input)
            rotation = fmax(rotation, slices_per_rotation(view, input->merged));
    }
    return (size_t)rotation;
}

static struct ws_sum *whole_sums(struct ws_arena *arena, const struct ws_view *view,
                                 const struct ws_binding *binding)
{
    struct ws_sum *whole = WS_NEW(arena, struct ws_sum, binding->inputs.count);
    for (size_t i = 0; whole && i < binding->inputs.count; i++) {
        const struct ws_bound_count *input = &binding->inputs.at[i];
        whole[i] = ws_merged_group_sum(input->merged, input->counter, view->window);
    }
    return whole;
}

/* What the buckets' observations add up to. Each but the first differs from the one before it. */
struct differences {
    size_t buckets;
    struct observation last;
    double last_difference;
    double squares;
    /* The sum of the products of successive differences. */
    double products;
};

static void add_observation(struct differences *seen, struct observation now)
{
    if (seen->buckets++) {
        const double weights = now.weight * seen->last.weight / (now.weight + seen->last.weight);
        const double difference = (now.value - seen->last.value) * sqrt(weights);
        seen->squares += difference * difference;
        seen->products += difference * seen->last_difference;
        seen->last_difference = difference;
    }
    seen->last = now;
}

/* One input while its slices are joined into buckets. */
struct bucketed_input {
    /* Factors for a bucket's times and its count, which make them shares of the whole. */
    double per_running;
    double per_enabled;
    double slope_per_raw;
    struct ws_sum bucket;
    struct ws_sum slices[WS_SLICES_AT_ONCE];
};

/* Adds a slice to the buckets. Returns whether each input then has half of its usual coverage. */
static bool add_slice(struct bucketed_input *inputs, size_t count, size_t slice, bool starts_bucket,
                      struct observation *observed)
{
    bool covered = true;
    struct observation next = {0};
    for (struct bucketed_input *input = inputs; input < inputs + count; input++) {
        const struct ws_sum bucket = starts_bucket
                                         ? input->slices[slice]
                                         : ws_sum_spans(input->bucket, input->slices[slice]);
        const double share = bucket.running * input->per_running;
        covered &= share > 0 && share >= 0.5 * bucket.enabled * input->per_enabled;
        next.value += input->slope_per_raw * bucket.raw / share;
        next.weight += share;
        input->bucket = bucket;
    }
    *observed = (struct observation){.value = next.value, .weight = next.weight / (double)count};
    return covered;
}

/* Joins time slices into buckets that cover every input. Each bucket gives one observation. */
static struct differences observe_time(struct ws_arena *arena, const struct ws_view *view,
                                       const struct ws_binding *binding, const double *slopes)
{
    WS_SCRATCH_ARENA(scratch, arena);
    struct differences seen = {0};
    const size_t count = binding->inputs.count;
    const struct ws_sum *whole = whole_sums(&scratch, view, binding);
    struct bucketed_input *inputs = WS_NEW(&scratch, struct bucketed_input, count);
    if (!whole || !inputs)
        return seen;
    for (size_t i = 0; i < count; i++) {
        inputs[i].per_running = 1 / whole[i].running;
        inputs[i].per_enabled = 1 / whole[i].enabled;
        inputs[i].slope_per_raw = whole[i].raw > 0 ? slopes[i] / whole[i].raw : 0;
    }
    const size_t rotation = longest_rotation(view, binding);
    size_t joined = 0;
    for (size_t first = view->window.first; first < view->window.end; first += WS_SLICES_AT_ONCE) {
        const struct ws_window block = block_from(view, first);
        for (size_t i = 0; i < count; i++)
            ws_merged_group_sum_slices(binding->inputs.at[i].merged, binding->inputs.at[i].counter,
                                       block, inputs[i].slices);
        for (size_t slice = 0; slice < block.end - first; slice++) {
            struct observation next;
            if (add_slice(inputs, count, slice, !joined++, &next) && joined >= rotation) {
                add_observation(&seen, next);
                joined = 0;
            }
        }
    }
    return seen;
}

/*
 * A scaled count is raw * enabled / running, so a run moves it by its share of each of the three.
 * That also holds for a run too short for the group to be scheduled. The spread is unknown unless
 * every input was counted in two runs.
 */
static observations observe_runs(struct ws_arena *arena, const struct ws_view *view,
                                 const struct ws_binding *binding, const double *slopes)
{
    observations seen = {0};
    const struct ws_sum *whole = whole_sums(arena, view, binding);
    const double runs = ws_window_runs(&view->measurement->counts, view->window);
    for (size_t slice = view->window.first; whole && slice < view->window.end; slice++) {
        struct observation next = {0};
        for (size_t i = 0; i < binding->inputs.count; i++) {
            const struct ws_sum run = slice_sum(view, &binding->inputs.at[i], slice);
            if (run.running >= whole[i].running)
                return (observations){0};
            if (whole[i].raw > 0)
                next.value += slopes[i] * runs *
                              (run.raw / whole[i].raw + run.enabled / whole[i].enabled -
                               run.running / whole[i].running);
        }
        WS_PUSH(arena, seen, next);
    }
    return seen;
}

static double margin_over_runs(const observations *seen)
{
    double count = (double)seen->count;
    double mean = 0;
    double squares = 0;
    WS_EACH (run, *seen)
        mean += run->value / count;
    WS_EACH (run, *seen)
        squares += (run->value - mean) * (run->value - mean);
    return ws_t_95(count - 1) * sqrt(squares / (count - 1) / count);
}

/*
 * Successive buckets differ through white noise and through lasting changes of phase. Multiplexing
 * misses noise in proportion to the uncounted time, and misplaces each change of phase by at most
 * one rotation. Only noise makes successive differences correlate negatively, so with enough
 * buckets their autocovariance separates the two variances.
 *
 * Groups in random order double the variance from a change of phase. And the noise may be all their
 * own, as when short tasks repeat the same phases, so less of it is put down to the program.
 */
static double margin_over_time(const struct differences *seen, double uncounted, bool random_order)
{
    const double steps = (double)seen->buckets - 1;
    const double variance = seen->squares / steps;
    const double autocovariance = steps > 1 ? seen->products / (steps - 1) : 0;
    const double factor = random_order ? 2 : 1;
    const double missed = uncounted > 0 ? fmin(factor * uncounted, 1) : 1;
    if (uncounted == 0 || seen->buckets < MIN_BUCKETS_FOR_PHASES)
        return ws_t_95(2 * steps * steps / (3 * steps - 1)) * sqrt(variance * missed);
    double phases = fmax(2 * (variance + 2 * autocovariance), 0);
    double noise = fmax(phases * (1 - uncounted) / 6 - 2 * autocovariance, 0);
    /* Where all of the variance is noise, a cap would leave only the estimate's errors downward. */
    if (!random_order)
        noise = fmin(noise, variance);
    return ws_t_95(steps / 3) * sqrt(noise * missed + factor * phases * uncounted * uncounted / 12);
}

/* perf prints each event's standard error but no covariances, so they are taken as independent. */
static double margin_from_printed_errors(const struct ws_view *view,
                                         const struct ws_binding *binding, const double *slopes)
{
    double variance = 0;
    for (size_t i = 0; i < binding->inputs.count; i++) {
        const struct ws_bound_count *input = &binding->inputs.at[i];
        double error = input->merged->copies.at[0]->counters.at[input->counter].relative_error;
        variance += slopes[i] * error * slopes[i] * error;
    }
    const int runs = view->measurement->run.runs;
    return variance > 0 && runs > 1 ? ws_t_95(runs - 1) * sqrt(variance) : NAN;
}

/*
 * Samples of different events are independent. Each input is moved by one standard error, since a
 * relative step would not move a count of 0.
 */
static double margin_from_samples(struct ws_binding binding)
{
    ws_binding_drop_floor(&binding);
    const double centre = ws_binding_value(&binding);
    double variance = 0;
    WS_EACH (input, binding.inputs) {
        const double value = input->value;
        const double error = sqrt(input->merged->variances[input->counter]);
        input->value = value + error;
        const double above = fabs(ws_binding_value(&binding) - centre);
        input->value = fmax(value - error, 0);
        const double below = fabs(ws_binding_value(&binding) - centre);
        input->value = value;
        variance += isnan(below) ? NAN : pow(fmax(above, below), 2);
    }
    return ws_t_95(INFINITY) * sqrt(variance);
}

const struct ws_merged_group *ws_binding_unreliable_group(struct ws_binding binding)
{
    const double tolerance = 1e-9;
    ws_binding_drop_floor(&binding);
    WS_EACH (tested, binding.inputs) {
        if (!tested->merged->caveat)
            continue;
        const double centre = ws_binding_value(&binding);
        WS_EACH (input, binding.inputs)
            input->value *= input->merged == tested->merged ? 2 : 1;
        const double change = fabs(ws_binding_value(&binding) - centre);
        WS_EACH (input, binding.inputs)
            input->value /= input->merged == tested->merged ? 2 : 1;
        if (change > tolerance)
            return tested->merged;
    }
    return NULL;
}

double ws_binding_margin(struct ws_arena *arena, const struct ws_view *view,
                         struct ws_binding *binding)
{
    const struct ws_measurement *measurement = view->measurement;
    if (binding->inputs.count && binding->inputs.at->merged->variances)
        return margin_from_samples(*binding);
    bool sliced = view->window.end - view->window.first > 1;
    if (!binding->inputs.count || (!sliced && measurement->run.runs < 2))
        return NAN;
    const double *slopes = sensitivities(arena, binding);
    if (!slopes)
        return NAN;
    if (!sliced)
        return margin_from_printed_errors(view, binding, slopes);
    if (measurement->counts.slicing == WS_SLICES_RUNS) {
        const observations runs = observe_runs(arena, view, binding, slopes);
        return runs.count < 2 ? NAN : margin_over_runs(&runs);
    }
    const struct differences seen = observe_time(arena, view, binding, slopes);
    if (seen.buckets <
        (measurement->counts.slicing == WS_SLICES_INTERNAL ? MIN_INTERNAL_BUCKETS : 2))
        return NAN;
    return margin_over_time(&seen, ws_binding_multiplexed(binding) ? 1 - min_coverage(binding) : 0,
                            measurement->run.random_multiplexing);
}
