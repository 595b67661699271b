"""What Spark's and Flink's workers do, on S3 and HDFS."""

import pytest

from harness.remote import ON_SERVERS
from harness.steps import check_that_repeated_tasks_leave_nothing

pytestmark = ON_SERVERS


@pytest.mark.parametrize("kind", ["cow", "mor"])
def test_speculative_and_late_tasks_leave_no_object(parka, url, kind):
    check_that_repeated_tasks_leave_nothing(parka, url, kind)
