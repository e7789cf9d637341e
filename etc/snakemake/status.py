#!/usr/bin/env python3
"""Prints the state of an allot job in Snakemake's words."""

import json
import subprocess
import sys
import time

WORDS = {"pending": "running", "running": "running", "succeeded": "success"}


def state(job: str) -> str:
    command = ["allot", "show", "--json", job]
    # Tasks outlive a restart of the daemon, and so should the workflow.
    for _ in range(120):
        shown = subprocess.run(command, check=False, capture_output=True, text=True)
        if shown.returncode == 0:
            return str(json.loads(shown.stdout)["state"])
        time.sleep(1)
    sys.exit(shown.stderr.strip())


print(WORDS.get(state(sys.argv[1]), "failed"))
