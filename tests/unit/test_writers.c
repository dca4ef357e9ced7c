/* What the JSON and HTML writers do with numbers, and a document that fails or is too large. */
#include "fake/testing.h"

#include "output/formats.h"
#include "source/saved/json_tree.h"

#include <stdlib.h>

enum {
    /* With its quotes and a comma, a word takes 10 bytes, so the whole page is 30 MB. */
    WORDS = 3000000
};

static void write_failing_document(struct ws_json *json, const struct ws_report *report)
{
    (void)report;
    json->failed = true;
}

static void write_failing_page(struct ws_json *json, const void *object, size_t size_divisor)
{
    (void)object;
    (void)size_divisor;
    json->failed = true;
}

static void write_large_page(struct ws_json *json, const void *object, size_t size_divisor)
{
    (void)object;
    ws_json_open(json, NULL, '[');
    for (size_t i = 0; i < WORDS / size_divisor; i++)
        ws_json_string(json, NULL, "seventy");
    ws_json_close(json, ']');
}

static size_t size_written(ws_format_writer *write, const struct ws_report *report,
                           const struct ws_error *expected)
{
    char *text = NULL;
    size_t size = 0;
    struct ws_sink sink = {.stream = open_memstream(&text, &size)};
    assert_ptr_equal(write(&sink, report), expected);
    assert_int_equal(fclose(sink.stream), 0);
    free(text);
    return size;
}

static void running_out_of_memory_is_an_error(void **state)
{
    (void)state;
    const struct ws_report report = {.write_document = write_failing_document,
                                     .write_page = write_failing_page};
    size_written(ws_write_json, &report, &ws_enomem);
    assert_int_equal(size_written(ws_write_html, &report, &ws_enomem), 0);
}

static void a_large_page_is_pruned_until_it_fits(void **state)
{
    (void)state;
    const struct ws_report report = {.write_page = write_large_page};
    assert_in_range(size_written(ws_write_html, &report, NULL), 4000000, 8000000);
}

static void check_number(double number)
{
    char expected[32];
    snprintf(expected, sizeof(expected), "%.15g", number);
    if (strtod(expected, NULL) != number)
        snprintf(expected, sizeof(expected), "%.17g", number);
    char text[32] = {0};
    struct ws_json json = {.stream = fmemopen(text, sizeof(text), "w")};
    ws_json_number(&json, NULL, number);
    assert_int_equal(fclose(json.stream), 0);
    assert_string_equal(text, expected);
    assert_true(ws_json_as_number(&(struct ws_json_value){.type = WS_JSON_NUMBER, .text = text}) ==
                number);
}

static void numbers_are_written_and_read_as_the_c_library_does(void **state)
{
    (void)state;
    check_number(0);
    for (uint64_t digits = 1; digits < UINT64_C(1) << 60; digits += digits / 20 + 1) {
        for (uint64_t divisor = 1; divisor < UINT64_C(1) << 50; divisor *= 10) {
            check_number((double)digits / (double)divisor);
            check_number(-(double)digits / (double)divisor);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(running_out_of_memory_is_an_error),
        cmocka_unit_test(a_large_page_is_pruned_until_it_fits),
        cmocka_unit_test(numbers_are_written_and_read_as_the_c_library_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
