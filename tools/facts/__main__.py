"""`python -m tools.facts` rewrites the facts table."""

from tools.facts.table import FOLDER, table_files

for name, text in table_files().items():
    (FOLDER / name).write_text(text + "\n")
    print(f"wrote {FOLDER / name}")
