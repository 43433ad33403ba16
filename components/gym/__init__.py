"""Gymnasium's environments as domains. Gymnasium itself is imported only when one is made."""
