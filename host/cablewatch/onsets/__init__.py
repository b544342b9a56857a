"""Finds where events begin on three-phase signals, for the diagnoses that share this trigger."""
