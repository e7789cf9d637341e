#!/bin/sh
# Snakemake runs this without a shell, so it cannot be given a command with arguments.
exec allot cancel "$@"
