"""Turns the samples that bench/run keeps into tables and plots."""
