"""Where things are in the checkout."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CORPUS = ROOT / "benches/corpus"
CASE_FOLDERS = (CORPUS / "cases", ROOT / "benches/cases")
