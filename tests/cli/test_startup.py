import subprocess
import sys

IMPORT_SCRIPT = """
import sys
from lgrl.cli.startup import import_training

import_training()
assert not {"transformers", "scipy.signal"} & set(sys.modules)
from torchmetrics import MeanMetric, Metric

assert issubclass(MeanMetric, Metric) and MeanMetric()([1.0, 3.0]) == 2
"""


def test_import_training_defers_torchmetrics_until_first_use_and_exits_without_output():
    result = subprocess.run([sys.executable, "-c", IMPORT_SCRIPT], capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (0, "")
