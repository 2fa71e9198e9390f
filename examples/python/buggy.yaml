version: 1
name: python
command: [python3, reconcile.py, --bug]
timeout: 30
