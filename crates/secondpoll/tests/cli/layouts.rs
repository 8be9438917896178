//! The layouts of folders, and the inventory of their files.
