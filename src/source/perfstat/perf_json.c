/*
 * Parses the layout of `perf stat -j`, which has one flat object on each line. That is not quite
 * JSON: perf writes trailing commas, bare nan, and the locale's decimal comma.
 */
#include "base/json.h"
#include "base/text.h"
#include "source/perfstat/capture.h"

#include <string.h>

enum row_member {
    OTHER_MEMBER = 1,
    INTERVAL,
    CPU,
    FIRST_SCOPE,
    LAST_SCOPE = FIRST_SCOPE + 6,
    CGROUP,
    EVENT,
    UNIT,
    COUNT,
    RUNNING_TIME,
    RUNNING_PERCENT,
    VARIANCE,
    METRIC_GROUP,
    METRIC_UNIT,
    METRIC_VALUE,
    MEMBERS
};

/* They are in the order of the enumeration, from INTERVAL on. */
static const char *const member_keys[MEMBERS - INTERVAL] = {
    "interval", "cpu",         "thread",        "core",          "cache",
    "cluster",  "die",         "socket",        "node",          "cgroup",
    "event",    "unit",        "counter-value", "event-runtime", "pcnt-running",
    "variance", "metricgroup", "metric-unit",   "metric-value"};

struct object {
    struct ws_capture_reader *reader;
    /* The rest of the line's copy. */
    char *at;
    /* NULL for a member that it lacks. Numbers come bare or in strings, depending on perf's
     * version. */
    struct ws_token *values[MEMBERS];
    /* A bit for each member whose value is a string. */
    uint32_t strings;
};

static char next_byte(struct object *object)
{
    while (*object->at == ' ' || *object->at == '\t')
        object->at++;
    return *object->at;
}

/* Leaves escapes, exponents and nested values to Jansson. Returns NULL if the value is damaged. */
static struct ws_token *take_unusual_value(struct object *object)
{
    struct ws_capture_reader *reader = object->reader;
    json_error_t status;
    json_t *value = json_loads(
        object->at, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, &status);
    if (!value)
        return NULL;
    object->at += status.position;
    struct ws_token *token = &reader->tokenizer->empty;
    if (json_is_string(value))
        token = ws_token_of(reader->tokenizer, json_string_value(value));
    if (json_is_number(value) && (token = WS_CLONE(reader->scratch, *token)))
        token->number.decimal = json_number_value(value);
    json_decref(value);
    return token;
}

static inline struct ws_token *take_string(struct object *object)
{
    char *text = object->at + 1;
    const size_t length = ws_length_until(text, '"', '\\');
    if (text[length] != '"')
        return take_unusual_value(object);
    object->at = text + length + 1;
    return ws_token_at(object->reader->tokenizer, text, length);
}

/* Takes a value without quotes, and returns it with the byte that ends it in `*end`. */
static struct ws_token *take_bare_value(struct object *object, char *end)
{
    char *text = object->at;
    size_t length = ws_length_until(text, ',', '}');
    if (length && text[length] == ',' && ws_is_digit(text[length - 1]) &&
        ws_is_digit(text[length + 1]))
        length += 1 + ws_length_until(text + length + 1, ',', '}');
    char *next = text + length;
    *end = *next;
    while (length && (text[length - 1] == ' ' || text[length - 1] == '\t'))
        length--;
    struct ws_token *token = ws_token_at(object->reader->tokenizer, text, length);
    if (ws_token_is(token, WS_WORD) && !ws_token_is(token, WS_DECIMAL)) {
        token = take_unusual_value(object);
        *end = next_byte(object);
        return token;
    }
    object->at = next;
    return ws_token_is(token, WS_WORD) || token->number.marks < 2 ? token : NULL;
}

static enum row_member member_of(struct ws_token *key)
{
    if (!ws_token_is(key, WS_WORD))
        return OTHER_MEMBER;
    if (!key->member)
        key->member = (uint8_t)(INTERVAL + WS_FIND_NAME(member_keys, key->text));
    return key->member;
}

