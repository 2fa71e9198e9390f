# Applies when a dry run says that it would change something.
version: 1
name: parts
parts:
  build: desired
  when: dry-run-differs
  method: apply
