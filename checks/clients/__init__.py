"""The steps of clients_check.py."""