/* Returns false if it is damaged. The line's tokens get the key and value of each other string. */
static bool take_members(struct object *object)
{
    struct ws_tokenizer *tokenizer = object->reader->tokenizer;
    char end = ',';
    while (end == ',') {
        object->at++;
        end = next_byte(object);
        if (end != '"')
            break;
        struct ws_token *key = take_string(object);
        if (!key || next_byte(object) != ':')
            return false;
        object->at++;
        const bool is_string = next_byte(object) == '"';
        struct ws_token *value = is_string ? take_string(object) : take_bare_value(object, &end);
        if (!value)
            return false;
        if (is_string)
            end = next_byte(object);
        const enum row_member member = member_of(key);
        object->values[member] = value;
        object->strings = (object->strings & ~(1U << member)) | (uint32_t)is_string << member;
        if (is_string && member == OTHER_MEMBER) {
            tokenizer->tokens.at[tokenizer->tokens.count++] = key;
            tokenizer->tokens.at[tokenizer->tokens.count++] = value;
        }
    }
    /* perf 6.1 leaves the object open where there is no metric. */
    return end == '}' || (!end && object->values[RUNNING_PERCENT]);
}

/* It is empty unless the member is a string. */
static struct ws_token *text_of(const struct object *object, enum row_member member)
{
    return object->strings >> member & 1 ? object->values[member]
                                         : &object->reader->tokenizer->empty;
}

static double number_of(const struct object *object, enum row_member member)
{
    return object->values[member] ? object->values[member]->number.decimal : NAN;
}

static struct ws_row_key key_of(const struct object *object)
{
    struct ws_capture_reader *reader = object->reader;
    struct ws_token *scope = text_of(object, CPU);
    if (scope->length) {
        struct ws_token *const parts[] = {&(struct ws_token){.text = "CPU", .length = 3}, scope};
        scope = ws_join_tokens(reader->tokenizer, parts, WS_LENGTH(parts), "");
    }
    for (enum row_member member = FIRST_SCOPE; !scope->length && member <= LAST_SCOPE; member++)
        scope = text_of(object, member);
    return (struct ws_row_key){.time = number_of(object, INTERVAL),
                               .scope = ws_name_of(reader, scope)};
}

static struct ws_error *read_row(const struct object *object, struct ws_row_key key)
{
    struct ws_token *event = text_of(object, EVENT);
    struct ws_capture_row row = ws_row_at(key);
    row.counter.unit = ws_name_of(object->reader, text_of(object, UNIT));
    row.value = number_of(object, COUNT);
    if (!(row.value >= 0))
        WS_TRY(ws_row_set_count(&row, event, text_of(object, COUNT)));
    row.running_ns = number_of(object, RUNNING_TIME);
    row.running_percent = number_of(object, RUNNING_PERCENT);
    row.counter.relative_error = ws_relative_error(number_of(object, VARIANCE));
    row.has_metric = text_of(object, METRIC_UNIT)->length;
    ws_capture_add_row(object->reader, &row, event, true);
    return NULL;
}

static struct ws_error *read_object(const struct object *object)
{
    struct ws_capture_reader *reader = object->reader;
    const struct ws_row_key key = key_of(object);
    const bool has_event = text_of(object, EVENT)->length;
    if (has_event || object->values[CGROUP])
        ws_set_cgroup(reader, text_of(object, CGROUP));
    if (has_event && object->values[COUNT])
        WS_TRY(read_row(object, key));
    if (text_of(object, METRIC_GROUP)->length)
        ws_capture_start_metric_group(reader, text_of(object, METRIC_GROUP)->text);
    if (text_of(object, METRIC_UNIT)->length)
        ws_capture_add_reported(reader, key, text_of(object, METRIC_UNIT),
                                number_of(object, METRIC_VALUE));
    /* With --metric-only, the metrics are the keys. */
    struct ws_token *const *others = reader->tokenizer->tokens.at;
    for (size_t i = 0; !has_event && i < reader->tokenizer->tokens.count; i += 2)
        ws_capture_add_reported(reader, key, others[i], others[i + 1]->number.decimal);
    return NULL;
}

struct ws_error *ws_read_json_line(struct ws_capture_reader *reader, const char *line,
                                   size_t length)
{
    const char *start = line[0] == '{' && line[1] == '"' ? line : strstr(line, "{\"");
    reader->passed_over = !start;
    if (!start)
        return NULL;
    char *copy =
        ws_start_line(reader->tokenizer, reader->scratch, start, length - (size_t)(start - line));
    if (!copy)
        return &ws_enomem;
    struct object object = {.reader = reader, .at = copy};
    if (take_members(&object))
        return read_object(&object);
    if (!strcasestr(start, "\"counter-value\""))
        return NULL;
    const char *rest = start + (object.at - copy);
    return ws_error_input("damaged JSON (%s); mend the line or remove it",
                          *rest ? ws_format(reader->scratch, "near '%.20s'", rest)
                                : "it is cut short");
}
