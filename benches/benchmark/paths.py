"""Where things are in the checkout."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CORPUS = ROOT / "benches/corpus"
REAL = ROOT / "benches/real"
CASE_FOLDERS = (CORPUS / "cases", REAL / "cases", ROOT / "benches/cases")
