"""Finding and reading EvalGlass's files: runs, seals, records, configs and sources."""
