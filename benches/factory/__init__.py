"""Makes new cases: ordinary uses of installed libraries, in several build shapes, with old compilers."""
