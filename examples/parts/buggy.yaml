# The bug: it compares the live object with the manifest itself. The server adds defaults, so the two never match.
version: 1
name: parts
parts:
  build: desired
  when: content-differs
  method: apply
