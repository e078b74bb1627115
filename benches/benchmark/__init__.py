"""The parts of benches/run: bundles are raced, and the saved results become tables and charts."""
