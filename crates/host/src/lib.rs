//! Race-free path resolution and plain system calls. Knows no policy.
