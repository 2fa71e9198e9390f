version: 1
name: python
command: [python3, reconcile.py]
timeout: 30
