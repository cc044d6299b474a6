"""Intervals and tables for what is measured."""
