"""Package layout that setup.cfg cannot express."""

from setuptools import find_namespace_packages, find_packages, setup

DATA = ("configs", "models", "traces")

setup(
    packages=[
        *find_packages(include=["gpusim", "gpusim.*"]),
        *(
            f"gpusim.{name}"
            for name in find_namespace_packages(
                include=[pattern for folder in DATA for pattern in (folder, f"{folder}.*")],
                exclude=["*.__pycache__"],
            )
        ),
    ],
    package_dir={"gpusim": "gpusim"} | {f"gpusim.{folder}": folder for folder in DATA},
)
