//! What sets each group of rows apart from the rest.
