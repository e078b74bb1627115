"""Tests of the benchmark, with made-up runs and stand-in reducers."""
