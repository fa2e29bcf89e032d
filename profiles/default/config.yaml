# Snakemake reads this on every run, beside any --profile.
# Code is left out of the triggers because each rule's params hold a digest of the code that it uses.
rerun-triggers: [mtime, params, input, software-env]
rerun-incomplete: true
# The workflow takes its own lock, which needs no --unlock after a killed run.
nolock: true
# The default one runs a solver that has no build for Apple silicon.
scheduler: greedy
