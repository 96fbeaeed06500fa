//! The manual, as far as doctests cannot check it: the guide's project, and the links.

mod guide;
mod links;
mod markdown;
