import os
import shutil
import subprocess
import sys
import zipfile

from conftest import ROOT


def test_a_wheel_installed_elsewhere_runs_the_main_job_without_tex(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__", "*venv"))
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", source], check=True, capture_output=True)
    (wheel,) = source.glob("dist/*.whl")
    shipped = set(zipfile.ZipFile(wheel).namelist())
    for folder, inside in (("derive", "derive"), ("templates", "derive/templates")):
        files = (path.relative_to(source / folder) for path in (source / folder).rglob("*.*"))
        assert {f"{inside}/{path.as_posix()}" for path in files} <= shipped
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, wheel], check=True)

    def installed(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site), "PATH": ""}
        return subprocess.run(arguments, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)

    where = installed(sys.executable, "-c", "import derive.templates as it; print(it.__file__)").stdout
    assert where.startswith(str(site))
    result = installed(
        sys.executable, site / "bin" / "derive", "steps", "one-hidden-layer", "w1[3,5]", "-o", "output/w35.pdf"
    )
    assert "typst" in result.stderr
    assert (tmp_path / "output" / "w35.pdf").read_bytes().startswith(b"%PDF")


def test_the_checkout_finds_its_templates_without_an_editable_install():
    # -S leaves out site-packages, and with it the editable install.
    subprocess.run([sys.executable, "-S", "-c", "import derive.templates"], cwd=ROOT, check=True)
