from gamma_framework.api import Facts
from gamma_libtest.arguments import LibtestArguments
from gamma_libtest.output import read_run


def test_a_stopped_run_names_the_case_that_was_running():
    output = "test a ... ok\ntest b - should panic ... FAILED\ntest c::d ... "
    assert read_run(None, output) == Facts(False, ("a",), ("b",), "c::d", cut_short=True)


def test_the_final_list_of_failures_is_trusted_over_what_a_test_printed():
    output = "test a ... FAILED\ntest b ... FAILED\n\nfailures:\n    b\n\ntest result: FAILED."
    assert read_run(101, output).failed == ("b",)


def test_only_the_exit_code_says_whether_a_run_passed():
    assert read_run(0, "test a ... FAILED").ok
    assert not read_run(101, "test result: ok.").ok


def test_filters_choose_cases_and_do_not_follow_them_into_a_launch():
    arguments = LibtestArguments.parse(
        "parse --skip slow --test-threads 2 --nocapture --ignored".split()
    )
    assert arguments.filters == ("parse", "--skip", "slow", "--ignored")
    assert arguments.options == ("--nocapture", "--ignored")
    assert not arguments.skips_ignored
