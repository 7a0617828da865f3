"""The light distribution, which predicts and serves. It has the same code as the full one, and fewer dependencies."""

import re
from pathlib import Path

from setuptools import setup
from setuptools.config.setupcfg import read_configuration

LEFT_OUT = {"keras", "tensorboard", "tensorflow", "udtools"}  # Training and scoring need these. The last is GPL.
EXTRAS = ("bert", "flair", "spacy")  # These work without TensorFlow.

full = read_configuration(Path(__file__).resolve().parents[1] / "setup.cfg")
options = full["options"]
extras = options["extras_require"]
required = [line for line in options["install_requires"] if re.split(r"[^\w.-]", line)[0] not in LEFT_OUT]
# This extra of tabulate takes 7 MB, and only aligns the wide characters of Asian scripts in tables of errors.
required = [line.replace("[widechars]", "") for line in required]

setup(
    name="udpipe-future-light",
    version=full["metadata"]["version"],
    description="udpipe-future for prediction and serving alone, without TensorFlow",
    license=full["metadata"]["license"],
    python_requires=str(options["python_requires"]),
    package_dir={package: f"../{folder}" for package, folder in options["package_dir"].items()},
    packages=options["packages"],
    package_data=options["package_data"],
    entry_points=options["entry_points"],
    install_requires=required + extras["server"],
    extras_require={name: extras[name] for name in EXTRAS},
)
