//! GCC's modules, header units and precompiled headers.
