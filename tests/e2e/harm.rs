//! A run destroys nothing, loses nothing, and claims no false result.
