"""The README's excerpt of the demo, and its picture of the report, by Chromium: `python benchmarks/demo.py`."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

PICTURE = Path(__file__).parent.parent / "docs" / "report.png"
SHOWN = [r"Contact the top .*?\d\.\s", r"Contacting everyone earns .*?\d\.\s", r"The top 10% .*?chance\."]

with tempfile.TemporaryDirectory() as folder:
    printed = subprocess.check_output([sys.executable, "-m", "nearkin", "demo"], cwd=folder, text=True)
    sentences = [re.search(pattern, " ".join(printed.split()))[0].strip() for pattern in SHOWN]
    print("```text", *sentences, "```", sep="\n")

    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--hide-scrollbars"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)  # without it, Chromium does not start as root
    flags += [f"--user-data-dir={folder}/browser", "--window-size=1040,1590", f"--screenshot={folder}/report.png"]
    subprocess.run(["chromium", *flags, f"{folder}/nearkin-demo/report.html"], check=True, capture_output=True)
    Image.open(f"{folder}/report.png").convert("RGB").quantize(128).save(PICTURE, optimize=True)
