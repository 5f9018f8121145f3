import runpy
from pathlib import Path


def test_the_reference_pages_match_the_declarations():
    reference = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "reference.py"))
    for path, text in reference["pages"]().items():
        assert path.read_text("utf-8") == text, "Run: python docs/reference.py"
