/* `whystall doctor`: what this machine can measure, and whether it measures it rightly. */
#include "session/doctor.h"

#include "analysis/validation/judge.h"
#include "cli/destination.h"
#include "cli/inputs.h"
#include "report/reports.h"
#include "session/validate.h"
#include "source/saved/validation.h"

enum {
    EXIT_WRONG = 1,
    EXIT_NOTHING_CHECKED = 3,
};

struct doctor_settings {
    bool validate;
};

static const struct ws_option doctor_options[] = {
    WS_OPT_BOOL(0, "validate", struct doctor_settings, validate,
                "check the figures on known benchmarks, in 20 s at most"),
    WS_OPT_END,
};

static struct ws_error *read_evidence(struct ws_invocation *invocation,
                                      struct ws_validation *validation)
{
    WS_CLEANUP(ws_input_deinit) struct ws_input input = {0};
    WS_TRY(ws_open_input(invocation, invocation->operands[0], &input));
    return ws_read_evidence(&invocation->arena, &input, validation);
}

static struct ws_error *validate(struct ws_invocation *invocation)
{
    if (invocation->operand_count > 1)
        return ws_error_input("--validate judges one file; leave out '%s'",
                              invocation->operands[1]);
    struct ws_validation validation;
    if (invocation->operand_count)
        WS_TRY(read_evidence(invocation, &validation));
    WS_TRY(ws_open_destination(invocation, stdout));
    if (!invocation->operand_count)
        WS_TRY(ws_gather_evidence(invocation->kernel, &invocation->catalog, &invocation->arena,
                                  &validation, &invocation->report.warnings));
    WS_TRY(ws_judge_validation(&invocation->arena, &invocation->catalog, &validation));
    ws_report_validation(&invocation->report, &validation);
    WS_TRY(ws_write_report(invocation));
    ws_echo_report(invocation);
    if (ws_count_checks(&validation, WS_WRONG))
        invocation->exit_status = EXIT_WRONG;
    else if (!ws_count_checks(&validation, WS_TRUSTED))
        invocation->exit_status = EXIT_NOTHING_CHECKED;
    return NULL;
}

static struct ws_error *run_doctor(struct ws_invocation *invocation, void *settings)
{
    if (((struct doctor_settings *)settings)->validate)
        return validate(invocation);
    if (invocation->operand_count)
        return ws_error_input("doctor takes no argument; leave out '%s', or add --validate to "
                              "judge it",
                              invocation->operands[0]);
    WS_TRY(ws_open_destination(invocation, stdout));
    struct ws_diagnosis diagnosis;
    WS_TRY(ws_diagnose(invocation->kernel, &invocation->catalog, &invocation->arena, &diagnosis));
    ws_report_diagnosis(&invocation->report, &diagnosis);
    return ws_write_report(invocation);
}

const struct ws_command ws_doctor_command = {
    .name = "doctor",
    .summary = "Test what this machine can measure, and name the smallest fix",
    .usage = "  whystall doctor [OPTIONS]\n"
             "  whystall doctor --validate [OPTIONS] [FILE]\n",
    .examples = "  whystall doctor\n"
                "  whystall doctor --validate -o validation.json\n"
                "  whystall doctor --validate validation.json\n",
    .options = {doctor_options, ws_catalog_options, ws_json_options},
    .parts = WS_PART_SECTIONS | WS_PART_DATA | WS_PART_DOCUMENT,
    .settings_size = sizeof(struct doctor_settings),
    .run = run_doctor,
};
