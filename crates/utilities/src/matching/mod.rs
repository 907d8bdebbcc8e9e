//! Regular expressions and wildcards, shared by the utilities and the shell.
